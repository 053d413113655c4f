//! The collector of a [`Bolt`](crate::Bolt).

use std::fmt::Display;
use std::ops::Deref;
use std::sync::Arc;

use super::CollectorHandle;
use crate::component::{Anchors, Failure, Settle, Watermark};
use crate::error::Result;
use crate::runtime::{AckSender, DeadLetter, Emitter, TaskCore};
use crate::state::{TimeDomain, TimerQueue};
use crate::tuple::{IntoValues, TaskId, ToValue, Tuple};

/// Emits and settles tuples for a [`Bolt`](crate::Bolt).
///
/// An emit is an error if it disagrees with what the bolt declared, or if a value cannot be
/// carried. It waits only if one call has emitted far more than the receiver has room for.
pub struct OutputCollector {
    pub(crate) emitter: Emitter,
    pub(crate) acks: AckSender,
    handle: CollectorHandle,
    pub(crate) timers: TimerQueue,
    pub(crate) watermark: Watermark,
    /// While this is set, the bolt passes on no later watermark.
    pub(crate) held_watermark: Option<Watermark>,
}

impl OutputCollector {
    pub(crate) fn new(task: &Arc<TaskCore>) -> Result<Self, Failure> {
        Ok(Self {
            emitter: Emitter::new(task)?,
            acks: AckSender::new(task.clone()),
            handle: CollectorHandle::new(task.clone()),
            timers: TimerQueue::default(),
            watermark: Watermark::default(),
            held_watermark: None,
        })
    }

    /// Emits on the default stream: `out.emit(&input, (word, count))`.
    #[inline(always)]
    pub fn emit(&mut self, anchors: impl Anchors, values: impl IntoValues) -> Result<()> {
        self.emitter.emit(Emitter::DEFAULT, &anchors, values)
    }

    /// Emits on a named stream.
    #[inline]
    pub fn emit_to(
        &mut self,
        stream: &str,
        anchors: impl Anchors,
        values: impl IntoValues,
    ) -> Result<()> {
        self.emitter.emit(self.emitter.stream(stream)?, &anchors, values)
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

    /// Gives up on a tuple that no retry can mend, and sends it, anchored, to
    /// [`DEAD_LETTER_STREAM`](crate::DEAD_LETTER_STREAM). Ack the tuple afterwards:
    /// `out.dead_letter(&input, "no such user")?; out.ack(input);`
    pub fn dead_letter<T>(&mut self, input: &T, error: impl Display) -> Result<()>
    where
        T: Deref<Target = Tuple>,
        for<'a> &'a T: Anchors,
    {
        let letter = DeadLetter::of_input(self.emitter.task(), input, error.to_string());
        self.emitter.dead_letter(&input, &letter)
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

    /// Has `on_timer` called with `key` once the clock of `domain` reaches `time`. Setting the
    /// same timer again does nothing.
    ///
    /// Timers are keyed state: checkpoints keep them, and without checkpoints a restart loses
    /// them. When input runs dry, all event-time timers fire, before `finish`.
    pub fn set_timer(&mut self, key: impl ToValue, domain: TimeDomain, time: i64) -> Result<()> {
        self.timers.set(&key, domain, time)
    }

    /// Removes a timer, if it is set.
    pub fn cancel_timer(&mut self, key: impl ToValue, domain: TimeDomain, time: i64) {
        self.timers.cancel(&key, domain, time);
    }

    /// [Processing time](TimeDomain::Processing) now, to within a few milliseconds. It is cheap
    /// enough to ask for every tuple, and is virtual in a simulation.
    pub fn processing_time(&self) -> i64 {
        self.emitter.task().run().processing_time(self.emitter.fresh_time())
    }

    /// How far event time has come for this task.
    pub fn watermark(&self) -> Watermark {
        self.watermark
    }

    /// Passes on no watermark later than `limit`, until this is called with `None`. A bolt that
    /// holds tuples uses it so that they are not late when it emits them.
    pub fn hold_watermark(&mut self, limit: Option<Watermark>) {
        self.held_watermark = limit;
    }

    /// A collector for other threads.
    pub fn handle(&self) -> CollectorHandle {
        self.emitter.task().note_handle();
        self.handle.clone()
    }

    pub(crate) fn flush(&mut self) {
        self.emitter.flush();
        self.acks.flush();
    }
}
