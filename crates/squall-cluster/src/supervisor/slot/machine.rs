//! What a slot does, given what happens and the time.
//!
//! ```text
//! Idle -> Preparing -> Running -> Evicting -> Idle
//!  ^  \______/____________/
//!  '--- after a failure, with back-off
//! ```
//!
//! A slot has one process at most, and starts none for a worker that has completed or is to drain.

use std::time::Duration;

use squall::internal::{FromWorker, Outcome, Stage, ToWorker};

use super::history::{History, Tenant};
use crate::child::NO_LAST_WORDS;
use crate::launcher::{WantedWorker, WorkerState};
use crate::supervisor::TimeLimits;

/// The first restart is at once. From the second, the wait doubles between these.
const FIRST_WAIT: Duration = Duration::from_millis(100);
const LONGEST_WAIT: Duration = Duration::from_secs(30);
/// A process that lasts this long has recovered, and its death starts the waits again.
const RECOVERY: Duration = Duration::from_secs(10);
/// For a process to exit once it is not wanted, has failed, or has overrun its drain.
const EXIT_TIME: Duration = Duration::from_secs(3);
/// For what a program does after its topology has ended.
const EPILOGUE_TIME: Duration = Duration::from_secs(60);

/// Since the slot was opened.
pub(super) type Time = Duration;

#[derive(Debug)]
pub(super) enum Event {
    /// What Nimbus wants here now.
    Ordered(Option<Box<WantedWorker>>),
    /// Nimbus cannot be asked, so what was remembered holds.
    Resumed,
    /// The supervisor is about to stop, and has every worker of this one's topology.
    PeersAreClosing,
    /// The supervisor is stopping.
    Closing,
    /// What the preparation is busy with.
    Doing(String),
    Prepared,
    Spawned {
        pid: u32,
    },
    /// It could not be prepared or spawned.
    Unstarted(String),
    Said(FromWorker),
    Exited {
        how: String,
        last_words: String,
    },
    Tick,
}

#[derive(Debug, PartialEq)]
pub(super) enum Action {
    /// Answered with `Prepared` or `Unstarted`.
    Prepare,
    /// No answer to the last `Prepare` may follow.
    CancelPreparation,
    /// Answered with `Spawned` or `Unstarted`, before any other event.
    Spawn,
    Send(ToWorker),
    HangUp,
    Terminate,
    Kill,
    /// Tells the operator of a failure.
    Warn(String),
}

pub(super) struct Machine {
    pub(super) tenant: Option<Tenant>,
    phase: Phase,
    limits: TimeLimits,
    /// What was remembered is not acted on until Nimbus has been asked, since it may be long out of date.
    is_confirmed: bool,
    is_closing: bool,
    /// Its topology drains as the supervisor stops, and resumes with the next.
    closes_with_peers: bool,
    /// Failures with no recovery between them.
    streak: u32,
}

enum Phase {
    /// It has no process, and may have one from then.
    Idle {
        until: Time,
    },
    Preparing {
        doing: Option<String>,
    },
    Running(Run),
    /// Its process is of a worker that is no longer wanted.
    Evicting {
        kill_at: Option<Time>,
    },
}

#[derive(Default)]
struct Run {
    pid: u32,
    began: Time,
    /// When it last said anything.
    heard: Option<Time>,
    /// Why it will have ended, if that is known before it has.
    cause: Option<String>,
    /// It has said its last, or been killed, so its silence means nothing.
    is_over: bool,
    kill_at: Option<Time>,
}

impl Machine {
    pub(super) fn new(mut remembered: Option<Tenant>, limits: TimeLimits) -> Self {
        let unended = remembered.iter_mut().filter(|tenant| tenant.history.ended.is_none());
        unended.for_each(Tenant::note_interruption);
        let phase = Phase::Idle { until: Time::ZERO };
        Self {
            tenant: remembered,
            phase,
            limits,
            is_confirmed: false,
            is_closing: false,
            closes_with_peers: false,
            streak: 0,
        }
    }

    pub(super) fn handle(&mut self, event: Event, now: Time) -> Vec<Action> {
        let mut actions = Vec::new();
        match (event, &mut self.phase) {
            (Event::Ordered(order), _) => {
                self.take_order(order.map(|order| *order), now, &mut actions)
            }
            (Event::Resumed, _) => self.is_confirmed = true,
            (Event::PeersAreClosing, _) => self.closes_with_peers = true,
            (Event::Closing, phase) => {
                self.is_closing = true;
                if let Phase::Running(run) = phase {
                    run.kill_by(now + self.limits.stop);
                    // A drain that is cut short still has time to say so.
                    let wait_ms = Some((self.limits.stop * 9 / 10).as_millis() as u64);
                    actions.extend((!run.is_over).then_some(match self.closes_with_peers {
                        true => Action::Send(ToWorker::Drain { wait_ms }),
                        false => Action::Terminate,
                    }));
                }
            }
            (Event::Doing(what), Phase::Preparing { doing }) => *doing = Some(what),
            (Event::Prepared, Phase::Preparing { .. }) => actions.push(Action::Spawn),
            (Event::Spawned { pid }, Phase::Preparing { .. }) => {
                self.phase = Phase::Running(Run { pid, began: now, ..Run::default() });
                actions.extend(self.tenant.iter().map(|tenant| assign(&tenant.order)));
            }
            (Event::Unstarted(why), Phase::Preparing { .. }) => self.fail(why, now, &mut actions),
            (Event::Said(message), _) => self.hear(message, now),
            (Event::Exited { how, last_words }, _) => self.bury(how, last_words, now, &mut actions),
            _ => {}
        }
        self.advance(now, &mut actions);
        actions
    }

