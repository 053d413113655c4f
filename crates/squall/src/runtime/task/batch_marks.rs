//! What has happened to the tuples of each batch in one task, on whatever thread.

use std::collections::BTreeMap;
use std::ops::Range;

use parking_lot::Mutex;

use crate::tuple::row::Root;

/// By attempt. One that has no tuple held or failed has no entry.
#[derive(Default)]
pub(super) struct BatchMarks(Mutex<BTreeMap<Root, Marks>>);

#[derive(Clone, Copy, Default)]
pub(super) struct Marks {
    pub(super) held: usize,
    pub(super) failed: bool,
}

impl BatchMarks {
    pub(super) fn hold(&self, attempt: Root) {
        self.0.lock().entry(attempt).or_default().held += 1;
    }

    /// Says whether that was the last tuple held.
    pub(super) fn release(&self, attempt: Root) -> bool {
        let mut all = self.0.lock();
        let Some(marks) = all.get_mut(&attempt) else { return false };
        marks.held = marks.held.saturating_sub(1);
        let last = marks.held == 0;
        if last && !marks.failed {
            all.remove(&attempt);
        }
        last
    }

    pub(super) fn fail(&self, attempt: Root) {
        self.0.lock().entry(attempt).or_default().failed = true;
    }

    pub(super) fn get(&self, attempt: Root) -> Marks {
        self.0.lock().get(&attempt).copied().unwrap_or_default()
    }

    pub(super) fn forget(&self, attempts: Range<Root>) {
        self.0.lock().extract_if(attempts, |_, _| true).for_each(drop);
    }
}
