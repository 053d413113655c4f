//! The other workers of a deployment, and what has been heard from them.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::{Link, Site};
use crate::time::Time;
use crate::tuple::TaskId;

pub(crate) struct Peers {
    pub(super) round: u64,
    links: Vec<Arc<Link>>,
    /// The incarnation that this worker's spouts begin with. It is set once every peer has been
    /// heard, and no task starts before.
    pub(super) first_incarnation: OnceLock<u64>,
    /// The highest incarnation that any spout is known to have had.
    pub(super) incarnation: AtomicU64,
    /// The tasks, here or elsewhere, that have passed on the end of their input. One that is started
    /// again must not emit, since those after it may be gone.
    pub(super) ended: Mutex<BTreeSet<TaskId>>,
    /// The workers that still have tasks.
    pub(super) unfinished: Mutex<BTreeSet<usize>>,
    /// The peers that have not said that they know of none.
    pub(super) unaware: Mutex<BTreeSet<usize>>,
    worker: usize,
    all_finished: AtomicBool,
}

impl Peers {
    pub(crate) fn new(site: &Site, now: Time) -> Self {
        let others = (0..site.workers()).filter(|peer| *peer != site.worker);
        Self {
            round: site.take_round(),
            links: others.clone().map(|peer| Arc::new(Link::new(peer, now))).collect(),
            first_incarnation: OnceLock::new(),
            incarnation: AtomicU64::new(0),
            ended: Mutex::default(),
            unfinished: Mutex::new((0..site.workers()).collect()),
            unaware: Mutex::new(others.collect()),
            worker: site.worker,
            all_finished: AtomicBool::new(false),
        }
    }

    pub(crate) fn links(&self) -> &[Arc<Link>] {
        &self.links
    }

    /// `None` for this worker itself.
    pub(crate) fn link_to(&self, worker: usize) -> Option<&Arc<Link>> {
        let position = worker - usize::from(worker > self.worker);
        self.links.get(position).filter(|link| link.peer == worker)
    }

    /// The peer whose link has been down longest, and since when.
    pub(crate) fn longest_absent(&self) -> Option<(Time, usize)> {
        self.links.iter().filter_map(|link| Some((link.down_since()?, link.peer))).min()
    }

    pub(crate) fn first_incarnation(&self) -> Option<u64> {
        self.first_incarnation.get().copied()
    }

    /// Tells the peers, so that a successor of this worker begins after it.
    pub(crate) fn note_incarnation(&self, incarnation: u64) {
        if self.incarnation.fetch_max(incarnation, SeqCst) < incarnation {
            self.send_status();
        }
    }

    pub(crate) fn has_ended(&self, task: TaskId) -> bool {
        self.ended.lock().contains(&task)
    }

    /// Says whether that is news.
    pub(crate) fn note_ended(&self, task: TaskId) -> bool {
        self.ended.lock().insert(task)
    }

    pub(crate) fn note_finished(&self, worker: usize) {
        let mut unfinished = self.unfinished.lock();
        let (news, none_left) = (unfinished.remove(&worker), unfinished.is_empty());
        drop(unfinished);
        if none_left {
            self.note_all_finished();
        } else if news && worker == self.worker {
            self.send_status();
        }
    }

    pub(super) fn note_all_finished(&self) {
        if !self.all_finished.swap(true, SeqCst) {
            self.send_status();
        }
    }

    pub(crate) fn have_all_finished(&self) -> bool {
        self.all_finished.load(SeqCst)
    }

    /// Whether every task has ended, and no peer still needs to hear that from this worker.
    pub(crate) fn may_leave(&self) -> bool {
        let unaware = self.unaware.lock().clone();
        let needs_word =
            |link: &Arc<Link>| link.down_since().is_none() && unaware.contains(&link.peer);
        self.have_all_finished() && !self.links.iter().any(needs_word)
    }

    fn send_status(&self) {
        self.links.iter().for_each(|link| link.send_status());
    }
}
