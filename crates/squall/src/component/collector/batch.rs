//! The collector for the tuples of one batch.

use crate::component::{Anchors, Failure};
use crate::error::Result;
use crate::runtime::Emitter;
use crate::tuple::{IntoValues, TaskId};

/// Emits tuples that belong to one batch, for a [`BatchBolt`](crate::BatchBolt) or inside
/// [`emit_batch`](super::SpoutOutputCollector::emit_batch).
///
/// Emits can fail or wait as those of an [`OutputCollector`](super::OutputCollector) do.
pub struct BatchOutputCollector<'a> {
    emitter: &'a mut Emitter,
    anchor: &'a dyn Anchors,
    batch_id: u64,
    last_stream: Option<usize>,
}

impl<'a> BatchOutputCollector<'a> {
    pub(crate) fn new(emitter: &'a mut Emitter, anchor: &'a dyn Anchors, batch_id: u64) -> Self {
        Self { emitter, anchor, batch_id, last_stream: None }
    }

    /// The position of the stream of its last emit, under which a spout's batch is measured.
    pub(crate) fn last_stream(&self) -> Option<usize> {
        self.last_stream
    }

    fn turn_to(&mut self, stream: &str) -> Result<usize> {
        Ok(*self.last_stream.insert(self.emitter.stream(stream)?))
    }

    /// The id that the spout gave the batch. For a transaction, its transaction id.
    pub fn batch_id(&self) -> u64 {
        self.batch_id
    }

    /// Emits on the default stream.
    pub fn emit(&mut self, values: impl IntoValues) -> Result<()> {
        self.last_stream = Some(Emitter::DEFAULT);
        self.emitter.emit(Emitter::DEFAULT, &self.anchor, values)
    }

    /// Emits on a named stream.
    pub fn emit_to(&mut self, stream: &str, values: impl IntoValues) -> Result<()> {
        let stream = self.turn_to(stream)?;
        self.emitter.emit(stream, &self.anchor, values)
    }

    /// Emits to one task, on a stream that is declared direct.
    pub fn emit_direct(
        &mut self,
        task: TaskId,
        stream: &str,
        values: impl IntoValues,
    ) -> Result<()> {
        self.turn_to(stream)?;
        self.emitter.emit_direct(task, stream, &self.anchor, &values)
    }

    /// As [`emit_to`](Self::emit_to), and gives the tasks that receive the tuple.
    pub fn emit_with_tasks(
        &mut self,
        stream: &str,
        values: impl IntoValues,
    ) -> Result<Vec<TaskId>> {
        self.turn_to(stream)?;
        self.emitter.emit_with_tasks(stream, &self.anchor, &values)
    }

    /// Records an error of this component, without failing anything.
    pub fn report_error(&mut self, error: impl Into<Failure>) {
        self.emitter.task().report(&error.into());
    }
}
