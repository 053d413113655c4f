//! Exactly-once state, by barriers.
//!
//! The [`Coordinator`] asks the spouts for a checkpoint. Each saves its state and sends a barrier
//! after its tuples. A bolt saves its state once the barrier has come on every input, so together
//! the snapshots are the state after exactly the tuples before the barriers. The coordinator
//! writes them as one record, and then every task hears that it is committed. After any failure,
//! all tasks start again from the last record.

mod coordinator;
mod participant;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};

pub(crate) use coordinator::Coordinator;
use parking_lot::Mutex;
pub(crate) use participant::{Participant, Restored};

use super::scheduler::Executor;
use crate::state::{Checkpoint, Snapshot};
use crate::tuple::TaskId;

/// What the coordinator and the tasks of one deployment tell each other. Checkpoint ids start
/// above 0, which stands for none.
pub(crate) struct Board {
    coordinator: Arc<Executor>,
    /// 0 until the last checkpoint has been read; no task starts before.
    epoch: AtomicU64,
    restored_id: AtomicU64,
    /// Dropped once every task has taken its share.
    restored: Mutex<Option<Arc<Checkpoint>>>,
    wanted: AtomicU64,
    committed: AtomicU64,
    /// The last checkpoint is committed, so the spouts may end.
    concluded: AtomicBool,
    snapshots: Mutex<BTreeMap<TaskId, Snapshot>>,
    dry_spouts: Mutex<BTreeSet<TaskId>>,
    /// A task has asked for the next checkpoint to come early.
    hurried: AtomicBool,
}

impl Board {
    pub(crate) fn new(coordinator: Arc<Executor>) -> Self {
        let (epoch, restored_id, restored, wanted, committed, concluded, snapshots, dry_spouts) =
            Default::default();
        Self {
            coordinator,
            epoch,
            restored_id,
            restored,
            wanted,
            committed,
            concluded,
            snapshots,
            dry_spouts,
            hurried: AtomicBool::new(false),
        }
    }

    pub(crate) fn hurry(&self) {
        if !self.hurried.swap(true, SeqCst) {
            self.coordinator.wake();
        }
    }

    pub(crate) fn coordinator(&self) -> &Arc<Executor> {
        &self.coordinator
    }

    pub(crate) fn epoch(&self) -> Option<u64> {
        Some(self.epoch.load(SeqCst)).filter(|epoch| *epoch > 0)
    }

    /// The checkpoint that this deployment started from.
    pub(crate) fn restored_id(&self) -> Option<u64> {
        Some(self.restored_id.load(SeqCst)).filter(|id| *id > 0)
    }
}
