//! What a worker reports of its tasks each second. It is a kept format: add fields only with defaults.
//!
//! Totals only rise, from zero at [`WorkerMetrics::started_ms`]. Whoever reads them makes the rates.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Distribution;
use crate::component::FailKind;
use crate::runtime::Counts;
use crate::tuple::TaskId;

/// All that one worker has measured.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct WorkerMetrics {
    /// When its totals were zero, in milliseconds since the Unix epoch.
    pub started_ms: u64,
    /// The time from then to this report, by a steady clock.
    pub elapsed_secs: f64,
    /// Its tasks.
    pub tasks: Vec<TaskMetrics>,
    /// The last checkpoint, from the worker that commits them.
    pub checkpoint: Option<CheckpointMetrics>,
    /// The latest causes of failure.
    pub causes: Vec<FailureCause>,
    /// The latest dead letters, oldest first.
    pub dead_letters: Vec<SampledTuple>,
    /// What tapped components emitted, and tapped sinks received, in the last few seconds, oldest first.
    pub tapped: Vec<SampledTuple>,
}

/// One task.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TaskMetrics {
    /// Its component.
    pub component: String,
    /// Its id.
    pub task: TaskId,
    /// The first task of its executor.
    pub executor: TaskId,
    /// What only rises.
    #[serde(default)]
    pub totals: TaskTotals,
    /// How it stands now.
    #[serde(default)]
    pub levels: TaskLevels,
    /// What its own code measures.
    #[serde(default)]
    pub custom: BTreeMap<String, CustomMetric>,
}

/// What a task has done. Its latencies are those of its streams, merged.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TaskTotals {
    /// Its counts.
    pub counts: Counts,
    /// The time that it was at work, a call still under way included, and waits for room left out.
    pub busy_secs: f64,
    /// The time that it was held back by those after it, a wait still under way included.
    pub backpressure_secs: f64,
    /// A bolt's inputs, with its ticks.
    pub inputs: Vec<InputTotals>,
    /// Its output streams.
    pub outputs: Vec<OutputTotals>,
}

/// What a bolt's task has taken from one stream.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct InputTotals {
    /// The component that emits it.
    pub component: String,
    /// The stream.
    pub stream: String,
    /// Calls to `execute`.
    pub executed: u64,
    /// Tuples that it acked.
    pub acked: u64,
    /// Tuples that it failed, dropped or died on.
    pub failed: u64,
    /// The time in `execute`.
    #[serde(skip_serializing_if = "Distribution::is_empty")]
    pub execute_latency: Distribution,
    /// The time from `execute` to the ack.
    #[serde(skip_serializing_if = "Distribution::is_empty")]
    pub process_latency: Distribution,
}

/// What a task has sent on one stream.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct OutputTotals {
    /// The stream.
    pub stream: String,
    /// Emits.
    pub emitted: u64,
    /// Copies sent to tasks.
    pub transferred: u64,
    /// A spout's trees that it heard `ack` for.
    pub acked: u64,
    /// A spout's trees that it heard `fail` for, or that were open when it died.
    pub failed: u64,
    /// A spout's time from its emit to the ack of the tree.
    #[serde(skip_serializing_if = "Distribution::is_empty")]
    pub complete_latency: Distribution,
}

/// What waits at a task.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TaskLevels {
    /// The bytes of the tuples that wait for it.
    pub queued_bytes: u64,
    /// How long the oldest of those has waited.
    pub queue_wait_secs: f64,
    /// A spout's open trees.
    pub pending: u64,
    /// The tuples that a bolt holds with no verdict.
    pub held: u64,
    /// How long it has had the oldest of those, or been in its present call.
    pub oldest_held_secs: f64,
    /// The tracked tuples that it has held past the message timeout, without renewing that.
    pub overdue: u64,
    /// How far a spout is behind its source, if it says: records, or bytes of files.
    pub lag: Option<u64>,
}

/// A measure that a component's own code keeps.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CustomMetric {
    /// A total.
    Counter(u64),
    /// A finite level.
    Gauge(f64),
    /// The values recorded.
    Histogram(Distribution),
}

/// A committed checkpoint.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CheckpointMetrics {
    /// Its number.
    pub id: u64,
    /// Its size as stored.
    pub bytes: u64,
    /// When it was committed, in milliseconds since the Unix epoch.
    pub committed_ms: u64,
    /// The time from its barrier to its commit.
    pub duration_secs: f64,
}

/// Failures that are alike: of one spout, at one bolt, in one way, with errors that differ only in
/// details such as numbers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FailureCause {
    /// The same for the same cause, in any worker.
    pub key: String,
    /// The spout whose trees failed; none for untracked tuples and for rollbacks.
    pub spout: Option<String>,
    /// The broad cause.
    pub kind: FailKind,
    /// The bolt that failed the tuple, dropped it or still had it, if that is known.
    pub component: Option<String>,
    /// For a timeout, where the tuple was at that bolt.
    #[serde(default)]
    pub stall: Option<Stall>,
    /// How many failed so.
    pub count: u64,
    /// When the first did, in milliseconds since the Unix epoch.
    pub first_ms: u64,
    /// The last few, oldest first.
    pub examples: Vec<FailureExample>,
}

/// Where a tuple was when its tree timed out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stall {
    /// The bolt held it, and had given no verdict.
    Held,
    /// The bolt's `execute` had not returned.
    Executing,
    /// It waited in the bolt's queue.
    #[serde(other)]
    Queued,
}

/// One failure. Its texts are cut to a bound, with secrets masked.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FailureExample {
    /// When, in milliseconds since the Unix epoch.
    pub time_ms: u64,
    /// The spout's task.
    pub spout_task: Option<TaskId>,
    /// The values that the spout emitted, as text.
    pub message: Option<String>,
    /// The bolt's task.
    pub task: Option<TaskId>,
    /// The values of the tuple that the bolt had, as text.
    pub tuple: Option<String>,
    /// The bolt's error, or else what went wrong.
    pub error: String,
    /// The time from the spout's emit to the failure.
    pub age_secs: Option<f64>,
    /// For a timeout, how long the bolt had had the tuple.
    pub held_secs: Option<f64>,
}

/// A copy of a tuple. Long values are cut, and secrets masked.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SampledTuple {
    /// Rises with each sample that its worker takes.
    pub sequence: u64,
    /// When, in milliseconds since the Unix epoch.
    pub time_ms: u64,
    /// The component that emitted it, or the sink that received it.
    pub component: String,
    /// Its task.
    pub task: TaskId,
    /// The component that it came from, if a sink received it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub received_from: Option<String>,
    /// The stream.
    pub stream: String,
    /// The names of its fields.
    pub fields: Vec<String>,
    /// Its values, in the same order.
    pub values: Vec<serde_json::Value>,
}
