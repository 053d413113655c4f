//! What each of the operator's commands makes of a record.

use squall::internal::{ApiError, ErrorCode};

use super::{Step, View};
use crate::launcher::Slot;
use crate::record::{Phase, Record, Revision, Sequel};

/// What workers get beyond their wait, to clean up and be heard from.
const DRAIN_GRACE_MS: u64 = 5000;
/// A year, which is as good as for ever, and overflows no clock.
const LONGEST_WAIT_MS: u64 = 365 * 24 * 3600 * 1000;

pub(crate) fn set_active(record: &Record, active: bool) -> Result<Record, ApiError> {
    match record.phase {
        Phase::Completed { .. }
        | Phase::Draining { then: Sequel::Remove | Sequel::Complete, .. } => Err(busy(record)),
        _ => Ok(Record { active, ..record.clone() }),
    }
}

/// A topology takes one rebalance or update at a time.
pub(crate) fn check_is_steady(record: &Record) -> Result<(), ApiError> {
    if record.phase == Phase::Running { Ok(()) } else { Err(busy(record)) }
}

pub(crate) fn replace(
    record: &Record,
    next: Revision,
    (wait_ms, start_timeout_ms): (Option<u64>, u64),
    now_ms: u64,
) -> Result<Record, ApiError> {
    check_is_steady(record)?;
    let then = Sequel::Replace { next: Box::new(next), start_timeout_ms };
    Ok(Record { rolled_back: None, ..drain(record, wait_ms, then, now_ms) })
}

pub(crate) fn kill(record: &Record, wait_ms: Option<u64>, now_ms: u64) -> Step {
    match record.phase {
        Phase::Completed { .. } => Step::Remove,
        _ => Step::Write(Box::new(drain(record, wait_ms, Sequel::Remove, now_ms))),
    }
}

/// A drain that is under way can only be shortened.
pub(super) fn drain(record: &Record, wait_ms: Option<u64>, then: Sequel, now_ms: u64) -> Record {
    let mut wait = wait_ms.unwrap_or_else(|| record.revision.usual_wait_ms()).min(LONGEST_WAIT_MS);
    let mut deadline = now_ms + wait + DRAIN_GRACE_MS;
    if let Phase::Draining { wait_ms, deadline_ms, .. } = record.phase {
        (wait, deadline) = (wait.min(wait_ms), deadline.min(deadline_ms));
    }
    let phase = Phase::Draining { wait_ms: wait, deadline_ms: deadline, then };
    Record { phase, ..record.clone() }
}

/// Whether the topology called `name` can have slots for `revision` beside the other records.
pub(crate) fn check_room<'a>(
    name: &str,
    revision: &Revision,
    records: impl Iterator<Item = &'a Record>,
    view: &View<'_>,
) -> Result<(), ApiError> {
    let (workers, nodes) = (revision.workers, view.nodes_for(revision));
    let total: usize = nodes.iter().map(|node| node.slots.len()).sum();
    let others: Vec<_> = records.filter(|record| record.name != name).collect();
    let is_suitable = |slot: &&Slot| nodes.iter().any(|node| node.id == slot.node);
    let held = others.iter().flat_map(|record| record.slots()).filter(is_suitable).count();
    let promised = others.iter().map(|record| record.demand()).sum();
    let free = total.saturating_sub(held).min(view.total_slots().saturating_sub(promised));
    if view.observation.is_elastic || workers <= free {
        return Ok(());
    }
    let slots = if workers == 1 { "slot" } else { "slots" };
    let message = format!(
        "too few slots: {name:?} needs {workers} {slots}, and the cluster has {free} free of \
         {total}; ask for fewer workers, add slots, or kill another topology"
    );
    Err(ApiError::new(ErrorCode::NotEnoughSlots, message))
}

fn busy(record: &Record) -> ApiError {
    let why = match record.phase {
        Phase::Draining { then: Sequel::Remove, .. } => "is being killed",
        Phase::Completed { .. } | Phase::Draining { then: Sequel::Complete, .. } => {
            "has completed; submit it to run it again"
        }
        _ => "is being rebalanced or updated; try again when that is done",
    };
    ApiError::new(ErrorCode::WrongStatus, format!("topology {:?} {why}", record.name))
}
