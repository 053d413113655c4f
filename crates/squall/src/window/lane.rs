//! The open windows of one key.

use std::collections::VecDeque;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::shape::{Shape, Span};

/// A state machine: tuples' positions go in, and windows come out in the order that they close.
pub(super) struct Lane<A> {
    /// Sorted by span. Each has at least one tuple.
    open: VecDeque<Open<A>>,
    /// How many tuples have been added, which is the next position in count windows.
    seen: i64,
    /// The time of the key's timer. Any other timer for the key is a leftover.
    pub(super) alarm: Option<i64>,
}

pub(super) struct Open<A> {
    pub(super) span: Span,
    pub(super) count: u64,
    pub(super) accumulator: A,
    /// Where its tracked tuples are held. Under checkpoints there are none.
    pub(super) slots: Vec<usize>,
    /// Replays opened it after its time. Under checkpoints there are none.
    pub(super) reopened: bool,
}

/// What a lane does with the tuple at hand and with accumulators.
pub(super) trait Fold<A> {
    type Error;

    fn add(&mut self, accumulator: &mut A) -> Result<(), Self::Error>;

    fn merge(&mut self, earlier: &mut A, later: A) -> Result<(), Self::Error>;
}

impl<A> Open<A> {
    #[inline(always)]
    fn add<F: Fold<A>>(&mut self, fold: &mut F) -> Result<(), F::Error> {
        fold.add(&mut self.accumulator).map(|()| self.count += 1)
    }
}

impl<A: Default> Lane<A> {
    /// Adds a tuple to its windows, but for the first `done`, which is kept up to date. After an
    /// error, the same call goes on from the window that failed.
    #[inline(always)]
    pub(super) fn add<F: Fold<A>>(
        &mut self,
        shape: Shape,
        position: i64,
        done: &mut usize,
        fold: &mut F,
    ) -> Result<(), F::Error> {
        match (self.open.back_mut(), shape) {
            (Some(last), _) if shape.is_tumbling() && last.span.contains(position) => {
                last.add(fold)
            }
            (_, Shape::Session { .. }) => {
                shape.spans(position).try_for_each(|span| self.add_to_session(span, fold))
            }
            _ => self.add_to_each(shape.spans(position).skip(*done), done, fold),
        }?;
        self.seen += 1;
        Ok(())
    }

    fn add_to_each<F: Fold<A>>(
        &mut self,
        spans: impl Iterator<Item = Span>,
        done: &mut usize,
        fold: &mut F,
    ) -> Result<(), F::Error> {
        let mut next = None;
        for span in spans {
            // No window can lie between two of one tuple's.
            let at = next.unwrap_or_else(|| self.open.partition_point(|open| open.span < span));
            match self.open.get_mut(at).filter(|open| open.span == span) {
                Some(open) => open.add(fold)?,
                None => self.begin(at, span, fold)?,
            }
            (next, *done) = (Some(at + 1), *done + 1);
        }
        Ok(())
    }

    /// No session is shorter than `span`, so it can touch two at most.
    fn add_to_session<F: Fold<A>>(&mut self, span: Span, fold: &mut F) -> Result<(), F::Error> {
        let at = self.open.partition_point(|open| open.span.end <= span.start);
        let touches = |open: &Open<A>| open.span.start < span.end;
        let Some(session) = self.open.get_mut(at).filter(|open| touches(open)) else {
            return self.begin(at, span, fold);
        };
        session.add(fold)?;
        session.span =
            Span { start: session.span.start.min(span.start), end: session.span.end.max(span.end) };
        if self.open.get(at + 1).is_some_and(touches)
            && let Some(later) = self.open.remove(at + 1)
        {
            let session = &mut self.open[at];
            (session.span.end, session.count) = (later.span.end, session.count + later.count);
            session.slots.extend(later.slots);
            fold.merge(&mut session.accumulator, later.accumulator)?;
        }
        Ok(())
    }

    fn begin<F: Fold<A>>(&mut self, at: usize, span: Span, fold: &mut F) -> Result<(), F::Error> {
        let mut open =
            Open { span, count: 0, accumulator: A::default(), slots: Vec::new(), reopened: false };
        open.add(fold)?;
        // Most keys never have a second window, and there may be millions of keys.
        self.open.reserve_exact(usize::from(self.open.is_empty()));
        self.open.insert(at, open);
        Ok(())
    }
}

impl<A> Lane<A> {
    #[inline(always)]
    pub(super) fn seen(&self) -> i64 {
        self.seen
    }

