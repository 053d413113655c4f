//! The running tasks of a topology, as seen from outside them.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use parking_lot::Mutex;

use crate::runtime::queue::{Mailbox, SpoutGate};
use crate::runtime::scheduler::Executor;
use crate::tuple::TaskId;

pub(crate) struct Deployment {
    /// By task.
    mailboxes: Vec<Arc<Mailbox>>,
    spout_gate: Arc<SpoutGate>,
    halted: AtomicBool,
    /// The tasks that have not ended, each with its number of parts: a spout's ack handler is one.
    live: Mutex<BTreeMap<TaskId, usize>>,
    overseer: Arc<Executor>,
}

impl Deployment {
    pub(super) fn new(
        mailboxes: Vec<Arc<Mailbox>>,
        spout_gate: Arc<SpoutGate>,
        overseer: Arc<Executor>,
    ) -> Arc<Self> {
        let live = Mutex::new(mailboxes.iter().map(|mailbox| (mailbox.task(), 1)).collect());
        Arc::new(Self { mailboxes, spout_gate, halted: AtomicBool::new(false), live, overseer })
    }

    pub(crate) fn mailbox(&self, task: TaskId) -> &Arc<Mailbox> {
        &self.mailboxes[task.slot()]
    }

    pub(crate) fn spout_gate(&self) -> &Arc<SpoutGate> {
        &self.spout_gate
    }

    /// Makes every task look at the topology's status after its current call.
    pub(super) fn interrupt_all(&self) {
        for mailbox in &self.mailboxes {
            mailbox.executor().interrupt();
            mailbox.wake();
        }
    }

    /// Makes every task stop after its current call, and drops the tuples that wait.
    pub(super) fn halt(&self) {
        if !self.halted.swap(true, SeqCst) {
            self.mailboxes.iter().for_each(|mailbox| mailbox.close());
            self.interrupt_all();
        }
    }

    pub(crate) fn is_halted(&self) -> bool {
        self.halted.load(SeqCst)
    }

    pub(crate) fn task_began(&self, task: TaskId) {
        *self.live.lock().entry(task).or_default() += 1;
    }

    pub(crate) fn task_ended(&self, task: TaskId) {
        let mut live = self.live.lock();
        if let Some(parts) = live.remove(&task).filter(|parts| *parts > 1) {
            live.insert(task, parts - 1);
        }
        if live.is_empty() {
            self.overseer.wake();
        }
    }

    pub(super) fn live_tasks(&self) -> Vec<TaskId> {
        self.live.lock().keys().copied().collect()
    }
}
