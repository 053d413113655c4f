//! Which emits of a spout that replays by itself may be replays.
//!
//! Message ids are opaque, so this is a guess that errs towards yes. A window needs it, because the
//! replay of a tuple that was in time comes after the watermark has passed.

use std::time::Duration;

use crate::time::Time;

/// A state machine. After failures, every emit is suspect for a while, and beyond that until there
/// have been as many emits as failures or the spout has run out of things to emit.
#[derive(Debug, Default)]
pub(crate) struct ReplayGuess {
    last_failure: Option<Time>,
    unmatched_failures: u64,
}

impl ReplayGuess {
    pub(crate) fn on_failures(&mut self, now: Time, count: u64) {
        self.last_failure = Some(now);
        self.unmatched_failures += count;
    }

    /// Whether the emit may be a replay.
    #[inline]
    pub(super) fn on_emit(&mut self) -> bool {
        self.unmatched_failures = self.unmatched_failures.saturating_sub(1);
        self.last_failure.is_some()
    }

    pub(crate) fn expire(&mut self, now: Time, patience: Duration, caught_up: bool) {
        let matched = caught_up || self.unmatched_failures == 0;
        if self.last_failure.take_if(|at| matched && now - *at > patience).is_some() {
            self.unmatched_failures = 0;
        }
    }
}