    fn take_order(&mut self, order: Option<WantedWorker>, now: Time, actions: &mut Vec<Action>) {
        self.is_confirmed = true;
        match (&mut self.tenant, order) {
            (Some(tenant), Some(mut order)) if tenant.order.id == order.id => {
                // A drain cannot be taken back.
                order.drain_wait_ms = order.drain_wait_ms.or(tenant.order.drain_wait_ms);
                if let Phase::Running(run) = &mut self.phase {
                    actions.extend(
                        (order.assignment != tenant.order.assignment).then(|| assign(&order)),
                    );
                    if let Some(wait) =
                        order.drain_wait_ms.filter(|w| Some(*w) != tenant.order.drain_wait_ms)
                    {
                        actions.push(Action::Send(ToWorker::Drain { wait_ms: Some(wait) }));
                        let wait = Duration::from_millis(wait).saturating_add(2 * EXIT_TIME);
                        if !run.is_over {
                            run.kill_by(now.saturating_add(wait));
                        }
                    }
                }
                tenant.order = order;
            }
            (_, order) => {
                self.tenant = order.map(|order| Tenant { order, history: History::default() });
                self.streak = 0;
                self.phase = match &self.phase {
                    // One that has not connected would not notice.
                    Phase::Running(run) => {
                        actions.push(Action::HangUp);
                        let kill_at = if run.heard.is_some() { now + EXIT_TIME } else { now };
                        Phase::Evicting { kill_at: Some(kill_at) }
                    }
                    Phase::Evicting { kill_at } => Phase::Evicting { kill_at: *kill_at },
                    Phase::Preparing { .. } => {
                        actions.push(Action::CancelPreparation);
                        Phase::Idle { until: now }
                    }
                    Phase::Idle { .. } => Phase::Idle { until: now },
                };
            }
        }
    }

    fn hear(&mut self, message: FromWorker, now: Time) {
        let (Phase::Running(run), Some(tenant)) = (&mut self.phase, &mut self.tenant) else {
            return;
        };
        run.heard = Some(now);
        match message {
            FromWorker::Report(report) => tenant.history.current = Some(*report),
            FromWorker::Ended(outcome) => {
                run.is_over = true;
                run.cause = Some(match &outcome {
                    Outcome::Failed(why) => why.clone(),
                    Outcome::Left => "the worker left, on a signal".to_owned(),
                    _ => "the worker stopped, though nobody had asked it to".to_owned(),
                });
                let is_final = match outcome {
                    _ if tenant.order.drain_wait_ms.is_some() => true,
                    Outcome::Completed => true,
                    // A drain that nobody ordered means that a component killed its topology.
                    Outcome::Drained | Outcome::CutShort => !self.closes_with_peers,
                    Outcome::Left | Outcome::Failed(_) => false,
                };
                match is_final && !self.is_closing {
                    true => run.kill_at = Some(now + EPILOGUE_TIME),
                    false => run.kill_by(now + EXIT_TIME),
                }
                tenant.history.ended = is_final.then_some(outcome);
            }
            FromWorker::Described(_) | FromWorker::Listening(_) => {}
        }
    }

    fn bury(&mut self, how: String, last_words: String, now: Time, actions: &mut Vec<Action>) {
        let phase = std::mem::replace(&mut self.phase, Phase::Idle { until: now });
        let (Phase::Running(run), Some(tenant)) = (phase, &mut self.tenant) else { return };
        if tenant.history.ended.is_some() || self.is_closing || self.closes_with_peers {
            return;
        }
        if now - run.began >= RECOVERY && tenant.history.current.is_some() {
            self.streak = 0;
        }
        let why = match (run.cause, run.heard) {
            (Some(cause), Some(_)) => cause,
            (Some(cause), None) => cause + &last_words,
            // Silence is no clue in one that ran, and its log may be full from earlier processes.
            (None, Some(_)) if last_words == NO_LAST_WORDS => format!("the worker {how}"),
            (None, Some(_)) => format!("the worker {how}{last_words}"),
            (None, None) => format!("the program {how} before it called squall::run{last_words}"),
        };
        self.fail(why, now, actions);
    }

