//! The collector of a [`Spout`](crate::Spout).

use std::fmt::Display;
use std::sync::Arc;

use super::BatchOutputCollector;
use crate::component::{FailKind, Failure, Unanchored};
use crate::error::Result;
use crate::runtime::{DeadLetter, Emitter, NewTree, Origin, Record, TaskCore, Ticket, Trees};
use crate::tuple::{DEFAULT_STREAM, IntoValues, TaskId, Values};

/// Emits tuples for a [`Spout`](crate::Spout) whose message ids are `Id`.
///
/// Each emit takes a message id, which comes back in `ack` or `fail`, or `None` to leave the
/// tuple untracked. An emit that gives an error gets no verdict. Emits can fail
/// or wait as those of an [`OutputCollector`](super::OutputCollector) do.
pub struct SpoutOutputCollector<Id> {
    pub(crate) emitter: Emitter,
    pub(crate) trees: Trees<Id>,
    /// Whether the engine may have to emit a tuple again.
    keeps_values: bool,
    /// The stream whose tickets need only their ids. None is, if values are kept.
    plain_stream: usize,
}

impl<Id> SpoutOutputCollector<Id> {
    pub(crate) fn new(task: &Arc<TaskCore>, trees: Trees<Id>) -> Result<Self, Failure> {
        let keeps_values = task.settings().retries.is_some();
        Ok(Self {
            emitter: Emitter::new(task)?,
            trees,
            keeps_values,
            plain_stream: if keeps_values { usize::MAX } else { task.meter().usual_output },
        })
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
        let ticket = self.ticket(id.into(), self.emitter.stream(stream)?, Some(task), &values);
        self.tracking(ticket, |emitter, root| emitter.emit_direct(task, stream, &root, &values))
    }

    /// As [`emit_to`](Self::emit_to), and gives the tasks that receive the tuple.
    pub fn emit_with_tasks(
        &mut self,
        stream: &str,
        values: impl IntoValues,
        id: impl Into<Option<Id>>,
    ) -> Result<Vec<TaskId>> {
        let ticket = self.ticket(id.into(), self.emitter.stream(stream)?, None, &values);
        self.tracking(ticket, |emitter, root| emitter.emit_with_tasks(stream, &root, &values))
    }

    /// Gives up on a record that no retry can mend, such as one that cannot be decoded, and sends
    /// it to [`DEAD_LETTER_STREAM`](crate::DEAD_LETTER_STREAM).
    ///
    /// `values` is what there is of the record, and need not match any stream. `error` should say
    /// where in the source it is. `id` gets its verdict as that of an emit does.
    pub fn dead_letter(
        &mut self,
        values: impl IntoValues,
        error: impl Display,
        id: impl Into<Option<Id>>,
    ) -> Result<()> {
        let task = self.emitter.task();
        let values = Values::capture(&values, &task.component().streams[Emitter::DEFAULT].fields)?;
        let letter = DeadLetter::new(task, DEFAULT_STREAM, values, error.to_string());
        let reason = task.reason(FailKind::Failed, letter.error.clone());
        let ticket = match id.into() {
            Some(id) if !self.keeps_values => Some(self.ticket_aside(id, Origin::DeadLetters)),
            id => self.ticket(id, Emitter::DEFAULT, None, &letter.values),
        };
        let ticket = ticket.map(|ticket| ticket.given_up(reason));
        self.tracking(ticket, |emitter, tree| emitter.dead_letter(tree, &letter))
    }

    /// Emits a batch: all that `fill` emits, which may be nothing. The batch has one verdict, under
    /// `id`, once every [`BatchBolt`](crate::BatchBolt) downstream has finished it.
    ///
    /// To replay a batch, emit it again with the same `batch_id`. Bolts that finish in order take
    /// this task's batches by rising `batch_id`, and wait for a failed one to be replayed. Batches
    /// are tracked even if acking is off, and are not subject to [`Retries`](crate::Retries).
    ///
    /// If `fill` gives an error, no bolt finishes the batch and it gets no verdict. It has not
    /// succeeded, so bolts that finish in order wait for its replay too.
    pub fn emit_batch(
        &mut self,
        batch_id: u64,
        id: Id,
        fill: impl FnOnce(&mut BatchOutputCollector) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        self.emit_batch_with(batch_id, id, fill)
    }

