//! What Nimbus answers.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::TopologySummary;
use crate::config::Config;
use crate::runtime::Counts;
use crate::topology::StormTopology;
use crate::tuple::TaskId;

/// All about one topology on a cluster. Counts start again at a move, a rebalance or an update.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TopologyInfo {
    /// Its name, status and size.
    pub summary: TopologySummary,
    /// The SHA-256 of its package.
    pub package: String,
    /// The graph as the program built it, with secrets masked. A grouping from a newer Squall reads
    /// as [`Custom`](crate::Grouping::Custom), with its name.
    #[serde(deserialize_with = "super::newer_spec::deserialize")]
    pub spec: StormTopology,
    /// The configuration in force, with secrets masked.
    pub config: Config,
    /// The totals over all workers. Except under checkpoints, `restarts` includes workers that were
    /// restarted or moved.
    pub counts: Counts,
    /// Sorted by id.
    pub components: Vec<ComponentInfo>,
    /// In order, from worker 0.
    pub workers: Vec<WorkerInfo>,
    /// The latest errors of each component, oldest first.
    pub errors: Vec<ErrorInfo>,
}

/// One component, over all workers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ComponentInfo {
    /// Its id.
    pub id: String,
    /// What it is.
    pub kind: ComponentKind,
    /// Its tasks.
    pub num_tasks: usize,
    /// The executors that run them.
    pub num_executors: usize,
    /// Their totals.
    pub counts: Counts,
}

/// What a component is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ComponentKind {
    /// A source of tuples.
    Spout,
    /// A source of a table.
    StateSpout,
    /// A step.
    Bolt,
    /// A kind from a newer Squall.
    #[serde(other)]
    Unknown,
}

/// One worker as it is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct WorkerInfo {
    /// Its number, from 0.
    pub worker: usize,
    /// The supervisor or node that it is on, if it has one.
    pub node: Option<String>,
    /// Its slot there, if nodes have slots.
    pub slot: Option<u16>,
    /// Where its peers reach it, as `HOST:PORT`.
    pub address: Option<String>,
    /// Its process on that node.
    pub pid: Option<u32>,
    /// How far it has come.
    pub status: WorkerStatus,
    /// What it waits for or why it is down, unless it runs.
    pub message: Option<String>,
    /// Whole seconds since its process started.
    pub uptime_secs: u64,
    /// How often it was restarted where it is.
    pub restarts: u64,
    /// Its tasks, by component.
    pub components: BTreeMap<String, TaskGroup>,
    /// Their totals.
    pub counts: Counts,
}

/// How far a worker has come. It displays in lower case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum WorkerStatus {
    /// There is no slot for it.
    Unplaced,
    /// It is being fetched or started, or waits for its peers.
    Starting,
    /// It is ready, and starts its tasks once the topology is activated.
    Inactive,
    /// All of its tasks have started.
    Running,
    /// It died, and will be started again.
    Restarting,
    /// Its spouts have stopped, and it ends once all has settled.
    Draining,
    /// It has ended for good.
    Ended,
    /// Its node has not been heard from.
    #[serde(other)]
    Unknown,
}

impl std::fmt::Display for WorkerStatus {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

/// The tasks that one component has in one worker.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TaskGroup {
    /// The tasks.
    pub tasks: Vec<TaskId>,
    /// How many executors run them.
    pub executors: usize,
}

/// An error that a task reported.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ErrorInfo {
    /// The component.
    pub component: String,
    /// The task.
    pub task: TaskId,
    /// The worker that it was in.
    pub worker: usize,
    /// Milliseconds since the Unix epoch.
    pub time_ms: u64,
    /// The error.
    pub message: String,
}

/// The layout that a submit, rebalance or update gave a topology, or that a dry run would.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Changed {
    /// The topology's name.
    pub name: String,
    /// The id of the submission.
    pub id: String,
    /// In order, from worker 0.
    pub workers: Vec<WorkerPlan>,
    /// What the operator should know.
    pub warnings: Vec<String>,
}

/// Where one worker goes, and what it runs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct WorkerPlan {
    /// The supervisor, unless a scheduler picks the node.
    pub node: Option<String>,
    /// The slot there.
    pub slot: Option<u16>,
    /// Its tasks, by component.
    pub components: BTreeMap<String, TaskGroup>,
}

/// How a kill went.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Killed {
    /// Whether every worker settled all that it had in time. False if the kill was not waited for.
    pub drained: bool,
    /// The last totals over all workers.
    pub counts: Counts,
}

/// A piece of a worker's log.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct LogChunk {
    /// The text as it was written, control characters included. It is empty if nothing is new.
    pub text: String,
    /// Give this to read on from here.
    pub cursor: String,
}

/// A package that Nimbus has. It is dropped after an hour unless a topology uses it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Uploaded {
    /// Its SHA-256, in lower-case hexadecimal.
    pub package: String,
    /// Its size.
    pub bytes: u64,
}
