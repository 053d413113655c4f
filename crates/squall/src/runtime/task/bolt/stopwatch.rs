//! Times and counts a bolt's calls, by stream, from outside the loop that makes them.
//!
//! Reading the clock costs as much as a quick call. So quick calls are timed in runs, and slow ones
//! are made one to a run.
//!
//! Streams from one component share batches, and may alternate in them. Such a stream is kept apart,
//! in runs of its own, while it is new or has lately been slow, and now and then to learn its pace.
//! Otherwise runs are mixed, and their time is divided by those paces.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::intake::Rows;
use crate::component::Duty;
use crate::metrics::{Paces, TaskMeter};
use crate::runtime::TaskCore;
use crate::time::Time;

const SLOW_CALL: Duration = Duration::from_micros(20);
/// How many calls of a stream after a slow one are timed singly.
const SINGLES: u32 = 32;
/// A run that overruns by this much was ended by the monitor, because its last call blocked.
const BLOCKED: Duration = Duration::from_millis(1);
/// For how many of its calls a stream is kept apart, when it is new or may have been slow.
const APART: u64 = 256;
/// After this many calls in mixed runs, a stream has a run of its own.
const MOST_MIXED: u64 = 1024;

pub(super) struct Stopwatch {
    /// By position in the meter's inputs, as are `calls` and `paces`.
    streams: Box<[Stream]>,
    /// Those of a run of shared batches, while it is being recorded.
    calls: Box<[u64]>,
    paces: Paces,
    /// The real calls are made elsewhere, and timed there.
    pub(super) only_hands_on: bool,
}

#[derive(Default)]
struct Stream {
    /// The time of a quick call, in the last run of them.
    usual: Duration,
    singles_left: u32,
    apart_left: u64,
    mixed: u64,
}

impl Stream {
    fn is_apart(&self) -> bool {
        self.apart_left > 0 || self.mixed >= MOST_MIXED
    }
}

impl Stopwatch {
    pub(super) fn new(meter: &TaskMeter) -> Self {
        let new = |_| Stream { apart_left: APART, ..Stream::default() };
        Self {
            streams: meter.inputs.iter().map(new).collect(),
            calls: vec![0; meter.inputs.len()].into(),
            paces: Paces::new(meter.inputs.len()),
            only_hands_on: false,
        }
    }

    /// Begins a run, and gives how many calls of the `budget` it may make.
    pub(super) fn start(&self, core: &TaskCore, rows: Rows, budget: usize) -> usize {
        if !core.meters().is_on {
            return budget;
        }
        let calls = self.most_calls(core.meter(), rows, budget);
        core.custody.calling_since.set(core.now());
        calls
    }

    fn most_calls(&self, meter: &TaskMeter, rows: Rows, budget: usize) -> usize {
        let Some(first) = first_stream(meter, rows).filter(|_| !self.only_hands_on) else {
            return budget;
        };
        let mut stretches = stretches(meter, rows, budget);
        if self.streams[first].singles_left > 0 {
            1
        } else if !meter.inputs[first].shares_batches {
            budget
        } else if self.streams[first].is_apart() {
            stretches.next().map_or(1, |(_, calls)| calls)
        } else if (self.streams.iter().zip(&meter.inputs))
            .any(|(stream, input)| input.shares_batches && stream.is_apart())
        {
            let mixed = stretches.take_while(|(stream, _)| !self.streams[*stream].is_apart());
            mixed.map(|(_, calls)| calls).sum()
        } else {
            budget
        }
    }

