//! What has happened to the tuples of each batch in one task, on whatever thread.

use std::collections::BTreeMap;
use std::ops::Range;

use parking_lot::Mutex;

use crate::tuple::row::Root;

#[derive(Default)]
pub(super) struct BatchMarks {
    /// By attempt. One that has no tuple held or failed has no entry.
    marks: Mutex<BTreeMap<Root, Marks>>,
    /// For each spout task, by its first root, the attempt before which all are over.
    floors: Mutex<BTreeMap<Root, Root>>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Marks {
    pub(super) held: usize,
    pub(super) failed: bool,
}

impl BatchMarks {
    pub(super) fn hold(&self, attempt: Root) {
        self.marks.lock().entry(attempt).or_default().held += 1;
    }

    /// Says whether that was the last tuple held.
    pub(super) fn release(&self, attempt: Root) -> bool {
        let mut all = self.marks.lock();
        let Some(marks) = all.get_mut(&attempt) else { return false };
        marks.held = marks.held.saturating_sub(1);
        let last = marks.held == 0;
        if last && !marks.failed {
            all.remove(&attempt);
        }
        last
    }

    pub(super) fn fail(&self, attempt: Root) {
        self.marks.lock().entry(attempt).or_default().failed = true;
    }

    pub(super) fn get(&self, attempt: Root) -> Marks {
        self.marks.lock().get(&attempt).copied().unwrap_or_default()
    }

    /// Whether the attempt has failed here, or has had its verdict.
    pub(super) fn is_over(&self, attempt: Root) -> bool {
        let floor = self.floors.lock().get(&Root::first_of(attempt.spout())).copied();
        Some(attempt) < floor || self.get(attempt).failed
    }

    /// `attempts` begins at a spout task's first root.
    pub(super) fn forget(&self, attempts: Range<Root>) {
        self.floors.lock().insert(attempts.start, attempts.end);
        self.marks.lock().extract_if(attempts, |_, _| true).for_each(drop);
    }
}