    /// The window that closes first.
    #[inline(always)]
    pub(super) fn first(&self) -> Option<&Open<A>> {
        self.open.front()
    }

    pub(super) fn take_first(&mut self) -> Option<Open<A>> {
        self.open.pop_front()
    }

    pub(super) fn spans(&self) -> impl Iterator<Item = Span> {
        self.open.iter().map(|open| open.span)
    }

    pub(super) fn containing(&mut self, position: i64) -> impl Iterator<Item = &mut Open<A>> {
        let first = self.open.partition_point(|open| open.span.end <= position);
        self.open.range_mut(first..).take_while(move |open| open.span.start <= position)
    }
}

impl<A> Default for Lane<A> {
    fn default() -> Self {
        Self { open: VecDeque::new(), seen: 0, alarm: None }
    }
}

// Both are stored as tuples, since field names would be most of a checkpoint.

impl<A: Serialize> Serialize for Lane<A> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (self.seen, self.alarm, &self.open).serialize(serializer)
    }
}

impl<'de, A: Deserialize<'de>> Deserialize<'de> for Lane<A> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (seen, alarm, open) = Deserialize::deserialize(deserializer)?;
        Ok(Self { open, seen, alarm })
    }
}

impl<A: Serialize> Serialize for Open<A> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (self.span.start, self.span.end, self.count, &self.accumulator).serialize(serializer)
    }
}

impl<'de, A: Deserialize<'de>> Deserialize<'de> for Open<A> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (start, end, count, accumulator) = Deserialize::deserialize(deserializer)?;
        Ok(Self {
            span: Span { start, end },
            count,
            accumulator,
            slots: Vec::new(),
            reopened: false,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Collects one letter, and fails once it has done so `allowed` times.
    struct Letter {
        letter: char,
        allowed: usize,
    }

    impl Fold<String> for Letter {
        type Error = ();

        fn add(&mut self, text: &mut String) -> Result<(), ()> {
            self.allowed = self.allowed.checked_sub(1).ok_or(())?;
            text.push(self.letter);
            Ok(())
        }

        fn merge(&mut self, earlier: &mut String, later: String) -> Result<(), ()> {
            earlier.push_str(&later);
            Ok(())
        }
    }

    fn lane(shape: Shape, positions: &[i64]) -> Lane<String> {
        let mut lane = Lane::default();
        for (letter, position) in ('a'..).zip(positions) {
            lane.add(shape, *position, &mut 0, &mut Letter { letter, allowed: 9 }).unwrap();
        }
        lane
    }

    fn windows(lane: &Lane<String>) -> Vec<(i64, i64, &str)> {
        assert!(lane.open.iter().all(|open| open.count == open.accumulator.len() as u64));
        lane.open.iter().map(|open| (open.span.start, open.span.end, &*open.accumulator)).collect()
    }

    #[test]
    fn windows_are_kept_in_order_whatever_order_tuples_come_in() {
        let lane = lane(Shape::Time { length: 10, slide: 10 }, &[25, -1, 20, 9, 30]);
        assert_eq!(windows(&lane), [(-10, 0, "b"), (0, 10, "d"), (20, 30, "ac"), (30, 40, "e")]);
    }

    #[test]
    fn a_tuple_between_two_sessions_joins_them() {
        let shape = Shape::Session { gap: 10 };
        assert_eq!(windows(&lane(shape, &[15, 0])), [(0, 10, "b"), (15, 25, "a")]);
        assert_eq!(windows(&lane(shape, &[15, 0, 7])), [(0, 25, "bca")]);
    }

    #[test]
    fn a_whole_gap_parts_two_sessions() {
        let lane = lane(Shape::Session { gap: 10 }, &[10, 0, 20]);
        assert_eq!(windows(&lane), [(0, 10, "b"), (10, 20, "a"), (20, 30, "c")]);
    }

    #[test]
    fn an_add_that_failed_goes_on_where_it_stopped_and_leaves_no_empty_window() {
        let (shape, mut lane, mut done) = (Shape::Time { length: 3, slide: 1 }, Lane::default(), 0);
        lane.add(shape, 2, &mut done, &mut Letter { letter: 'a', allowed: 1 }).unwrap_err();
        assert_eq!(windows(&lane), [(0, 3, "a")]);
        lane.add(shape, 2, &mut done, &mut Letter { letter: 'a', allowed: 2 }).unwrap();
        assert_eq!(windows(&lane), [(0, 3, "a"), (1, 4, "a"), (2, 5, "a")]);
        assert_eq!(lane.seen(), 1);
    }
}
