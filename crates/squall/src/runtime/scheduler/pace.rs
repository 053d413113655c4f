//! How fast an executor's code is, and what follows from that.

use std::sync::atomic::{AtomicU8, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use crate::time::nanos;

/// How long a turn should last: long enough to hide its overhead, and well short of looking stuck.
const TURN_NANOS: u64 = 250_000;
const MOST_CALLS: usize = 16_384;

/// Calls slower than this gain nothing from the pool and would hold it up.
const SLOW_CALL_NANOS: u64 = 50_000;
/// A call this slow has surely blocked, and is not an accident of a cold cache.
const BLOCKED_CALL_NANOS: u64 = 1_000_000;
const SLOW_STRIKES: u8 = 3;
const MOST_STRIKES: u8 = 6;

/// Measured after each turn, by the thread that ran it. All of it is advice, so races are harmless.
pub(super) struct Pace {
    nanos_per_call: AtomicU64,
    budget: AtomicUsize,
    strikes: AtomicU8,
}

impl Default for Pace {
    /// Unknown code is given one call at a time, and little load, until it has shown its speed.
    fn default() -> Self {
        Self {
            nanos_per_call: AtomicU64::new(SLOW_CALL_NANOS),
            budget: AtomicUsize::new(1),
            strikes: AtomicU8::new(0),
        }
    }
}

impl Pace {
    pub(super) fn record(&self, calls: usize, elapsed: Duration) {
        let Some(sample) = nanos(elapsed).checked_div(calls as u64) else { return };
        self.nanos_per_call.store(sample, Relaxed);
        let affordable = (TURN_NANOS / sample.max(1)) as usize;
        self.budget.store(affordable.min(4 * self.budget()).clamp(1, MOST_CALLS), Relaxed);
        let strikes = self.strikes.load(Relaxed);
        let strikes = match sample {
            BLOCKED_CALL_NANOS.. => strikes + SLOW_STRIKES,
            SLOW_CALL_NANOS.. => strikes + 1,
            _ => strikes.saturating_sub(1),
        };
        self.strikes.store(strikes.min(MOST_STRIKES), Relaxed);
    }

    /// How many calls the next turn may make.
    pub(super) fn budget(&self) -> usize {
        self.budget.load(Relaxed)
    }

    /// Whether the executor should run on a thread of its own, off the pool.
    pub(super) fn is_slow(&self) -> bool {
        self.strikes.load(Relaxed) >= SLOW_STRIKES
    }

    pub(super) fn set_nanos_per_call(&self, nanos: u64) {
        self.nanos_per_call.store(nanos, Relaxed);
    }

    pub(super) fn nanos_per_call(&self) -> u64 {
        self.nanos_per_call.load(Relaxed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_blocked_call_takes_an_executor_off_the_pool_until_it_is_fast_again() {
        let pace = Pace::default();
        pace.record(1, Duration::from_micros(80));
        assert!(!pace.is_slow(), "one cold call proves nothing");
        pace.record(1, Duration::from_millis(50));
        assert!(pace.is_slow());
        assert_eq!(pace.budget(), 1);
        (0..MOST_STRIKES).for_each(|_| pace.record(100, Duration::from_micros(10)));
        assert!(!pace.is_slow());
        assert_eq!(pace.budget(), 2500);
    }
}