    fn fail(&mut self, why: String, now: Time, actions: &mut Vec<Action>) {
        let doubled = |times: u32| FIRST_WAIT.saturating_mul(1 << times.min(20)).min(LONGEST_WAIT);
        self.phase =
            Phase::Idle { until: now + self.streak.checked_sub(1).map_or(Time::ZERO, doubled) };
        self.streak = self.streak.saturating_add(1);
        if let Some(Tenant { order, history }) = &mut self.tenant {
            history.failures += 1;
            history.last_failure = Some(why.clone());
            if order.drain_wait_ms.is_none() {
                history.carry_over();
            }
        }
        actions.push(Action::Warn(why));
    }

    /// Does what has come due.
    fn advance(&mut self, now: Time, actions: &mut Vec<Action>) {
        let is_draining = self.tenant.as_ref().is_some_and(|t| t.order.drain_wait_ms.is_some());
        if matches!(self.phase, Phase::Preparing { .. }) && (is_draining || self.is_closing) {
            actions.push(Action::CancelPreparation);
            self.phase = Phase::Idle { until: now };
        }
        let TimeLimits { start, silence, .. } = self.limits;
        let may_start = self.may_start();
        match (&mut self.phase, &mut self.tenant) {
            (Phase::Idle { .. }, Some(tenant)) if is_draining => {
                tenant.history.ended.get_or_insert(Outcome::CutShort);
            }
            (Phase::Idle { until }, _) if may_start && now >= *until => {
                self.phase = Phase::Preparing { doing: None };
                actions.push(Action::Prepare);
            }
            (Phase::Running(run), _) => {
                let cause = match run.heard {
                    _ if run.kill_at.take_if(|at| now >= *at).is_some() => {
                        "the worker did not stop in time".to_owned()
                    }
                    None if !run.is_over && now - run.began >= start => {
                        format!("the program did not call squall::run within {start:?}")
                    }
                    Some(heard) if !run.is_over && now - heard >= silence => {
                        format!(
                            "the worker sent no report for {silence:?}, so it was taken for hung"
                        )
                    }
                    _ => return,
                };
                run.cause.get_or_insert(cause);
                run.is_over = true;
                actions.push(Action::Kill);
            }
            (Phase::Evicting { kill_at }, _) => {
                actions.extend(kill_at.take_if(|at| now >= *at).map(|_| Action::Kill));
            }
            _ => {}
        }
    }

    fn may_start(&self) -> bool {
        let is_wanted = self.tenant.as_ref().is_some_and(|tenant| tenant.history.ended.is_none());
        is_wanted && self.is_confirmed && !self.is_closing && !self.closes_with_peers
    }

    /// When it will next start a worker, if it is waiting to.
    pub(super) fn start_at(&self) -> Option<Time> {
        let Phase::Idle { until } = self.phase else { return None };
        self.may_start().then_some(until)
    }

    /// Whether its process runs, with no change in sight.
    pub(super) fn is_steady(&self) -> bool {
        let report = self.tenant.as_ref().and_then(|tenant| tenant.history.current.as_ref());
        matches!(&self.phase, Phase::Running(run) if run.kill_at.is_none() && !run.is_over)
            && report.is_some_and(|report| report.stage == Stage::Running)
    }

    pub(super) fn is_closed(&self) -> bool {
        self.is_closing && matches!(self.phase, Phase::Idle { .. })
    }

    /// All but the node and the address.
    pub(super) fn state(&self, now: Time) -> Option<WorkerState> {
        let Tenant { order, history } = self.tenant.as_ref()?;
        let run = if let Phase::Running(run) = &self.phase { Some(run) } else { None };
        let ended = history.ended.clone().filter(|_| run.is_none());
        let waiting_for = match &self.phase {
            _ if history.ended.is_some() => None,
            _ if self.is_closing => Some("its supervisor, which is stopping"),
            Phase::Idle { .. } if !self.is_confirmed => Some("orders from Nimbus"),
            Phase::Idle { .. } => Some("its next start"),
            Phase::Preparing { doing } => doing.as_deref(),
            Phase::Running(run) => run.heard.is_none().then_some("its program to call squall::run"),
            Phase::Evicting { .. } => Some("the slot's last worker to stop"),
        };
        Some(WorkerState {
            id: order.id.clone(),
            pid: run.map(|run| run.pid),
            uptime_secs: run.map_or(0, |run| (now - run.began).as_secs()),
            waiting_for: waiting_for.map(str::to_owned),
            failures: history.failures,
            last_failure: history.last_failure.clone(),
            report: if ended.is_some() {
                history.final_report()
            } else {
                run.and(history.report())
            },
            ended,
            ..WorkerState::default()
        })
    }
}

impl Run {
    fn kill_by(&mut self, time: Time) {
        self.kill_at = Some(self.kill_at.map_or(time, |earlier| earlier.min(time)));
    }
}

fn assign(order: &WantedWorker) -> Action {
    Action::Send(ToWorker::Assign(Box::new(order.assignment.clone())))
}
