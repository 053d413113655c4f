//! Which executor runs on which thread, and when.
//!
//! Tasks know nothing of threads or the clock. They take turns, and ask a [`Driver`] for the time
//! and to be run again. The [`Pool`] is the driver for real runs.

mod executor;
mod monitor;
mod pace;
mod pool;
mod threads;
mod timers;

use std::sync::Arc;

pub(crate) use executor::Executor;
pub(crate) use pool::Pool;
pub(crate) use timers::Timers;

use crate::state::store::Store;
use crate::time::Time;

/// Gives executors threads and time.
pub(crate) trait Driver: Send + Sync {
    fn now(&self) -> Time;

    /// The wall clock, in milliseconds since the Unix epoch.
    fn epoch_ms(&self) -> u64;

    /// Runs an executor soon. It is not enqueued again before that run begins.
    fn enqueue(&self, executor: Arc<Executor>);

    /// As [`enqueue`](Self::enqueue), for one that has been sent tuples.
    fn enqueue_receiver(&self, executor: Arc<Executor>) {
        self.enqueue(executor);
    }

    /// Wakes an executor at a time, in place of its earlier timer.
    fn set_timer(&self, executor: &Arc<Executor>, at: Time);

    /// A hint that the calling task has queued enough work to be worth another thread.
    fn share_work(&self) {}

    /// An executor that was left unwatched in a long call has emitted again.
    fn resume_watching(&self) {}

    /// The calling task wants to block until others have run. `false` means that it must not.
    fn prepare_to_block(&self) -> bool;

    /// Whether a simulation makes this go wrong now.
    fn injects(&self, _fault: Fault) -> bool {
        false
    }

    /// A simulation's stand-in for the store of this folder.
    fn store(&self, _folder: &str) -> Option<Arc<dyn Store>> {
        None
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fault {
    /// A batch of tuples or of acks is lost on its way.
    Drop,
    /// A task dies between two calls.
    Crash,
    /// The connection between two workers breaks.
    Disconnect,
}

/// Something that does its work in turns.
pub(crate) trait Task: Send {
    fn turn(&mut self, turn: &mut Turn) -> Progress;
}

pub(crate) struct Turn {
    /// When the turn began.
    pub(crate) now: Time,
    /// How many calls to user code the task may make.
    pub(crate) budget: usize,
    /// How many it has made.
    pub(crate) calls: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Progress {
    /// There is more to do now.
    Again,
    /// There is nothing to do until this time, or until the task is woken.
    IdleUntil(Time),
    /// The task has ended.
    Done,
}

impl Progress {
    pub(crate) const IDLE: Self = Self::IdleUntil(Time::NEVER);
}
