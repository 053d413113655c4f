//! The unit of scheduling: some tasks of one component, run by one thread at a time.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64, AtomicUsize};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::pace::Pace;
use super::{Driver, Progress, Task, Turn};
use crate::runtime::queue::OpenPage;
use crate::time::{AtomicTime, Time};

/// Queued or running, so a wake need not enqueue it.
const SCHEDULED: u8 = 1;
/// Woken since its run began, so it must run again.
const WOKEN: u8 = 2;

pub(crate) struct Executor {
    /// Orders executors by creation, so that equal timers fire in a repeatable order.
    pub(super) serial: u64,
    driver: Arc<dyn Driver>,
    state: AtomicU8,
    tasks: Mutex<Vec<Box<dyn Task>>>,
    /// Asks the running task to end its turn after the current call.
    interrupted: AtomicBool,
    /// The monitor has stopped flushing for this executor, so an emit must flush for itself.
    unwatched: AtomicBool,
    /// The time, as of the turn's start or the monitor's last look.
    recent_time: AtomicTime,
    open_pages: Mutex<Vec<Weak<OpenPage>>>,
    pub(super) timer: AtomicTime,
    pub(super) pace: Pace,
    /// The pool slot that ran it last, whose cache may still hold its data.
    pub(super) home: AtomicUsize,
}

impl Executor {
    /// An executor that ignores wakes until it is given tasks with [`start`](Self::start).
    pub(crate) fn new(driver: Arc<dyn Driver>) -> Arc<Self> {
        static CREATED: AtomicU64 = AtomicU64::new(0);
        let serial = CREATED.fetch_add(1, Relaxed);
        Arc::new(Self {
            serial,
            driver,
            state: AtomicU8::new(SCHEDULED),
            tasks: Mutex::default(),
            interrupted: AtomicBool::new(false),
            unwatched: AtomicBool::new(false),
            recent_time: AtomicTime::new(Time::START),
            open_pages: Mutex::default(),
            timer: AtomicTime::new(Time::NEVER),
            pace: Pace::default(),
            home: AtomicUsize::new(serial as usize),
        })
    }

    pub(crate) fn start(self: &Arc<Self>, tasks: Vec<Box<dyn Task>>) {
        *self.tasks.lock() = tasks;
        self.driver.enqueue(self.clone());
    }

    pub(crate) fn driver(&self) -> &Arc<dyn Driver> {
        &self.driver
    }

    /// Makes sure that a run begins after this call.
    pub(crate) fn wake(self: &Arc<Self>) {
        if self.mark_woken() {
            self.driver.enqueue(self.clone());
        }
    }

    /// As [`wake`](Self::wake), after sending it tuples.
    pub(crate) fn wake_to_receive(self: &Arc<Self>) {
        if self.mark_woken() {
            self.driver.enqueue_receiver(self.clone());
        }
    }

    /// Says whether the caller must enqueue it.
    fn mark_woken(&self) -> bool {
        self.state.fetch_or(SCHEDULED | WOKEN, SeqCst) & SCHEDULED == 0
    }

    /// Gives each task one turn of up to `budget` calls.
    pub(crate) fn run(self: &Arc<Self>, now: Time, budget: usize) -> Ran {
        self.state.swap(SCHEDULED, SeqCst);
        self.unwatched.store(false, Relaxed);
        self.recent_time.set(now);
        let (mut calls, mut again, mut idle_until) = (0, false, Time::NEVER);
        let mut tasks = self.tasks.lock();
        tasks.retain_mut(|task| {
            self.interrupted.store(false, SeqCst);
            let mut turn = Turn { now: self.recent_time(), budget, calls: 0 };
            let progress = task.turn(&mut turn);
            calls += turn.calls;
            match progress {
                Progress::Again => again = true,
                Progress::IdleUntil(time) => idle_until = idle_until.min(time),
                Progress::Done => {}
            }
            progress != Progress::Done
        });
        if tasks.is_empty() {
            // It stays marked as scheduled, so that no wake enqueues it again.
            return Ran { calls, again: false };
        }
        drop(tasks);
        if !again && idle_until < self.timer.get() {
            self.driver.set_timer(self, idle_until);
        }
        again = again || self.state.compare_exchange(SCHEDULED, 0, SeqCst, SeqCst).is_err();
        Ran { calls, again }
    }

    pub(crate) fn interrupt(&self) {
        self.interrupted.store(true, SeqCst);
    }

    #[inline(always)]
    pub(crate) fn is_interrupted(&self) -> bool {
        self.interrupted.load(Relaxed)
    }

    /// The time to within a few milliseconds, without reading the clock. Good only during a turn,
    /// after [`published`](Self::published).
    #[inline(always)]
    pub(crate) fn recent_time(&self) -> Time {
        self.recent_time.get()
    }

    /// As [`recent_time`](Self::recent_time), but good at any point in a turn.
    #[inline]
    pub(crate) fn fresh_time(&self) -> Time {
        self.published();
        self.recent_time()
    }

    /// About how long one call to this executor's user code takes.
    pub(crate) fn nanos_per_call(&self) -> u64 {
        self.pace.nanos_per_call()
    }

    /// For one that stands in for an executor of another worker.
    pub(crate) fn set_nanos_per_call(&self, nanos: u64) {
        self.pace.set_nanos_per_call(nanos);
    }

    /// Lets the monitor send what is written to `page` while this executor is in a long call.
    pub(crate) fn flush_if_stuck(&self, page: &Arc<OpenPage>) {
        let mut pages = self.open_pages.lock();
        if pages.len() == pages.capacity() {
            pages.retain(|page| page.strong_count() > 0);
        }
        pages.push(Arc::downgrade(page));
    }

    /// Must follow every append to an open page, so that the row cannot be stranded there.
    #[inline(always)]
    pub(crate) fn published(&self) {
        // The monitor's argument needs the append to come first in program order.
        std::sync::atomic::compiler_fence(SeqCst);
        if self.is_unwatched() {
            self.flush_and_resume_watching();
        }
    }

    #[cold]
    fn flush_and_resume_watching(&self) {
        self.recent_time.set(self.driver.now());
        self.unwatched.store(false, SeqCst);
        self.flush_open_pages();
        self.driver.resume_watching();
    }

    /// Does for a task in a long call what it would do at the end of its turn. Says whether
    /// anything was sent.
    pub(super) fn relieve(&self, now: Time) -> bool {
        self.interrupt();
        self.recent_time.set(now);
        self.flush_open_pages()
    }

    fn flush_open_pages(&self) -> bool {
        let pages: Vec<_> = self.open_pages.lock().iter().filter_map(Weak::upgrade).collect();
        pages.iter().filter(|page| page.flush()).count() > 0
    }

    #[inline(always)]
    pub(super) fn is_unwatched(&self) -> bool {
        self.unwatched.load(Relaxed)
    }

    pub(super) fn stop_watching(&self) {
        self.unwatched.store(true, SeqCst);
    }
}

/// What came of one run.
pub(crate) struct Ran {
    pub(crate) calls: usize,
    /// The executor is still scheduled, and the driver must run it again.
    pub(crate) again: bool,
}
