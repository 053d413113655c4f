//! How far a bolt's child has read, and how much more to send it.
//!
//! Tuples that wait in a pipe are hidden from flow control, and would time out before a slow
//! child. But counting tuples without a verdict would starve a child that batches. So the window
//! counts what the child has not *read*. Every message has a number, and a child reads in order:
//! a verdict, or the answer to a heartbeat, shows that it has read all before. The window follows
//! the time that a heartbeat takes.

use std::time::Duration;

use crate::time::Time;

const SMALLEST: i64 = 2;
const LARGEST: i64 = 4096;
const GROW_BELOW: Duration = Duration::from_millis(40);
const SHRINK_ABOVE: Duration = Duration::from_millis(200);

/// How long to hope for a verdict before asking what has been read.
const ASK_AFTER: Duration = Duration::from_millis(5);
const IDLE_HEARTBEAT: Duration = Duration::from_secs(1);

/// A state machine. At most one heartbeat is out at a time.
pub(super) struct Window {
    sent: i64,
    read: i64,
    size: i64,
    largest: i64,
    heartbeat: Option<Heartbeat>,
    /// When `read` last moved, or fell behind `sent`.
    changed_at: Time,
}

struct Heartbeat {
    number: i64,
    sent_at: Time,
    was_crowded: bool,
}

impl Window {
    pub(super) fn new(most: Option<usize>, now: Time) -> Self {
        let largest = most.map_or(LARGEST, |most| most.try_into().unwrap_or(i64::MAX / 4));
        Self {
            sent: 0,
            read: 0,
            size: SMALLEST.min(largest),
            largest,
            heartbeat: None,
            changed_at: now,
        }
    }

    pub(super) fn unread(&self) -> usize {
        (self.sent - self.read) as usize
    }

    pub(super) fn room(&self) -> usize {
        (self.size as usize).saturating_sub(self.unread())
    }

    pub(super) fn has_read(&self, number: i64) -> bool {
        number <= self.read
    }

    /// Since when the child has been on the message after the last that it read.
    pub(super) fn reading_since(&self) -> Time {
        self.changed_at
    }

    pub(super) fn last_read(&self) -> i64 {
        self.read
    }

    pub(super) fn next_number(&self) -> i64 {
        self.sent + 1
    }

    pub(super) fn on_sent(&mut self, now: Time) -> i64 {
        if self.unread() == 0 {
            self.changed_at = now;
        }
        self.sent += 1;
        self.sent
    }

    pub(super) fn on_heartbeat_sent(&mut self, now: Time) -> i64 {
        let (was_crowded, number) = (self.is_crowded(), self.on_sent(now));
        self.heartbeat = Some(Heartbeat { number, sent_at: now, was_crowded });
        number
    }

    pub(super) fn awaits_heartbeat(&self) -> bool {
        self.heartbeat.is_some()
    }

    pub(super) fn heartbeat_due_at(&self) -> Time {
        match self.unread() {
            _ if self.awaits_heartbeat() => Time::NEVER,
            0 => self.changed_at + IDLE_HEARTBEAT,
            _ if self.is_crowded() => Time::START,
            _ => self.changed_at + ASK_AFTER,
        }
    }

    pub(super) fn on_sync(&mut self, now: Time) {
        self.on_read(self.heartbeat.as_ref().map_or(0, |heartbeat| heartbeat.number), now);
    }

    /// The child has shown that it knows this number.
    pub(super) fn on_read(&mut self, number: i64, now: Time) {
        if number <= self.read || number > self.sent {
            return;
        }
        (self.read, self.changed_at) = (number, now);
        if let Some(answered) = self.heartbeat.take_if(|heartbeat| heartbeat.number <= number) {
            let took = now - answered.sent_at;
            if took > SHRINK_ABOVE {
                self.size = (self.size / 2).max(SMALLEST).min(self.largest);
            } else if took < GROW_BELOW && answered.was_crowded {
                self.size = self.size.saturating_mul(2).min(self.largest);
            }
        }
    }

    /// Asking at half keeps the child at work while the answer travels.
    fn is_crowded(&self) -> bool {
        self.unread() > self.size as usize / 2
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The window's size after many rounds with a child that takes this long for each message.
    fn settled_size(most: Option<usize>, each: Duration) -> usize {
        let (mut window, mut now) = (Window::new(most, Time::START), Time::START);
        for _ in 0..50 {
            (0..window.room()).for_each(|_| _ = window.on_sent(now));
            assert!(window.heartbeat_due_at() <= now);
            window.on_heartbeat_sent(now);
            now = now + each * window.unread() as u32;
            window.on_sync(now);
        }
        window.room()
    }

    #[test]
    fn a_fast_child_gets_thousands_ahead_and_a_slow_one_two() {
        assert_eq!(settled_size(None, Duration::from_micros(5)), 4096);
        assert_eq!(settled_size(None, Duration::from_millis(50)), 2);
    }

    #[test]
    fn the_users_limit_holds() {
        assert_eq!(settled_size(Some(100), Duration::ZERO), 100);
        assert_eq!(settled_size(Some(1), Duration::from_secs(1)), 1);
    }

    #[test]
    fn a_number_that_was_never_sent_shows_nothing() {
        let mut window = Window::new(None, Time::START);
        window.on_sent(Time::START);
        window.on_read(7, Time::START);
        window.on_sync(Time::START);
        assert_eq!(window.unread(), 1);
    }
}
