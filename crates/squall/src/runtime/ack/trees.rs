//! A spout's way to its tracker.

use std::cell::Cell;
use std::sync::Arc;

use parking_lot::Mutex;

use super::Tracker;
use crate::component::Anchors;
use crate::runtime::Parent;
use crate::runtime::scheduler::Executor;
use crate::time::Time;
use crate::tuple::row::{BatchTag, Root};

/// The tracker of a spout task, which takes a lock only if an ack handler shares it.
pub(crate) struct Trees<Id> {
    access: Access<Id>,
    acking: bool,
}

enum Access<Id> {
    Sole(Tracker<Id>),
    /// With the handler's executor, to wake when it has something new to do.
    Shared(Arc<Mutex<Tracker<Id>>>, Arc<Executor>),
}

/// What a spout's emit is anchored to.
pub(crate) struct NewTree {
    /// The tree in the tracker, if the emit has a message id.
    tracked_as: Option<Root>,
    /// The tree that the tuples are told they are in, which is none if acking is off.
    root: Root,
    edges: Cell<u64>,
}

impl<Id> Trees<Id> {
    pub(crate) fn sole(tracker: Tracker<Id>, acking: bool) -> Self {
        Self { access: Access::Sole(tracker), acking }
    }

    pub(crate) fn shared(
        tracker: Arc<Mutex<Tracker<Id>>>,
        handler: Arc<Executor>,
        acking: bool,
    ) -> Self {
        Self { access: Access::Shared(tracker, handler), acking }
    }

    #[inline(always)]
    pub(crate) fn with<R>(&mut self, act: impl FnOnce(&mut Tracker<Id>) -> R) -> R {
        match &mut self.access {
            Access::Sole(tracker) => act(tracker),
            Access::Shared(tracker, _) => act(&mut tracker.lock()),
        }
    }

    #[inline(always)]
    pub(crate) fn begin(&mut self, id: Option<Id>) -> NewTree {
        let tracked_as = id.map(|id| self.with(|tracker| tracker.open(id)));
        let root = tracked_as.filter(|_| self.acking).unwrap_or(Root::NONE);
        NewTree { tracked_as, root, edges: Cell::new(0) }
    }

    #[inline(always)]
    pub(crate) fn launch(&mut self, tree: NewTree, now: Time) {
        let Some(root) = tree.tracked_as else { return };
        let edges = if self.acking { tree.edges.get() } else { 0 };
        match &mut self.access {
            Access::Sole(tracker) => tracker.launch(root, edges, now),
            Access::Shared(tracker, handler) => {
                let mut tracker = tracker.lock();
                tracker.launch(root, edges, now);
                // The handler sets its timer only while some tree is open.
                if tracker.has_verdicts() || tracker.unanswered() == 1 {
                    drop(tracker);
                    handler.wake();
                }
            }
        }
    }

    pub(crate) fn cancel(&mut self, tree: NewTree) {
        if let Some(root) = tree.tracked_as {
            self.with(|tracker| tracker.cancel(root));
        }
    }
}

impl Anchors for NewTree {
    #[inline(always)]
    fn root(&self) -> Root {
        self.root
    }

    #[inline(always)]
    fn adopt(&self, edge: u64) {
        self.edges.set(self.edges.get() ^ edge);
    }

    fn for_each(&self, visit: &mut dyn FnMut(&dyn Parent)) {
        visit(self);
    }
}

impl Parent for NewTree {
    fn for_each_root(&self, visit: &mut dyn FnMut(Root)) {
        if self.root.is_tree() {
            visit(self.root);
        }
    }

    fn batch(&self) -> Option<BatchTag> {
        None
    }

    fn add_child(&self, edge: u64) {
        self.adopt(edge);
    }
}
