//! A work-stealing pool as wide as the cores.
//!
//! The pool has a fixed number of slots, each a queue and the right to run. A thread serves a
//! slot until it blocks in user code; then the [monitor](super::monitor) gives the slot to another.
//! Executors known to be slow never enter a slot.
//!
//! Waking a thread costs more than a few tuples do. So light work stays on the thread that caused
//! it, which is what keeps latency at microseconds, and sleepers are woken only for real load.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::io;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed, Ordering::SeqCst};
use std::sync::{Arc, Once, Weak};
use std::time::{Duration, Instant, SystemTime};

use parking_lot::{Condvar, Mutex};

use super::monitor::{Monitor, Runner};
use super::threads::{Job, Threads};
use super::{Driver, Executor};
use crate::time::Time;

/// A thread busy for this long has real load: it shares its queue, and spins before it sleeps.
const REAL_LOAD: Duration = Duration::from_micros(50);

pub(crate) struct Pool {
    this: Weak<Pool>,
    started: Instant,
    slots: Box<[Slot]>,
    threads: Threads,
    monitor: Monitor,
    stopped: AtomicBool,
}

#[derive(Default)]
#[repr(align(64))]
struct Slot {
    queue: Mutex<VecDeque<Arc<Executor>>>,
    /// The length of `queue`, for looking without the lock.
    queued: AtomicUsize,
    asleep: AtomicBool,
    /// Its thread has not been awake for long enough to have real load.
    is_lightly_loaded: AtomicBool,
    bed: Mutex<()>,
    alarm: Condvar,
}

impl Slot {
    fn push(&self, executor: Arc<Executor>, goes_first: bool) {
        let mut queue = self.queue.lock();
        if goes_first {
            queue.push_front(executor)
        } else {
            queue.push_back(executor)
        }
        self.queued.store(queue.len(), SeqCst);
    }

    fn has_work(&self) -> bool {
        self.queued.load(SeqCst) > 0
    }

    fn pop(&self) -> Option<Arc<Executor>> {
        let mut queue = self.has_work().then(|| self.queue.lock())?;
        let executor = queue.pop_front();
        self.queued.store(queue.len(), Relaxed);
        executor
    }

    /// Wakes the slot's thread, and says whether it was asleep.
    fn wake(&self) -> bool {
        let was_asleep = self.asleep.load(SeqCst) && self.asleep.swap(false, SeqCst);
        if was_asleep {
            drop(self.bed.lock());
            self.alarm.notify_one();
        }
        was_asleep
    }
}

thread_local! {
    static RUNNER: RefCell<Option<(*const Pool, Arc<Runner>)>> = const { RefCell::new(None) };
}

impl Pool {
    pub(crate) fn start(width: usize) -> io::Result<Arc<Self>> {
        let pool = Arc::new_cyclic(|this| Self {
            this: this.clone(),
            started: Instant::now(),
            slots: (0..width).map(|_| Slot::default()).collect(),
            threads: Threads::default(),
            monitor: Monitor::default(),
            stopped: AtomicBool::new(false),
        });
        let watched = pool.clone();
        let monitor = std::thread::Builder::new().name("squall-monitor".to_owned());
        monitor.spawn(move || watched.monitor.watch(&watched))?;
        (0..width)
            .try_for_each(|slot| pool.try_post(Job::Slot(slot)))
            .inspect_err(|_| pool.stop())?;
        Ok(pool)
    }

    /// Lets every thread exit, once it is out of user code.
    pub(crate) fn stop(&self) {
        self.stopped.store(true, SeqCst);
        self.threads.stop();
        self.monitor.wake();
        for slot in &self.slots {
            slot.wake();
        }
    }

    pub(crate) fn owns_this_thread(&self) -> bool {
        self.with_runner(|_| Some(())).is_some()
    }

    pub(super) fn is_stopped(&self) -> bool {
        self.stopped.load(SeqCst)
    }

    /// Gives a slot whose thread is stuck to another. Unless an idle thread can take over what
    /// waits there, each of those executors gets a thread too: they may all be about to block,
    /// and finding that out one at a time would stall the last for long.
    pub(super) fn replace_thread(&self, slot: usize) {
        if self.slots[slot].queued.load(SeqCst) > 1 {
            let waiting: Vec<_> = std::iter::from_fn(|| self.slots[slot].pop()).collect();
            self.post(Job::Slot(slot));
            waiting.into_iter().for_each(|executor| self.post(Job::Executor(executor)));
        } else {
            self.post(Job::Slot(slot));
        }
    }

    fn post(&self, job: Job) {
        static WARNED: Once = Once::new();
        if let Err(error) = self.try_post(job) {
            let message = format!("cannot start a thread, so blocking bolts delay others: {error}");
            WARNED.call_once(|| crate::log::warn("scheduler", message));
        }
    }

    fn try_post(&self, job: Job) -> io::Result<()> {
        let this = self.this.clone();
        self.threads.post(job, move || drop(this.upgrade().inspect(|pool| pool.work())))
    }

