//! When a spout wants its next call.

use std::time::Duration;

use super::verdicts::Heard;
use crate::component::Next;
use crate::time::Time;

const SHORTEST_POLL: Duration = Duration::from_millis(1);
const LONGEST_POLL: Duration = Duration::from_millis(64);

/// A state machine over what `next_tuple` said last, and what has happened since.
#[derive(Debug)]
pub(super) struct Polling {
    /// `None` after an error, whose wait nothing cuts short.
    last: Option<Next>,
    due_at: Time,
    idle_since: Option<Time>,
}

impl Default for Polling {
    fn default() -> Self {
        Self { last: Some(Next::More), due_at: Time::START, idle_since: None }
    }
}

impl Polling {
    pub(super) fn due_at(&self) -> Time {
        self.due_at
    }

    pub(super) fn is_done(&self) -> bool {
        self.last == Some(Next::Done)
    }

    pub(super) fn on_next(&mut self, next: Next, emitted: bool, now: Time) {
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

    pub(super) fn on_error(&mut self, retry_at: Time) {
        (self.last, self.due_at) = (None, retry_at);
    }

    pub(super) fn on_wake(&mut self) {
        if matches!(self.last, Some(Next::Idle | Next::After(_) | Next::Wait)) {
            self.call_now();
        }
    }

    pub(super) fn on_verdicts(&mut self, heard: Heard) {
        match self.last {
            Some(Next::Idle | Next::Wait) if heard.acks + heard.fails > 0 => self.call_now(),
            Some(Next::Done) if heard.fails > 0 => self.call_now(),
            _ => {}
        }
    }

    fn call_now(&mut self) {
        (self.last, self.due_at) = (Some(Next::More), Time::START);
    }
}
