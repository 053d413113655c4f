//! The way out for a record that is given up on: its stream if a bolt takes it, or else the log.

use super::Emitter;
use crate::component::{Anchors, DEAD_LETTER_FIELDS, DEAD_LETTER_STREAM};
use crate::error::{ErrorKind, Result};
use crate::runtime::TaskCore;
use crate::tuple::{Fields, Tuple, Values};

/// The fields of [`DEAD_LETTER_STREAM`].
pub(crate) struct DeadLetter {
    pub(crate) stream: String,
    pub(crate) values: Values,
    pub(crate) component: Option<String>,
    pub(crate) error: String,
    pub(crate) attempts: usize,
    /// The sender of the record, if that was not the task that gives it up.
    pub(crate) source: Option<String>,
}

impl DeadLetter {
    /// For a record that `task` gives up on at first sight.
    pub(crate) fn new(task: &TaskCore, stream: &str, values: Values, error: String) -> Self {
        let component = Some(task.component().id.clone());
        Self { stream: stream.to_owned(), values, component, error, attempts: 1, source: None }
    }

    pub(crate) fn of_input(task: &TaskCore, input: &Tuple, error: String) -> Self {
        let source = Some(input.source_component().to_owned());
        Self { source, ..Self::new(task, input.source_stream_id(), input.values(), error) }
    }

    /// Keeps a copy among the worker's latest.
    pub(crate) fn keep_sample(&self, task: &TaskCore) {
        task.meters().samples.keep_dead_letter(task.now(), || {
            let redactor = &task.meters().redactor;
            let names = self.fields(task).into_iter().flat_map(Fields::iter);
            let values = vec![
                self.stream.as_str().into(),
                redactor.record(names, &self.values),
                self.component.as_deref().into(),
                redactor.error(&self.error).into(),
                self.attempts.into(),
            ];
            task.sample_of(
                DEAD_LETTER_STREAM,
                (DEAD_LETTER_FIELDS.map(String::from).into(), values),
            )
        });
    }

    fn fields<'a>(&self, task: &'a TaskCore) -> Option<&'a Fields> {
        let source = self.source.as_deref().unwrap_or(&task.component().id);
        let mut streams = task.plan().component_named(source)?.streams.iter();
        streams.find(|stream| stream.id.stream_id() == self.stream).map(|stream| &stream.fields)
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
        letter.keep_sample(&self.task);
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
        let DeadLetter { stream, values, component, error, attempts, .. } = letter;
        self.emit(position, anchors, (stream, values, component, error, *attempts))
    }

    /// The line is the only copy of the record, so it is whole and is not rationed as errors are.
    fn log_dead_letter(&self, letter: &DeadLetter) {
        let (task, DeadLetter { component, error, values, .. }) = (&self.task, letter);
        let failed_in = component.as_ref().filter(|id| **id != task.component().id);
        let failed_in = failed_in.map(|id| format!(" from {id:?}")).unwrap_or_default();
        let message = format!("dead letter{failed_in}: {error}");
        let line = format_args!("{task}: {message}; the record is {:?}", values.as_slice());
        crate::log::warn(task.subject(), line);
        task.record_unlogged(message);
    }
}
