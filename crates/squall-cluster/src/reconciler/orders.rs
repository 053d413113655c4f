//! The workers that a record asks for.

use squall::internal::{Assignment, Peer};

use crate::launcher::WantedWorker;
use crate::record::{Phase, Record, Seat};

pub(crate) fn orders(record: &Record, is_elastic: bool) -> Vec<WantedWorker> {
    let drain_wait_ms = match record.phase {
        Phase::Completed { .. } => return Vec::new(),
        Phase::Draining { wait_ms, .. } => Some(wait_ms),
        Phase::Running | Phase::Trying { .. } => None,
    };
    let peer = |seat: &Seat| Peer {
        address: seat.address.clone(),
        node: seat.host.clone(),
        epoch: seat.epoch,
    };
    let (revision, config) = (&record.revision, record.revision.config_in_force());
    let assignment = Assignment {
        name: record.name.clone(),
        id: record.id.clone(),
        layout: record.layout,
        shape: Some(revision.description.shape.clone()),
        default_config: revision.default_config.clone(),
        config: revision.config.clone(),
        parallelism: revision.parallelism.clone(),
        peers: record.seats.iter().map(peer).collect(),
        secret: record.secret.clone(),
        certificate: record.certificate.clone(),
        active: record.active,
        ..Assignment::default()
    };
    let seats = record.seats.iter().enumerate();
    seats
        .filter(|(_, seat)| is_elastic || seat.slot.is_some())
        .map(|(worker, seat)| WantedWorker {
            id: record.worker_id(worker),
            slot: seat.slot.clone().filter(|_| !is_elastic),
            package: revision.package.clone(),
            config: config.clone(),
            assignment: Assignment { worker, ..assignment.clone() },
            drain_wait_ms,
        })
        .collect()
}
