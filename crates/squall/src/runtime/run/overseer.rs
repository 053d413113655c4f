//! The task that starts a run's other tasks, again after each rollback, keeps its deadlines and declares its outcome.

use std::sync::Arc;
use std::time::Duration;

use super::deployment::Rollback;
use super::wiring::Wiring;
use super::{Completion, Drain, Ending, Run};
use crate::error::{Error, ErrorKind};
use crate::log;
use crate::runtime::markers::Marker;
use crate::runtime::scheduler::{Progress, Task, Turn};
use crate::runtime::task::{Restarts, discard};
use crate::time::Time;
use crate::tuple::TaskId;

/// A spout or state spout that has not noticed a kill or the end after this long is blocked in a call.
const SPOUT_PATIENCE: Duration = Duration::from_millis(200);

/// How long halted tasks get to return from their current call and clean up.
const STOP_PATIENCE: Duration = Duration::from_secs(2);

/// No worker is restarted during a drain, so one that has been away this long is not waited for.
const PEER_PATIENCE: Duration = Duration::from_secs(3);

pub(super) struct Overseer {
    run: Arc<Run>,
    wiring: Option<Wiring>,
    flushed_for_spouts: bool,
    halted_at: Option<Time>,
    rollbacks: Restarts,
    /// When to deploy again, after a rollback.
    resume_at: Option<Time>,
    /// Whether there has been a rollback.
    recovering: bool,
    /// When to say which task the spouts still wait for, if any.
    start_due_at: Option<Time>,
    /// Every spout and bolt ended by itself, and only state spouts had to be halted.
    ran_out: bool,
}

impl Overseer {
    pub(super) fn new(run: Arc<Run>) -> Self {
        Self {
            run,
            wiring: None,
            flushed_for_spouts: false,
            halted_at: None,
            rollbacks: Restarts::default(),
            resume_at: None,
            start_due_at: None,
            recovering: false,
            ran_out: false,
        }
    }

    /// Reports a start that takes as long as a tuple may, once. Gives the time to look again.
    fn watch_start(&mut self, wiring: &Wiring, now: Time) -> Time {
        let unstarted = wiring.deployment.first_unstarted().filter(|_| self.run.was_ever_active());
        let Some(task) = unstarted.and_then(|task| wiring.cores.get(&task)) else {
            return Time::NEVER;
        };
        let due_at =
            self.start_due_at.get_or_insert(now + self.run.plan().settings.message_timeout);
        if now >= *due_at {
            *due_at = Time::NEVER;
            self.run.record_own_error(match (self.run.absent_peer(), task.awaited_table()) {
                (Some(peer), _) => format!("no tuple flows yet: there is no link to worker {peer}"),
                (None, Some(table)) => {
                    format!("no tuple flows yet: {task} waits for {table:?} to load its table")
                }
                (None, None) => format!("no tuple flows yet: {task} has not started"),
            });
        }
        *due_at
    }

    /// Moves a drain along, and gives the time to look at it again.
    fn watch_drain(&mut self, wiring: &Wiring, mut drain: Drain, now: Time) -> Time {
        if let Some((since, _)) = wiring.deployment.peers().and_then(|peers| peers.longest_absent())
        {
            drain.deadline = drain.deadline.min(since.max(drain.began) + PEER_PATIENCE);
        }
        if now >= drain.deadline || !self.run.was_ever_active() {
            wiring.deployment.halt();
            return Time::NEVER;
        }
        if now < drain.began + SPOUT_PATIENCE {
            return drain.deadline.min(drain.began + SPOUT_PATIENCE);
        }
        // Bolts should get to finish even if a spout is blocked for good. Under checkpoints they
        // must not, since the output of `finish` could get into a checkpoint that is resumed.
        if wiring.deployment.checkpoints().is_none()
            && !std::mem::replace(&mut self.flushed_for_spouts, true)
        {
            let spouts = wiring.cores.values().filter(|core| core.component().is_spout);
            spouts.for_each(|spout| spout.broadcast(&Marker::Flush));
        }
        drain.deadline
    }

    fn conclude(&self, cut_short: bool, abandoned: Vec<TaskId>) -> Progress {
        let run = &self.run;
        // It is usual for a state spout to block while it waits for a change.
        for task in abandoned.iter().filter(|_| !self.ran_out) {
            log::warn(
                run.name(),
                format_args!("{} is still in a call, and is left behind", run.plan.describe(*task)),
            );
        }
        let code = run.code.lock().take();
        let failure = run.state.lock().failure.clone();
        if let (Some(code), Some(cause)) = (&code, failure) {
            code.fail_feeds(&cause);
        }
        discard(code);
        let mut state = run.state.lock();
        let ending = match state.drain {
            Some(_) if cut_short && run.was_ever_active() => Ending::CutShort,
            Some(_) => Ending::Drained,
            None => Ending::Completed,
        };
        let elapsed = *state.ended_at.insert(run.driver().now()) - run.submitted_at;
        let completion = Completion::new(ending, run.counts(), elapsed, abandoned);
        state.outcome = Some(state.failure.clone().map_or(Ok(completion), Err));
        (state.deployment, state.mesh) = (None, None);
        run.ended.notify_all();
        Progress::Done
    }

