//! The thread that makes it safe for user code to block, and that fires timers.
//!
//! Once a millisecond it looks for turns that have run for over a millisecond. It gives such a
//! thread's slot to another, and sends what the executor has emitted or acked so far.
//!
//! A call may block for hours, and the monitor should not tick through them. So when a stuck
//! executor has nothing new to send, the monitor marks it unwatched, after which an emit flushes
//! for itself and wakes the monitor. An emit that just missed the mark had published its row
//! before it looked, and one more flush a tick later sends that. With nothing left to watch, the
//! monitor rests until the next timer or turn.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed, Ordering::SeqCst};
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use super::timers::Timers;
use super::{Driver, Executor, Pool};
use crate::time::Time;

const TICK: Duration = Duration::from_millis(1);

/// Waking the monitor costs a turn a system call, so it keeps ticking through short gaps.
const TICKS_BEFORE_REST: u32 = 2;

const NO_SLOT: usize = usize::MAX;

/// One worker thread, as the monitor sees it.
pub(super) struct Runner {
    slot: AtomicUsize,
    activity: Mutex<Activity>,
}

#[derive(Default)]
struct Activity {
    executor: Option<Arc<Executor>>,
    since: Time,
    /// A turn has begun since the monitor last looked.
    fresh: bool,
    /// The executor is unwatched, and has had its last flush.
    left_alone: bool,
}

impl Runner {
    pub(super) fn slot(&self) -> Option<usize> {
        Some(self.slot.load(SeqCst)).filter(|slot| *slot != NO_SLOT)
    }

    pub(super) fn give_slot(&self, slot: usize) {
        self.slot.store(slot, SeqCst);
    }

    pub(super) fn take_slot(&self) -> Option<usize> {
        Some(self.slot.swap(NO_SLOT, SeqCst)).filter(|slot| *slot != NO_SLOT)
    }

    pub(super) fn turn_ends(&self) {
        self.activity.lock().executor = None;
    }

    /// Relieves the thread if it is stuck, and says whether it needs another look. The lock keeps
    /// the turn from ending meanwhile, so a slot is never taken from a thread that is between turns.
    fn inspect(&self, now: Time, freed_slots: &mut Vec<usize>) -> bool {
        let mut activity = self.activity.lock();
        let Activity { executor, since, fresh, left_alone } = &mut *activity;
        let fresh = std::mem::take(fresh);
        let Some(executor) = executor else { return fresh };
        if now - *since < TICK {
            return true;
        }
        let unwatched = executor.is_unwatched();
        if unwatched && *left_alone {
            return false;
        }
        freed_slots.extend(self.take_slot());
        *left_alone = unwatched;
        if !executor.relieve(now) && !unwatched {
            executor.stop_watching();
        }
        true
    }
}

#[derive(Default)]
pub(super) struct Monitor {
    runners: Mutex<Vec<Weak<Runner>>>,
    schedule: Mutex<Schedule>,
    alarm: Condvar,
    resting: AtomicBool,
}

#[derive(Default)]
struct Schedule {
    timers: Timers,
    sleeping_until: Time,
    woken: bool,
}

impl Monitor {
    pub(super) fn enrol(&self) -> Arc<Runner> {
        let runner =
            Arc::new(Runner { slot: AtomicUsize::new(NO_SLOT), activity: Mutex::default() });
        self.runners.lock().push(Arc::downgrade(&runner));
        runner
    }

    pub(super) fn turn_begins(&self, runner: &Runner, executor: &Arc<Executor>, now: Time) {
        let executor = Some(executor.clone());
        *runner.activity.lock() = Activity { executor, since: now, fresh: true, left_alone: false };
        self.wake_if_resting();
    }

    pub(super) fn set_timer(&self, executor: &Arc<Executor>, at: Time) {
        let mut schedule = self.schedule.lock();
        schedule.timers.set(executor, at);
        if at < schedule.sleeping_until {
            drop(schedule);
            self.wake();
        }
    }

    pub(super) fn wake_if_resting(&self) {
        if self.resting.load(SeqCst) && self.resting.swap(false, SeqCst) {
            self.wake();
        }
    }

    pub(super) fn wake(&self) {
        self.schedule.lock().woken = true;
        self.alarm.notify_one();
    }

    /// The life of the monitor's thread.
    pub(super) fn watch(&self, pool: &Pool) {
        // By default Linux fires a timer up to 50 µs late, which is longer than a tuple's whole way.
        #[cfg(target_os = "linux")]
        let _ = rustix::thread::set_current_timer_slack(std::num::NonZero::new(1000));
        let (mut next_tick, mut quiet_ticks) = (Time::START, 0);
        while !pool.is_stopped() {
            let now = pool.now();
            let due = self.schedule.lock().timers.take_due(now);
            if next_tick == Time::NEVER && !(due.is_empty() && self.resting.load(SeqCst)) {
                self.resting.store(false, Relaxed);
                (next_tick, quiet_ticks) = (now + TICK, 0);
            }
            due.iter().for_each(Executor::wake);
            if now >= next_tick {
                // Announced before looking, so that a turn is either seen or sees the flag.
                let may_rest = quiet_ticks + 1 >= TICKS_BEFORE_REST;
                self.resting.store(may_rest, SeqCst);
                let busy = self.inspect_all(pool, now);
                quiet_ticks = if busy { 0 } else { quiet_ticks + 1 };
                next_tick = if may_rest && !busy { Time::NEVER } else { pool.now() + TICK };
                if busy {
                    self.resting.store(false, Relaxed);
                }
            }
            self.sleep(pool, next_tick);
        }
    }

    fn inspect_all(&self, pool: &Pool, now: Time) -> bool {
        let mut runners = Vec::new();
        self.runners.lock().retain(|runner| runner.upgrade().map(|r| runners.push(r)).is_some());
        let mut freed_slots = Vec::new();
        let busy = runners.iter().filter(|runner| runner.inspect(now, &mut freed_slots)).count();
        freed_slots.into_iter().for_each(|slot| pool.replace_thread(slot));
        busy > 0
    }

    fn sleep(&self, pool: &Pool, next_tick: Time) {
        let mut schedule = self.schedule.lock();
        schedule.sleeping_until = schedule.timers.earliest().min(next_tick);
        if !schedule.woken {
            let time = schedule.sleeping_until - pool.now();
            self.alarm.wait_for(&mut schedule, time);
        }
        schedule.woken = false;
        schedule.sleeping_until = Time::START;
    }
}
