//! The collector of an [`AsyncBolt`](crate::AsyncBolt).

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::alarms::Alarms;
use crate::component::{Anchors, Failure, OutputCollector};
use crate::error::{Error, ErrorKind, Result};
use crate::runtime::{DeadLetter, TaskCore, undeclared_stream};
use crate::tuple::{DEFAULT_STREAM, IntoValues, TaskId, Tuple, Values};

/// Bounds the memory of a call that emits in an endless loop.
const MOST_EMITS: usize = 1_000_000;

/// Gathers the emits of one call of an [`AsyncBolt`](crate::AsyncBolt). They are sent together,
/// anchored to the input, if the call gives `Ok`.
///
/// One call may emit a million tuples. An emit that disagrees with what the bolt declared ends
/// the topology, at the latest when it is sent.
pub struct AsyncOutputCollector {
    task: Arc<TaskCore>,
    alarms: Arc<Alarms>,
    attempt: u64,
    emits: Vec<Emit>,
    dead_letter: Option<DeadLetter>,
}

struct Emit {
    stream: usize,
    direct: Option<TaskId>,
    values: Values,
}

impl AsyncOutputCollector {
    pub(super) fn new(task: Arc<TaskCore>, alarms: Arc<Alarms>, attempt: u64) -> Self {
        Self { task, alarms, attempt, emits: Vec::new(), dead_letter: None }
    }

    /// Emits on the default stream: `out.emit((user, name))`.
    pub fn emit(&mut self, values: impl IntoValues) -> Result<()> {
        self.gather(DEFAULT_STREAM, None, &values)
    }

    /// Emits on a named stream.
    pub fn emit_to(&mut self, stream: &str, values: impl IntoValues) -> Result<()> {
        self.gather(stream, None, &values)
    }

    /// Emits to one task, on a stream that is declared direct.
    pub fn emit_direct(
        &mut self,
        task: TaskId,
        stream: &str,
        values: impl IntoValues,
    ) -> Result<()> {
        self.gather(stream, Some(task), &values)
    }

    /// Gives up on a tuple that no retry can mend. It goes to
    /// [`DEAD_LETTER_STREAM`](crate::DEAD_LETTER_STREAM) if the call gives `Ok`. A call has one
    /// input, so a second dead letter replaces the first.
    pub fn dead_letter(&mut self, input: &Tuple, error: impl fmt::Display) -> Result<()> {
        self.dead_letter = Some(DeadLetter::of_input(&self.task, input, error.to_string()));
        Ok(())
    }

    /// Which call this is for the input: 1, and one more after each transient error.
    pub fn attempt(&self) -> u64 {
        self.attempt
    }

    /// As [`OutputCollector::processing_time`].
    pub fn processing_time(&self) -> i64 {
        self.task.run().processing_time(self.task.now())
    }

    /// Waits on the engine's clock, which unlike tokio's is virtual in a
    /// [`Simulation`](crate::testing::Simulation).
    pub fn sleep(&self, duration: Duration) -> impl Future<Output = ()> + Send + use<> {
        let alarms = self.alarms.clone();
        async move { alarms.sleep(duration).await }
    }

    /// Records an error of this component, without failing anything.
    pub fn report_error(&mut self, error: impl Into<Failure>) {
        self.task.report(&error.into());
    }

    fn gather(&mut self, id: &str, direct: Option<TaskId>, values: &impl IntoValues) -> Result<()> {
        let component = self.task.component();
        let stream = component.streams.iter().position(|s| s.declared && s.id.stream_id() == id);
        let stream = stream.ok_or_else(|| undeclared_stream(&self.task, id))?;
        if self.emits.len() == MOST_EMITS {
            let message =
                format!("{:?} cannot emit more than {MOST_EMITS} tuples in one call", component.id);
            return Err(Error::new(ErrorKind::InvalidValue, message));
        }
        let values = Values::capture(values, &component.streams[stream].fields)?;
        self.emits.push(Emit { stream, direct, values });
        Ok(())
    }

    pub(super) fn send(self, anchors: impl Anchors, out: &mut OutputCollector) -> Result<()> {
        self.emits.iter().try_for_each(|Emit { stream, direct, values }| match direct {
            None => out.emitter.emit(*stream, &anchors, values),
            Some(task) => {
                let stream = self.task.component().streams[*stream].id.stream_id();
                out.emit_direct(*task, stream, &anchors, values)
            }
        })?;
        self.dead_letter.map_or(Ok(()), |letter| out.emitter.dead_letter(&anchors, &letter))
    }
}

impl fmt::Debug for AsyncOutputCollector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "AsyncOutputCollector({}, {} emits)", self.task, self.emits.len())
    }
}
