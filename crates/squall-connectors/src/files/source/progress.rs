//! The marks that no unsettled record comes before.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use super::mark::Mark;
use crate::text::Position;

pub(super) enum Change {
    /// The file of this mark has been read up to this position.
    Reach(Arc<Mark>, Position),
    Forget(u64),
}

/// Applies changes in the order in which they were made, each once it is settled.
#[derive(Default)]
pub(super) struct Progress {
    settled: BTreeMap<u64, (Arc<Mark>, Position)>,
    waiting: VecDeque<(Change, bool)>,
    /// The number of the first change that waits, which is how many have been applied.
    first: u64,
}

impl Progress {
    pub(super) fn resume(marks: impl Iterator<Item = Mark>) -> Self {
        let settled = marks.map(|mark| (mark.key, (Arc::new(mark.clone()), mark.position)));
        Self { settled: settled.collect(), ..Self::default() }
    }

    /// The number that the next change gets.
    pub(super) fn next_number(&self) -> u64 {
        self.first + self.waiting.len() as u64
    }

    pub(super) fn applied(&self) -> u64 {
        self.first
    }

    pub(super) fn push(&mut self, change: Change, is_settled: bool) {
        self.waiting.push_back((change, is_settled));
        self.apply();
    }

    pub(super) fn settle(&mut self, number: u64) {
        let index = number.checked_sub(self.first);
        if let Some((_, is_settled)) = index.and_then(|index| self.waiting.get_mut(index as usize))
        {
            *is_settled = true;
            self.apply();
        }
    }

    pub(super) fn marks(&self) -> Vec<Mark> {
        let marks = self.settled.values();
        marks.map(|(mark, position)| Mark { position: *position, ..Mark::clone(mark) }).collect()
    }

    fn apply(&mut self) {
        while let Some((change, _)) = self.waiting.pop_front_if(|(_, is_settled)| *is_settled) {
            self.first += 1;
            match change {
                Change::Reach(mark, position) => self.settled.insert(mark.key, (mark, position)),
                Change::Forget(key) => self.settled.remove(&key),
            };
        }
    }
}
