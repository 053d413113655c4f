//! The cluster at one moment, arranged for the reconciler's questions.

use std::collections::{BTreeMap, BTreeSet};

use squall::internal::Stage;

use crate::launcher::{Node, Observation, Slot, WorkerId, WorkerState};
use crate::record::{Record, Revision, Seat};

pub(crate) struct View<'a> {
    pub(crate) observation: &'a Observation,
    /// Milliseconds since the Unix epoch.
    pub(crate) now_ms: u64,
    /// The slots that records hold, on live nodes or not.
    pub(crate) taken: BTreeSet<Slot>,
    nodes: BTreeMap<&'a str, &'a Node>,
    workers: BTreeMap<&'a WorkerId, &'a WorkerState>,
}

impl<'a> View<'a> {
    pub(crate) fn new<'r>(
        observation: &'a Observation,
        records: impl Iterator<Item = &'r Record>,
        now_ms: u64,
    ) -> Self {
        Self {
            observation,
            now_ms,
            taken: records.flat_map(Record::slots).cloned().collect(),
            nodes: observation.nodes.iter().map(|node| (node.id.as_str(), node)).collect(),
            workers: observation.workers.iter().map(|worker| (&worker.id, worker)).collect(),
        }
    }

    pub(crate) fn node(&self, id: &str) -> Option<&'a Node> {
        self.nodes.get(id).copied()
    }

    pub(crate) fn total_slots(&self) -> usize {
        self.observation.nodes.iter().map(|node| node.slots.len()).sum()
    }

    /// The nodes in whose slots a revision can run.
    pub(super) fn nodes_for(&self, revision: &Revision) -> Vec<Node> {
        let nodes = self.observation.nodes.iter().filter(|_| !self.observation.is_elastic);
        nodes.filter(|node| node.suits(&revision.platforms)).cloned().collect()
    }

    pub(crate) fn worker(&self, record: &Record, index: usize) -> Option<&'a WorkerState> {
        self.workers.get(&record.worker_id(index)).copied()
    }

    /// The worker in each seat, if it is reported.
    pub(crate) fn workers_of(
        &self,
        record: &Record,
    ) -> impl Iterator<Item = Option<&'a WorkerState>> {
        (0..record.seats.len()).map(move |index| self.worker(record, index))
    }

    /// Whether a seat is known to lack a slot that a worker could run in.
    pub(crate) fn is_lost(&self, seat: &Seat) -> bool {
        let is_gone = |slot: &Slot| match self.node(&slot.node) {
            Some(node) => !node.slots.contains(&slot.number),
            None => self.observation.is_settled,
        };
        !self.observation.is_elastic && seat.slot.as_ref().is_none_or(is_gone)
    }

    /// A new master lets no deadline pass before it has heard how things stand.
    pub(super) fn is_past(&self, deadline_ms: u64) -> bool {
        self.observation.is_settled && self.now_ms >= deadline_ms
    }

    /// Why a worker is not running, in words, unless it is or has ended.
    pub(crate) fn trouble_of(&self, record: &Record, index: usize) -> Option<String> {
        let seat = &record.seats[index];
        let Some(worker) = self.worker(record, index) else {
            return Some(match self.is_lost(seat) {
                true if seat.node.is_empty() => "no slot is free".to_owned(),
                true => format!("its slot on {} is gone, and no other is free", seat.node),
                false => "it has not been heard from yet".to_owned(),
            });
        };
        let awaited = match &worker.report {
            _ if worker.ended.is_some() => return None,
            Some(report) if matches!(report.stage, Stage::Running | Stage::Draining) => {
                return None;
            }
            Some(report) => &report.waiting_for,
            None => &worker.waiting_for,
        };
        let task_error = worker.report.as_ref().and_then(|report| report.errors.last());
        let failure = task_error.map(|error| &error.message).or(worker.last_failure.as_ref());
        Some(match (awaited, failure) {
            (Some(awaited), Some(failure)) => format!("{failure}; waiting for {awaited}"),
            (Some(awaited), None) => format!("waiting for {awaited}"),
            (None, Some(failure)) => failure.clone(),
            (None, None) => "it is starting".to_owned(),
        })
    }
}