    /// The bolt has been called for the first `calls` of `rows`.
    pub(super) fn stop(&mut self, core: &TaskCore, duty: &Duty, rows: Rows, calls: usize) {
        if !core.meters().is_on {
            return;
        }
        let (meter, elapsed) = (core.meter(), core.now() - core.custody.calling_since.get());
        core.custody.calling_since.set(Time::NEVER);
        let Some(first) = first_stream(meter, rows).filter(|_| calls > 0) else { return };
        if meter.inputs[first].shares_batches {
            self.calls.fill(0);
            let mut last = first;
            for (stream, calls) in stretches(meter, rows, calls) {
                self.calls[stream] += calls as u64;
                last = stream;
            }
            if self.calls[first] < calls as u64 {
                return self.record_mixed(core, duty, last, elapsed);
            }
        }
        self.record(meter, duty, first, calls as u64, elapsed);
    }

    /// For a run of one stream.
    fn record(&mut self, meter: &TaskMeter, duty: &Duty, at: usize, calls: u64, elapsed: Duration) {
        let (acked, stream) = (count(meter, duty, at, calls), &mut self.streams[at]);
        if self.only_hands_on {
            return;
        }
        let last = elapsed.saturating_sub(stream.usual * (calls as u32 - 1));
        let (each, last) = match elapsed / calls as u32 {
            _ if last >= BLOCKED => (stream.usual, last),
            mean => (mean, mean),
        };
        if last < SLOW_CALL {
            (stream.usual, stream.singles_left) = (each, stream.singles_left.saturating_sub(1));
            (stream.apart_left, stream.mixed) = (stream.apart_left.saturating_sub(calls), 0);
        } else {
            (stream.singles_left, stream.apart_left) = (SINGLES, APART);
        }
        if meter.inputs[at].shares_batches {
            self.paces.learn(at, each.as_secs_f64());
        }
        meter.times.lock().inputs[at].record(calls, acked, each.as_secs_f64(), last.as_secs_f64());
    }

    /// For a run of several streams, which ended with a call of `last`.
    fn record_mixed(&mut self, core: &TaskCore, duty: &Duty, last: usize, elapsed: Duration) {
        let (secs, expected) = (elapsed.as_secs_f64(), self.paces.expected(&self.calls));
        let is_overrun = secs > 2.0 * expected + SLOW_CALL.as_secs_f64();
        let excess = if is_overrun { secs - expected } else { 0.0 };
        // Unless the monitor ended the run, nothing tells which call was slow, so none is charged.
        let was_blocked =
            excess >= BLOCKED.as_secs_f64() && core.mailbox().executor().is_interrupted();
        let each = self.paces.divide(&self.calls, secs - excess);
        let mut times = core.meter().times.lock();
        for (at, &calls) in self.calls.iter().enumerate().filter(|(_, calls)| **calls > 0) {
            let (acked, stream) = (count(core.meter(), duty, at, calls), &mut self.streams[at]);
            if self.only_hands_on {
                continue;
            }
            stream.mixed += calls;
            if is_overrun {
                stream.apart_left = APART;
            }
            let blocked = if was_blocked && at == last { excess } else { 0.0 };
            times.inputs[at].record(calls, acked, each(at), each(at) + blocked);
        }
    }
}

fn first_stream(meter: &TaskMeter, rows: Rows) -> Option<usize> {
    meter.position_of(&rows.first()?.1.stream)
}

/// The stream and the length of each stretch of like rows, among the first `most`.
fn stretches(
    meter: &TaskMeter,
    mut rows: Rows,
    mut most: usize,
) -> impl Iterator<Item = (usize, usize)> {
    std::iter::from_fn(move || {
        let (_, source, _) = rows.first().filter(|_| most > 0)?;
        let alike = rows.skip_while_from(source, most);
        most -= alike;
        Some((meter.position_of(&source.stream)?, alike))
    })
}

/// Counts calls of one stream, and gives how many of them acked their tuple.
fn count(meter: &TaskMeter, duty: &Duty, at: usize, calls: u64) -> u64 {
    let acked = calls - duty.take_unacked(at, calls);
    meter.inputs[at].executed.fetch_add(calls, Relaxed);
    meter.inputs[at].acked.fetch_add(acked, Relaxed);
    acked
}
