//! The way out for a record that is given up on: its stream if a bolt takes it, or else the log.

use super::Emitter;
use crate::component::{Anchors, DEAD_LETTER_STREAM};
use crate::error::{ErrorKind, Result};
use crate::runtime::TaskCore;
use crate::tuple::{Tuple, Values};

/// The fields of [`DEAD_LETTER_STREAM`].
pub(crate) struct DeadLetter {
    pub(crate) stream: String,
    pub(crate) values: Values,
    pub(crate) component: Option<String>,
    pub(crate) error: String,
    pub(crate) attempts: usize,
}

impl DeadLetter {
    /// For a record that `task` gives up on at first sight.
    pub(crate) fn new(task: &TaskCore, stream: &str, values: Values, error: String) -> Self {
        let component = Some(task.component().id.clone());
        Self { stream: stream.to_owned(), values, component, error, attempts: 1 }
    }

    pub(crate) fn of_input(task: &TaskCore, input: &Tuple, error: String) -> Self {
        Self::new(task, input.source_stream_id(), input.values(), error)
    }
}

impl Emitter {
    /// Sends a new dead letter, and counts it. One past the limits of a tuple goes to the log.
    #[cold]
    pub(crate) fn dead_letter(
        &mut self,
        anchors: &impl Anchors,
        letter: &DeadLetter,
    ) -> Result<()> {
        match self.deliver_dead_letter(anchors, letter) {
            Err(error) if error.kind() == ErrorKind::InvalidValue => self.log_dead_letter(letter),
            delivered => delivered?,
        }
        self.task.counters().dead_letters.add(1);
        Ok(())
    }

    pub(crate) fn deliver_dead_letter(
        &mut self,
        anchors: &impl Anchors,
        letter: &DeadLetter,
    ) -> Result<()> {
        let mut streams = self.task.component().streams.iter();
        let taken = streams
            .position(|s| s.id.stream_id() == DEAD_LETTER_STREAM && !s.subscribers.is_empty());
        let Some(position) = taken else {
            self.log_dead_letter(letter);
            return Ok(());
        };
        let DeadLetter { stream, values, component, error, attempts } = letter;
        self.emit(position, anchors, &(stream, values, component, error, *attempts))
    }

    /// The line is the only copy of the record, so it is whole and is not rationed as errors are.
    fn log_dead_letter(&self, letter: &DeadLetter) {
        let (task, DeadLetter { component, error, values, .. }) = (&self.task, letter);
        let failed_in = component.as_ref().filter(|id| **id != task.component().id);
        let failed_in = failed_in.map(|id| format!(" from {id:?}")).unwrap_or_default();
        let message = format!("dead letter{failed_in}: {error}");
        let line = format_args!("{task}: {message}; the record is {:?}", values.as_slice());
        crate::log::warn(task.run().name(), line);
        task.record_unlogged(message);
    }
}
