//! The thread that polls a task's consumer, fills the tray and commits offsets.

mod assignment;
mod commits;
mod lag;

use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};
use std::task::Waker;
use std::thread;
use std::time::{Duration, Instant};

use rdkafka::Message;
use rdkafka::consumer::Consumer;
use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode as Code};
use squall::{CollectorHandle, Failure, TopologyContext};

use super::ledger::{Partition, Positions};
use super::offsets::{Offsets, Share};
use super::rebalance::{self, Events, GroupConsumer};
use super::tray::{Record, Tray};
use super::{Reading, decode};
use crate::kafka::client::{Trouble, lock};

/// The longest that the thread sleeps, and so how soon it sees that the spout has closed.
const POLL: Duration = Duration::from_millis(100);
const RETRY_INTERVAL: Duration = Duration::from_secs(1);
/// Pausing throws away what was prefetched, so a short wait for room does without.
const PAUSE_AFTER: Duration = Duration::from_secs(1);
const BATCH_RECORDS: usize = 256;
const BATCH_BYTES: usize = 1 << 20;

const DEFAULTS: &[(&str, &str)] = &[
    ("enable.auto.commit", "false"),
    ("enable.auto.offset.store", "false"),
    ("auto.offset.reset", "error"),
    ("isolation.level", "read_committed"),
    // How long the partitions of a process that has crashed go unread.
    ("session.timeout.ms", "10000"),
    ("queued.max.messages.kbytes", "16384"),
    // With the default of a second, a full queue runs dry before the next fetch.
    ("fetch.queue.backoff.ms", "10"),
];

pub(super) struct Fetcher {
    reading: Arc<Reading>,
    consumer: Arc<GroupConsumer>,
    tray: Arc<Mutex<Tray>>,
    spout: Waker,
    errors: CollectorHandle,
    /// Unless the group deals out the partitions.
    share: Option<Share>,
    /// Where to begin in partitions without an offset. Unset until the brokers have been asked.
    seeds: Option<Positions>,
    /// Every partition that the share has given.
    taken: BTreeSet<Partition>,
    /// Where to stop, in the partitions that are still being read.
    ends: Positions,
    committed: Positions,
    committing: Option<commits::Outcome>,
    commit_at: Instant,
    /// When to look for partitions, if ever again.
    discover_at: Option<Instant>,
    retry_at: Instant,
    full_since: Option<Instant>,
    paused: bool,
    lag: lag::Lag,
}

impl Fetcher {
    pub(super) fn new(
        reading: Arc<Reading>,
        tray: Arc<Mutex<Tray>>,
        context: &TopologyContext,
    ) -> Result<Self, Failure> {
        let own_group = || format!("{}.{}", context.topology_name(), context.component_id());
        let consumer = (reading.connection.config(DEFAULTS))
            .set("group.id", reading.group.clone().unwrap_or_else(own_group))
            .set("enable.partition.eof", reading.until_end.to_string())
            .create_with_context(Events::default())
            .map_err(|error| reading.connection.unusable(error))?;
        // A partition that moved between two tasks' snapshots would be in both or in neither, and
        // one that moved to a task that is done would not be read.
        let is_fixed = reading.until_end || context.checkpoint_epoch().is_some();
        let now = Instant::now();
        Ok(Self {
            reading,
            consumer: Arc::new(consumer),
            tray,
            spout: context.waker(),
            errors: context.collector_handle(),
            share: is_fixed.then(|| Share::of(context)),
            seeds: None,
            taken: BTreeSet::new(),
            ends: Positions::new(),
            committed: Positions::new(),
            committing: None,
            commit_at: now,
            discover_at: Some(now),
            retry_at: now,
            full_since: None,
            paused: false,
            lag: lag::Lag::new(context),
        })
    }

