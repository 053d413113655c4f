//! What is measured of one task.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;

use super::Distribution;
use super::activity::Timesheet;
use super::custom::Registry;
use super::report::{InputTotals, OutputTotals, TaskTotals};
use crate::component::DEAD_LETTER_STREAM;
use crate::runtime::{Counters, Origin};
use crate::time::Time;
use crate::topology::plan::ComponentPlan;
use crate::tuple::{GlobalStreamId, SYSTEM_COMPONENT, TICK_STREAM};

pub(crate) struct TaskMeter {
    pub(crate) counters: Counters,
    /// The streams that it subscribes to, and then its ticks if it has any.
    pub(crate) inputs: Box<[InputMeter]>,
    /// One for each stream of the component.
    pub(crate) outputs: Box<[OutputMeter]>,
    /// The position in `outputs` of the first declared stream that is not for dead letters.
    pub(crate) usual_output: usize,
    dead_letter_output: Option<usize>,
    pub(crate) times: Mutex<Times>,
    /// A spout's open trees, as of its last turn.
    pub(crate) pending: AtomicU64,
    pub(crate) lag: Mutex<Option<u64>>,
    pub(crate) custom: Registry,
}

pub(crate) struct InputMeter {
    stream: GlobalStreamId,
    /// Another of the task's inputs comes from the same component, and so in the same batches.
    pub(crate) shares_batches: bool,
    pub(crate) executed: AtomicU64,
    pub(crate) acked: AtomicU64,
    pub(crate) failed: AtomicU64,
}

#[derive(Default)]
pub(crate) struct OutputMeter {
    emitted: AtomicU64,
    transferred: AtomicU64,
    acked: AtomicU64,
    failed: AtomicU64,
}

pub(crate) struct Times {
    pub(crate) sheet: Timesheet,
    /// One for each of the meter's inputs.
    pub(crate) inputs: Box<[InputTimes]>,
    /// One for each of the meter's outputs.
    pub(crate) complete: Box<[Distribution]>,
}

#[derive(Default)]
pub(crate) struct InputTimes {
    pub(crate) execute: Distribution,
    pub(crate) process: Distribution,
}

impl InputTimes {
    /// Adds calls that took `each` seconds, but for one that took `odd`. `acked` of them acked.
    pub(crate) fn record(&mut self, calls: u64, acked: u64, each: f64, odd: f64) {
        for (spread, count) in [(&mut self.execute, calls), (&mut self.process, acked)] {
            let apart = count.min(u64::from(odd != each));
            spread.record(each, count - apart);
            spread.record(odd, apart);
        }
    }
}

impl OutputMeter {
    pub(crate) fn add(&self, emitted: u64, transferred: u64) {
        if emitted > 0 {
            self.emitted.fetch_add(emitted, Relaxed);
            self.transferred.fetch_add(transferred, Relaxed);
        }
    }
}

impl TaskMeter {
    pub(super) fn new(component: &ComponentPlan, subscribed: &[&GlobalStreamId]) -> Self {
        let is_bolt = !component.is_spout && !component.is_state_spout;
        let ticks = component.settings.tick_interval.filter(|_| is_bolt);
        let ticks = ticks.map(|_| GlobalStreamId::new(SYSTEM_COMPONENT, TICK_STREAM));
        let input = |stream: &GlobalStreamId| InputMeter {
            stream: stream.clone(),
            shares_batches: subscribed
                .iter()
                .any(|other| *other != stream && other.component_id() == stream.component_id()),
            executed: AtomicU64::default(),
            acked: AtomicU64::default(),
            failed: AtomicU64::default(),
        };
        let inputs: Box<[_]> = subscribed.iter().copied().chain(&ticks).map(input).collect();
        let output = |for_letters: bool| {
            let mut streams = component.streams.iter();
            streams.position(|it| {
                it.declared && (it.id.stream_id() == DEAD_LETTER_STREAM) == for_letters
            })
        };
        Self {
            counters: Counters::default(),
            outputs: component.streams.iter().map(|_| OutputMeter::default()).collect(),
            usual_output: output(false).unwrap_or(0),
            dead_letter_output: output(true),
            times: Mutex::new(Times {
                sheet: Timesheet::default(),
                inputs: inputs.iter().map(|_| InputTimes::default()).collect(),
                complete: component.streams.iter().map(|_| Distribution::default()).collect(),
            }),
            inputs,
            pending: AtomicU64::default(),
            lag: Mutex::default(),
            custom: Registry::default(),
        }
    }

    /// The position in `inputs` of a stream that the task has had a tuple from.
    pub(crate) fn position_of(&self, stream: &GlobalStreamId) -> Option<usize> {
        match &*self.inputs {
            [_] => Some(0),
            inputs => inputs.iter().position(|input| input.stream == *stream),
        }
    }

    pub(crate) fn input(&self, stream: &GlobalStreamId) -> Option<&InputMeter> {
        self.position_of(stream).map(|position| &self.inputs[position])
    }

    /// How many of its inputs are not ticks.
    pub(crate) fn subscriptions(&self) -> usize {
        self.inputs.iter().filter(|input| input.stream.component_id() != SYSTEM_COMPONENT).count()
    }

    /// The position in `outputs` of a spout's stream.
    pub(crate) fn output_of(&self, origin: Origin) -> usize {
        match origin {
            Origin::Usual => self.usual_output,
            Origin::DeadLetters => self.dead_letter_output.unwrap_or(self.usual_output),
            Origin::Stream(position) => position as usize,
        }
    }

    /// Counts a spout's verdicts, for their stream and for the task.
    pub(crate) fn count_verdicts(&self, origin: Origin, acks: u64, fails: u64) {
        let output = &self.outputs[self.output_of(origin)];
        if acks > 0 {
            output.acked.fetch_add(acks, Relaxed);
            self.counters.acked.add(acks);
        }
        if fails > 0 {
            output.failed.fetch_add(fails, Relaxed);
            self.counters.failed.add(fails);
        }
    }

    pub(crate) fn totals(&self, component: &ComponentPlan, now: Time) -> TaskTotals {
        let mut times = self.times.lock();
        times.sheet.advance(now);
        let inputs = self.inputs.iter().zip(&times.inputs).map(|(input, times)| InputTotals {
            component: input.stream.component_id().to_owned(),
            stream: input.stream.stream_id().to_owned(),
            executed: input.executed.load(Relaxed),
            acked: input.acked.load(Relaxed),
            failed: input.failed.load(Relaxed),
            execute_latency: times.execute.clone(),
            process_latency: times.process.clone(),
        });
        let outputs = component.streams.iter().zip(&self.outputs).zip(&times.complete);
        let outputs = outputs.filter_map(|((stream, output), complete)| {
            let (acked, failed) = (output.acked.load(Relaxed), output.failed.load(Relaxed));
            // A spout that declares nothing can still hear of empty batches.
            (stream.declared || acked + failed > 0).then(|| OutputTotals {
                stream: stream.id.stream_id().to_owned(),
                emitted: output.emitted.load(Relaxed),
                transferred: output.transferred.load(Relaxed),
                acked,
                failed,
                complete_latency: complete.clone(),
            })
        });
        TaskTotals {
            counts: Counters::sum([&self.counters]),
            busy_secs: times.sheet.busy.as_secs_f64(),
            backpressure_secs: times.sheet.held_back.as_secs_f64(),
            inputs: inputs.collect(),
            outputs: outputs.collect(),
        }
    }
}
