//! The collector for a task's own threads.

use std::fmt;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::component::{Anchors, Failure, HeldTuple};
use crate::error::{Error, ErrorKind, Result};
use crate::runtime::{AckUpdate, Emitter, TaskCore};
use crate::tuple::{IntoValues, TaskId, Tuple};

/// Emits and settles tuples for a task from any thread.
///
/// It has the methods of [`OutputCollector`](super::OutputCollector), and sends at once instead
/// of in batches. Once the task has ended its emits are errors, so a bolt whose threads emit
/// untracked tuples should wait for them in [`finish`](crate::Bolt::finish).
#[derive(Clone)]
pub struct CollectorHandle(Arc<Shared>);

struct Shared {
    task: Arc<TaskCore>,
    /// Made at the first emit, since most handles never emit.
    emitter: Mutex<Option<Emitter>>,
}

impl CollectorHandle {
    pub(crate) fn new(task: Arc<TaskCore>) -> Self {
        Self(Arc::new(Shared { task, emitter: Mutex::new(None) }))
    }

    /// Emits on the default stream.
    pub fn emit(&self, anchors: impl Anchors, values: impl IntoValues) -> Result<()> {
        self.emitting(|emitter| emitter.emit(Emitter::DEFAULT, &anchors, values))
    }

    /// Emits on a named stream.
    pub fn emit_to(
        &self,
        stream: &str,
        anchors: impl Anchors,
        values: impl IntoValues,
    ) -> Result<()> {
        self.emitting(|emitter| emitter.emit(emitter.stream(stream)?, &anchors, values))
    }

    /// Emits to one task, on a stream that is declared direct.
    pub fn emit_direct(
        &self,
        task: TaskId,
        stream: &str,
        anchors: impl Anchors,
        values: impl IntoValues,
    ) -> Result<()> {
        self.emitting(|emitter| emitter.emit_direct(task, stream, &anchors, &values))
    }

    /// As [`emit_to`](Self::emit_to), and gives the tasks that receive the tuple.
    pub fn emit_with_tasks(
        &self,
        stream: &str,
        anchors: impl Anchors,
        values: impl IntoValues,
    ) -> Result<Vec<TaskId>> {
        self.emitting(|emitter| emitter.emit_with_tasks(stream, &anchors, &values))
    }

    /// Says that the bolt is done with a tuple.
    pub fn ack(&self, tuple: HeldTuple) {
        tuple.ack_at_once();
    }

    /// Fails every tree that a tuple belongs to. Their spouts hear `failure` as the reason.
    pub fn fail(&self, tuple: HeldTuple, failure: impl Into<Failure>) {
        tuple.failed(&failure.into());
    }

    /// Starts the message timeout anew for every tree that a tuple belongs to.
    pub fn reset_timeout(&self, tuple: &Tuple) {
        let task = &self.0.task;
        let now = task.now();
        tuple.row().trees().for_each(|(root, _)| task.tell_spout(root, AckUpdate::Extend(now)));
    }

    /// Records an error of the component, without failing anything.
    pub fn report_error(&self, error: impl Into<Failure>) {
        self.0.task.report(&error.into());
    }

    fn emitting<R>(&self, emit: impl FnOnce(&mut Emitter) -> Result<R>) -> Result<R> {
        let task = &self.0.task;
        task.check_still_running()?;
        let mut slot = self.0.emitter.lock();
        let emitter = match &mut *slot {
            Some(emitter) => emitter,
            None => slot.insert(Emitter::new(task).map_err(|failure| {
                Error::new(ErrorKind::TaskFailed, format!("{task} cannot emit: {failure}"))
            })?),
        };
        let emitted = emit(emitter);
        emitter.flush();
        // Had the task ended meanwhile, the tuple could have followed its end-of-input marker.
        task.check_still_running()?;
        task.wake_if_dry();
        emitted
    }
}

impl fmt::Debug for CollectorHandle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "CollectorHandle({})", self.0.task)
    }
}
