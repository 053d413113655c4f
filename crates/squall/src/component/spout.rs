//! Sources of tuples.

use std::time::Duration;

use super::{Component, FailReason, Failure, SpoutHooks, SpoutOutputCollector, TopologyContext};
use crate::state::State;

/// A source of tuples.
///
/// The engine calls `open`, then `activate`, then any mix of `next_tuple`, `ack` and `fail`, with
/// `deactivate` and `activate` at each change of status, and `close` last. No two calls overlap.
/// Any of them may block.
///
/// Each tuple emitted with a message id gets exactly one of `ack` and `fail`, unless this
/// instance dies first.
///
/// ```
/// use squall::{Component, FailReason, Failure, Next, OutputFieldsDeclarer};
/// use squall::{Spout, SpoutOutputCollector};
///
/// struct Numbers {
///     waiting: Vec<i64>,
/// }
///
/// impl Component for Numbers {
///     fn declare_output_fields(declarer: &mut OutputFieldsDeclarer) {
///         declarer.declare(["number"]);
///     }
/// }
///
/// impl Spout for Numbers {
///     type MessageId = i64;
///
///     fn next_tuple(&mut self, out: &mut SpoutOutputCollector<i64>) -> Result<Next, Failure> {
///         let Some(number) = self.waiting.pop() else { return Ok(Next::Done) };
///         out.emit((number,), number)?;
///         Ok(Next::More)
///     }
///
///     fn fail(&mut self, number: i64, _: &FailReason) -> Result<(), Failure> {
///         self.waiting.push(number);
///         Ok(())
///     }
/// }
/// ```
pub trait Spout: Component + Send + 'static {
    /// What identifies an emitted tuple in `ack` and `fail`. It never leaves this task, so it can
    /// be anything: an offset, the record itself, or `()`.
    type MessageId: Send + 'static;

    /// Runs once, after the factory.
    fn open(&mut self, _context: &TopologyContext) -> Result<(), Failure> {
        Ok(())
    }

    /// Runs before the first `next_tuple`, and whenever the topology is activated again.
    fn activate(&mut self) -> Result<(), Failure> {
        Ok(())
    }

    /// Runs when the topology is deactivated, or is killed with time to drain. Verdicts still come.
    fn deactivate(&mut self) -> Result<(), Failure> {
        Ok(())
    }

    /// Emits any number of tuples, usually one, and says when to call again.
    fn next_tuple(
        &mut self,
        out: &mut SpoutOutputCollector<Self::MessageId>,
    ) -> Result<Next, Failure>;

    /// The tuple with this id, and every tuple anchored to it, has been acked.
    fn ack(&mut self, _id: Self::MessageId) -> Result<(), Failure> {
        Ok(())
    }

    /// The tree of the tuple with this id has failed. `next_tuple` is called afterwards even if
    /// it said [`Next::Done`], so that it can emit the tuple again.
    fn fail(&mut self, _id: Self::MessageId, _reason: &FailReason) -> Result<(), Failure> {
        Ok(())
    }

    /// Names the state that checkpoints keep: the position from which this spout would emit
    /// again everything that it has not yet emitted. It is restored before `open`.
    ///
    /// A spout that names nothing cannot replay, and is refused under checkpoints.
    fn state(&mut self, _state: &mut State) {}

    /// The checkpoint is stored, so the source may forget what came before it. Under checkpoints
    /// `ack` says no such thing: it comes as soon as a tuple is emitted.
    ///
    /// It is always for the state that the last call of `state` saved or restored.
    fn commit(&mut self, _checkpoint: u64) -> Result<(), Failure> {
        Ok(())
    }

    /// Asked once, after `open`. If this gives a handler, verdicts go to it and not to `ack` and
    /// `fail`, and they arrive even while `next_tuple` is blocked.
    fn ack_handler(&mut self) -> Option<Box<dyn AckHandler<Self::MessageId>>> {
        None
    }

    /// Stores what the verdicts so far have changed. Until this succeeds, the task commits no
    /// batch, emits nothing and does not complete. Only the engine's own spouts use it.
    #[doc(hidden)]
    fn record_progress(&mut self) -> Result<(), Failure> {
        Ok(())
    }

    /// Runs last, when the topology completes or is killed, but not after a panic or a rollback.
    fn close(&mut self) -> Result<(), Failure> {
        Ok(())
    }

    #[doc(hidden)]
    fn hooks(&mut self) -> Option<&mut dyn SpoutHooks<Self::MessageId>> {
        None
    }
}

/// When to call [`Spout::next_tuple`] again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Next {
    /// As soon as there is room.
    More,
    /// There is nothing now: poll. The wait grows from 1 to 64 ms while nothing is emitted, and
    /// a verdict or the task's [waker](TopologyContext::waker) ends it.
    Idle,
    /// After this long, or when the task's waker is woken.
    After(Duration),
    /// After a verdict, or when the task's waker is woken. Waiting costs nothing.
    Wait,
    /// There is nothing more to emit, unless a tuple fails. Say so without waiting for verdicts:
    /// it is what tells bolts to [`finish`](crate::Bolt::finish).
    Done,
}

/// Hears a spout's verdicts apart from the spout itself. See [`Spout::ack_handler`].
pub trait AckHandler<Id>: Send + 'static {
    /// As [`Spout::ack`].
    fn ack(&mut self, _id: Id) -> Result<(), Failure> {
        Ok(())
    }

    /// As [`Spout::fail`].
    fn fail(&mut self, _id: Id, _reason: &FailReason) -> Result<(), Failure> {
        Ok(())
    }
}
