//! What the engine's own kinds of bolt need beyond [`Bolt`](super::Bolt). None of it is public.

use std::ops::Range;

use super::{BatchOutputCollector, Failure, OutputCollector};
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
