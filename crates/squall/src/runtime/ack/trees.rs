//! A spout's way to its ledger.

use std::cell::Cell;
use std::sync::Arc;

use parking_lot::Mutex;

use super::{Ledger, Ticket};
use crate::component::Anchors;
use crate::runtime::Parent;
use crate::runtime::markers::BatchEnd;
use crate::runtime::scheduler::Executor;
use crate::time::Time;
use crate::tuple::row::{BatchTag, Root};

/// The ledger of a spout task, which takes a lock only if an ack handler shares it.
pub(crate) struct Trees<Id> {
    access: Access<Id>,
    acking: bool,
    /// How many messages have been entered through this, so that a spout need not ask for its load
    /// after every call.
    entered: usize,
}

enum Access<Id> {
    Sole(Box<Ledger<Id>>),
    /// With the handler's executor, to wake when it has something new to do.
    Shared(Arc<Mutex<Ledger<Id>>>, Arc<Executor>),
}

/// What an emit is anchored to when it has no tuple for a parent.
pub(crate) struct NewTree {
    /// The tree in the ledger, if the emit has a message id.
    tracked_as: Option<Root>,
    /// The tree that the tuples are told they are in, which is none if acking is off.
    root: Root,
    batch: Option<BatchTag>,
    edges: Cell<u64>,
}

impl NewTree {
    /// A parent in the tree `root`, for tuples of a batch.
    pub(crate) fn in_batch(root: Root, tag: BatchTag) -> Self {
        Self { tracked_as: Some(root), root, batch: Some(tag), edges: Cell::new(0) }
    }

    /// The XOR of the edges to its children.
    pub(crate) fn edges(&self) -> u64 {
        self.edges.get()
    }
}

impl<Id> Trees<Id> {
    pub(crate) fn sole(ledger: Ledger<Id>, acking: bool) -> Self {
        Self { access: Access::Sole(Box::new(ledger)), acking, entered: 0 }
    }

    pub(crate) fn shared(
        ledger: Arc<Mutex<Ledger<Id>>>,
        handler: Arc<Executor>,
        acking: bool,
    ) -> Self {
        Self { access: Access::Shared(ledger, handler), acking, entered: 0 }
    }

    #[inline(always)]
    pub(crate) fn with<R>(&mut self, act: impl FnOnce(&mut Ledger<Id>) -> R) -> R {
        let mut locked;
        // One call of `act`, so that it is inlined.
        act(match &mut self.access {
            Access::Sole(ledger) => ledger,
            Access::Shared(ledger, _) => {
                locked = ledger.lock();
                &mut locked
            }
        })
    }

    #[inline(always)]
    pub(crate) fn entered(&self) -> usize {
        self.entered
    }

    #[inline(always)]
    pub(crate) fn succeed(&mut self, ticket: Ticket<Id>) {
        self.entered = self.entered.wrapping_add(1);
        self.with(|ledger| ledger.succeed(ticket));
    }

    /// Whether the ticket can go to [`succeed`](Self::succeed) after its emit, in place of a tree.
    #[inline(always)]
    pub(crate) fn needs_no_tree(&self, ticket: &Ticket<Id>) -> bool {
        !self.acking && ticket.story.is_none() && matches!(self.access, Access::Sole(_))
    }

    #[inline(always)]
    pub(crate) fn begin(&mut self, ticket: Option<Ticket<Id>>) -> NewTree {
        self.entered = self.entered.wrapping_add(ticket.is_some().into());
        let opened = ticket.map(|ticket| self.with(|ledger| ledger.open(ticket)));
        let tracked_as = opened.map(|(root, _)| root);
        let root = opened
            .filter(|_| self.acking)
            .map_or(Root::NONE, |(root, replay)| root.marked_as_replay(replay));
        NewTree { tracked_as, root, batch: None, edges: Cell::new(0) }
    }

    pub(crate) fn begin_batch(&mut self, id: Id, batch_id: u64, now: Time) -> (NewTree, BatchEnd) {
        self.entered = self.entered.wrapping_add(1);
        let end = self.with(|ledger| ledger.open_batch(id, batch_id, now));
        (NewTree::in_batch(end.tree, end.tag), end)
    }

    pub(crate) fn begin_commit(&mut self, ticket: Ticket<Id>, tag: BatchTag) -> NewTree {
        NewTree::in_batch(self.with(|ledger| ledger.tracker.open(ticket)), tag)
    }

    #[inline(always)]
    pub(crate) fn launch(&mut self, tree: NewTree, now: Time) {
        let Some(root) = tree.tracked_as else { return };
        let edges = if tree.root.is_tree() { tree.edges.get() } else { 0 };
        match &mut self.access {
            Access::Sole(ledger) => ledger.tracker.launch(root, edges, now),
            Access::Shared(ledger, handler) => {
                let mut ledger = ledger.lock();
                ledger.tracker.launch(root, edges, now);
                // The handler sets its timer only while some tree is open.
                if ledger.has_verdicts() || ledger.tracker.len() == 1 {
                    drop(ledger);
                    handler.wake();
                }
            }
        }
    }

    /// Has the handler, if there is one, look for verdicts that no update has caused.
    pub(crate) fn nudge(&self) {
        if let Access::Shared(ledger, handler) = &self.access
            && ledger.lock().has_verdicts()
        {
            handler.wake();
        }
    }

    pub(crate) fn cancel(&mut self, tree: NewTree) {
        if let Some(root) = tree.tracked_as {
            self.with(|ledger| ledger.cancel(root));
        }
    }
}

impl Anchors for NewTree {
    #[inline(always)]
    fn root(&self) -> Root {
        if self.batch.is_some() { Root::EXTENDED } else { self.root }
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
        self.batch
    }

    fn add_child(&self, edge: u64) {
        self.adopt(edge);
    }
}
