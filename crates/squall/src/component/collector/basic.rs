//! The collector of a [`BasicBolt`](crate::BasicBolt).

use std::fmt::Display;

use super::OutputCollector;
use crate::component::{Failure, Input, Watermark};
use crate::error::Result;
use crate::runtime::DeadLetter;
use crate::state::TimeDomain;
use crate::tuple::{IntoValues, TaskId, ToValue, Tuple};

/// Emits for a [`BasicBolt`](crate::BasicBolt), anchoring every tuple to the input.
///
/// Emits can fail or wait as those of an [`OutputCollector`] do.
pub struct BasicOutputCollector<'a> {
    out: &'a mut OutputCollector,
    input: Option<&'a Input<'a>>,
}

impl<'a> BasicOutputCollector<'a> {
    #[inline(always)]
    pub(crate) fn new(out: &'a mut OutputCollector, input: Option<&'a Input<'a>>) -> Self {
        Self { out, input }
    }

    /// Emits on the default stream: `out.emit((word, count))`.
    #[inline(always)]
    pub fn emit(&mut self, values: impl IntoValues) -> Result<()> {
        self.out.emit(self.input, values)
    }

    /// Emits on a named stream.
    #[inline]
    pub fn emit_to(&mut self, stream: &str, values: impl IntoValues) -> Result<()> {
        self.out.emit_to(stream, self.input, values)
    }

    /// Emits to one task, on a stream that is declared direct.
    pub fn emit_direct(
        &mut self,
        task: TaskId,
        stream: &str,
        values: impl IntoValues,
    ) -> Result<()> {
        self.out.emit_direct(task, stream, self.input, values)
    }

    /// As [`emit_to`](Self::emit_to), and gives the tasks that receive the tuple.
    pub fn emit_with_tasks(
        &mut self,
        stream: &str,
        values: impl IntoValues,
    ) -> Result<Vec<TaskId>> {
        self.out.emit_with_tasks(stream, self.input, values)
    }

    /// Gives up on a tuple that no retry can mend, and sends it to
    /// [`DEAD_LETTER_STREAM`](crate::DEAD_LETTER_STREAM). Return `Ok` afterwards.
    pub fn dead_letter(&mut self, input: &Tuple, error: impl Display) -> Result<()> {
        let letter = DeadLetter::of_input(self.out.emitter.task(), input, error.to_string());
        self.out.emitter.dead_letter(&self.input, &letter)
    }

    /// Starts the message timeout anew for every tree that the input belongs to.
    pub fn reset_timeout(&mut self) {
        if let Some(input) = self.input {
            self.out.reset_timeout(input);
        }
    }

    /// As [`OutputCollector::set_timer`].
    pub fn set_timer(&mut self, key: impl ToValue, domain: TimeDomain, time: i64) -> Result<()> {
        self.out.set_timer(key, domain, time)
    }

    /// As [`OutputCollector::cancel_timer`].
    pub fn cancel_timer(&mut self, key: impl ToValue, domain: TimeDomain, time: i64) {
        self.out.cancel_timer(key, domain, time);
    }

    /// As [`OutputCollector::processing_time`].
    pub fn processing_time(&self) -> i64 {
        self.out.processing_time()
    }

    /// As [`OutputCollector::watermark`].
    pub fn watermark(&self) -> Watermark {
        self.out.watermark()
    }

    /// Records an error of this component, without failing anything.
    pub fn report_error(&mut self, error: impl Into<Failure>) {
        self.out.report_error(error);
    }
}
