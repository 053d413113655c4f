//! A spout's task: it delivers verdicts, and asks for tuples while there is room for them.

mod handler;
mod polling;
mod verdicts;

use std::sync::Arc;
use std::time::Duration;

use handler::HandlerLink;
use polling::Polling;
use verdicts::Verdicts;

use super::supervised::{Role, Supervised};
use super::{TaskCore, TaskFactory};
use crate::component::{FailReason, Failure, Next, SharedFactory, Spout};
use crate::component::{SpoutOutputCollector, TopologyContext};
use crate::runtime::ack::{PendingLimit, Tracker, Trees};
use crate::runtime::markers::Marker;
use crate::runtime::scheduler::{Progress, Turn};
use crate::time::{Backoff, Time};
use crate::tuple::row::Root;

/// A spout whose `next_tuple` fails this often in a row, and not transiently, ends the run.
const MOST_ERRORS_IN_A_ROW: u32 = 10;

pub(crate) fn spout_factory<S: Spout>(factory: SharedFactory<S>) -> TaskFactory {
    TaskFactory(Arc::new(move |core| {
        let first_root = Root::first_of(core.id());
        Supervised::new(core.clone(), SpoutRole { core, factory: factory.clone(), first_root })
    }))
}

struct SpoutRole<S> {
    core: Arc<TaskCore>,
    factory: SharedFactory<S>,
    /// The first root of the next instance.
    first_root: Root,
}

struct RunningSpout<S: Spout> {
    spout: S,
    out: SpoutOutputCollector<S::MessageId>,
    delivery: Delivery,
    limit: PendingLimit,
    polling: Polling,
    active: bool,
    errors: Backoff,
    outage: Backoff,
}

/// Who hears the verdicts.
enum Delivery {
    ToSpout(Verdicts),
    ToHandler(HandlerLink),
}

impl<S: Spout> RunningSpout<S> {
    /// Delivers verdicts, or learns which the handler has had. An error is the handler's panic.
    fn hear_verdicts(&mut self, core: &TaskCore, turn: &mut Turn) -> Result<(), Failure> {
        let heard = match &mut self.delivery {
            Delivery::ToHandler(link) => link.take_heard()?,
            Delivery::ToSpout(verdicts) => {
                verdicts.deliver(core, &mut self.out.trees, turn, |id, verdict| match verdict {
                    Ok(()) => self.spout.ack(id),
                    Err(reason) => self.spout.fail(id, &reason),
                })
            }
        };
        self.polling.on_verdicts(heard);
        Ok(())
    }

    fn follow_status(&mut self, core: &TaskCore) {
        let active = core.run().is_active();
        if std::mem::replace(&mut self.active, active) != active {
            let changed = if active { self.spout.activate() } else { self.spout.deactivate() };
            changed.unwrap_or_else(|failure| core.report(&failure));
        }
    }

    /// Calls `next_tuple` while that is due and there is room. Gives the time to try again.
    fn emit_tuples(&mut self, core: &TaskCore, turn: &mut Turn) -> Time {
        let (mailbox, executor) = (core.mailbox(), &**core.mailbox().executor());
        if mailbox.take_woken() {
            self.polling.on_wake();
        }
        if turn.now < self.polling.due_at() {
            return self.polling.due_at();
        }
        if mailbox.is_congested() || !core.deployment().spout_gate().is_open() {
            return Time::NEVER;
        }
        let pending = self.out.pending_count();
        let steer_at = self.limit.steer(turn.now, pending, || queueing_delay(core, turn.now));
        if pending >= self.limit.get() {
            return steer_at;
        }
        for _ in 0..turn.budget {
            turn.calls += 1;
            match self.spout.next_tuple(&mut self.out) {
                Ok(Next::More) => self.errors.reset(),
                outcome => return self.after_last_call(core, outcome),
            }
            if executor.is_interrupted() || self.out.pending_count() >= self.limit.get() {
                break;
            }
        }
        self.outage.reset();
        self.polling.on_next(Next::More, true, turn.now);
        Time::START
    }

