//! The arithmetic of windows.
//!
//! A tuple has a *position*: its time, or for count windows how many came before it. A window is
//! a span of positions.

/// The positions from `start` up to but not including `end`. Spans sort by when they close.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Span {
    pub(super) end: i64,
    pub(super) start: i64,
}

/// The last position that a span can contain.
pub(super) const LAST_POSITION: i64 = i64::MAX - 1;

impl Span {
    /// A span that would pass either end of the integers is cut off there.
    fn clamped(start: i128, length: i64) -> Self {
        let clamp = |bound: i128| bound.clamp(i64::MIN.into(), i64::MAX.into()) as i64;
        Self { start: clamp(start), end: clamp(start + i128::from(length)) }
    }

    #[inline(always)]
    pub(super) fn contains(self, position: i64) -> bool {
        self.start <= position && position < self.end
    }
}

/// All sizes are positive, and no slide is longer than its length.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Shape {
    /// Windows start at the multiples of `slide`.
    Time { length: i64, slide: i64 },
    /// Windows end at the multiples of `slide`.
    Count { length: i64, slide: i64 },
    /// Each tuple makes a window of `gap`, and windows that overlap become one.
    Session { gap: i64 },
}

impl Shape {
    #[inline(always)]
    pub(super) fn is_tumbling(self) -> bool {
        matches!(self, Self::Time { length, slide } | Self::Count { length, slide } if length == slide)
    }

    /// The spans that a tuple at `position` is in, before any merging, earliest first.
    pub(super) fn spans(self, position: i64) -> impl Iterator<Item = Span> {
        let (length, slide, past_start) = match self {
            Self::Time { length, slide } => (length, slide, position.rem_euclid(slide)),
            Self::Count { length, slide } => {
                let past_start = (i128::from(position) + i128::from(length)) % i128::from(slide);
                (length, slide, past_start as i64)
            }
            Self::Session { gap } => (gap, gap, 0),
        };
        let last_start = i128::from(position) - i128::from(past_start);
        (0..=(length - past_start - 1) / slide)
            .rev()
            .map(move |back| Span::clamped(last_start - i128::from(back * slide), length))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spans(shape: Shape, position: i64) -> Vec<(i64, i64)> {
        shape.spans(position).map(|span| (span.start, span.end)).collect()
    }

    #[test]
    fn a_position_is_in_every_aligned_span_that_covers_it_and_no_other() {
        for (length, slide) in (1..8).flat_map(|length| (1..=length).map(move |s| (length, s))) {
            for position in -20..20 {
                let covering = (position - length + 1..=position).map(|at| (at, at + length));
                let by_start: Vec<_> = covering.clone().filter(|s| s.0 % slide == 0).collect();
                assert_eq!(spans(Shape::Time { length, slide }, position), by_start);
                if position >= 0 {
                    let by_end: Vec<_> = covering.filter(|s| s.1 % slide == 0).collect();
                    assert_eq!(spans(Shape::Count { length, slide }, position), by_end);
                }
            }
        }
    }

    #[test]
    fn spans_at_the_ends_of_time_are_cut_off_and_stay_distinct() {
        for (length, slide) in [(1, 1), (10, 3), (i64::MAX, i64::MAX), (i64::MAX, i64::MAX / 3)] {
            for position in [i64::MIN, i64::MIN + 1, -1, 0, LAST_POSITION] {
                let spans: Vec<_> = Shape::Time { length, slide }.spans(position).collect();
                assert!(spans.len() as i64 >= length / slide);
                assert!(spans.iter().all(|span| span.contains(position)), "{spans:?}");
                assert!(spans.is_sorted_by(|a, b| a < b), "{spans:?}");
            }
        }
        assert_eq!(spans(Shape::Session { gap: 9 }, LAST_POSITION), [(LAST_POSITION, i64::MAX)]);
    }
}
