//! Bolts that the engine anchors and acks for.

use super::{
    BasicOutputCollector, Bolt, Component, Failure, Input, OutputCollector, TopologyContext,
};
use crate::state::{State, Timer};
use crate::tuple::Tuple;

/// A step that is done with each tuple when `execute` returns.
///
/// Every emit is anchored to the input. `Ok` acks the input and `Err` fails it; what was emitted
/// before the error is not recalled. No two calls overlap, and any of them may block.
///
/// ```
/// use squall::{BasicBolt, BasicOutputCollector, Component, Failure, OutputFieldsDeclarer, Tuple};
///
/// struct Split;
///
/// impl Component for Split {
///     fn declare_output_fields(declarer: &mut OutputFieldsDeclarer) {
///         declarer.declare(["word"]);
///     }
/// }
///
/// impl BasicBolt for Split {
///     fn execute(&mut self, input: &Tuple, out: &mut BasicOutputCollector) -> Result<(), Failure> {
///         for word in input.get::<&str>("sentence")?.split_whitespace() {
///             out.emit((word,))?;
///         }
///         Ok(())
///     }
/// }
/// ```
pub trait BasicBolt: Component + Send + 'static {
    /// Runs once, after the factory.
    fn prepare(&mut self, _context: &TopologyContext) -> Result<(), Failure> {
        Ok(())
    }

    /// Takes one tuple.
    fn execute(&mut self, input: &Tuple, out: &mut BasicOutputCollector) -> Result<(), Failure>;

    /// As [`Bolt::on_timer`]. There is no input to anchor to, so what it emits is untracked.
    fn on_timer(&mut self, _timer: &Timer, _out: &mut BasicOutputCollector) -> Result<(), Failure> {
        Ok(())
    }

    /// As [`Bolt::state`].
    fn state(&mut self, _state: &mut State) {}

    /// As [`Bolt::prepare_commit`].
    fn prepare_commit(
        &mut self,
        _checkpoint: u64,
        _out: &mut BasicOutputCollector,
    ) -> Result<(), Failure> {
        Ok(())
    }

    /// As [`Bolt::commit`].
    fn commit(&mut self, _checkpoint: u64) -> Result<(), Failure> {
        Ok(())
    }

    /// As [`Bolt::finish`]. There is no input to anchor to, so what it emits is untracked.
    fn finish(&mut self, _out: &mut BasicOutputCollector) -> Result<(), Failure> {
        Ok(())
    }

    /// As [`Bolt::cleanup`].
    fn cleanup(&mut self) -> Result<(), Failure> {
        Ok(())
    }
}

/// A [`BasicBolt`] as a [`Bolt`].
pub(crate) struct AutoAck<B>(pub(crate) B);

impl<B: BasicBolt> Component for AutoAck<B> {}

impl<B: BasicBolt> Bolt for AutoAck<B> {
    fn prepare(&mut self, context: &TopologyContext) -> Result<(), Failure> {
        self.0.prepare(context)
    }

    #[inline(always)]
    fn execute(&mut self, input: Input<'_>, out: &mut OutputCollector) -> Result<(), Failure> {
        self.0.execute(&input, &mut BasicOutputCollector::new(out, Some(&input)))?;
        out.ack(input);
        Ok(())
    }

    fn on_timer(&mut self, timer: &Timer, out: &mut OutputCollector) -> Result<(), Failure> {
        self.0.on_timer(timer, &mut BasicOutputCollector::new(out, None))
    }

    fn state(&mut self, state: &mut State) {
        self.0.state(state);
    }

    fn prepare_commit(
        &mut self,
        checkpoint: u64,
        out: &mut OutputCollector,
    ) -> Result<(), Failure> {
        self.0.prepare_commit(checkpoint, &mut BasicOutputCollector::new(out, None))
    }

    fn commit(&mut self, checkpoint: u64) -> Result<(), Failure> {
        self.0.commit(checkpoint)
    }

    fn finish(&mut self, out: &mut OutputCollector) -> Result<(), Failure> {
        self.0.finish(&mut BasicOutputCollector::new(out, None))
    }

    fn cleanup(&mut self) -> Result<(), Failure> {
        self.0.cleanup()
    }
}

/// A closure as a [`BasicBolt`].
pub(crate) struct FnBolt<F>(pub(crate) F);

impl<F> Component for FnBolt<F> {}

impl<F> BasicBolt for FnBolt<F>
where
    F: FnMut(&Tuple, &mut BasicOutputCollector) -> Result<(), Failure> + Send + 'static,
{
    #[inline(always)]
    fn execute(&mut self, input: &Tuple, out: &mut BasicOutputCollector) -> Result<(), Failure> {
        (self.0)(input, out)
    }
}
