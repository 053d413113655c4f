//! Threads on demand, kept for a while after their job is done.
//!
//! There is at most one job for each slot and each executor, which bounds the threads.

use std::collections::VecDeque;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use super::Executor;

const KEEP_IDLE_THREAD: Duration = Duration::from_secs(10);

pub(super) enum Job {
    /// Serve a slot of the pool, until the monitor takes it back.
    Slot(usize),
    /// Run one executor off the pool.
    Executor(Arc<Executor>),
}

#[derive(Default)]
pub(super) struct Threads {
    state: Mutex<State>,
    job_posted: Condvar,
}

#[derive(Default)]
struct State {
    jobs: VecDeque<Job>,
    idle: usize,
    stopped: bool,
}

impl Threads {
    /// Posts a job, and spawns `work` unless an idle thread will take it. If the system refuses
    /// a thread, the job waits for the next one that comes free.
    pub(super) fn post(&self, job: Job, work: impl FnOnce() + Send + 'static) -> io::Result<()> {
        let mut state = self.state.lock();
        state.jobs.push_back(job);
        let covered = state.idle >= state.jobs.len();
        drop(state);
        if covered {
            self.job_posted.notify_one();
            return Ok(());
        }
        std::thread::Builder::new().name("squall-worker".to_owned()).spawn(work).map(drop)
    }

    /// The calling thread's next job, or `None` if it should exit.
    pub(super) fn next_job(&self) -> Option<Job> {
        let mut state = self.state.lock();
        state.idle += 1;
        let waiting = |state: &mut State| state.jobs.is_empty() && !state.stopped;
        self.job_posted.wait_while_for(&mut state, waiting, KEEP_IDLE_THREAD);
        state.idle -= 1;
        state.jobs.pop_front()
    }

    pub(super) fn stop(&self) {
        self.state.lock().stopped = true;
        self.job_posted.notify_all();
    }
}
