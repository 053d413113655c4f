//! A spout's task: it delivers verdicts, and asks for tuples while there is room for them.

mod chores;
mod handler;
mod inquest;
mod verdicts;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use handler::HandlerLink;
use inquest::Loss;
use verdicts::Verdicts;

use super::metered::Metered;
use super::polling::Polling;
use super::supervised::Role;
use super::watermark_outlet::WatermarkOutlet;
use super::{TaskCore, TaskFactory};
use crate::component::{FailReason, Failure, Next, SharedFactory, Spout, Watermark};
use crate::component::{SpoutOutputCollector, TopologyContext};
use crate::metrics::Activity;
use crate::runtime::ack::{Ledger, PendingLimit, Tracker, Trees};
use crate::runtime::checkpoint::Participant;
use crate::runtime::markers::Marker;
use crate::runtime::scheduler::{Executor, Progress, Turn};
use crate::runtime::trace::SentRows;
use crate::state::Snapshot;
use crate::time::{Backoff, Time};
use crate::tuple::row::Root;

pub(crate) fn spout_factory<S: Spout>(factory: SharedFactory<S>) -> TaskFactory {
    TaskFactory(Arc::new(move |core| {
        let first_root = Root::first_of(core.id());
        let (checkpoints, watermarks) = (Participant::of(&core), WatermarkOutlet::default());
        Metered::supervising(
            core.clone(),
            SpoutRole {
                core,
                factory: factory.clone(),
                first_root,
                emitted_before: 0,
                checkpoints,
                watermarks,
            },
        )
    }))
}

struct SpoutRole<S> {
    core: Arc<TaskCore>,
    factory: SharedFactory<S>,
    /// The first root of the next instance.
    first_root: Root,
    /// How many trees earlier instances opened, any of which the next may emit again.
    emitted_before: u64,
    checkpoints: Option<Participant>,
    watermarks: WatermarkOutlet,
}

struct RunningSpout<S: Spout> {
    spout: S,
    out: SpoutOutputCollector<S::MessageId>,
    delivery: Delivery,
    limit: PendingLimit,
    polling: Polling,
    active: bool,
    /// It had more to emit at the end of its last turn, and no room for that.
    wants_room: bool,
    had_pending: bool,
    commit_outage: Backoff,
    /// When a `commit` or `record_progress` that failed transiently may be tried again.
    commit_at: Time,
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
        self.polling.on_verdicts(heard.acks, heard.fails);
        Ok(())
    }

    #[inline]
    fn load(&mut self) -> usize {
        self.out.trees.with(|ledger| ledger.load())
    }

    /// Takes this spout's part in checkpoints. Gives the time to try again after an outage.
    fn checkpoint(
        &mut self,
        core: &TaskCore,
        participant: &mut Participant,
    ) -> Result<Time, Failure> {
        // A spout takes `commit` to mean the state that it last saved, so it must hear of each
        // checkpoint before it saves the next. One is wanted only after the last is committed.
        let wanted = participant.wanted();
        if core.now() < self.commit_at {
            return Ok(self.commit_at);
        }
        match participant.commit(|id| self.spout.commit(id)) {
            Err(failure) if failure.is_transient() => {
                core.report(&failure);
                self.commit_at = core.now() + self.commit_outage.next_wait();
                return Ok(self.commit_at);
            }
            committed => committed?,
        }
        self.commit_outage.reset();
        if let Some(id) = wanted {
            participant.save(id, Snapshot::default(), |state| self.spout.state(state))?;
        }
        Ok(Time::NEVER)
    }

    /// Gives the time to try again if the spout's progress could not be recorded.
    fn record_progress(&mut self, core: &TaskCore, now: Time) -> Option<Time> {
        if now >= self.commit_at {
            let Err(failure) = self.spout.record_progress() else {
                self.commit_outage.reset();
                return None;
            };
            core.report(&failure);
            self.commit_at = core.now() + self.commit_outage.next_wait();
        }
        Some(self.commit_at)
    }

    /// Brings what others can see of it up to date, at the end of a turn.
    fn take_stock(&mut self, core: &TaskCore, has_emitted: bool, now: Time) {
        if has_emitted || self.had_pending {
            self.had_pending = self.out.trees.with(|ledger| {
                core.meter().pending.store(ledger.unanswered() as u64, Relaxed);
                core.sent.lock().prune(core, &ledger.tracker, now);
                ledger.unanswered() > 0
            });
        }
        self.wants_room =
            self.active && self.polling.due_at() <= now && self.load() >= self.limit.get();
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
        if core.outside().is_some_and(|outside| !outside.wants_tuples(core)) {
            return Time::NEVER;
        }
        if mailbox.take_woken() {
            self.polling.on_wake();
        }
        if turn.now < self.polling.due_at() {
            return self.polling.due_at();
        }
        if mailbox.is_congested() || !core.deployment().spout_gate().is_open() {
            return Time::NEVER;
        }
        let pending = self.load();
        let steer_at =
            self.limit.steer(turn.now, pending, |since| queueing_delay(core, since, turn.now));
        if pending >= self.limit.get() {
            return steer_at;
        }
        let outcome = self.call_while_there_is_room(executor, turn, pending);
        self.polling.on_outcome(core, outcome, self.out.emitter.emitted_since_flush() > 0);
        self.polling.due_at()
    }

    /// Gives the outcome of the last call. It is a function of its own so that its loop gets the registers.
    #[inline(never)]
    fn call_while_there_is_room(
        &mut self,
        executor: &Executor,
        turn: &mut Turn,
        pending: usize,
    ) -> Result<Next, Failure> {
        let (mut room, mut entered) = (self.limit.get() - pending, self.out.trees.entered());
        let (budget, mut calls) = (turn.budget, 0);
        let outcome = loop {
            if calls == budget {
                break Ok(Next::More);
            }
            calls += 1;
            match self.spout.next_tuple(&mut self.out) {
                Ok(Next::More) => {}
                other => break other,
            }
            if self.out.trees.entered().wrapping_sub(entered) >= room {
                let pending = self.load();
                if self.limit.is_reached_by(pending) {
                    break Ok(Next::More);
                }
                (room, entered) = (self.limit.get() - pending, self.out.trees.entered());
            }
            if executor.is_interrupted() {
                break Ok(Next::More);
            }
        };
        if calls > 1 {
            // One success ends a run of errors, even if another error follows in this turn.
            self.polling.on_next(Next::More, false, turn.now);
        }
        turn.calls += calls;
        outcome
    }
}

