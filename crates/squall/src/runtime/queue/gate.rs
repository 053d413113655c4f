//! What holds all spouts of a topology back at once.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::Mailbox;

/// Closed while any task has yet to start, and while any cycle is over its credit.
pub(crate) struct SpoutGate {
    holds: AtomicUsize,
    spouts: Vec<Arc<Mailbox>>,
}

impl SpoutGate {
    pub(crate) fn new(holds: usize, spouts: Vec<Arc<Mailbox>>) -> Self {
        Self { holds: AtomicUsize::new(holds), spouts }
    }

    pub(crate) fn is_open(&self) -> bool {
        self.holds.load(Ordering::SeqCst) == 0
    }

    pub(crate) fn hold(&self) {
        if self.holds.fetch_add(1, Ordering::SeqCst) == 0 {
            self.spouts.iter().for_each(|spout| spout.executor().interrupt());
        }
    }

    pub(crate) fn release(&self) {
        if self.holds.fetch_sub(1, Ordering::SeqCst) == 1 {
            self.spouts.iter().for_each(|spout| spout.wake());
        }
    }
}
