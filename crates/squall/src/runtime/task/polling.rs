//! When a spout or a state spout wants its next call.

use std::time::Duration;

use super::TaskCore;
use crate::component::{Failure, Next};
use crate::time::{Backoff, Time};

/// A source that fails this often in a row, and not transiently, ends the run.
const MOST_ERRORS_IN_A_ROW: u32 = 10;

const SHORTEST_POLL: Duration = Duration::from_millis(1);
const LONGEST_POLL: Duration = Duration::from_millis(64);

/// A state machine over what `next_tuple` said last, and what has happened since.
#[derive(Debug)]
pub(super) struct Polling {
    /// `None` after an error, whose wait nothing cuts short.
    last: Option<Next>,
    due_at: Time,
    idle_since: Option<Time>,
    errors: Backoff,
    outage: Backoff,
}

impl Default for Polling {
    fn default() -> Self {
        Self {
            last: Some(Next::More),
            due_at: Time::START,
            idle_since: None,
            errors: Backoff::up_to(Duration::from_secs(1)),
            outage: Backoff::for_outage(),
        }
    }
}

impl Polling {
    pub(super) fn due_at(&self) -> Time {
        self.due_at
    }

    /// Whether the last call found nothing to emit.
    pub(super) fn has_run_out(&self) -> bool {
        matches!(self.last, Some(Next::Idle | Next::Wait | Next::Done))
    }

    pub(super) fn is_done(&self) -> bool {
        self.last == Some(Next::Done)
    }

    /// Takes in what a call gave, and whether it `emitted` anything.
    pub(super) fn on_outcome(
        &mut self,
        core: &TaskCore,
        outcome: Result<Next, Failure>,
        emitted: bool,
    ) {
        let failure = match outcome {
            Ok(next) => return self.on_next(next, emitted, core.now()),
            Err(failure) => failure,
        };
        core.report(&failure);
        let backoff = if failure.is_transient() { &mut self.outage } else { &mut self.errors };
        (self.last, self.due_at) = (None, core.now() + backoff.next_wait());
        if self.errors.tries() >= MOST_ERRORS_IN_A_ROW {
            core.end_run(&format!("failed {MOST_ERRORS_IN_A_ROW} times in a row"), &failure);
        }
    }

    pub(super) fn on_next(&mut self, next: Next, emitted: bool, now: Time) {
        self.errors.reset();
        self.outage.reset();
        if emitted {
            self.idle_since = None;
        }
        self.last = Some(next);
        self.due_at = match next {
            Next::More => Time::START,
            Next::After(wait) => now + wait,
            Next::Wait | Next::Done => Time::NEVER,
            // The wait stays a small part of the time already spent idle. Powers of two put all
            // idle spouts on one grid, so that they share their wake-ups.
            Next::Idle => {
                let idle_for = now - *self.idle_since.get_or_insert(now);
                let millis = (idle_for / 8).clamp(SHORTEST_POLL, LONGEST_POLL).as_millis();
                now.next_multiple_of(Duration::from_millis(1 << millis.ilog2()))
            }
        };
    }

    pub(super) fn on_wake(&mut self) {
        if matches!(self.last, Some(Next::Idle | Next::After(_) | Next::Wait)) {
            self.call_now();
        }
    }

    pub(super) fn on_verdicts(&mut self, acks: u64, fails: u64) {
        match self.last {
            Some(Next::Idle | Next::Wait) if acks + fails > 0 => self.call_now(),
            Some(Next::Done) if fails > 0 => self.call_now(),
            _ => {}
        }
    }

    fn call_now(&mut self) {
        (self.last, self.due_at) = (Some(Next::More), Time::START);
    }
}