/// About how long a tuple emitted now would wait in queues: for each bolt downstream, the longest
/// that any tuple has been waiting there. `None` until other workers have reported as of `since`.
fn queueing_delay(core: &TaskCore, since: Time, now: Time) -> Option<Duration> {
    let tasks = core.downstream_bolts().flat_map(|bolt| &bolt.tasks);
    let links = tasks.filter_map(|task| core.mailbox_of(*task).link());
    // Counted, so that all are asked at once.
    if links.filter(|link| !link.has_reported_since(since, now)).count() > 0 {
        return None;
    }
    let bolts = core.downstream_bolts();
    let oldest = bolts.filter_map(|bolt| {
        bolt.tasks.iter().map(|task| core.mailbox_of(*task).waiting_since()).min()
    });
    Some(oldest.map(|since| now - since).sum())
}

impl<S: Spout> Role for SpoutRole<S> {
    type Instance = RunningSpout<S>;

    const NEEDED_TO_DRAIN: bool = false;

    fn start(&mut self) -> Result<RunningSpout<S>, Failure> {
        let (core, settings) = (&self.core, self.core.settings());
        let context = TopologyContext::new(core.clone());
        let mut spout = (self.factory)(&context)?;
        if let Some(participant) = &self.checkpoints
            && participant.restore(|state| spout.state(state))?.named == 0
        {
            return Err(
                "it cannot replay, which checkpoints need: its state method names no position"
                    .into(),
            );
        }
        spout.open(&context)?;
        let timeout = settings.timeouts_enabled.then_some(settings.message_timeout);
        let in_order = chores::ordered_bolts(core).next().is_some();
        if let Some(peers) = core.deployment().peers() {
            self.first_root =
                self.first_root.no_earlier_than(peers.first_incarnation().unwrap_or(0));
            peers.note_incarnation(self.first_root.incarnation());
        }
        *core.sent.lock() = SentRows::starting_at(self.first_root);
        let mut ledger =
            Ledger::new(Tracker::new(self.first_root, timeout), settings.retries.clone(), in_order);
        if self.emitted_before > 0 {
            ledger.replays.on_failures(core.now(), self.emitted_before);
        }
        let (delivery, trees) = match spout.ack_handler() {
            None => (Delivery::ToSpout(Verdicts::default()), Trees::sole(ledger, settings.acking)),
            Some(handler) => {
                let (link, trees) = HandlerLink::start(core, handler, ledger);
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
            wants_room: false,
            had_pending: false,
            commit_outage: Backoff::for_outage(),
            commit_at: Time::START,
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
        let (patience, caught_up) =
            (core.settings().message_timeout, running.polling.has_run_out());
        running.out.trees.with(|ledger| ledger.replays.expire(turn.now, patience, caught_up));
        running.follow_status(core);
        if self.checkpoints.is_none()
            && let Some(again_at) = running.record_progress(core, turn.now)
        {
            return Ok(Progress::IdleUntil(again_at));
        }
        let draining = !running.active && core.run().is_draining();
        if draining {
            running.out.trees.with(Ledger::fail_retries);
        }
        let mut again_at = chores::run(core, &mut running.out, turn);
        if let Some(hooks) = running.spout.hooks() {
            hooks.before_emits(&mut running.out, running.limit.get())?;
        }
        if running.active {
            again_at = again_at.min(running.emit_tuples(core, turn));
        }
        if let Some(hooks) = running.spout.hooks() {
            again_at = again_at.min(hooks.after_emits()?);
        }
        let has_emitted = running.out.emitter.emitted_since_flush() > 0;
        if has_emitted {
            self.watermarks.on_rows_sent();
        }
        running.out.emitter.flush();
        running.take_stock(core, has_emitted, turn.now);
        // A spout that wants to emit and may not is not idle.
        let held_back = !running.active || running.polling.due_at() <= turn.now;
        let emitter = &mut running.out.emitter;
        again_at =
            again_at.min(self.watermarks.send(core, emitter, Watermark::default(), held_back));

        let dry = running.polling.is_done() || draining;
        // Under checkpoints, a kill lets bolts finish only after the last one, since a run that
        // resumes from it must find them as they were.
        if running.polling.is_done() || draining && self.checkpoints.is_none() {
            core.broadcast(&Marker::Flush);
            running.out.trees.with(|ledger| ledger.fail_blocked_batches(turn.now, Duration::ZERO));
        }
        running.out.trees.nudge();
        if let Some(participant) = &mut self.checkpoints {
            again_at = again_at.min(running.checkpoint(core, participant)?);
        }
        if dry
            && running.out.pending_count() == 0
            && running.spout.hooks().is_none_or(|hooks| !hooks.is_busy())
            && self.checkpoints.as_mut().map_or(Ok(true), Participant::may_end)?
        {
            return Ok(if was_settled { Progress::Done } else { Progress::Again });
        }
        if let Delivery::ToSpout(verdicts) = &mut running.delivery {
            again_at = again_at.min(verdicts.due_at(&mut running.out.trees, turn.now));
        }
        Ok(if again_at <= turn.now { Progress::Again } else { Progress::IdleUntil(again_at) })
    }

    fn between_turns(running: &mut RunningSpout<S>) -> Activity {
        if running.wants_room { Activity::HeldBack } else { Activity::Idle }
    }

    /// The message ids mean nothing to the next instance, so open trees are given up.
    fn salvage(&mut self, running: &mut RunningSpout<S>) {
        running.out.emitter.flush();
        verdicts::count_heard(&self.core, &mut running.out.trees);
        if self.checkpoints.is_none() {
            let fail = |origin| self.core.meter().count_verdicts(origin, 0, 1);
            running.out.trees.with(|ledger| ledger.unheard_origins().for_each(fail));
            let (root, open) = running.out.trees.with(|ledger| ledger.tracker.census());
            Loss { root, ..Loss::of(open, &FailReason::stopped()) }
                .note(&self.core, self.core.now());
            self.core.meter().pending.store(0, Relaxed);
        }
        let next_root = running.out.trees.with(|ledger| ledger.tracker.next_root());
        self.emitted_before += next_root.steps_after(self.first_root);
        self.first_root = next_root.next_incarnation();
    }

    fn stop(&mut self, running: &mut RunningSpout<S>) -> Result<(), Failure> {
        let core = &*self.core;
        if let Delivery::ToSpout(verdicts) = &mut running.delivery {
            verdicts.collect(core, &mut running.out.trees);
            while running.out.pending_count() > 0 {
                running.out.trees.with(Ledger::fail_all);
                running.hear_verdicts(core, &mut Turn { now: core.now(), budget: 0, calls: 0 })?;
            }
        }
        running.spout.close()
    }
}
