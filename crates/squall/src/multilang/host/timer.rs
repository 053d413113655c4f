//! The time that a bolt's child takes for the tuples of each stream.
//!
//! It is the time between signs of how far the child has read. One sign may cover several streams,
//! whose time is then divided by their paces. To learn those, the child gets one tuple at a time for
//! a moment: at its start, and when the paces have proved wrong.

use std::collections::VecDeque;
use std::time::Duration;

use crate::metrics::{Paces, TaskMeter};
use crate::tuple::GlobalStreamId;

/// How many tuples a child gets singly.
const SINGLES: u64 = 16;
/// A child whose paces never settle, as one that batches, must not get its tuples singly for good.
const SECS_BETWEEN_SINGLES: f64 = 1.0;
/// A smaller surprise than this may be the pipe's or the scheduler's.
const NOISE_SECS: f64 = 0.005;

pub(super) struct Timer {
    /// The number and the stream of each tuple and tick that the child has yet to read.
    unread: VecDeque<(i64, usize)>,
    /// By stream, the calls that are being recorded.
    calls: Box<[u64]>,
    paces: Paces,
    singles: Singles,
}

/// When the child gets one tuple at a time.
#[derive(Default)]
struct Singles {
    left: u64,
    /// The time that the child must read freely before more can begin.
    rest_secs: f64,
}

impl Singles {
    fn are_on(&self) -> bool {
        self.left > 0
    }

    fn begin(&mut self) {
        if !self.are_on() && self.rest_secs <= 0.0 {
            self.left = SINGLES;
        }
    }

    /// What was sent before they began does not count as a single.
    fn on_read(&mut self, was_alone: bool, secs: f64) {
        if !self.are_on() {
            self.rest_secs -= secs;
        } else if was_alone {
            (self.left, self.rest_secs) = (self.left - 1, SECS_BETWEEN_SINGLES);
        }
    }
}

impl Timer {
    pub(super) fn new(meter: &TaskMeter) -> Self {
        let streams = meter.inputs.len();
        Self {
            unread: VecDeque::new(),
            calls: vec![0; streams].into(),
            paces: Paces::new(streams),
            singles: Singles {
                left: if meter.subscriptions() > 1 { SINGLES } else { 0 },
                rest_secs: 0.0,
            },
        }
    }

    /// How many more tuples the child may be sent, as far as timing goes.
    pub(super) fn room(&self) -> usize {
        if self.singles.are_on() { usize::from(self.unread.is_empty()) } else { usize::MAX }
    }

    /// Whether to ask at once what the child has read. Waiting for a verdict that it may never
    /// give would be timed as its work, and would hold up the next tuple.
    pub(super) fn wants_a_sign(&self) -> bool {
        self.singles.are_on() && !self.unread.is_empty()
    }

    pub(super) fn on_sent(&mut self, meter: &TaskMeter, number: i64, stream: &GlobalStreamId) {
        self.unread.extend(meter.position_of(stream).map(|at| (number, at)));
    }

    /// The child has read up to `number`, in the time since the last sign.
    pub(super) fn on_read(&mut self, meter: &TaskMeter, number: i64, elapsed: Duration) {
        let Some(&(_, first)) = self.unread.front().filter(|(its, _)| *its <= number) else {
            return;
        };
        self.calls.fill(0);
        while let Some((_, at)) = self.unread.pop_front_if(|(its, _)| *its <= number) {
            self.calls[at] += 1;
        }
        let (secs, calls) = (elapsed.as_secs_f64(), self.calls.iter().sum());
        self.singles.on_read(calls == 1 && self.unread.is_empty(), secs);
        let inputs = &mut meter.times.lock().inputs;
        if self.calls[first] == calls {
            self.paces.learn(first, secs / calls as f64);
            return inputs[first].execute.record(secs / calls as f64, calls);
        }
        let expected = self.paces.expected(&self.calls);
        let is_overrun = secs > 4.0 * expected + NOISE_SECS;
        if (is_overrun || expected > 4.0 * secs + NOISE_SECS) && meter.subscriptions() > 1 {
            self.singles.begin();
        }
        // Had a later call been the slow one, the verdict on the first would have come sooner.
        let excess = if is_overrun { secs - expected } else { 0.0 };
        let each = self.paces.divide(&self.calls, secs - excess);
        for (at, &calls) in self.calls.iter().enumerate().filter(|(_, calls)| **calls > 0) {
            inputs[at].record(
                calls,
                0,
                each(at),
                each(at) + if at == first { excess } else { 0.0 },
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_child_that_always_surprises_gets_few_of_its_tuples_singly() {
        let (mut singles, mut alone) = (Singles::default(), 0);
        // Ten seconds, in signs a millisecond apart.
        for _ in 0..10_000 {
            alone += u64::from(singles.are_on());
            singles.on_read(singles.are_on(), 0.001);
            singles.begin();
        }
        assert_eq!(alone, 10 * SINGLES);
    }

    #[test]
    fn tuples_that_were_sent_together_are_no_singles() {
        let mut singles = Singles::default();
        singles.begin();
        (0..100).for_each(|_| singles.on_read(false, 0.001));
        assert_eq!(singles.left, SINGLES);
    }
}
