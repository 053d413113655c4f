//! The collector of a [`Bolt`](crate::Bolt).

use std::sync::Arc;

use super::CollectorHandle;
use crate::component::{Anchors, Failure, Settle};
use crate::error::Result;
use crate::runtime::{AckSender, Emitter, TaskCore};
use crate::tuple::{IntoValues, TaskId, Tuple};

/// Emits and settles tuples for a [`Bolt`](crate::Bolt).
///
/// An emit is an error if it disagrees with what the bolt declared, or if a value cannot be
/// carried. It waits only if one call has emitted far more than the receiver has room for.
pub struct OutputCollector {
    pub(crate) emitter: Emitter,
    pub(crate) acks: AckSender,
    handle: CollectorHandle,
}

impl OutputCollector {
    pub(crate) fn new(task: &Arc<TaskCore>) -> Result<Self, Failure> {
        Ok(Self {
            emitter: Emitter::new(task)?,
            acks: AckSender::new(task.clone()),
            handle: CollectorHandle::new(task.clone()),
        })
    }

    /// Emits on the default stream: `out.emit(&input, (word, count))`.
    #[inline(always)]
    pub fn emit(&mut self, anchors: impl Anchors, values: impl IntoValues) -> Result<()> {
        self.emitter.emit(Emitter::DEFAULT, &anchors, &values)
    }

    /// Emits on a named stream.
    #[inline]
    pub fn emit_to(
        &mut self,
        stream: &str,
        anchors: impl Anchors,
        values: impl IntoValues,
    ) -> Result<()> {
        self.emitter.emit(self.emitter.stream(stream)?, &anchors, &values)
    }

    /// Emits to one task, on a stream that is declared direct.
    pub fn emit_direct(
        &mut self,
        task: TaskId,
        stream: &str,
        anchors: impl Anchors,
        values: impl IntoValues,
    ) -> Result<()> {
        self.emitter.emit_direct(task, stream, &anchors, &values)
    }

    /// As [`emit_to`](Self::emit_to), and gives the tasks that receive the tuple.
    pub fn emit_with_tasks(
        &mut self,
        stream: &str,
        anchors: impl Anchors,
        values: impl IntoValues,
    ) -> Result<Vec<TaskId>> {
        self.emitter.emit_with_tasks(stream, &anchors, &values)
    }

    /// Says that this bolt is done with a tuple.
    #[inline(always)]
    pub fn ack(&mut self, tuple: impl Settle) {
        tuple.ack_through(self);
    }

    /// Fails every tree that a tuple belongs to. Their spouts hear `failure` as the reason.
    pub fn fail(&mut self, tuple: impl Settle, failure: impl Into<Failure>) {
        tuple.fail_with(&failure.into());
    }

    /// Starts the message timeout anew for every tree that a tuple belongs to.
    pub fn reset_timeout(&mut self, tuple: &Tuple) {
        self.handle.reset_timeout(tuple);
    }

    /// Records an error of this component, without failing anything.
    pub fn report_error(&mut self, error: impl Into<Failure>) {
        self.handle.report_error(error);
    }

    /// A collector for other threads.
    pub fn handle(&self) -> CollectorHandle {
        self.handle.clone()
    }

    pub(crate) fn flush(&mut self) {
        self.emitter.flush();
        self.acks.flush();
    }
}
