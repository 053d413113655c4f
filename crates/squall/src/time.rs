//! Time as a value, so that the same code runs on the real clock and on a simulated one.

use std::ops::{Add, Sub};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// Nanoseconds since the scheduler started. Arithmetic saturates.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Time(u64);

impl Time {
    pub(crate) const START: Self = Self(0);
    pub(crate) const NEVER: Self = Self(u64::MAX);

    /// The next multiple of `step`. Timers set this way fire together, in one wake-up.
    pub(crate) fn next_multiple_of(self, step: Duration) -> Self {
        let step = nanos(step).max(1);
        Self((self.0 / step).saturating_add(1).saturating_mul(step))
    }
}

pub(crate) fn nanos(duration: Duration) -> u64 {
    duration.as_nanos().try_into().unwrap_or(u64::MAX)
}

impl Add<Duration> for Time {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        Self(self.0.saturating_add(nanos(duration)))
    }
}

impl Sub for Time {
    type Output = Duration;

    fn sub(self, earlier: Self) -> Duration {
        Duration::from_nanos(self.0.saturating_sub(earlier.0))
    }
}

#[derive(Debug)]
pub(crate) struct AtomicTime(AtomicU64);

impl AtomicTime {
    pub(crate) fn new(time: Time) -> Self {
        Self(AtomicU64::new(time.0))
    }

    #[inline]
    pub(crate) fn get(&self) -> Time {
        Time(self.0.load(Ordering::Acquire))
    }

    #[inline]
    pub(crate) fn set(&self, time: Time) {
        self.0.store(time.0, Ordering::Release);
    }
}

/// Waits that double from one try to the next, up to a ceiling.
#[derive(Clone, Debug)]
pub(crate) struct Backoff {
    ceiling: Duration,
    tries: u32,
}

impl Backoff {
    const FIRST: Duration = Duration::from_millis(10);

    pub(crate) const fn up_to(ceiling: Duration) -> Self {
        Self { ceiling, tries: 0 }
    }

    /// For a service that is away: quick to notice a blip, and gentle through an outage.
    pub(crate) const fn for_outage() -> Self {
        Self::up_to(Duration::from_secs(5))
    }

    pub(crate) fn next_wait(&mut self) -> Duration {
        self.tries = self.tries.saturating_add(1);
        (Self::FIRST * (1 << (self.tries - 1).min(20))).min(self.ceiling)
    }

    pub(crate) fn tries(&self) -> u32 {
        self.tries
    }

    pub(crate) fn reset(&mut self) {
        self.tries = 0;
    }
}
