//! What holds all spouts of a topology back at once.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use super::Mailbox;
use crate::runtime::transport::Link;

/// Closed while any task has yet to start, and while any cycle is over its credit, in any worker.
pub(crate) struct SpoutGate {
    holds_here: AtomicUsize,
    holding_peers: AtomicUsize,
    spouts: Vec<Arc<Mailbox>>,
    links: Vec<Arc<Link>>,
}

impl SpoutGate {
    pub(crate) fn new(holds: usize, spouts: Vec<Arc<Mailbox>>, links: Vec<Arc<Link>>) -> Self {
        Self { holds_here: holds.into(), holding_peers: links.len().into(), spouts, links }
    }

    pub(crate) fn is_open(&self) -> bool {
        !self.is_held_here() && self.holding_peers.load(SeqCst) == 0
    }

    pub(crate) fn is_held_here(&self) -> bool {
        self.holds_here.load(SeqCst) > 0
    }

    pub(crate) fn hold(&self) {
        if self.count(&self.holds_here, true) {
            self.links.iter().for_each(|link| link.send_status());
        }
    }

    pub(crate) fn release(&self) {
        if self.count(&self.holds_here, false) {
            self.links.iter().for_each(|link| link.send_status());
        }
    }

    /// Call at each change, for each peer. All hold it at first.
    pub(crate) fn set_held_by_peer(&self, held: bool) {
        self.count(&self.holding_peers, held);
    }

    /// Says whether that was the first hold, or the last release.
    fn count(&self, holds: &AtomicUsize, held: bool) -> bool {
        if held && holds.fetch_add(1, SeqCst) == 0 {
            self.spouts.iter().for_each(|spout| spout.executor().interrupt());
        } else if !held && holds.fetch_sub(1, SeqCst) == 1 {
            self.spouts.iter().for_each(|spout| spout.wake());
        } else {
            return false;
        }
        true
    }
}