    fn after_last_call(&mut self, core: &TaskCore, outcome: Result<Next, Failure>) -> Time {
        let now = core.now();
        match outcome {
            Ok(next) => {
                self.errors.reset();
                self.outage.reset();
                self.polling.on_next(next, self.out.emitter.emitted_since_flush() > 0, now);
            }
            Err(failure) => {
                core.report(&failure);
                let backoff =
                    if failure.is_transient() { &mut self.outage } else { &mut self.errors };
                self.polling.on_error(now + backoff.next_wait());
                if self.errors.tries() >= MOST_ERRORS_IN_A_ROW {
                    core.end_run(
                        &format!("failed {MOST_ERRORS_IN_A_ROW} times in a row"),
                        &failure,
                    );
                }
            }
        }
        self.polling.due_at()
    }
}

/// About how long a tuple emitted now would wait in queues: for each bolt downstream, the longest
/// that any tuple has been waiting there.
fn queueing_delay(core: &TaskCore, now: Time) -> Duration {
    let bolts = core.component().downstream.iter().map(|at| &core.plan().components[*at]);
    let oldest = bolts.filter_map(|bolt| {
        bolt.tasks.iter().map(|task| core.mailbox_of(*task).waiting_since()).min()
    });
    oldest.map(|since| now - since).sum()
}

impl<S: Spout> Role for SpoutRole<S> {
    type Instance = RunningSpout<S>;

    const NEEDED_TO_DRAIN: bool = false;

    fn start(&mut self) -> Result<RunningSpout<S>, Failure> {
        let (core, settings) = (&self.core, self.core.settings());
        let context = TopologyContext::new(core.clone());
        let mut spout = (self.factory)(&context)?;
        spout.open(&context)?;
        let timeout = settings.timeouts_enabled.then_some(settings.message_timeout);
        let tracker = Tracker::new(self.first_root, timeout);
        let (delivery, trees) = match spout.ack_handler() {
            None => (Delivery::ToSpout(Verdicts::default()), Trees::sole(tracker, settings.acking)),
            Some(handler) => {
                let (link, trees) = HandlerLink::start(core, handler, tracker);
                (Delivery::ToHandler(link), trees)
            }
        };
        Ok(RunningSpout {
            spout,
            out: SpoutOutputCollector::new(core, trees)?,
            delivery,
            limit: PendingLimit::new(settings),
            polling: Polling::default(),
            active: false,
            errors: Backoff::up_to(Duration::from_secs(1)),
            outage: Backoff::for_outage(),
        })
    }

    fn turn(
        &mut self,
        running: &mut RunningSpout<S>,
        turn: &mut Turn,
    ) -> Result<Progress, Failure> {
        let core = &*self.core;
        // Read before the verdicts, so that a replay which the last of them asks for is not missed.
        let was_settled = running.out.pending_count() == 0;
        running.hear_verdicts(core, turn)?;
        running.follow_status(core);
        let emit_at = if running.active { running.emit_tuples(core, turn) } else { Time::NEVER };
        running.out.emitter.flush();

        let pending = running.out.pending_count();
        let dry = running.polling.is_done() || !running.active && core.run().is_draining();
        if dry && pending == 0 {
            return Ok(if was_settled { Progress::Done } else { Progress::Again });
        }
        if dry {
            core.broadcast(&Marker::Flush);
        }
        let mut again_at = emit_at;
        if let Delivery::ToSpout(verdicts) = &mut running.delivery {
            again_at = again_at.min(verdicts.due_at(&mut running.out.trees, turn.now));
        }
        Ok(if again_at <= turn.now { Progress::Again } else { Progress::IdleUntil(again_at) })
    }

    /// The message ids mean nothing to the next instance, so open trees are given up.
    fn salvage(&mut self, running: &mut RunningSpout<S>) {
        running.out.emitter.flush();
        self.core.counters().failed.add(running.out.pending_count() as u64);
        self.first_root = running.out.trees.with(|tracker| tracker.next_root()).next_incarnation();
    }

    fn stop(&mut self, running: &mut RunningSpout<S>) -> Result<(), Failure> {
        let core = &*self.core;
        if let Delivery::ToSpout(verdicts) = &mut running.delivery {
            verdicts.collect(core, &mut running.out.trees);
            running.out.trees.with(|tracker| tracker.fail_all(FailReason::stopped));
            while running.out.pending_count() > 0 {
                running.hear_verdicts(core, &mut Turn { now: core.now(), budget: 0, calls: 0 })?;
            }
        }
        running.spout.close()
    }
}
