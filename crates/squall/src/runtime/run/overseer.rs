//! The task that starts a run's other tasks, keeps its deadlines and declares its outcome.

use std::sync::Arc;
use std::time::Duration;

use super::wiring::Wiring;
use super::{Completion, Drain, Ending, Run};
use crate::log;
use crate::runtime::markers::Marker;
use crate::runtime::scheduler::{Progress, Task, Turn};
use crate::runtime::task::discard;
use crate::time::Time;
use crate::tuple::TaskId;

/// A spout that has not noticed a kill after this long is blocked in a call.
const SPOUT_PATIENCE: Duration = Duration::from_millis(200);

/// How long halted tasks get to return from their current call and clean up.
const STOP_PATIENCE: Duration = Duration::from_secs(2);

pub(super) struct Overseer {
    run: Arc<Run>,
    wiring: Option<Wiring>,
    flushed_for_spouts: bool,
    halted_at: Option<Time>,
}

impl Overseer {
    pub(super) fn new(run: Arc<Run>) -> Self {
        Self { run, wiring: None, flushed_for_spouts: false, halted_at: None }
    }

    /// Moves a drain along, and gives the time to look at it again.
    fn watch_drain(&mut self, wiring: &Wiring, drain: Drain, now: Time) -> Time {
        if now >= drain.deadline || !self.run.was_ever_active() {
            wiring.deployment.halt();
            return Time::NEVER;
        }
        if now < drain.began + SPOUT_PATIENCE {
            return drain.deadline.min(drain.began + SPOUT_PATIENCE);
        }
        // Bolts should get to finish even if a spout is blocked for good.
        if !std::mem::replace(&mut self.flushed_for_spouts, true) {
            let spouts = wiring.cores.iter().filter(|core| core.component().is_spout);
            spouts.for_each(|spout| spout.broadcast(&Marker::Flush));
        }
        drain.deadline
    }

    fn conclude(&self, halted: bool, abandoned: Vec<TaskId>) {
        let run = &self.run;
        for task in &abandoned {
            log::warn(
                run.name(),
                format_args!("{} is still in a call, and is left behind", run.plan.describe(*task)),
            );
        }
        let code = run.code.lock().take();
        discard(code);
        let mut state = run.state.lock();
        let ending = match state.drain {
            Some(_) if halted && run.was_ever_active() => Ending::CutShort,
            Some(_) => Ending::Drained,
            None => Ending::Completed,
        };
        let elapsed = *state.ended_at.insert(run.driver().now()) - run.submitted_at;
        let completion = Completion::new(ending, run.counts(), elapsed, abandoned);
        state.outcome = Some(state.failure.clone().map_or(Ok(completion), Err));
        state.deployment = None;
        run.ended.notify_all();
    }

    fn deploy(&self) -> Wiring {
        let wiring = Wiring::new(&self.run);
        self.run.state.lock().deployment = Some(wiring.deployment.clone());
        let code = self.run.code.lock().clone();
        code.inspect(|code| wiring.start(self.run.plan(), code));
        wiring
    }
}

impl Task for Overseer {
    fn turn(&mut self, turn: &mut Turn) -> Progress {
        let wiring = self.wiring.take().unwrap_or_else(|| self.deploy());
        let live = wiring.deployment.live_tasks();
        let drain = self.run.state.lock().drain.filter(|_| !live.is_empty());
        let mut again_at =
            drain.map_or(Time::NEVER, |drain| self.watch_drain(&wiring, drain, turn.now));
        let halted = wiring.deployment.is_halted();
        if halted {
            again_at = *self.halted_at.get_or_insert(turn.now) + STOP_PATIENCE;
        }
        if live.is_empty() || halted && turn.now >= again_at {
            self.conclude(halted, live);
            return Progress::Done;
        }
        self.wiring = Some(wiring);
        Progress::IdleUntil(again_at)
    }
}
