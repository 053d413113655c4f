//! When to start again after a death, and when to give up.

use std::time::Duration;

use crate::time::{Backoff, Time};

/// Living this long forgives all earlier deaths.
const HEALTHY_AFTER: Duration = Duration::from_secs(60);

/// A state machine, for one task or for a whole topology under checkpoints.
pub(crate) struct Restarts {
    last_death: Time,
    used: usize,
    backoff: Backoff,
}

impl Default for Restarts {
    fn default() -> Self {
        Self { last_death: Time::START, used: 0, backoff: Backoff::up_to(Duration::from_secs(1)) }
    }
}

impl Restarts {
    /// When to start again, or `None` if the `allowed` restarts are used up. An `excused` death
    /// uses none.
    pub(crate) fn after_death(&mut self, now: Time, allowed: usize, excused: bool) -> Option<Time> {
        if now - self.last_death >= HEALTHY_AFTER {
            *self = Self::default();
        }
        self.last_death = now;
        self.used += usize::from(!excused);
        (self.used <= allowed).then(|| now + self.backoff.next_wait())
    }
}
