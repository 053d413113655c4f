//! Keeping a topology's seats on live slots, and their addresses up to date.

use super::View;
use crate::launcher::Slot;
use crate::placement::place;
use crate::record::{Phase, Record, Seat};

/// Gives the record new seats for its revision, in a new epoch.
pub(crate) fn lay_out(record: &mut Record, view: &View<'_>) {
    let mut taken = view.taken.clone();
    record.slots().for_each(|slot| _ = taken.remove(slot));
    let mut slots: Vec<_> = record.seats.iter().map(|seat| seat.slot.clone()).collect();
    slots.resize(record.revision.workers, None);
    let nodes = &view.nodes_for(&record.revision);
    let epoch = record.epoch + 1;
    let seats = place(&slots, &[], nodes, &taken).into_iter().map(|slot| seat(epoch, slot, view));
    record.seats = seats.collect();
    (record.epoch, record.layout, record.moves) = (epoch, epoch, 0);
}

/// The record with lost workers moved and new addresses noted, if there is any of either.
pub(super) fn refresh(record: &Record, view: &View<'_>) -> Option<Record> {
    let mut seats = record.seats.clone();
    for (seat, worker) in seats.iter_mut().zip(view.workers_of(record)) {
        let Some(worker) = worker.filter(|worker| !worker.node.is_empty()) else { continue };
        seat.node.clone_from(&worker.node);
        seat.host.clone_from(view.node(&worker.node).map_or(&worker.node, |node| &node.host));
        seat.address = worker.address.clone().or(seat.address.take());
    }
    let (mut epoch, mut moves) = (record.epoch, record.moves);
    // With no slot to go to, a worker keeps its seat: its node may only be cut off for a while.
    for (index, slot) in new_slots(record, view) {
        epoch = record.epoch + 1;
        moves += u64::from(seats[index].slot.is_some());
        seats[index] = seat(epoch, Some(slot), view);
    }
    (seats != record.seats).then(|| Record { seats, epoch, moves, ..record.clone() })
}

fn new_slots(record: &Record, view: &View<'_>) -> Vec<(usize, Slot)> {
    let seats = 0..record.seats.len();
    let (lost, kept): (Vec<_>, Vec<_>) = seats.partition(|at| view.is_lost(&record.seats[*at]));
    if lost.is_empty() || matches!(record.phase, Phase::Draining { .. }) {
        return Vec::new();
    }
    let kept: Vec<_> = kept.iter().filter_map(|at| record.seats[*at].slot.clone()).collect();
    let slots =
        place(&vec![None; lost.len()], &kept, &view.nodes_for(&record.revision), &view.taken);
    lost.into_iter().zip(slots).filter_map(|(index, slot)| Some((index, slot?))).collect()
}

fn seat(epoch: u64, slot: Option<Slot>, view: &View<'_>) -> Seat {
    let node = slot.as_ref().and_then(|slot| view.node(&slot.node));
    let (node, host) = node.map(|node| (node.id.clone(), node.host.clone())).unwrap_or_default();
    Seat { epoch, slot, node, host, address: None }
}
