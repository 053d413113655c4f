//! Decides each topology's next record, from its present one, what is observed, and the time.
//!
//! It has no memory and does nothing. Its driver stores a step before it gives the [`orders`] that
//! follow from it, so whichever Nimbus is the master next decides as this one would have.
//!
//! ```text
//! Running ─ kill ──────────────▶ Draining ─▶ removed
//!         ─ a worker completes ▶ Draining ─▶ Completed
//!         ─ rebalance, update ─▶ Draining ─▶ Trying ─▶ Running, the new revision or else the old
//! ```

pub(crate) mod commands;
mod orders;
mod seating;
#[cfg(test)]
mod simulation;
mod view;

use squall::internal::{Outcome, Stage};

pub(crate) use orders::orders;
pub(crate) use seating::lay_out;
pub(crate) use view::View;

use crate::launcher::WorkerState;
use crate::record::{Phase, Record, Revision, Sequel};

/// A new worker that fails this often is taken not to start. Once may be chance.
const FAILURES_TO_GIVE_UP: u64 = 2;
const MAX_REASON_BYTES: usize = 8000;

/// What to do with a record.
#[derive(Debug, PartialEq)]
pub(crate) enum Step {
    Write(Box<Record>),
    Remove,
}

/// The next step, unless there is nothing to do now.
pub(crate) fn step(record: &Record, view: &View<'_>) -> Option<Step> {
    let next = match &record.phase {
        Phase::Completed { .. } => None,
        Phase::Draining { deadline_ms, then, .. } if is_drained(record, *deadline_ms, view) => {
            return Some(after_drain(record, then, view));
        }
        Phase::Draining { .. } => seating::refresh(record, view),
        // It has completed, or a component has ended it. The others are told to drain, so that none
        // is started again while they end.
        _ if view.workers_of(record).flatten().any(|worker| worker.ended.is_some()) => {
            Some(commands::drain(record, None, Sequel::Complete, view.now_ms))
        }
        Phase::Running => seating::refresh(record, view),
        Phase::Trying { .. } if view.workers_of(record).all(|w| has_started(record, w)) => {
            Some(Record { phase: Phase::Running, ..record.clone() })
        }
        Phase::Trying { previous, deadline_ms } => match hindrance(record, *deadline_ms, view) {
            Some(reason) => Some(roll_back(record, previous, reason, view)),
            None => seating::refresh(record, view),
        },
    };
    next.map(|next| Step::Write(Box::new(next)))
}

fn has_completed(record: &Record, view: &View<'_>) -> bool {
    view.workers_of(record).flatten().any(|worker| worker.ended == Some(Outcome::Completed))
}

fn is_drained(record: &Record, deadline_ms: u64, view: &View<'_>) -> bool {
    let mut workers = record.seats.iter().zip(view.workers_of(record));
    view.is_past(deadline_ms)
        || workers.all(|(seat, worker)| worker.map_or(view.is_lost(seat), |w| w.ended.is_some()))
}

fn after_drain(record: &Record, then: &Sequel, view: &View<'_>) -> Step {
    let mut next = record.clone();
    match then {
        Sequel::Remove => return Step::Remove,
        // A job that has completed is not run again only because it was being rebalanced.
        Sequel::Replace { next: revision, start_timeout_ms }
            if revision.package != record.revision.package || !has_completed(record, view) =>
        {
            let previous = Box::new(std::mem::replace(&mut next.revision, (**revision).clone()));
            let deadline_ms = view.now_ms.saturating_add(*start_timeout_ms);
            next.phase = Phase::Trying { previous, deadline_ms };
            lay_out(&mut next, view);
        }
        Sequel::Replace { .. } | Sequel::Complete => complete(&mut next, view),
    }
    Step::Write(Box::new(next))
}

/// Keeps the last reports, and as much of their detail as fits in a record.
fn complete(record: &mut Record, view: &View<'_>) {
    let workers: Vec<_> = view.workers_of(record).collect();
    let failures = workers.iter().flatten().map(|worker| worker.failures);
    record.moves = failures.fold(record.moves, u64::saturating_add);
    let mut reports: Vec<_> = workers.iter().map(|w| w.and_then(|w| w.report.clone())).collect();
    for shed in 0..3 {
        for report in reports.iter_mut().flatten() {
            report.waiting_for = None;
            report.errors.retain(|_| shed < 1);
            report.components.retain(|_, _| shed < 2);
        }
        record.phase = Phase::Completed { ended_ms: view.now_ms, reports: reports.clone() };
        if record.encode().len() <= crate::store::MAX_RECORD_BYTES {
            return;
        }
    }
}

/// The tasks of a topology that has never been active do not start, so being linked must do.
pub(crate) fn has_started(record: &Record, worker: Option<&WorkerState>) -> bool {
    worker.and_then(|worker| worker.report.as_ref()).is_some_and(|report| {
        report.stage == Stage::Running || (report.stage == Stage::Inactive && !record.active)
    })
}

/// Why the revision on trial is to be given up, if it is.
fn hindrance(record: &Record, deadline_ms: u64, view: &View<'_>) -> Option<String> {
    let workers = || view.workers_of(record).enumerate();
    let failing = workers().find_map(|(index, worker)| {
        let worker = worker.filter(|worker| worker.failures >= FAILURES_TO_GIVE_UP)?;
        Some(format!("worker {index} failed: {}", worker.last_failure.as_deref().unwrap_or("")))
    });
    failing.or_else(|| {
        let late = workers().filter(|(_, worker)| !has_started(record, *worker));
        // One that has a process may only be waiting for one that has none.
        let (index, _) = late
            .filter(|_| view.is_past(deadline_ms))
            .min_by_key(|(_, worker)| worker.is_some_and(|worker| worker.report.is_some()))?;
        let why = view.trouble_of(record, index).unwrap_or_default();
        Some(format!("worker {index} did not start in time: {why}"))
    })
}

fn roll_back(record: &Record, previous: &Revision, mut reason: String, view: &View<'_>) -> Record {
    reason.truncate(reason.floor_char_boundary(MAX_REASON_BYTES));
    let (revision, rolled_back) = (previous.clone(), Some(reason));
    let mut next = Record { revision, phase: Phase::Running, rolled_back, ..record.clone() };
    lay_out(&mut next, view);
    next
}
