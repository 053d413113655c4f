//! A task whose topology runs elsewhere, as that of a multilang child does. Its emits and errors
//! leave through an [`Outside`], in the order that it makes them.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use super::TaskCore;
use crate::component::{Anchors, Failure};
use crate::error::Result;
use crate::runtime::TaskFactory;
use crate::runtime::markers::Marker;
use crate::runtime::scheduler::{Progress, Task, Turn};
use crate::tuple::cell::Encoded;
use crate::tuple::{Fields, TaskId};

pub(crate) trait Outside: Send + Sync {
    /// Gives the receiving tasks, if they are wanted.
    fn emit(&self, emission: &Emission) -> Result<Vec<TaskId>>;

    fn report(&self, failure: &Failure);

    /// Gives the most calls that the turn may make.
    fn before_turn(&self, task: &Arc<TaskCore>) -> usize;

    /// Asked when a spout is active, before `next_tuple`.
    fn wants_tuples(&self, _task: &TaskCore) -> bool {
        true
    }

    /// A task that `is_dry` has nothing more to emit, unless more comes to it.
    fn after_turn(&self, task: &TaskCore, is_dry: bool, has_ended: bool);
}

/// An emit that agrees with what the component declared.
pub(crate) struct Emission<'a> {
    pub(crate) stream: &'a str,
    pub(crate) fields: &'a Fields,
    pub(crate) values: &'a [Encoded<'a>],
    pub(crate) anchors: &'a dyn Anchors,
    pub(crate) direct: Option<TaskId>,
    pub(crate) wants_tasks: bool,
}

impl TaskCore {
    #[inline]
    pub(crate) fn outside(&self) -> Option<&dyn Outside> {
        self.outside.get().map(Arc::as_ref)
    }

    /// Has the bolts downstream finish, as when a spout is done, without ending anything.
    pub(crate) fn say_dry(&self) {
        self.broadcast(&Marker::Flush);
    }
}

impl TaskFactory {
    /// Makes the task at `index` face `outside`, and leaves the others to `stand_ins`.
    pub(crate) fn facing(self, outside: Arc<dyn Outside>, index: usize, stand_ins: Self) -> Self {
        Self(Arc::new(move |core| {
            if core.index() != index {
                return stand_ins.make(core);
            }
            let outside = core.outside.get_or_init(|| outside.clone()).clone();
            Box::new(Facing { task: self.make(core.clone()), core, outside })
        }))
    }
}

struct Facing {
    task: Box<dyn Task>,
    core: Arc<TaskCore>,
    outside: Arc<dyn Outside>,
}

impl Task for Facing {
    fn turn(&mut self, turn: &mut Turn) -> Progress {
        turn.budget = turn.budget.min(self.outside.before_turn(&self.core));
        let progress = self.task.turn(turn);
        // A dry task says so in every turn, and this one has no outputs that need the memory.
        let is_dry = self.core.dry.swap(false, SeqCst);
        self.outside.after_turn(&self.core, is_dry, progress == Progress::Done);
        progress
    }
}
