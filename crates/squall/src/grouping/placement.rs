//! Where each task runs, as far as groupings care.

use crate::tuple::TaskId;

/// A worker process on a node. Worker numbers are unique across nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Location {
    pub(crate) node: u32,
    pub(crate) worker: u32,
}

/// The location of every task, in the order of their ids.
#[derive(Clone, Debug)]
pub(crate) struct Placement(pub(super) Vec<Location>);

impl Placement {
    pub(crate) fn in_one_worker(tasks: usize) -> Self {
        Self(vec![Location { node: 0, worker: 0 }; tasks])
    }

    /// `workers` is by task, and `nodes` by worker.
    pub(crate) fn new(workers: &[usize], nodes: &[u32]) -> Self {
        let locate = |worker: &usize| Location { node: nodes[*worker], worker: *worker as u32 };
        Self(workers.iter().map(locate).collect())
    }

    pub(crate) fn worker_of(&self, task: TaskId) -> usize {
        self.0[task.slot()].worker as usize
    }

    /// The positions of the `targets` that share a worker with `sender`, if any do.
    pub(super) fn in_worker_of(&self, sender: TaskId, targets: &[TaskId]) -> Option<Vec<usize>> {
        self.sharing(sender, targets, |location| location.worker)
    }

    /// The positions of the `targets` that share a node with `sender`, if any do.
    pub(super) fn on_node_of(&self, sender: TaskId, targets: &[TaskId]) -> Option<Vec<usize>> {
        self.sharing(sender, targets, |location| location.node)
    }

    fn sharing(
        &self,
        sender: TaskId,
        targets: &[TaskId],
        part: fn(&Location) -> u32,
    ) -> Option<Vec<usize>> {
        let of = |task: TaskId| self.0.get(task.slot()).map(part);
        let near: Vec<usize> =
            (0..targets.len()).filter(|at| of(targets[*at]) == of(sender)).collect();
        (!near.is_empty()).then_some(near)
    }
}
