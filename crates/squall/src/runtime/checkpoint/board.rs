//! What the coordinator and the tasks of one deployment tell each other.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::runtime::run::Deployment;
use crate::runtime::scheduler::Executor;
use crate::runtime::transport::{Control, Link};
use crate::state::{Checkpoint, Snapshot};
use crate::topology::plan::Plan;
use crate::tuple::TaskId;

/// The worker that has the coordinator.
const COORDINATING_WORKER: usize = 0;

/// Each worker has its own, which [`News`] keeps up to date. Checkpoint ids start above 0, which
/// stands for none.
pub(crate) struct Board {
    coordinator: Arc<Executor>,
    /// The way to the coordinator, unless it is in this worker.
    upward: Option<Arc<Link>>,
    /// 0 until the last checkpoint has been read; no task starts before.
    epoch: AtomicU64,
    pub(super) restored_id: AtomicU64,
    /// Dropped once every task has taken its share.
    pub(super) restored: Mutex<Option<Arc<Checkpoint>>>,
    pub(super) wanted: AtomicU64,
    pub(super) committed: AtomicU64,
    /// The last checkpoint is committed, so the spouts may end.
    pub(super) concluded: AtomicBool,
    pub(super) snapshots: Mutex<BTreeMap<TaskId, Snapshot>>,
    pub(super) dry_spouts: Mutex<BTreeSet<TaskId>>,
    /// A task has asked for the next checkpoint to come early.
    pub(super) hurried: AtomicBool,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum News {
    /// From the coordinator: what to start from, for the components that the worker has tasks of.
    Restore {
        epoch: u64,
        id: u64,
        state: Checkpoint,
    },
    /// From the coordinator.
    Progress {
        wanted: u64,
        committed: u64,
        concluded: bool,
    },
    Saved(TaskId, Snapshot),
    Dry(TaskId),
    Hurry,
}

impl Board {
    pub(crate) fn new(coordinator: Arc<Executor>, links: &[Arc<Link>]) -> Self {
        let (epoch, restored_id, restored, wanted, committed, concluded, snapshots, dry_spouts) =
            Default::default();
        Self {
            coordinator,
            upward: links.iter().find(|link| link.peer == COORDINATING_WORKER).cloned(),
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
            match &self.upward {
                Some(link) => link.tell(Control::Checkpoint(News::Hurry)),
                None => self.coordinator.wake(),
            }
        }
    }

    pub(crate) fn coordinator(&self) -> &Arc<Executor> {
        &self.coordinator
    }

    pub(crate) fn has_coordinator(&self) -> bool {
        self.upward.is_none()
    }

    pub(crate) fn epoch(&self) -> Option<u64> {
        Some(self.epoch.load(SeqCst)).filter(|epoch| *epoch > 0)
    }

    /// The checkpoint that this deployment started from.
    pub(crate) fn restored_id(&self) -> Option<u64> {
        Some(self.restored_id.load(SeqCst)).filter(|id| *id > 0)
    }

    /// Acts on news from this worker or another.
    pub(crate) fn hear(
        &self,
        news: News,
        deployment: &Deployment,
        plan: &Plan,
    ) -> Result<(), String> {
        match news {
            News::Restore { epoch, id, state } => {
                *self.restored.lock() = Some(Arc::new(state));
                self.restored_id.store(id, SeqCst);
                self.committed.store(id, SeqCst);
                self.epoch.store(epoch, SeqCst);
                deployment.wake_all();
            }
            News::Progress { wanted, committed, concluded } => {
                self.committed.fetch_max(committed, SeqCst);
                self.concluded.store(concluded, SeqCst);
                self.hurried.fetch_and(self.has_coordinator(), SeqCst);
                if committed > self.restored_id.load(SeqCst) {
                    *self.restored.lock() = None;
                }
                if self.wanted.swap(wanted, SeqCst) == wanted {
                    deployment.wake_all();
                } else {
                    plan.spout_tasks().for_each(|spout| deployment.mailbox(spout).interrupt());
                }
            }
            News::Saved(task, _) | News::Dry(task) if plan.component_of(task).is_none() => {
                return Err(format!("there is no task {task}"));
            }
            News::Saved(task, snapshot) => {
                self.snapshots.lock().insert(task, snapshot);
                self.coordinator.wake();
            }
            News::Hurry => self.hurry(),
            News::Dry(spout) => {
                self.dry_spouts.lock().insert(spout);
                self.coordinator.wake();
            }
        }
        Ok(())
    }

    /// Tells the coordinator.
    pub(super) fn report(
        &self,
        news: News,
        deployment: &Deployment,
        plan: &Plan,
    ) -> Result<(), String> {
        match &self.upward {
            // A state that a failure may have spoilt must not reach a coordinator that is yet to halt.
            Some(_) if deployment.is_halted() => Ok(()),
            Some(link) => link.send_state(news),
            None => self.hear(news, deployment, plan),
        }
    }

    /// Lets the tasks of every worker start, from `state`.
    pub(super) fn announce_start(
        &self,
        (epoch, id, state): (u64, u64, Checkpoint),
        deployment: &Deployment,
        plan: &Plan,
    ) -> Result<(), String> {
        for link in deployment.links() {
            let runs_there = |component: &str| {
                let tasks = plan.component_named(component).map_or(&[][..], |c| &c.tasks);
                tasks.iter().any(|task| plan.placement.worker_of(*task) == link.peer)
            };
            let share = state.iter().filter(|(component, _)| runs_there(component));
            let state =
                share.map(|(component, tasks)| (component.clone(), tasks.clone())).collect();
            link.send_state(News::Restore { epoch, id, state })?;
        }
        self.hear(News::Restore { epoch, id, state }, deployment, plan)
    }

    /// Tells every worker which checkpoint is wanted, and which is committed.
    pub(super) fn announce_progress(
        &self,
        (wanted, committed, concluded): (u64, u64, bool),
        deployment: &Deployment,
        plan: &Plan,
    ) -> Result<(), String> {
        let news = || News::Progress { wanted, committed, concluded };
        deployment.links().iter().for_each(|link| link.tell(Control::Checkpoint(news())));
        self.hear(news(), deployment, plan)
    }
}
