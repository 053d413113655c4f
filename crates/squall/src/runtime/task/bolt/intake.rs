//! The batch that a bolt task is working through, and the ticks that it sends itself.

use std::sync::Arc;

use crate::config::seconds;
use crate::runtime::TaskCore;
use crate::runtime::queue::{Batch, Message, prefetch};
use crate::time::Time;
use crate::tuple::cell::{CELL_BYTES, Cell};
use crate::tuple::row::{self, Row};
use crate::tuple::view::{Delivery, Source};
use crate::tuple::{Fields, GlobalStreamId, SYSTEM_COMPONENT, TICK_STREAM, TaskId, ToValue};

pub(super) struct Intake {
    core: Arc<TaskCore>,
    /// The input that it came on, and its unread rows.
    in_hand: Option<(usize, Batch)>,
    /// For each input, all bytes ever read.
    bytes_read: Vec<u64>,
    tick_source: Arc<Source>,
    next_tick: Time,
    /// Ticks do not pile up behind a slow bolt: at most one waits.
    tick_waiting: bool,
}

/// Unread rows, with what is needed to make tuples of them.
#[derive(Clone, Copy)]
pub(super) struct Rows<'a> {
    pub(super) cells: &'a [Cell],
    usual_source: &'a Arc<Source>,
    usual_width: usize,
    sources: &'a [Arc<Source>],
    pub(super) delivery: Delivery,
}

impl<'a> Rows<'a> {
    pub(super) fn count_untracked(mut self) -> u64 {
        let mut untracked = 0;
        while let Some((row, _, rest)) = self.first() {
            untracked += u64::from(row.trees().next().is_none());
            self.cells = rest;
        }
        untracked
    }

    /// Passes up to `most` rows from `source`, and says how many.
    pub(super) fn skip_while_from(&mut self, source: &Arc<Source>, most: usize) -> usize {
        for passed in 0..most {
            match self.first() {
                Some((_, its, rest)) if Arc::ptr_eq(its, source) => self.cells = rest,
                _ => return passed,
            }
        }
        most
    }

    /// The first row, its source, and the cells after it.
    #[inline(always)]
    pub(super) fn first(&self) -> Option<(Row<'a>, &'a Arc<Source>, &'a [Cell])> {
        let (source, width) = match Row::stream_of_first(self.cells) {
            None => (self.usual_source, self.usual_width),
            Some(stream) => self.sources.get(stream).map(|source| (source, source.fields.len()))?,
        };
        Row::split(self.cells, width).map(|(row, rest)| (row, source, rest))
    }
}

impl Intake {
    pub(super) fn new(core: Arc<TaskCore>) -> Self {
        let stream = GlobalStreamId::new(SYSTEM_COMPONENT, TICK_STREAM);
        let ticks = Source { stream, task: TaskId::SYSTEM, fields: Fields::new(["rate_secs"]) };
        Self {
            in_hand: None,
            bytes_read: vec![0; core.inputs.len()],
            tick_source: Arc::new(ticks),
            next_tick: Time::NEVER,
            tick_waiting: false,
            core,
        }
    }

    pub(super) fn has_rows_in_hand(&self) -> bool {
        self.in_hand.is_some()
    }

    pub(super) fn bytes_read(&self) -> &[u64] {
        &self.bytes_read
    }

    pub(super) fn count_as_read(&mut self, input: usize, bytes: u64) {
        self.bytes_read[input] += bytes;
    }

    pub(super) fn take_rows(&mut self, input: usize, batch: Batch) {
        prefetch::before_reads(batch.cells());
        self.in_hand = Some((input, batch));
        if self.core.meters().is_on {
            self.core.custody.set_hand(self.in_hand.clone());
        }
    }

    /// Lends out the rows in hand. `read` gives back how many cells it left unread.
    pub(super) fn read<R>(&mut self, read: impl FnOnce(Rows) -> (usize, R)) -> Option<R> {
        let (input, batch) = self.in_hand.as_mut()?;
        let (core, channel) = (&self.core, self.core.inputs.get(*input));
        let (sources, usual) = match channel {
            Some(input) => (&input.sources[..], input.usual_stream),
            None => (std::slice::from_ref(&self.tick_source), 0),
        };
        let rows = Rows {
            cells: batch.cells(),
            usual_source: &sources[usual],
            usual_width: sources[usual].fields.len(),
            sources,
            delivery: Delivery { target: core.id(), created_ms: batch.created_ms },
        };
        // The tuple being executed is not waiting, however long it takes.
        if rows.first().is_none_or(|(.., rest)| rest.is_empty()) {
            core.mailbox().clear_hand();
        }
        let (unread, result) = read(rows);
        let cells_read = rows.cells.len() - unread;
        batch.advance(cells_read);
        if let Some(channel) = channel {
            channel.channel.repay(cells_read * CELL_BYTES);
            self.bytes_read[*input] += (cells_read * CELL_BYTES) as u64;
        }
        core.custody.set_unread(unread);
        if unread == 0 {
            core.custody.set_hand(None);
            core.mailbox().clear_hand();
            self.in_hand = None;
        }
        Some(result)
    }

    /// Ticks come on an input of their own, after the last channel.
    pub(super) fn is_tick(&self, input: usize) -> bool {
        input == self.core.inputs.len()
    }

    pub(super) fn start_ticks(&mut self) {
        let interval = self.core.settings().tick_interval;
        self.next_tick = interval.map_or(Time::NEVER, |interval| self.core.now() + interval);
    }

    /// Queues a tick behind the waiting rows if one is due, and gives the time of the next.
    pub(super) fn tick(&mut self, now: Time, wanted: bool) -> Time {
        let Some(interval) = self.core.settings().tick_interval.filter(|_| wanted) else {
            return Time::NEVER;
        };
        if now >= self.next_tick {
            let on_schedule = self.next_tick + interval;
            self.next_tick = if on_schedule > now { on_schedule } else { now + interval };
            if !std::mem::replace(&mut self.tick_waiting, true) {
                let (rate, mailbox) = (seconds(interval), self.core.mailbox());
                let fill =
                    |row: &mut [Cell]| row::write_plain(row, Cell::default(), &[rate.to_encoded()]);
                let batch = Batch::alone(2, fill, now, mailbox.executor().driver().epoch_ms());
                mailbox.put(Message::Rows { input: self.core.inputs.len(), batch }, false);
            }
        }
        self.next_tick
    }

    pub(super) fn take_tick(&mut self, batch: Batch, wanted: bool) {
        self.tick_waiting = false;
        if wanted {
            self.take_rows(self.core.inputs.len(), batch);
        } else {
            self.core.mailbox().clear_hand();
        }
    }
}
