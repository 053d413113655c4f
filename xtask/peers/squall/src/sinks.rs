//! Squall's sinks, which show their checksums to the harness.

use std::time::Instant;

use squall::{BasicBolt, BasicOutputCollector, Component, Failure, Tuple};

use super::probe::{self, Gauge};
use crate::tally::Checksum;

pub(super) struct Report {
    checksum: Checksum,
    gauge: &'static Gauge,
}

impl Default for Report {
    fn default() -> Self {
        Self { checksum: Checksum::default(), gauge: Gauge::of_sink() }
    }
}

impl Report {
    #[inline]
    fn add_count(&mut self, word: &str, count: i64) {
        self.checksum.add(word, count);
        self.gauge.show([self.checksum.outputs, self.checksum.sum]);
    }

    #[inline]
    fn add(&mut self, outputs: i64, term: i64) {
        self.checksum.outputs += outputs as u64;
        self.checksum.sum = self.checksum.sum.wrapping_add(term as u64);
        self.gauge.show([self.checksum.outputs, self.checksum.sum]);
    }
}

impl Component for Report {}

impl BasicBolt for Report {
    fn execute(&mut self, input: &Tuple, _: &mut BasicOutputCollector) -> Result<(), Failure> {
        self.add_count(input.get("word")?, input.get("count")?);
        Ok(())
    }
}

pub(super) struct TimedReport {
    report: Report,
    origin: Instant,
}

impl TimedReport {
    pub(super) fn new(origin: Instant) -> Self {
        Self { report: Report::default(), origin }
    }
}

impl Component for TimedReport {}

impl BasicBolt for TimedReport {
    fn execute(&mut self, input: &Tuple, _: &mut BasicOutputCollector) -> Result<(), Failure> {
        let due: i64 = input.get("due")?;
        probe::note_delay(|| (self.origin.elapsed().as_nanos() as i64 - due) / 1000);
        self.report.add_count(input.get("word")?, input.get("count")?);
        Ok(())
    }
}

#[derive(Default)]
pub(super) struct Null(Report);

impl Component for Null {}

impl BasicBolt for Null {
    fn execute(&mut self, input: &Tuple, _: &mut BasicOutputCollector) -> Result<(), Failure> {
        self.0.add(1, input.get("number")?);
        Ok(())
    }
}

#[derive(Default)]
pub(super) struct WindowReport {
    report: Report,
    checkpoints: u64,
}

impl Component for WindowReport {}

impl BasicBolt for WindowReport {
    fn execute(&mut self, input: &Tuple, _: &mut BasicOutputCollector) -> Result<(), Failure> {
        let (key, window): (i64, i64) = (input.get("key")?, input.get("window")?);
        self.report
            .add(input.get("events")?, (key + 1) * (window + 1) * input.get::<i64>("total")?);
        Ok(())
    }

    fn commit(&mut self, _checkpoint: u64) -> Result<(), Failure> {
        self.checkpoints += 1;
        let Checksum { outputs, sum } = self.report.checksum;
        self.report.gauge.show([outputs, sum, self.checkpoints]);
        Ok(())
    }
}
