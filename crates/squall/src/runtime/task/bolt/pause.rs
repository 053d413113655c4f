//! Waiting out a transient failure.

use std::time::Duration;

use crate::runtime::TaskCore;
use crate::time::{Backoff, Time};

/// After this long without a failure, the next outage starts from the shortest wait again.
const RECOVERED_AFTER: Duration = Duration::from_secs(1);

pub(super) struct Pause {
    until: Time,
    backoff: Backoff,
}

impl Default for Pause {
    fn default() -> Self {
        Self { until: Time::START, backoff: Backoff::for_outage() }
    }
}

impl Pause {
    /// The end of the pause, if the task must not run at `now`.
    pub(super) fn check(&mut self, core: &TaskCore, now: Time) -> Option<Time> {
        // Failures that come during a pause are of calls made before it, so they add nothing.
        if core.take_pause_wanted() && now >= self.until {
            self.begin(core);
        }
        (now < self.until).then_some(self.until)
    }

    /// The end of the pause that this turn asked for, if it did. The task counts as paused until
    /// a turn has gone well, so that no tuple times out during a slow retry.
    pub(super) fn after_turn(&mut self, core: &TaskCore, in_outage: bool) -> Option<Time> {
        if core.take_pause_wanted() {
            self.begin(core);
            return Some(self.until);
        }
        core.mailbox().set_paused(in_outage);
        None
    }

    fn begin(&mut self, core: &TaskCore) {
        let now = core.now();
        if !core.mailbox().is_paused() && now - self.until > RECOVERED_AFTER {
            self.backoff.reset();
        }
        self.until = now + self.backoff.next_wait();
        core.mailbox().set_paused(true);
    }
}
