//! The service behind every API.

use std::io::Read;

use squall::internal::{
    ApiError, ErrorCode, KillRequest, LogRequest, RebalanceRequest, SubmitRequest, UpdateRequest,
    Uploaded,
};
use squall::{Changed, ClusterSummary, Config, Killed, LogChunk, TopologyInfo};

use crate::store::Member;

/// One Nimbus, for callers in its own process. Clones are the same Nimbus.
///
/// Calls block, so make them from plain threads. On a standby all but [`status`](Self::status),
/// [`config`](Self::config) and [`check_name`](Self::check_name) fail with `NotMaster`.
#[derive(Clone)]
pub struct Nimbus {}

/// This Nimbus among the others.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NimbusStatus {
    /// This one.
    pub this: Member,
    /// The master, if one is known.
    pub master: Option<Member>,
    /// Every live Nimbus, with those two.
    pub members: Vec<Member>,
}

fn unbuilt<T>() -> Result<T, ApiError> {
    Err(ApiError::new(ErrorCode::Internal, "Nimbus is not built yet"))
}

impl Nimbus {
    /// Who is there, and who is in charge.
    pub fn status(&self) -> NimbusStatus {
        NimbusStatus::default()
    }

    /// The configuration that the cluster gives topologies by default, with secrets masked.
    pub fn config(&self) -> Config {
        Config::new()
    }

    /// Whether a topology could have this name. It does not ask whether one has.
    pub fn check_name(&self, _name: &str) -> Result<(), ApiError> {
        unbuilt()
    }

    /// The cluster and its topologies.
    pub fn cluster_summary(&self) -> Result<ClusterSummary, ApiError> {
        unbuilt()
    }

    /// All about the topology with this name.
    pub fn topology_info(&self, _name: &str) -> Result<TopologyInfo, ApiError> {
        unbuilt()
    }

    /// Takes a package.
    pub fn upload(&self, _package: &mut dyn Read) -> Result<Uploaded, ApiError> {
        unbuilt()
    }

    /// Runs an uploaded package.
    pub fn submit(&self, _request: SubmitRequest) -> Result<Changed, ApiError> {
        unbuilt()
    }

    /// Has spouts asked for tuples.
    pub fn activate(&self, _name: &str) -> Result<(), ApiError> {
        unbuilt()
    }

    /// Stops asking spouts for tuples.
    pub fn deactivate(&self, _name: &str) -> Result<(), ApiError> {
        unbuilt()
    }

    /// Changes a topology's workers, parallelism or configuration.
    pub fn rebalance(&self, _name: &str, _request: RebalanceRequest) -> Result<Changed, ApiError> {
        unbuilt()
    }

    /// Swaps in another package.
    pub fn update(&self, _name: &str, _request: UpdateRequest) -> Result<Changed, ApiError> {
        unbuilt()
    }

    /// Drains a topology and removes it.
    pub fn kill(&self, _name: &str, _request: KillRequest) -> Result<Killed, ApiError> {
        unbuilt()
    }

    /// Reads a worker's log.
    pub fn logs(&self, _name: &str, _request: &LogRequest) -> Result<LogChunk, ApiError> {
        unbuilt()
    }
}
