//! A bolt that writes tuples in groups, and acks each group once it is written.

use std::sync::Arc;

use squall::{Bolt, Component, Failure, HeldTuple, Input, OutputCollector, TimeDomain, Timer};

use super::encoder::Encoder;

/// The most text in one group.
pub(super) const GROUP_BYTES: usize = 1 << 20;
/// Short records are bounded by their number, since a held tuple may be far larger than its text.
const GROUP_TUPLES: usize = 16 << 10;
/// How long a group waits for more tuples.
const LINGER_MS: i64 = 2;

pub(super) trait Destination: Send + 'static {
    /// How much text the next group should have at most.
    fn room(&self) -> usize {
        GROUP_BYTES
    }

    /// Writes whole records. After a transient failure it gets what it left in `text` again.
    fn write(&mut self, text: &mut Vec<u8>) -> Result<(), Failure>;
}

pub(super) struct Grouped<D> {
    encoder: Arc<Encoder>,
    pub(super) destination: D,
    text: Vec<u8>,
    held: Vec<HeldTuple>,
    due_at: Option<i64>,
}

impl<D: Destination> Grouped<D> {
    pub(super) fn new(encoder: Arc<Encoder>, destination: D) -> Self {
        Self { encoder, destination, text: Vec::new(), held: Vec::new(), due_at: None }
    }

    fn write(&mut self, out: &mut OutputCollector) -> Result<(), Failure> {
        if self.held.is_empty() {
            return Ok(());
        }
        match self.destination.write(&mut self.text) {
            Ok(()) => self.held.drain(..).for_each(|tuple| out.ack(tuple)),
            Err(failure) if failure.is_quiet() => {
                let fail = |tuple| out.fail(tuple, Failure::quiet(failure.to_string()));
                self.held.drain(..).for_each(fail);
            }
            Err(failure) => return Err(failure),
        }
        self.text.clear();
        if let Some(time) = self.due_at.take() {
            out.cancel_timer(0, TimeDomain::Processing, time);
        }
        Ok(())
    }
}

impl<D> Component for Grouped<D> {}

impl<D: Destination> Bolt for Grouped<D> {
    fn execute(&mut self, input: Input<'_>, out: &mut OutputCollector) -> Result<(), Failure> {
        if input.is_tick() {
            return Ok(());
        }
        if self.text.len() >= self.destination.room() || self.held.len() >= GROUP_TUPLES {
            self.write(out)?;
        }
        if let Err(why) = self.encoder.encode(&mut self.text, &input) {
            out.dead_letter(&input, why)?;
            out.ack(input);
            return Ok(());
        }
        self.held.push(input.hold());
        if self.due_at.is_none() {
            let time = *self.due_at.insert(out.processing_time() + LINGER_MS);
            out.set_timer(0, TimeDomain::Processing, time)?;
        }
        Ok(())
    }

    fn on_timer(&mut self, _: &Timer, out: &mut OutputCollector) -> Result<(), Failure> {
        self.write(out)
    }

    fn prepare_commit(&mut self, _: u64, out: &mut OutputCollector) -> Result<(), Failure> {
        self.write(out)
    }

    fn finish(&mut self, out: &mut OutputCollector) -> Result<(), Failure> {
        self.write(out)
    }
}
