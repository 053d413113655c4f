//! The collector of a [`Spout`](crate::Spout).

use std::sync::Arc;

use crate::component::Failure;
use crate::error::Result;
use crate::runtime::{Emitter, NewTree, TaskCore, Trees};
use crate::tuple::{IntoValues, TaskId};

/// Emits tuples for a [`Spout`](crate::Spout) whose message ids are `Id`.
///
/// Each emit takes a message id, which comes back in `ack` or `fail`, or `None` to leave the
/// tuple untracked. An emit that gives an error sent nothing, and gets no verdict. Emits can fail
/// or wait as those of an [`OutputCollector`](super::OutputCollector) do.
pub struct SpoutOutputCollector<Id> {
    pub(crate) emitter: Emitter,
    pub(crate) trees: Trees<Id>,
    task: Arc<TaskCore>,
}

impl<Id> SpoutOutputCollector<Id> {
    pub(crate) fn new(task: &Arc<TaskCore>, trees: Trees<Id>) -> Result<Self, Failure> {
        Ok(Self { emitter: Emitter::new(task)?, trees, task: task.clone() })
    }

    /// Emits on the default stream: `out.emit((line,), line_number)`.
    #[inline]
    pub fn emit(&mut self, values: impl IntoValues, id: impl Into<Option<Id>>) -> Result<()> {
        self.emit_on(Emitter::DEFAULT, &values, id.into())
    }

    /// Emits on a named stream.
    #[inline]
    pub fn emit_to(
        &mut self,
        stream: &str,
        values: impl IntoValues,
        id: impl Into<Option<Id>>,
    ) -> Result<()> {
        self.emit_on(self.emitter.stream(stream)?, &values, id.into())
    }

    /// Emits to one task, on a stream that is declared direct.
    pub fn emit_direct(
        &mut self,
        task: TaskId,
        stream: &str,
        values: impl IntoValues,
        id: impl Into<Option<Id>>,
    ) -> Result<()> {
        self.tracking(id.into(), |emitter, root| emitter.emit_direct(task, stream, &root, &values))
    }

    /// As [`emit_to`](Self::emit_to), and gives the tasks that receive the tuple.
    pub fn emit_with_tasks(
        &mut self,
        stream: &str,
        values: impl IntoValues,
        id: impl Into<Option<Id>>,
    ) -> Result<Vec<TaskId>> {
        self.tracking(id.into(), |emitter, root| emitter.emit_with_tasks(stream, &root, &values))
    }

    /// How many tuples this task has emitted with an id and not yet heard a verdict on.
    pub fn pending_count(&mut self) -> usize {
        self.trees.with(|tracker| tracker.unanswered())
    }

    /// Records an error of this component.
    pub fn report_error(&mut self, error: impl Into<Failure>) {
        self.task.report(&error.into());
    }

    /// Records why a tuple could not be emitted, and counts it as failed.
    pub(crate) fn give_up_on_tuple(&mut self, error: crate::Error) {
        self.task.counters().failed.add(1);
        self.report_error(error);
    }

    #[inline(always)]
    fn emit_on(&mut self, stream: usize, values: &impl IntoValues, id: Option<Id>) -> Result<()> {
        self.tracking(id, |emitter, root| emitter.emit(stream, &root, values))
    }

    #[inline(always)]
    fn tracking<R>(
        &mut self,
        id: Option<Id>,
        emit: impl FnOnce(&mut Emitter, &NewTree) -> Result<R>,
    ) -> Result<R> {
        let tree = self.trees.begin(id);
        let emitted = emit(&mut self.emitter, &tree);
        match emitted {
            Ok(_) => self.trees.launch(tree, self.emitter.recent_time()),
            Err(_) => self.trees.cancel(tree),
        }
        emitted
    }
}
