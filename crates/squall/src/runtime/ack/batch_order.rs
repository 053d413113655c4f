//! Whose turn it is to commit, among one spout task's batches.

use std::collections::{BTreeMap, BTreeSet};

use crate::time::Time;
use crate::tuple::row::{BatchTag, Root};

/// A state machine. A batch's turn comes when it is processed, and no batch with a lower id is
/// open or has failed without being replayed. `T` is what is kept for a batch while it waits.
pub(super) struct BatchOrder<T> {
    in_order: bool,
    attempts: BTreeSet<Root>,
    /// The open attempts by batch id; those that wait for their turn with the time that began.
    queue: BTreeMap<(u64, Root), Option<(T, Time)>>,
    waiting: usize,
    failed: BTreeSet<u64>,
    committing: Option<Root>,
    /// The oldest and newest failed attempts of which bolts may still keep something.
    litter: Option<(Root, Root)>,
}

impl<T> BatchOrder<T> {
    pub(super) fn new(in_order: bool) -> Self {
        let (attempts, queue, waiting, failed, committing, litter) = Default::default();
        Self { in_order, attempts, queue, waiting, failed, committing, litter }
    }

    /// Whether batches have to take turns at all.
    pub(super) fn is_in_order(&self) -> bool {
        self.in_order
    }

    pub(super) fn open(&mut self, tag: BatchTag) {
        self.attempts.insert(tag.attempt);
        self.queue.insert((tag.id, tag.attempt), None);
        self.failed.remove(&tag.id);
    }

    /// The oldest attempt without a verdict, given that `open` is one.
    pub(super) fn oldest_open(&self, open: BatchTag) -> Root {
        self.attempts.first().copied().unwrap_or(open.attempt)
    }

    pub(super) fn processed(&mut self, tag: BatchTag, kept: T, now: Time) {
        self.queue.insert((tag.id, tag.attempt), Some((kept, now)));
        self.waiting += 1;
    }

    /// Ends an attempt that is not waiting.
    pub(super) fn close(&mut self, tag: BatchTag, succeeded: bool) {
        self.attempts.remove(&tag.attempt);
        self.queue.remove(&(tag.id, tag.attempt));
        self.committing.take_if(|committing| *committing == tag.attempt);
        if !succeeded {
            self.failed.extend(self.in_order.then_some(tag.id));
            let (oldest, newest) = self.litter.unwrap_or((tag.attempt, tag.attempt));
            self.litter = Some((oldest.min(tag.attempt), newest.max(tag.attempt)));
        }
    }

    /// Whether some failed attempt is older than all that are open, so that bolts can forget it.
    pub(super) fn has_litter(&self) -> bool {
        self.litter
            .is_some_and(|(oldest, _)| self.attempts.first().is_none_or(|open| oldest < *open))
    }

    /// The attempt before which all are over, if [`has_litter`](Self::has_litter).
    pub(super) fn sweep(&mut self, next_root: Root) -> Root {
        let floor = self.attempts.first().copied().unwrap_or(next_root);
        self.litter =
            self.litter.filter(|(_, newest)| *newest > floor).map(|(_, newest)| (floor, newest));
        floor
    }

    #[inline]
    pub(super) fn waiting(&self) -> usize {
        self.waiting
    }

    /// What is kept for the batches that wait.
    pub(super) fn kept(&self) -> impl Iterator<Item = &T> {
        self.queue.values().flatten().map(|(kept, _)| kept)
    }

    /// How many batches wait while some batch has yet to be replayed.
    #[inline]
    pub(super) fn blocked(&self) -> usize {
        if self.failed.is_empty() { 0 } else { self.waiting }
    }

    pub(super) fn has_next(&self) -> bool {
        let Some(((id, _), Some(_))) = self.queue.first_key_value() else { return false };
        self.committing.is_none() && self.failed.first().is_none_or(|failed| failed >= id)
    }

    /// The batch whose turn it is, if [`has_next`](Self::has_next).
    pub(super) fn take_next(&mut self) -> Option<T> {
        let mut first = self.queue.first_entry()?;
        let (kept, _) = first.get_mut().take()?;
        (self.committing, self.waiting) = (Some(first.key().1), self.waiting - 1);
        Some(kept)
    }

    /// Fails the batches that have waited too long behind a failed one, whose id comes too.
    pub(super) fn take_blocked(&mut self, too_long: impl Fn(Time) -> bool) -> Vec<(T, u64)> {
        let Some(&earlier) = self.failed.first() else { return Vec::new() };
        let taken = self.take_waiting(|id, since| id > earlier && too_long(since));
        taken.into_iter().map(|kept| (kept, earlier)).collect()
    }

    /// Fails every batch that waits.
    pub(super) fn take_all(&mut self) -> Vec<T> {
        self.take_waiting(|_, _| true)
    }

    fn take_waiting(&mut self, doomed: impl Fn(u64, Time) -> bool) -> Vec<T> {
        let taken = self.queue.iter_mut().filter_map(|(&(id, attempt), waiting)| {
            Some((BatchTag { attempt, id }, waiting.take_if(|(_, since)| doomed(id, *since))?.0))
        });
        let (tags, kept): (Vec<_>, Vec<_>) = taken.unzip();
        self.waiting -= kept.len();
        tags.into_iter().for_each(|tag| self.close(tag, false));
        kept
    }
}
