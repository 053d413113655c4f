//! What is asked of Nimbus. A field that it does not know is refused, so no slip goes unheeded.
//! That is why fields at their defaults are left out: an older Nimbus can then take the request.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::config::Config;

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Runs an uploaded package. The answer comes once it is described, checked, stored and placed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SubmitRequest {
    /// The checksum that the upload gave.
    pub package: String,
    /// The topology's name; the one that the program gives if absent.
    #[serde(skip_serializing_if = "is_default")]
    pub name: Option<String>,
    /// Keys that override the program's configuration.
    #[serde(skip_serializing_if = "is_default")]
    pub config: Config,
    /// The number of workers; if absent `topology.workers`, or else one.
    #[serde(skip_serializing_if = "is_default")]
    pub workers: Option<usize>,
    /// Makes no component until the topology is activated.
    #[serde(skip_serializing_if = "is_default")]
    pub inactive: bool,
}

/// Drains a topology, and starts it again in another layout. If the new workers do not all come to
/// run, it goes back to the old layout, and the error is `rolled_back`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RebalanceRequest {
    /// The number of workers; as it is if absent.
    #[serde(skip_serializing_if = "is_default")]
    pub workers: Option<usize>,
    /// Executors by component. Components that are not named keep theirs.
    #[serde(skip_serializing_if = "is_default")]
    pub parallelism: BTreeMap<String, usize>,
    /// Keys to change in the configuration.
    #[serde(skip_serializing_if = "is_default")]
    pub config: Config,
    /// How long the drain may take; the message timeout if absent.
    #[serde(skip_serializing_if = "is_default")]
    pub wait_ms: Option<u64>,
    /// Says what would be done, and does nothing.
    #[serde(skip_serializing_if = "is_default")]
    pub dry_run: bool,
    /// Answers once the order is stored, and not once it is carried out.
    #[serde(skip_serializing_if = "is_default")]
    pub detach: bool,
}

/// Swaps in another package, as a rebalance swaps in another layout. Checkpoints are kept, and so
/// are the configuration, workers and parallelism that earlier requests set.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct UpdateRequest {
    /// The checksum that the upload gave.
    pub package: String,
    /// Keys to change in the configuration.
    #[serde(skip_serializing_if = "is_default")]
    pub config: Config,
    /// How long the drain may take; the message timeout if absent.
    #[serde(skip_serializing_if = "is_default")]
    pub wait_ms: Option<u64>,
    /// How long the new workers have to start; two minutes if absent.
    #[serde(skip_serializing_if = "is_default")]
    pub start_timeout_ms: Option<u64>,
    /// Answers once the order is stored, and not once it is carried out.
    #[serde(skip_serializing_if = "is_default")]
    pub detach: bool,
}

/// Drains a topology and removes it. A second request can shorten the wait.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct KillRequest {
    /// How long the drain may take; the message timeout if absent.
    #[serde(skip_serializing_if = "is_default")]
    pub wait_ms: Option<u64>,
    /// Answers once the order is stored, and not once the topology is gone.
    #[serde(skip_serializing_if = "is_default")]
    pub detach: bool,
}

/// Reads one worker's log.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LogRequest {
    /// The worker, from 0.
    pub worker: usize,
    /// Without a cursor, how many of the last lines to give; 100 if absent.
    pub lines: Option<usize>,
    /// From an earlier answer: gives what was written since.
    pub cursor: Option<String>,
}
