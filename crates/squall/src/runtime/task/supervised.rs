//! The life of any task: start, restart after a panic, and stop.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use super::TaskCore;
use crate::component::Failure;
use crate::runtime::markers::Marker;
use crate::runtime::scheduler::{Progress, Task, Turn};
use crate::time::{Backoff, Time};

/// A task that lives this long has its earlier deaths forgiven.
const HEALTHY_AFTER: Duration = Duration::from_secs(60);

/// What spouts and bolts do differently. An `Instance` is the user's object and what dies with it.
pub(super) trait Role: Send + 'static {
    type Instance: Send;

    /// Whether a topology that is being killed must wait for this task to start.
    const NEEDED_TO_DRAIN: bool;

    fn start(&mut self) -> Result<Self::Instance, Failure>;

    /// An error kills the instance.
    fn turn(&mut self, instance: &mut Self::Instance, turn: &mut Turn)
    -> Result<Progress, Failure>;

    /// Sends what a dead instance had emitted and acked, without calling it again.
    fn salvage(&mut self, instance: &mut Self::Instance);

    /// Makes the instance's last call.
    fn stop(&mut self, instance: &mut Self::Instance) -> Result<(), Failure>;
}

/// Turns a panic into a failure.
pub(super) fn guarded<T>(call: impl FnOnce() -> Result<T, Failure>) -> Result<T, Failure> {
    catch_unwind(AssertUnwindSafe(call)).unwrap_or_else(|panic| Err(Failure::from_panic(panic)))
}

pub(super) struct Supervised<R: Role> {
    core: Arc<TaskCore>,
    role: R,
    instance: Option<R::Instance>,
    has_started: bool,
    start_at: Time,
    last_death: Time,
    deaths: Backoff,
    outage: Backoff,
}

impl<R: Role> Supervised<R> {
    pub(super) fn new(core: Arc<TaskCore>, role: R) -> Box<Self> {
        Box::new(Self {
            core,
            role,
            instance: None,
            has_started: false,
            start_at: Time::START,
            last_death: Time::START,
            deaths: Backoff::up_to(Duration::from_secs(1)),
            outage: Backoff::for_outage(),
        })
    }

    fn try_start(&mut self, now: Time) -> Progress {
        let run = self.core.run();
        if run.is_draining() && !R::NEEDED_TO_DRAIN {
            return self.stop();
        }
        if !run.was_ever_active() {
            return Progress::IDLE;
        }
        if now < self.start_at {
            return Progress::IdleUntil(self.start_at);
        }
        match guarded(|| self.role.start()) {
            Ok(instance) => {
                self.instance = Some(instance);
                self.outage.reset();
                self.core.mailbox().set_paused(false);
                if !std::mem::replace(&mut self.has_started, true) {
                    self.core.deployment().spout_gate().release();
                }
            }
            Err(failure) if failure.is_transient() => {
                self.core.report(&failure);
                self.core.mailbox().set_paused(true);
                self.start_at = self.core.now() + self.outage.next_wait();
            }
            Err(failure) if self.has_started => self.count_death(&failure),
            Err(failure) => self.core.end_run("could not start", &failure),
        }
        Progress::Again
    }

    fn bury(&mut self, cause: &Failure) {
        if let Some(mut instance) = self.instance.take() {
            self.role.salvage(&mut instance);
            self.core.dying_of(cause, || discard(instance));
        }
        self.count_death(cause);
    }

    fn count_death(&mut self, cause: &Failure) {
        let now = self.core.now();
        if now - self.last_death >= HEALTHY_AFTER {
            self.deaths.reset();
        }
        self.last_death = now;
        self.core.report(cause);
        match self.deaths.tries() as usize {
            0 if self.core.settings().max_restarts == 0 => self.core.end_run("died", cause),
            restarts if restarts >= self.core.settings().max_restarts => {
                self.core.end_run(&format!("died again after {restarts} restarts"), cause);
            }
            _ => {
                self.core.counters().restarts.add(1);
                self.start_at = now + self.deaths.next_wait();
            }
        }
    }

    fn stop(&mut self) -> Progress {
        self.core.mailbox().close();
        self.core.broadcast(&Marker::End);
        if let Some(mut instance) = self.instance.take() {
            if let Err(failure) = guarded(|| self.role.stop(&mut instance)) {
                self.core.end_run("failed as it stopped", &failure);
            }
            discard(instance);
        }
        self.core.deployment().task_ended(self.core.id());
        Progress::Done
    }
}

/// Drops user code, whose destructor may panic too.
pub(crate) fn discard<T>(instance: T) {
    let _ = catch_unwind(AssertUnwindSafe(|| drop(instance)));
}

impl<R: Role> Task for Supervised<R> {
    fn turn(&mut self, turn: &mut Turn) -> Progress {
        if self.core.deployment().is_halted() {
            return self.stop();
        }
        let Some(instance) = &mut self.instance else { return self.try_start(turn.now) };
        match guarded(|| self.role.turn(instance, turn)) {
            Ok(Progress::Done) => self.stop(),
            Ok(progress) => progress,
            Err(cause) => {
                self.bury(&cause);
                Progress::Again
            }
        }
    }
}
