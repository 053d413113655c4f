//! A bolt task's timers, each for a key and a time.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::State;
use super::snapshot::Kind;
use crate::error::{Error, ErrorKind, Result};
use crate::tuple::cell::{CELL_BYTES, Encoded};
use crate::tuple::{ToValue, ValueRef};

/// Which clock a time is on. Both count milliseconds since the Unix epoch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum TimeDomain {
    /// The machine's clock as it was when the topology started, moving on steadily from there.
    Processing,
    /// The tuples' own times, as far as the [watermark](crate::Watermarks) has come.
    Event,
}

/// A timer that is due.
#[derive(Clone, Debug)]
pub struct Timer {
    key: Encoded<'static>,
    domain: TimeDomain,
    time: i64,
}

impl Timer {
    /// The key that it was set for.
    pub fn key(&self) -> ValueRef<'_> {
        self.key.view()
    }

    /// The clock that it was set on.
    pub fn domain(&self) -> TimeDomain {
        self.domain
    }

    /// The time that it was set for, however late it fires.
    pub fn time(&self) -> i64 {
        self.time
    }
}

/// A time, and a key's canonical bytes.
type Entry = (i64, SmallVec<[u8; CELL_BYTES]>);

/// Timers in the order that they fire. Setting the same one twice sets it once.
#[derive(Default)]
pub(crate) struct TimerQueue {
    processing: BTreeSet<Entry>,
    event: BTreeSet<Entry>,
}

fn entry(key: Encoded, time: i64) -> Entry {
    let key = key.canonical();
    let mut bytes = SmallVec::from_buf(key.cell().to_bytes());
    bytes.extend_from_slice(key.content());
    (time, bytes)
}

impl TimerQueue {
    fn of(&mut self, domain: TimeDomain) -> &mut BTreeSet<Entry> {
        match domain {
            TimeDomain::Processing => &mut self.processing,
            TimeDomain::Event => &mut self.event,
        }
    }

    pub(crate) fn set(&mut self, key: &impl ToValue, domain: TimeDomain, time: i64) -> Result<()> {
        let key = key.to_encoded();
        if let Some(why) = key.why_unfit() {
            return Err(Error::new(
                ErrorKind::InvalidValue,
                format!("cannot set a timer for this key: {why}"),
            ));
        }
        self.of(domain).insert(entry(key, time));
        Ok(())
    }

    pub(crate) fn cancel(&mut self, key: &impl ToValue, domain: TimeDomain, time: i64) {
        self.of(domain).remove(&entry(key.to_encoded(), time));
    }

    pub(crate) fn earliest(&mut self, domain: TimeDomain) -> Option<i64> {
        self.of(domain).first().map(|(time, _)| *time)
    }

    pub(crate) fn latest(&mut self, domain: TimeDomain) -> Option<i64> {
        self.of(domain).last().map(|(time, _)| *time)
    }

    /// Removes the earliest timer, if it is set for `now` or before.
    pub(crate) fn take_due(&mut self, domain: TimeDomain, now: i64) -> Option<Timer> {
        self.earliest(domain).filter(|time| *time <= now)?;
        let (time, key) = self.of(domain).pop_first()?;
        Some(Timer { key: Encoded::parse(&key)?.0.into_owned(), domain, time })
    }

    /// Sets a timer again whose callback must be retried.
    pub(crate) fn put_back(&mut self, timer: Timer) {
        self.of(timer.domain).insert(entry(timer.key, timer.time));
    }

    /// Timers are keyed state, and move between tasks as their keys do.
    pub(crate) fn state(&mut self, state: &mut State) {
        let domains =
            [(TimeDomain::Processing, &self.processing), (TimeDomain::Event, &self.event)];
        let timers = domains.into_iter().flat_map(|(domain, entries)| {
            entries
                .iter()
                .filter_map(move |(time, key)| Some((Encoded::parse(key)?.0, (domain, *time))))
        });
        let (timers, mut restored) = (timers.collect::<Vec<_>>(), Self::default());
        let current = timers.iter().map(|(key, when)| (key.view(), when));
        let restore = |key: ValueRef, (domain, time)| {
            restored.of(domain).insert(entry(key.encoded(), time));
        };
        if state.entries("__timers", Kind::Keyed, current, restore) {
            *self = restored;
        }
    }
}