    pub(crate) fn emit_batch_with<E>(
        &mut self,
        batch_id: u64,
        id: Id,
        fill: impl FnOnce(&mut BatchOutputCollector) -> Result<(), E>,
    ) -> Result<(), E> {
        let (tree, end) = self.trees.begin_batch(id, batch_id, self.emitter.task().now());
        let mut batch = BatchOutputCollector::new(&mut self.emitter, &tree, batch_id);
        if let Err(failure) = fill(&mut batch) {
            self.trees.cancel(tree);
            return Err(failure);
        }
        if let Some(stream) = batch.last_stream() {
            let origin = Origin::Stream(stream as u32);
            self.trees.with(|ledger| ledger.set_origin_of_batch(end.tree, origin));
        }
        self.emitter.send_batch_end(end, &tree);
        self.trees.launch(tree, self.emitter.fresh_time());
        Ok(())
    }

    /// How many tuples this task has emitted with an id and not yet heard a verdict on.
    pub fn pending_count(&mut self) -> usize {
        self.trees.with(|ledger| ledger.unanswered())
    }

    /// Records an error of this component.
    pub fn report_error(&mut self, error: impl Into<Failure>) {
        self.emitter.task().report(&error.into());
    }

    /// Records why a tuple could not be emitted, and counts it as failed.
    pub(crate) fn give_up_on_tuple(&mut self, error: crate::Error) {
        self.count_as_failed(DEFAULT_STREAM);
        self.report_error(error);
    }

    /// For a tuple that could not be emitted, perhaps because there is no such stream.
    pub(crate) fn count_as_failed(&self, stream: &str) {
        let (task, position) = (self.emitter.task(), self.emitter.stream(stream).ok());
        let declared = position.filter(|at| task.component().streams[*at].declared);
        let origin = declared.map_or(Origin::Usual, |at| Origin::Stream(at as u32));
        task.meter().count_verdicts(origin, 0, 1);
    }

    #[inline(always)]
    fn emit_on(&mut self, stream: usize, values: &impl IntoValues, id: Option<Id>) -> Result<()> {
        let ticket = self.ticket(id, stream, None, values);
        if ticket.as_ref().is_some_and(|ticket| !self.trees.needs_no_tree(ticket)) {
            return self.tracking(
                ticket,
                #[inline(always)]
                |emitter, root| emitter.emit(stream, &root, values),
            );
        }
        self.emitter.emit(stream, &Unanchored, values)?;
        if let Some(ticket) = ticket {
            self.trees.succeed(ticket);
        }
        Ok(())
    }

    #[inline(always)]
    fn ticket(
        &mut self,
        id: Option<Id>,
        stream: usize,
        direct: Option<TaskId>,
        values: &impl IntoValues,
    ) -> Option<Ticket<Id>> {
        let id = id?;
        if stream == self.plain_stream {
            return Some(Ticket::new(id, None));
        }
        if !self.keeps_values {
            return Some(self.ticket_aside(id, Origin::Stream(stream as u32)));
        }
        // Values that cannot be copied cannot be emitted either, and the emit says why.
        let values =
            Values::capture(values, &self.emitter.task().component().streams[stream].fields);
        Some(Ticket::new(id, values.ok().map(|values| Record { stream, direct, values })))
    }

    #[inline(never)]
    fn ticket_aside(&mut self, id: Id, origin: Origin) -> Ticket<Id> {
        self.trees.with(|ledger| ledger.ticket_aside(id, origin))
    }

    #[inline(always)]
    pub(crate) fn tracking<R>(
        &mut self,
        mut ticket: Option<Ticket<Id>>,
        emit: impl FnOnce(&mut Emitter, &NewTree) -> Result<R>,
    ) -> Result<R> {
        let treeless = ticket.take_if(|ticket| self.trees.needs_no_tree(ticket));
        let tree = self.trees.begin(ticket);
        let emitted = emit(&mut self.emitter, &tree);
        match (&emitted, treeless) {
            (Ok(_), Some(ticket)) => self.trees.succeed(ticket),
            (Ok(_), None) => self.trees.launch(tree, self.emitter.recent_time()),
            (Err(_), _) => self.trees.cancel(tree),
        }
        emitted
    }
}
