//! Divides the time of calls that were timed together among their streams.
//!
//! Each stream's pace is learnt from calls that were timed apart from those of any other.

/// Keeps proportions defined under a clock that stands still.
const QUICKEST_SECS: f64 = 1e-9;

/// By input stream, the time of a call in the last three runs that had no other stream.
pub(crate) struct Paces(Box<[Option<[f64; 3]>]>);

impl Paces {
    pub(crate) fn new(streams: usize) -> Self {
        Self(vec![None; streams].into())
    }

    pub(crate) fn learn(&mut self, stream: usize, secs: f64) {
        let secs = secs.max(QUICKEST_SECS);
        let [_, older, newer] = self.0[stream].unwrap_or([secs; 3]);
        self.0[stream] = Some([older, newer, secs]);
    }

    /// The median, so that one call which lost its core bends nothing.
    fn pace(&self, stream: usize) -> Option<f64> {
        self.0[stream].map(|[a, b, c]| c.clamp(a.min(b), a.max(b)))
    }

    /// How long so many calls of each stream should take, leaving out streams of unknown pace.
    pub(crate) fn expected(&self, calls: &[u64]) -> f64 {
        let known = |(stream, calls): (usize, &u64)| Some(self.pace(stream)? * *calls as f64);
        calls.iter().enumerate().filter_map(known).sum()
    }

    /// Gives the time of one call of a stream, if all of `calls` took `secs`. Streams of unknown
    /// pace have what the others do not explain.
    pub(crate) fn divide(&self, calls: &[u64], secs: f64) -> impl Fn(usize) -> f64 {
        let unknown = calls.iter().zip(&self.0).filter(|(_, pace)| pace.is_none());
        let (unknown, expected) = (unknown.map(|(calls, _)| calls).sum(), self.expected(calls));
        let (explained, rest) = match unknown {
            0_u64 => (secs, 0.0),
            _ => (secs.min(expected), (secs - expected).max(0.0) / unknown as f64),
        };
        move |stream| self.pace(stream).map_or(rest, |pace| pace * explained / expected)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn time_is_divided_by_pace_and_one_odd_call_changes_none() {
        let mut paces = Paces::new(2);
        [(0, 1.0), (1, 100.0), (0, 5000.0)]
            .into_iter()
            .for_each(|(at, secs)| paces.learn(at, secs));
        assert_eq!([0, 1].map(paces.divide(&[100, 1], 400.0)), [2.0, 200.0]);
    }

    #[test]
    fn a_new_stream_has_what_the_others_do_not_explain() {
        let mut paces = Paces::new(2);
        paces.learn(0, 1.0);
        assert_eq!([0, 1].map(paces.divide(&[10, 2], 50.0)), [1.0, 20.0]);
        assert_eq!([0, 1].map(paces.divide(&[10, 2], 5.0)), [0.5, 0.0]);
    }
}
