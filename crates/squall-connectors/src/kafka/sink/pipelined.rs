//! The sink that sends each record at once, and acks its tuple when the broker has it.
//!
//! librdkafka retries for as long as an outage lasts. Meanwhile this gives transient failures,
//! which show the cause, hold the input back and keep tuples from timing out.

use std::sync::Arc;
use std::time::{Duration, Instant};

use rdkafka::error::RDKafkaErrorCode as Code;
use rdkafka::producer::{Producer, ThreadedProducer};
use squall::{Failure, HeldTuple, Input, OutputCollector, TopologyContext};

use super::flight::{Flight, Passenger, Reports};
use super::limits::{Limits, is_rejection};
use super::{TICK, Writing};

/// A record that waits this long for the broker means an outage.
const STALL: Duration = Duration::from_secs(3);

pub(super) struct Pipelined {
    writing: Arc<Writing>,
    limits: Limits,
    producer: ThreadedProducer<Reports>,
    flight: Arc<Flight>,
    serial: usize,
}

impl Pipelined {
    pub(super) fn open(writing: Arc<Writing>, context: &TopologyContext) -> Result<Self, Failure> {
        let (limits, flight) = (Limits::fetch(&writing)?, Flight::new(context.collector_handle()));
        let producer = connect(&writing, limits, &flight)?;
        Ok(Self { writing, limits, producer, flight, serial: 0 })
    }

    pub(super) fn take(
        &mut self,
        input: Input<'_>,
        out: &mut OutputCollector,
    ) -> Result<(), Failure> {
        self.resend_returned(out)?;
        if input.is_tick() {
            self.check_progress(out)?;
            out.ack(input);
            return Ok(());
        }
        let record = match self.limits.admit(&self.writing, &input) {
            Ok(record) => record,
            Err(why) => {
                out.dead_letter(&input, why)?;
                out.ack(input);
                return Ok(());
            }
        };
        self.serial += 1;
        loop {
            // Held over the send, so that the report cannot come before the passenger is noted.
            let mut manifest = self.flight.manifest();
            let Err((error, _)) = self.producer.send(record.to(&self.writing.topic, self.serial))
            else {
                let (tuple, sent_at) = (input.hold(), Instant::now());
                manifest.flying.insert(self.serial, Passenger { tuple, sent_at, alone: false });
                return Ok(());
            };
            let flying = manifest.flying.len();
            drop(manifest);
            match error.rdkafka_error_code() {
                Some(Code::QueueFull) if flying > 0 => self.wait_for(flying / 10 * 9, out)?,
                Some(Code::MessageSizeTooLarge) => {
                    out.dead_letter(&input, error)?;
                    out.ack(input);
                    return Ok(());
                }
                _ => {
                    self.replace_if_broken()?;
                    return Err(self.outage(error));
                }
            }
        }
    }

    /// Succeeds once every tuple is settled.
    pub(super) fn drain(&mut self, out: &mut OutputCollector) -> Result<(), Failure> {
        loop {
            self.wait_for(0, out)?;
            if self.flight.manifest().returned.is_empty() {
                return Ok(());
            }
            self.resend_returned(out)?;
        }
    }

    fn wait_for(&self, most: usize, out: &mut OutputCollector) -> Result<(), Failure> {
        while !self.flight.wait_for(most, TICK) {
            self.check_progress(out)?;
        }
        Ok(())
    }

    fn check_progress(&self, out: &mut OutputCollector) -> Result<(), Failure> {
        let (manifest, now) = (self.flight.manifest(), Instant::now());
        let waited = manifest.flying.values().next().map(|first| now - first.sent_at);
        if waited.is_none_or(|waited| waited < TICK / 2) {
            // Whatever went wrong has passed, and must not explain the next outage.
            self.flight.errors.take();
            return Ok(());
        }
        manifest.flying.values().for_each(|passenger| out.reset_timeout(&passenger.tuple));
        match waited.filter(|waited| *waited >= STALL) {
            Some(waited) => {
                Err(self.outage(format_args!("a record has waited for {} s", waited.as_secs())))
            }
            None => Ok(()),
        }
    }

    /// Sends again what came back. One bad record fails its whole batch, so each of a rejected
    /// batch goes alone, and only one that is rejected then is a dead letter.
    fn resend_returned(&mut self, out: &mut OutputCollector) -> Result<(), Failure> {
        if self.flight.manifest().returned.is_empty() {
            return Ok(());
        }
        let deadline = Instant::now() + STALL;
        loop {
            self.wait_for(0, out)?;
            self.replace_if_broken()?;
            let Some((serial, (passenger, code))) = self.flight.manifest().returned.pop_first()
            else {
                return Ok(());
            };
            if !is_rejection(code) {
                self.resend(serial, passenger.tuple, false, out)?;
                let rest = std::mem::take(&mut self.flight.manifest().returned);
                for (serial, (passenger, _)) in rest {
                    self.resend(serial, passenger.tuple, false, out)?;
                }
                return Err(self.outage(code));
            } else if passenger.alone {
                self.give_up(passenger.tuple, format!("the broker rejected it: {code}"), out)?;
            } else {
                self.resend(serial, passenger.tuple, true, out)?;
            }
            if Instant::now() > deadline {
                return Err(self.outage("looking for the bad record in a rejected batch"));
            }
        }
    }

    fn resend(
        &self,
        serial: usize,
        tuple: HeldTuple,
        alone: bool,
        out: &mut OutputCollector,
    ) -> Result<(), Failure> {
        let record = match self.limits.admit(&self.writing, &tuple) {
            Ok(record) => record,
            Err(why) => return self.give_up(tuple, why, out),
        };
        let passenger = Passenger { tuple, sent_at: Instant::now(), alone };
        let mut manifest = self.flight.manifest();
        match self.producer.send(record.to(&self.writing.topic, serial)) {
            Ok(()) => drop(manifest.flying.insert(serial, passenger)),
            Err((error, _)) => {
                let code = error.rdkafka_error_code().unwrap_or(Code::Unknown);
                manifest.returned.insert(serial, (passenger, code));
            }
        }
        Ok(())
    }

    fn give_up(
        &self,
        tuple: HeldTuple,
        why: String,
        out: &mut OutputCollector,
    ) -> Result<(), Failure> {
        out.dead_letter(&tuple, why)?;
        out.ack(tuple);
        Ok(())
    }

    /// A producer that can no longer be idempotent hands back its records and takes no more.
    fn replace_if_broken(&mut self) -> Result<(), Failure> {
        if self.producer.client().fatal_error().is_some() {
            self.producer = connect(&self.writing, self.limits, &self.flight)?;
        }
        Ok(())
    }

    fn outage(&self, what: impl std::fmt::Display) -> Failure {
        let what = format!("writing to {:?}: {what}", self.writing.topic);
        Failure::transient(self.writing.connection.describe(self.flight.errors.explain(what)))
    }
}

fn connect(
    writing: &Writing,
    limits: Limits,
    flight: &Arc<Flight>,
) -> Result<ThreadedProducer<Reports>, Failure> {
    let producer = limits.producer(writing, &[]).create_with_context(Reports(flight.clone()));
    producer.map_err(|error| writing.connection.unusable(error))
}