    fn deploy(&self) -> Wiring {
        let wiring = Wiring::new(&self.run);
        let mut state = self.run.state.lock();
        (state.deployment, state.mesh) = (Some(wiring.deployment.clone()), wiring.mesh.clone());
        drop(state);
        // A failure that came during the wiring halted only the deployment before this one.
        if self.run.state.lock().failure.is_some() {
            wiring.deployment.halt();
        }
        let code = self.run.code.lock().clone();
        code.inspect(|code| wiring.start(&self.run, code, self.recovering));
        wiring
    }

    /// Says that this worker's tasks have ended, and asks whether those of all have.
    fn may_leave(&self, wiring: &Wiring) -> bool {
        let (Some(peers), Some(site)) = (wiring.deployment.peers(), self.run.site()) else {
            return true;
        };
        peers.note_finished(site.worker);
        peers.may_leave()
    }

    /// Whether the run is to end, and so must not be deployed again.
    fn is_over(&self) -> bool {
        let state = self.run.state.lock();
        state.drain.is_some() || state.failure.is_some()
    }

    /// Deploys again at once, in its peers' round. If this worker is new, they rolled back for the
    /// death of its forerunner, which could not count that.
    fn catch_up(&mut self, now: Time) {
        let is_new = !std::mem::replace(&mut self.recovering, true);
        self.run.run_counters().rollbacks.add((is_new && self.run.is_first_worker()).into());
        (self.halted_at, self.resume_at) = (None, Some(now));
    }

    /// Sets the time to deploy again, unless the topology has been rolled back too often.
    fn plan_recovery(&mut self, rollback: &Rollback, now: Time) {
        let (cause, allowed) = (&rollback.cause, self.run.plan().settings.max_restarts);
        (self.halted_at, self.recovering) = (None, true);
        self.resume_at = self.rollbacks.after_death(now, allowed, rollback.excused);
        if self.resume_at.is_some() {
            self.run.run_counters().rollbacks.add(self.run.is_first_worker().into());
            self.run.record_own_error(format!("rolling back, since {cause}"));
        } else {
            let message = format!("gave up after {allowed} rollbacks, since {cause}");
            self.run.fail(Error::new(ErrorKind::TaskFailed, message));
        }
    }
}

impl Task for Overseer {
    fn turn(&mut self, turn: &mut Turn) -> Progress {
        let wiring = match (self.wiring.take(), self.resume_at) {
            (Some(wiring), _) => wiring,
            (None, None) if self.run.state.lock().failure.is_some() => {
                return self.conclude(true, Vec::new());
            }
            (None, Some(_)) if self.is_over() => return self.conclude(true, Vec::new()),
            (None, Some(resume_at)) if turn.now < resume_at => {
                return Progress::IdleUntil(resume_at);
            }
            (None, _) => self.deploy(),
        };
        let live = wiring.deployment.live_tasks();
        let is_state_spout =
            |task: &TaskId| self.run.plan().component_of(*task).is_some_and(|c| c.is_state_spout);
        if !wiring.deployment.is_halted()
            && live.iter().all(is_state_spout)
            && self.may_leave(&wiring)
        {
            self.ran_out = true;
            wiring.deployment.halt();
        }
        let drain = self.run.state.lock().drain;
        let mut again_at =
            drain.map_or(Time::NEVER, |drain| self.watch_drain(&wiring, drain, turn.now));
        again_at = again_at.min(self.watch_start(&wiring, turn.now));
        let halted = wiring.deployment.is_halted();
        if halted {
            let patience = if self.ran_out { SPOUT_PATIENCE } else { STOP_PATIENCE };
            again_at = *self.halted_at.get_or_insert(turn.now) + patience;
        }
        if !halted || !live.is_empty() && turn.now < again_at {
            self.wiring = Some(wiring);
            return Progress::IdleUntil(again_at);
        }
        if let Some(rollback) = wiring.deployment.rollback().filter(|_| !self.is_over()) {
            match wiring.deployment.has_heard_peers() {
                true => self.plan_recovery(rollback, turn.now),
                false => self.catch_up(turn.now),
            }
        }
        if wiring.deployment.rollback().is_none() || self.is_over() {
            return self.conclude(!self.ran_out, live);
        }
        Progress::Again
    }
}
