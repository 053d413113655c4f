//! What a task's fetcher and its spout share.

use std::collections::VecDeque;

use squall::Value;

use super::ledger::{Ledger, Partition, Positions, Ticket};

const MOST_RECORDS: usize = 4096;
const MOST_BYTES: usize = 4 << 20;

pub(super) struct Record {
    pub(super) values: Vec<Value>,
    /// Why it is a dead letter, if it is one.
    pub(super) flaw: Option<String>,
    pub(super) bytes: usize,
}

#[derive(Default)]
pub(super) struct Tray {
    pub(super) ledger: Ledger,
    records: VecDeque<(Ticket, Record)>,
    bytes: usize,
    /// Under checkpoints, the positions in the last that was stored.
    pub(super) checkpointed: Option<Positions>,
    /// No more records will be put.
    pub(super) ended: bool,
    /// The spout is gone, so the fetcher must commit and leave.
    pub(super) closing: bool,
}

impl Tray {
    pub(super) fn put(&mut self, partition: Partition, offset: i64, record: Record) {
        if let Some(ticket) = self.ledger.open(partition, offset) {
            self.bytes += record.bytes;
            self.records.push_back((ticket, record));
        }
    }

    pub(super) fn take(&mut self) -> Option<(Ticket, Record)> {
        self.records.pop_front().inspect(|(_, record)| self.bytes -= record.bytes)
    }

    /// Drops the waiting records of partitions that are about to move. They stay unsettled.
    /// Gives the position that each of them will reach once the rest is settled.
    pub(super) fn withdraw(&mut self, partitions: &[Partition]) -> Positions {
        let mut first_withdrawn = Positions::new();
        self.records.retain(|(ticket, record)| {
            let moves = partitions.contains(&ticket.partition);
            if moves {
                self.bytes -= record.bytes;
                first_withdrawn.entry(ticket.partition).or_insert(ticket.offset);
            }
            !moves
        });
        first_withdrawn
    }

    pub(super) fn is_full(&self) -> bool {
        self.records.len() >= MOST_RECORDS || self.bytes >= MOST_BYTES
    }

    pub(super) fn is_half_empty(&self) -> bool {
        self.records.len() <= MOST_RECORDS / 2 && self.bytes <= MOST_BYTES / 2
    }

    /// What the group may be told.
    pub(super) fn committable(&self) -> Positions {
        self.checkpointed.clone().unwrap_or_else(|| self.ledger.positions())
    }
}