    pub(super) fn run(mut self) {
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            while !lock(&self.tray).closing {
                self.step()?;
            }
            Ok(())
        }));
        if let Err(why) = outcome.unwrap_or_else(|_| Err("the consumer panicked".to_owned())) {
            self.errors.report_error(Failure::fatal(self.reading.connection.describe(why)));
        }
        self.commit_and_wait();
        self.lag.finish();
        rebalance::prepare_to_leave(&self.consumer);
    }

    /// An error is one that reading cannot go on after.
    fn step(&mut self) -> Result<(), String> {
        if Instant::now() >= self.retry_at
            && let Err(error) = self.follow_assignment()
        {
            self.report(format_args!("cannot find the partitions and their offsets: {error}"));
            self.retry_at = Instant::now() + RETRY_INTERVAL;
        }
        let may_poll = self.wait_for_room().map_err(|error| error.to_string())?;
        let caught_up = may_poll && self.fetch()?;
        let commit_is_due = Instant::now() >= self.commit_at;
        if commit_is_due || caught_up && !self.ends.is_empty() {
            self.pass_gaps().unwrap_or_else(|error| self.report(error));
        }
        // A paused consumer finds no records, however many there are.
        self.lag.fell_behind |= !caught_up || self.paused;
        if commit_is_due {
            self.commit();
            self.measure_lag();
        }
        Ok(())
    }

    fn offsets(&self) -> Offsets<'_> {
        Offsets { consumer: &self.consumer, topics: &self.reading.topics }
    }

    fn report(&self, what: impl std::fmt::Display) {
        self.errors.report_error(self.reading.connection.describe(what));
    }

    /// Says whether to poll. A paused consumer gives no records, but keeps its place in the group.
    fn wait_for_room(&mut self) -> KafkaResult<bool> {
        if !lock(&self.tray).is_full() {
            self.full_since = None;
            self.set_paused(false)?;
        } else if self.full_since.get_or_insert_with(Instant::now).elapsed() < PAUSE_AFTER {
            thread::park_timeout(POLL);
            return Ok(false);
        } else {
            self.set_paused(true)?;
        }
        Ok(true)
    }

    fn set_paused(&mut self, paused: bool) -> KafkaResult<()> {
        if std::mem::replace(&mut self.paused, paused) == paused {
            return Ok(());
        }
        let all = self.consumer.assignment()?;
        if paused { self.consumer.pause(&all) } else { self.consumer.resume(&all) }
    }

    /// Puts a batch of records on the tray. Says whether there were no more to be had.
    fn fetch(&mut self) -> Result<bool, String> {
        let (mut batch, mut bytes, mut finished) = (Vec::new(), 0, Vec::new());
        let mut failure = None;
        while batch.len() < BATCH_RECORDS && bytes < BATCH_BYTES && finished.is_empty() {
            let message = match self.consumer.poll(if bytes == 0 { POLL } else { Duration::ZERO }) {
                None => break,
                Some(Ok(message)) => message,
                Some(Err(KafkaError::PartitionEOF(number))) => {
                    finished.extend(self.only_partition_numbered(number));
                    break;
                }
                Some(Err(error)) => {
                    failure = Some(error);
                    break;
                }
            };
            let Some(at) = self.offsets().partition(message.topic(), message.partition()) else {
                continue;
            };
            if self.ends.get(&at).is_some_and(|end| message.offset() >= *end) {
                finished.push(at);
                continue;
            }
            let (values, flaw) = match self.reading.decoder.decode(&message) {
                Ok(values) => (values, None),
                Err(flaw) => (decode::raw(&message), Some(flaw)),
            };
            let record = Record { values, flaw, bytes: decode::size(&message) };
            bytes += record.bytes;
            batch.push((at, message.offset(), record));
        }
        let caught_up = batch.len() < BATCH_RECORDS && bytes < BATCH_BYTES;
        if !batch.is_empty() {
            let mut tray = lock(&self.tray);
            batch.into_iter().for_each(|(at, offset, record)| tray.put(at, offset, record));
            drop(tray);
            self.spout.wake_by_ref();
        }
        self.finish(&finished).map_err(|error| error.to_string())?;
        failure.map_or(Ok(()), |error| self.judge(&error))?;
        Ok(caught_up)
    }

    /// Reports what librdkafka will get over by itself, and gives back the rest.
    fn judge(&self, error: &KafkaError) -> Result<(), String> {
        if let Some((_, why)) = self.consumer.client().fatal_error() {
            return Err(why);
        }
        for Trouble { code, reason } in self.consumer.context().errors.take() {
            match code {
                Code::AutoOffsetReset => return Err(self.explain_range(&reason)),
                // librdkafka would go on after the records that it could not read.
                Code::BadCompression | Code::BadMessage | Code::NotImplemented => {
                    return Err(format!("{error}: {reason}"));
                }
                _ => self.report(reason),
            }
        }
        Ok(())
    }

    fn explain_range(&self, reason: &str) -> String {
        let mut wanted = lock(&self.tray).ledger.positions();
        wanted.extend(self.offsets().read_so_far().unwrap_or_default());
        let partitions = Vec::from_iter(wanted.keys().copied());
        let first = self.offsets().beginnings(&partitions).unwrap_or_default();
        let last = self.offsets().ends(&partitions).unwrap_or_default();
        let culprit = wanted.iter().find_map(|(at, offset)| {
            let (first, last, topic) =
                (first.get(at)?, last.get(at)?, &self.reading.topics[at.topic]);
            (offset < first || offset > last).then(|| {
                format!(
                    "offset {offset} is out of range in partition {} of {topic:?}, which goes \
                     from {first} to {last}",
                    at.number
                )
            })
        });
        format!(
            "{}; to go on with what is there, set the property auto.offset.reset to earliest",
            culprit.as_deref().unwrap_or(reason)
        )
    }

    /// Moves past what librdkafka does not hand over: markers and aborted records.
    fn pass_gaps(&mut self) -> KafkaResult<()> {
        let mut finished = Vec::new();
        for (at, offset) in self.offsets().read_so_far()? {
            match self.ends.get(&at) {
                Some(end) if offset >= *end => finished.push(at),
                None if self.reading.until_end => {}
                _ => lock(&self.tray).ledger.skip_to(at, offset),
            }
        }
        self.finish(&finished)
    }
}
