//! Getting a child to settle what it holds: when input has run dry, a barrier waits, or the host
//! can hold no more.
//!
//! The protocol has no word for that. A child that takes ticks gets them early, a child with its
//! own timer is waited for, and what is still held after the message timeout fails. A last
//! heartbeat then shows that the child has nothing more to say.

use std::time::Duration;

use super::ShellBolt;
use crate::component::{Failure, OutputCollector};
use crate::time::Time;

/// Each early tick waits a tenth longer than the last. A child that counts to 60 takes three
/// seconds, and one that watches the clock is not flooded.
const FIRST_TICK_WAIT: Duration = Duration::from_millis(1);

#[derive(Default)]
pub(super) struct Flush {
    finishing: bool,
    /// The child has had a heartbeat that tells it to finish.
    told_to_finish: bool,
    /// A heartbeat that was sent with nothing held, and no tuple after it.
    last_heartbeat: Option<i64>,
    /// While the child is being pressed: the time of the next early tick, and the wait after that.
    tick: Option<(Time, Duration)>,
    due_at: Option<Time>,
    settled_at: Time,
    congested_at: Time,
}

impl Flush {
    pub(super) fn on_tuple(&mut self) {
        (self.finishing, self.last_heartbeat) = (false, None);
    }

    pub(super) fn on_finish(&mut self) {
        (self.finishing, self.told_to_finish, self.last_heartbeat) = (true, false, None);
    }

    pub(super) fn on_settled(&mut self, now: Time) {
        self.settled_at = now;
    }

    pub(super) fn tick_afresh(&mut self) {
        self.tick = None;
    }

    pub(super) fn due_at(&self) -> Time {
        self.due_at.unwrap_or(Time::NEVER)
    }
}

impl ShellBolt {
    pub(super) fn is_flushing(&self) -> bool {
        (self.flush.finishing || self.session.task.mailbox().is_aligning())
            && !self.flush.last_heartbeat.is_some_and(|number| self.window.has_read(number))
    }

    pub(super) fn press(&mut self, out: &mut OutputCollector) {
        self.flush.due_at = None;
        if self.session.task.mailbox().is_congested() {
            self.flush.congested_at = self.now;
            return;
        }
        self.forget_untracked(out);
        if self.recovery.is_under_way() && !self.holdings.is_full() {
            self.flush.due_at = Some(self.tick_early());
            return;
        }
        if !self.is_flushing() && !self.holdings.is_full() {
            self.flush.tick = None;
            return;
        }
        let overdue_at = self.fail_overdue(out);
        self.flush.due_at = Some(overdue_at.min(self.tick_early()));
        let is_untold = self.flush.finishing && !self.flush.told_to_finish;
        if !self.window.awaits_heartbeat() && (is_untold || self.holdings.is_empty()) {
            let number = self.send_heartbeat(self.flush.finishing);
            self.flush.told_to_finish = self.flush.finishing;
            self.flush.last_heartbeat = self.holdings.is_empty().then_some(number);
        }
    }

    /// Storm lets a child skip acks that nobody hears, so those tuples must not fill the host.
    fn forget_untracked(&mut self, out: &mut OutputCollector) {
        while self.holdings.is_full()
            && !self.has_checkpoints()
            && let Some((number, oldest)) = self.holdings.first_from(0)
            && self.window.has_read(number)
            && !oldest.is_tracked()
            && let Some(oldest) = self.holdings.abandon_oldest()
        {
            out.ack(oldest.tuple);
        }
    }

    /// Gives the time at which the next tuple will be overdue.
    fn fail_overdue(&mut self, out: &mut OutputCollector) -> Time {
        let (settings, mut failed) = (self.session.task.settings(), 0);
        let what = || format!("neither acked nor failed within {:?}", settings.message_timeout);
        let due_at = loop {
            let oldest =
                self.holdings.first_from(0).filter(|(number, _)| self.window.has_read(*number));
            let Some((_, oldest)) = oldest else { break Time::NEVER };
            // Where no spout is counting, a child that still settles others gets more time.
            let is_timed = oldest.is_tracked() && settings.timeouts_enabled;
            let since =
                if is_timed { oldest.sent_at } else { oldest.sent_at.max(self.flush.settled_at) };
            let due_at = since.max(self.flush.congested_at) + settings.message_timeout;
            if self.now < due_at {
                break due_at;
            }
            if let Some(oldest) = self.holdings.abandon_oldest() {
                out.fail(
                    oldest.tuple,
                    Failure::quiet(format!("its child had the tuple {}", what())),
                );
                failed += 1;
            }
        };
        if failed > 0 {
            self.session.complain(&format!("left {failed} tuples {}", what()));
        }
        due_at
    }

    /// Gives the time of the next.
    fn tick_early(&mut self) -> Time {
        let has_read_all = self.window.unread() == 0;
        let interval = self.session.task.settings().tick_interval;
        let Some(interval) = interval.filter(|_| has_read_all && !self.holdings.is_empty()) else {
            return Time::NEVER;
        };
        let (due_at, wait) = *self.flush.tick.get_or_insert((self.now, FIRST_TICK_WAIT));
        if self.now < due_at {
            return due_at;
        }
        self.send_tick();
        self.flush.tick = Some((self.now + wait, (wait + wait / 10).min(interval)));
        self.now + wait
    }
}
