//! What the engine's own kinds of bolt need beyond [`Bolt`](super::Bolt). None of it is public.

use std::ops::Range;

use super::{BatchOutputCollector, Failure, OutputCollector};
use crate::time::Time;
use crate::tuple::row::{BatchTag, Root};

pub trait Hooks {
    /// Runs at the start and the end of each turn. The task's waker causes a turn.
    fn poll(&mut self, _out: &mut OutputCollector) -> Result<(), Failure> {
        Ok(())
    }

    /// How many more tuples the bolt can take now.
    fn room(&self) -> usize {
        usize::MAX
    }

    /// Whether work is under way that `finish` and barriers must wait for.
    fn is_busy(&self) -> bool {
        false
    }

    /// Whether the bolt is waiting out a transient failure by itself, while it goes on taking turns.
    fn is_in_outage(&self) -> bool {
        false
    }

    /// When to [`poll`](Self::poll) again, if nothing wakes the task first.
    #[expect(private_interfaces, reason = "only the engine calls hooks")]
    fn due_at(&self) -> Time {
        Time::NEVER
    }

    fn finish_batch(
        &mut self,
        _tag: BatchTag,
        _out: &mut BatchOutputCollector,
    ) -> Result<(), Failure> {
        Ok(())
    }

    /// These attempts are over.
    fn forget_batches(&mut self, _attempts: Range<Root>) {}

    /// The attempts that would lose something if the bolt died now.
    fn open_batches(&self) -> Vec<Root> {
        Vec::new()
    }
}
