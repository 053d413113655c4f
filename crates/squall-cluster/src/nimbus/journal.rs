//! Tells the log what has happened to a topology.

use crate::record::{Phase, Record, Sequel};

pub(super) fn note_change(topology: &str, before: Option<&Record>, after: Option<&Record>) {
    let Some(after) = after else { return tracing::info!(topology, "removed") };
    let Some(before) = before.filter(|before| before.id == after.id) else {
        return tracing::info!(topology, "submitted as {}", after.id);
    };
    if before.active != after.active {
        tracing::info!(topology, "{}", if after.active { "activated" } else { "deactivated" });
    }
    if before.layout == after.layout {
        for (index, (was, is)) in before.seats.iter().zip(&after.seats).enumerate() {
            if was.epoch != is.epoch {
                tracing::warn!(topology, "worker {index} had no slot, and goes to {}", is.node);
            }
        }
    }
    match (&after.phase, &after.rolled_back) {
        (phase, _) if *phase == before.phase => {}
        (Phase::Draining { then: Sequel::Remove, .. }, _) => tracing::info!(topology, "killed"),
        (Phase::Draining { .. }, _) => tracing::info!(topology, "draining"),
        (Phase::Trying { .. }, _) => tracing::info!(topology, "starting its new workers"),
        (Phase::Running, None) => tracing::info!(topology, "its new workers are running"),
        (Phase::Running, Some(why)) => tracing::warn!(topology, "rolled back, since {why}"),
        (Phase::Completed { .. }, _) => tracing::info!(topology, "completed"),
    }
}
