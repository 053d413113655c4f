//! Bolts that take a whole batch, and then finish it.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::ops::Range;

use super::{BatchOutputCollector, Bolt, Component, Failure, Hooks, Input, OutputCollector};
use super::{SharedFactory, TopologyContext};
use crate::tuple::Tuple;
use crate::tuple::row::{BatchTag, Root};

/// A step with one instance for each batch and task.
///
/// The factory runs for every batch, so keep connections outside it and share them. Inputs are
/// acked for it, and all that it emits belongs to the batch. If anything in the batch fails, the
/// instance is dropped, and a replay gets a new one.
///
/// An instance is never called again after an error, since it may have done half of the call. So
/// a [transient](Failure::transient) error fails the batch too: the task pauses, and the spout
/// hears [`FailKind::Transient`](crate::FailKind::Transient), which uses up no retry.
///
/// ```
/// use squall::{BatchBolt, BatchOutputCollector, Component, Failure, Tuple};
///
/// #[derive(Default)]
/// struct Size(i64);
///
/// impl Component for Size {}
///
/// impl BatchBolt for Size {
///     fn execute(&mut self, _: &Tuple, _: &mut BatchOutputCollector) -> Result<(), Failure> {
///         self.0 += 1;
///         Ok(())
///     }
///
///     fn finish_batch(&mut self, out: &mut BatchOutputCollector) -> Result<(), Failure> {
///         Ok(out.emit((self.0,))?)
///     }
/// }
/// ```
pub trait BatchBolt: Component + Send + 'static {
    /// Runs once, after the factory.
    fn prepare(&mut self, _context: &TopologyContext, _batch_id: u64) -> Result<(), Failure> {
        Ok(())
    }

    /// Takes one tuple of the batch. An error fails the batch.
    fn execute(&mut self, input: &Tuple, out: &mut BatchOutputCollector) -> Result<(), Failure>;

    /// Runs once every task upstream has finished the batch, even if none sent this task a tuple.
    /// An error fails the batch.
    fn finish_batch(&mut self, out: &mut BatchOutputCollector) -> Result<(), Failure>;
}

/// The instances of a [`BatchBolt`] in one task, as a [`Bolt`].
pub(crate) struct PerBatch<B> {
    factory: SharedFactory<B>,
    context: TopologyContext,
    /// By attempt.
    instances: BTreeMap<Root, B>,
}

impl<B: BatchBolt> PerBatch<B> {
    pub(crate) fn new(factory: SharedFactory<B>, context: &TopologyContext) -> Self {
        Self { factory, context: context.clone(), instances: BTreeMap::new() }
    }

    /// Whether this is a straggler of a failed attempt, which must not get a new instance.
    fn is_over(&self, tag: BatchTag) -> bool {
        !self.instances.contains_key(&tag.attempt) && self.context.task().is_batch_over(tag.attempt)
    }

    fn instance(&mut self, tag: BatchTag) -> Result<&mut B, Failure> {
        match self.instances.entry(tag.attempt) {
            Entry::Occupied(instance) => Ok(instance.into_mut()),
            Entry::Vacant(place) => {
                let mut instance = (self.factory)(&self.context)?;
                instance.prepare(&self.context, tag.id)?;
                Ok(place.insert(instance))
            }
        }
    }
}

impl<B> Component for PerBatch<B> {}

impl<B: BatchBolt> Bolt for PerBatch<B> {
    fn execute(&mut self, input: Input<'_>, out: &mut OutputCollector) -> Result<(), Failure> {
        match input.row().batch() {
            Some(tag) if self.is_over(tag) => {}
            Some(tag) => {
                let mut batch_out = BatchOutputCollector::new(&mut out.emitter, &input, tag.id);
                if let Err(failure) = self.instance(tag)?.execute(&input, &mut batch_out) {
                    out.fail(input, failure);
                    self.instances.remove(&tag.attempt);
                    return Ok(());
                }
            }
            None if input.is_tick() => {}
            None => {
                let source = input.source_global_stream_id();
                let fix = "emit it inside emit_batch, and anchor it in every bolt on the way";
                return Err(Failure::fatal(format!("a tuple on {source} is in no batch; {fix}")));
            }
        }
        out.ack(input);
        Ok(())
    }

    fn hooks(&mut self) -> Option<&mut dyn Hooks> {
        Some(self)
    }
}

impl<B: BatchBolt> Hooks for PerBatch<B> {
    fn finish_batch(
        &mut self,
        tag: BatchTag,
        out: &mut BatchOutputCollector,
    ) -> Result<(), Failure> {
        self.instance(tag)?.finish_batch(out)
    }

    fn forget_batches(&mut self, attempts: Range<Root>) {
        self.instances.extract_if(attempts, |_, _| true).for_each(drop);
    }

    fn open_batches(&self) -> Vec<Root> {
        self.instances.keys().copied().collect()
    }
}
