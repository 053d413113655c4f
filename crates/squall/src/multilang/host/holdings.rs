//! The tuples that a bolt's child has been sent and has not settled.

use std::collections::BTreeMap;

use crate::component::{HeldTuple, Watermark};
use crate::time::Time;

const MOST_BYTES: usize = 128 << 20;

/// About what holding a tuple costs beyond its values.
const OVERHEAD: usize = 256;

#[derive(Default)]
pub(super) struct Holdings {
    /// By the number that the child knows.
    tuples: BTreeMap<i64, Holding>,
    bytes: usize,
    /// The host has let go of tuples up to this number, so the child may still speak of them.
    abandoned_up_to: i64,
}

pub(super) struct Holding {
    pub(super) tuple: HeldTuple,
    pub(super) sent_at: Time,
    /// The task's watermark when the tuple came.
    pub(super) watermark: Watermark,
    /// Why it must fail even if the child acks it.
    pub(super) doom: Option<String>,
    /// How many children that would not settle it have died with it.
    pub(super) strikes: u8,
    bytes: usize,
}

impl Holding {
    pub(super) fn new(
        tuple: HeldTuple,
        json_bytes: usize,
        sent_at: Time,
        watermark: Watermark,
    ) -> Self {
        let bytes = json_bytes + 16 * tuple.len() + OVERHEAD;
        Self { tuple, sent_at, watermark, doom: None, strikes: 0, bytes }
    }

    pub(super) fn is_tracked(&self) -> bool {
        self.tuple.row().trees().next().is_some()
    }
}

impl Holdings {
    pub(super) fn is_empty(&self) -> bool {
        self.tuples.is_empty()
    }

    pub(super) fn is_full(&self) -> bool {
        self.bytes >= MOST_BYTES
    }

    pub(super) fn add(&mut self, number: i64, holding: Holding) {
        self.bytes += holding.bytes;
        self.tuples.insert(number, holding);
    }

    pub(super) fn get(&self, number: i64) -> Option<&Holding> {
        self.tuples.get(&number)
    }

    pub(super) fn get_mut(&mut self, number: i64) -> Option<&mut Holding> {
        self.tuples.get_mut(&number)
    }

    pub(super) fn remove(&mut self, number: i64) -> Option<Holding> {
        self.tuples.remove(&number).inspect(|holding| self.bytes -= holding.bytes)
    }

    /// The oldest, of those from this number on.
    pub(super) fn first_from(&self, number: i64) -> Option<(i64, &Holding)> {
        self.tuples.range(number..).next().map(|(number, holding)| (*number, holding))
    }

    pub(super) fn abandon_oldest(&mut self) -> Option<Holding> {
        self.abandoned_up_to = self.first_from(0)?.0;
        self.remove(self.abandoned_up_to)
    }

    pub(super) fn may_have_abandoned(&self, number: i64) -> bool {
        number <= self.abandoned_up_to
    }

    pub(super) fn take_all(&mut self) -> BTreeMap<i64, Holding> {
        self.bytes = 0;
        std::mem::take(&mut self.tuples)
    }
}
