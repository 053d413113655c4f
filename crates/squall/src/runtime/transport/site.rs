//! One worker's place among those of its topology.

use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use crate::state::Tenure;
use crate::worker::protocol::{Assignment, Secret};

pub(crate) struct Site {
    pub(crate) topology_id: String,
    pub(super) layout: u64,
    pub(super) secret: Secret,
    pub(crate) worker: usize,
    /// By worker, a number that those on one machine share.
    pub(crate) nodes: Vec<u32>,
    /// By worker, the highest epoch that it is known to have.
    epochs: Vec<AtomicU64>,
    /// The least round that the next deployment may have.
    round: AtomicU64,
}

impl Site {
    /// `None` unless the worker is one of the peers.
    pub(crate) fn new(assignment: &Assignment) -> Option<Self> {
        let Assignment { id, layout, secret, worker, peers, .. } = assignment;
        peers.get(*worker)?;
        let first_on = |node: &str| peers.iter().take_while(|peer| peer.node != node).count();
        Some(Self {
            topology_id: id.clone(),
            layout: *layout,
            secret: secret.clone(),
            worker: *worker,
            nodes: peers.iter().map(|peer| first_on(&peer.node) as u32).collect(),
            epochs: peers.iter().map(|peer| peer.epoch.into()).collect(),
            round: AtomicU64::new(0),
        })
    }

    pub(crate) fn workers(&self) -> usize {
        self.nodes.len()
    }

    pub(crate) fn tenure(&self) -> Tenure {
        Tenure { topology_id: self.topology_id.clone(), epoch: self.epoch_of(self.worker) }
    }

    pub(super) fn epoch_of(&self, worker: usize) -> u64 {
        self.epochs[worker].load(SeqCst)
    }

    /// Notes a peer's epoch, and says whether that is its latest.
    pub(super) fn note_epoch(&self, peer: usize, epoch: u64) -> bool {
        self.epochs[peer].fetch_max(epoch, SeqCst) <= epoch
    }

    /// The round of a new deployment.
    pub(crate) fn take_round(&self) -> u64 {
        self.round.fetch_add(1, SeqCst)
    }

    pub(super) fn catch_up_to(&self, round: u64) {
        self.round.fetch_max(round, SeqCst);
    }
}