    /// The life of a worker thread.
    fn work(&self) {
        let runner = self.monitor.enrol();
        RUNNER.set(Some((self, runner.clone())));
        while let Some(job) = self.threads.next_job() {
            match job {
                Job::Slot(slot) => self.serve_slot(&runner, slot),
                Job::Executor(executor) => self.run_apart(&runner, executor),
            }
        }
        RUNNER.set(None);
    }

    fn serve_slot(&self, runner: &Runner, slot: usize) {
        runner.give_slot(slot);
        let mut awake_since = self.now();
        while runner.slot().is_some() {
            let Some(executor) = self.find_work(slot) else {
                if self.is_stopped() {
                    runner.take_slot();
                } else if self.now() - awake_since < REAL_LOAD || !self.spin() {
                    self.sleep(slot);
                    awake_since = self.now();
                }
                continue;
            };
            let now = self.now();
            let is_light = now - awake_since < REAL_LOAD;
            self.slots[slot].is_lightly_loaded.store(is_light, Relaxed);
            if !is_light && self.slots[slot].has_work() {
                self.wake_a_sleeper();
            }
            executor.home.store(slot, Relaxed);
            if self.run_turn(runner, &executor, now) {
                self.enqueue(executor);
            }
        }
    }

    fn run_apart(&self, runner: &Runner, executor: Arc<Executor>) {
        while self.run_turn(runner, &executor, self.now()) {
            if !executor.pace.is_slow() {
                return self.enqueue(executor);
            }
        }
    }

    /// Says whether the executor must run again.
    fn run_turn(&self, runner: &Runner, executor: &Arc<Executor>, now: Time) -> bool {
        self.monitor.turn_begins(runner, executor, now);
        let ran = executor.run(now, executor.pace.budget());
        runner.turn_ends();
        executor.pace.record(ran.calls, self.now() - now);
        ran.again
    }

    /// Under light load a receiver runs next, so that tuples reach their sink before acks are seen to.
    /// Real load is served in order, which starves nobody.
    fn place(&self, executor: Arc<Executor>, is_receiver: bool) {
        if executor.pace.is_slow() || self.is_stopped() {
            return self.post(Job::Executor(executor));
        }
        let home = executor.home.load(Relaxed) % self.slots.len();
        let current = self.with_runner(Runner::slot);
        let at = current.filter(|_| self.slots[home].asleep.load(SeqCst)).unwrap_or(home);
        let slot = &self.slots[at];
        slot.push(
            executor,
            is_receiver && current == Some(at) && slot.is_lightly_loaded.load(Relaxed),
        );
        if !slot.wake() && current.is_none() {
            self.wake_a_sleeper();
        }
    }

    /// The slot's own next executor, or else one stolen from another.
    fn find_work(&self, slot: usize) -> Option<Arc<Executor>> {
        self.slots[slot..].iter().chain(&self.slots[..slot]).find_map(Slot::pop)
    }

    fn any_work(&self) -> bool {
        self.slots.iter().any(Slot::has_work)
    }

    /// Waits briefly for work, and says whether some came.
    fn spin(&self) -> bool {
        let until = self.now() + REAL_LOAD;
        while !self.any_work() {
            if self.now() >= until {
                return false;
            }
            (0..8).for_each(|_| std::hint::spin_loop());
        }
        true
    }

    fn sleep(&self, slot: usize) {
        let slot = &self.slots[slot];
        slot.asleep.store(true, SeqCst);
        if self.any_work() || self.is_stopped() {
            return slot.asleep.store(false, SeqCst);
        }
        slot.alarm.wait_while(&mut slot.bed.lock(), |()| slot.asleep.load(SeqCst));
    }

    fn wake_a_sleeper(&self) {
        self.slots.iter().any(Slot::wake);
    }

    fn with_runner<R>(&self, read: impl FnOnce(&Runner) -> Option<R>) -> Option<R> {
        // A waker or a held tuple may be dropped while the thread's locals are being destroyed.
        let result = RUNNER.try_with(|current| match &*current.borrow() {
            Some((pool, runner)) if std::ptr::eq(*pool, self) => read(runner),
            _ => None,
        });
        result.ok().flatten()
    }
}

impl Driver for Pool {
    fn now(&self) -> Time {
        Time::START + self.started.elapsed()
    }

    fn epoch_ms(&self) -> u64 {
        SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_millis() as u64)
    }

    fn enqueue(&self, executor: Arc<Executor>) {
        self.place(executor, false);
    }

    fn enqueue_receiver(&self, executor: Arc<Executor>) {
        self.place(executor, true);
    }

    fn set_timer(&self, executor: &Arc<Executor>, at: Time) {
        self.monitor.set_timer(executor, at);
    }

    fn share_work(&self) {
        if self.any_work() {
            self.wake_a_sleeper();
        }
    }

    fn resume_watching(&self) {
        self.monitor.wake_if_resting();
    }

    fn prepare_to_block(&self) -> bool {
        if let Some(slot) = self.with_runner(Runner::take_slot) {
            self.post(Job::Slot(slot));
        }
        true
    }
}
