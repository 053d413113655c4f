//! Bolts that anchor and ack for themselves.

use super::{Component, Failure, Hooks, Input, OutputCollector, TopologyContext, Watermark};
use crate::state::{State, Timer};

/// A step that takes tuples and decides for itself what to anchor and when to ack.
///
/// Most bolts are simpler as a [`BasicBolt`](super::BasicBolt). Use this one to hold tuples, as a
/// join or a batching sink does. No two calls overlap, and any of them may block.
///
/// ```
/// use squall::{Bolt, Component, Failure, HeldTuple, Input, OutputCollector};
///
/// /// Emits the size of each group of 100 tuples.
/// struct Groups {
///     held: Vec<HeldTuple>,
/// }
///
/// impl Component for Groups {}
///
/// impl Bolt for Groups {
///     fn execute(&mut self, input: Input<'_>, out: &mut OutputCollector) -> Result<(), Failure> {
///         self.held.push(input.hold());
///         if self.held.len() == 100 { self.finish(out) } else { Ok(()) }
///     }
///
///     fn finish(&mut self, out: &mut OutputCollector) -> Result<(), Failure> {
///         if !self.held.is_empty() {
///             out.emit(&self.held, (self.held.len(),))?;
///             self.held.drain(..).for_each(|tuple| out.ack(tuple));
///         }
///         Ok(())
///     }
/// }
/// ```
pub trait Bolt: Component + Send + 'static {
    /// Runs once, after the factory.
    fn prepare(&mut self, _context: &TopologyContext) -> Result<(), Failure> {
        Ok(())
    }

    /// Takes one tuple, and acks, fails or holds it.
    ///
    /// Returning an error before that fails the tuple with the error. Returning `Ok` before that
    /// fails a tracked tuple too, as dropped.
    // The bound keeps it out of vtables. With only one caller, it inlines into the loop over rows.
    fn execute(&mut self, input: Input<'_>, out: &mut OutputCollector) -> Result<(), Failure>
    where
        Self: Sized;

    /// A timer that was [set](OutputCollector::set_timer) is due. An error that is not transient
    /// restarts the task.
    fn on_timer(&mut self, _timer: &Timer, _out: &mut OutputCollector) -> Result<(), Failure> {
        Ok(())
    }

    /// The watermark has risen, or has turned idle or back. Timers that it made due have fired.
    /// An error that is not transient restarts the task.
    fn on_watermark(
        &mut self,
        _watermark: Watermark,
        _out: &mut OutputCollector,
    ) -> Result<(), Failure> {
        Ok(())
    }

    /// Names the state that checkpoints keep. Without checkpoints it is never called.
    fn state(&mut self, _state: &mut State) {}

    /// A checkpoint is about to save this bolt's state, which reflects every tuple so far.
    ///
    /// Settle the tuples that you hold. A sink makes its output durable but not yet visible, and
    /// notes in its state what to commit. An error that is not transient rolls the topology back.
    fn prepare_commit(
        &mut self,
        _checkpoint: u64,
        _out: &mut OutputCollector,
    ) -> Result<(), Failure> {
        Ok(())
    }

    /// The checkpoint is stored, and nothing before it will be replayed: a sink now makes visible
    /// what it has prepared.
    ///
    /// A crash can come at any point in this call, so it also runs after every restore, for the
    /// checkpoint restored. It must do no harm when repeated.
    fn commit(&mut self, _checkpoint: u64) -> Result<(), Failure> {
        Ok(())
    }

    /// Input has run dry: emit and settle what you hold, and wait for your own threads.
    ///
    /// It runs when every spout upstream is done, or the topology is killed, and after `finish`
    /// of the bolts upstream. If more tuples come, such as replays, it runs again. An error that
    /// is not transient restarts the task.
    fn finish(&mut self, _out: &mut OutputCollector) -> Result<(), Failure> {
        Ok(())
    }

    /// Runs last, when the topology completes or is killed, but not after a panic or a rollback. An error here
    /// makes the run fail.
    fn cleanup(&mut self) -> Result<(), Failure> {
        Ok(())
    }

    #[doc(hidden)]
    fn hooks(&mut self) -> Option<&mut dyn Hooks> {
        None
    }
}
