//! The stream under which a tree and its verdict are measured.

/// Only the task's meter knows the positions of the first two.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    /// The spout's first stream. Its trees carry no mark, so a spout with one stream pays nothing.
    Usual,
    DeadLetters,
    /// A position in the component's streams.
    Stream(u32),
}

/// What a tracker keeps for a tree.
pub(crate) trait HasOrigin {
    fn origin(&self) -> Origin;
}

#[derive(Default)]
pub(crate) struct ByOrigin<T> {
    usual: T,
    dead_letters: T,
    streams: Vec<T>,
}

impl<T: Default> ByOrigin<T> {
    #[inline(always)]
    pub(crate) fn of(&mut self, origin: Origin) -> &mut T {
        match origin {
            Origin::Usual => &mut self.usual,
            Origin::DeadLetters => &mut self.dead_letters,
            Origin::Stream(position) => self.of_stream(position as usize),
        }
    }

    #[inline(never)]
    fn of_stream(&mut self, position: usize) -> &mut T {
        if self.streams.len() <= position {
            self.streams.resize_with(position + 1, T::default);
        }
        &mut self.streams[position]
    }

    #[inline]
    pub(crate) fn for_each(&mut self, mut visit: impl FnMut(Origin, &mut T)) {
        visit(Origin::Usual, &mut self.usual);
        visit(Origin::DeadLetters, &mut self.dead_letters);
        (0..).zip(&mut self.streams).for_each(|(at, each)| visit(Origin::Stream(at), each));
    }
}
