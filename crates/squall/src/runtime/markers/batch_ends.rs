//! Knowing when a task has had every tuple of a batch.
//!
//! An attempt at a batch is one tuple tree. After its tuples, the spout sends a [`BatchEnd`] along
//! every channel that leads to a batch bolt, and each task passes it on once it has had one on
//! every input. The markers are edges of the tree, so the tree completes only when every task has
//! finished. A task where the attempt failed passes nothing on, so no task after it finishes.
//!
//! A bolt that finishes in order, and every task after it, is *late*. A late task acks the first
//! tree's markers at once, so that the tree says "processed". When it is the batch's turn, the
//! spout starts a second tree with a commit for each such bolt, and the markers go on in that tree.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::time::Time;
use crate::tuple::row::{BatchTag, Root};

/// A marker, or a commit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct BatchEnd {
    pub(crate) tag: BatchTag,
    /// The tree that this message is an edge of.
    pub(crate) tree: Root,
    pub(crate) edge: u64,
    /// The spout has had its verdict on every attempt before this one, so they can be forgotten.
    pub(crate) oldest_open: Root,
    pub(crate) opened_at: Time,
}

/// What a task waits for, from one spout task.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Expected {
    /// Markers and commits.
    pub(crate) messages: usize,
    pub(crate) late: bool,
}

/// A state machine: markers and commits go in, and complete attempts come out.
#[derive(Debug, Default)]
pub(crate) struct BatchEnds {
    /// Each with the XOR of the edges taken in, and how many messages are missing.
    open: BTreeMap<Root, (BatchEnd, usize)>,
    /// For each spout task, by its first root, the attempt before which all are forgotten.
    floors: BTreeMap<Root, Root>,
    /// For each spout task, by its first root, the newest tree of commits that has been seen.
    latest_commits: BTreeMap<Root, Root>,
}

pub(crate) enum Arrival {
    /// The attempt is over, or needs more messages.
    Nothing,
    /// As `Nothing`, and the marker's edge should be acked now.
    Ack,
    /// The attempt has had all its messages. The edge is the XOR of those still to ack.
    Complete(BatchEnd),
}

impl BatchEnds {
    /// The attempts that `end` shows to be over.
    pub(crate) fn forget_before(&mut self, end: &BatchEnd) -> std::ops::Range<Root> {
        let first = Root::first_of(end.tag.attempt.spout());
        let floor = self.floors.entry(first).or_insert(first);
        *floor = end.oldest_open.max(*floor);
        self.open.extract_if(first..*floor, |_, _| true).for_each(drop);
        first..*floor
    }

    /// A spout has one tree of commits open at a time, so an older one has failed. Its markers can
    /// still be on their way, and finishing on them would take the batches out of order.
    fn is_overtaken(&mut self, end: &BatchEnd) -> bool {
        if end.tree == end.tag.attempt {
            return false;
        }
        let latest =
            self.latest_commits.entry(Root::first_of(end.tree.spout())).or_insert(end.tree);
        *latest = end.tree.max(*latest);
        end.tree < *latest
    }

    pub(crate) fn on_message(&mut self, end: BatchEnd, expected: Expected) -> Arrival {
        let attempt = end.tag.attempt;
        if self.forget_before(&end).contains(&attempt) || self.is_overtaken(&end) {
            return Arrival::Nothing;
        }
        let fresh = (BatchEnd { edge: 0, ..end }, expected.messages);
        let (gathered, missing) = self.open.entry(attempt).or_insert(fresh);
        *missing = missing.saturating_sub(1);
        if expected.late && end.tree == attempt {
            return Arrival::Ack;
        }
        *gathered = BatchEnd { edge: gathered.edge ^ end.edge, ..end };
        if *missing > 0 {
            return Arrival::Nothing;
        }
        self.open
            .remove(&attempt)
            .map_or(Arrival::Nothing, |(gathered, _)| Arrival::Complete(gathered))
    }
}
