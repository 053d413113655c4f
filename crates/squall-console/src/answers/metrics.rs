//! What a topology has done in a window of time, and how it stands now.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use squall::{ComponentKind, TaskId, TopologyStatus};

/// One topology over one window. Its counts go on through restarts, rebalances and updates.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Metrics {
    /// Its name.
    pub name: String,
    /// The id of the submission.
    pub id: String,
    /// Its status.
    pub status: TopologyStatus,
    /// Now, by the server's clock.
    pub time_ms: u64,
    /// The time that the figures cover: near the window, or less if less is known.
    pub covered_secs: f64,
    /// The whole. `emitted`, `acked`, `failed` and the complete latency are those of its spouts,
    /// `capacity`, `backpressure` and the ages are the greatest, and the rest are sums.
    pub topology: Measures,
    /// What limits it now, whatever the window.
    pub bottleneck: Bottleneck,
    /// Sorted by id.
    pub components: Vec<ComponentMetrics>,
    /// Every subscription.
    pub edges: Vec<Edge>,
    /// The last checkpoint.
    pub checkpoint: Option<Checkpoint>,
    /// Checkpoints committed in the window.
    pub checkpoints: u64,
    /// Returns to the last checkpoint in the window.
    pub rollbacks: u64,
    /// Deaths of workers in the window.
    pub worker_restarts: u64,
}

/// What is measured of a task, a component or a topology.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Measures {
    /// In the window.
    pub counts: Tally<u64>,
    /// Those in a second.
    pub rates: Tally<f64>,
    /// A spout's time from an emit to the ack of its tree.
    pub complete_latency: Option<Spread>,
    /// A bolt's time in `execute`.
    pub execute_latency: Option<Spread>,
    /// A bolt's time from `execute` to its ack.
    pub process_latency: Option<Spread>,
    /// The share of the window that it was at work, from 0 to 1. A component's is that of its busiest
    /// executor.
    pub capacity: f64,
    /// The share of the window that it was held back by those after it. A component's is the mean.
    pub backpressure: f64,
    /// Now, the bytes of the tuples that wait for it.
    pub queued_bytes: u64,
    /// Now, how long the oldest of those has waited.
    pub queue_wait_secs: f64,
    /// Now, a spout's open trees.
    pub pending: u64,
    /// Now, the tuples that a bolt holds with no verdict.
    pub held: u64,
    /// Now, how long it has had the oldest of those, or been in its present call.
    pub oldest_held_secs: f64,
    /// Now, the tracked tuples that it has held past the message timeout, without renewing that.
    pub overdue: u64,
    /// Now, how far a spout is behind its source, if it says: records, or bytes of files.
    pub lag: Option<u64>,
}

/// Events by kind.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Tally<N> {
    /// Tuples emitted.
    pub emitted: N,
    /// Copies of them sent to tasks.
    pub transferred: N,
    /// Calls to a bolt's `execute`, ticks included.
    pub executed: N,
    /// A spout's trees that were acked, or the tuples that a bolt acked.
    pub acked: N,
    /// A spout's trees that failed, or the tuples that a bolt failed, dropped or died on.
    pub failed: N,
    /// Untracked tuples that a bolt failed or died on.
    pub lost: N,
    /// Tuples that the engine emitted again.
    pub retries: N,
    /// Tuples that the engine gave up on.
    pub dead_letters: N,
    /// Tuples that came to a window behind the watermark.
    pub late: N,
    /// Errors reported.
    pub errors: N,
    /// Restarts of tasks.
    pub restarts: N,
}

/// How some values were spread. Latencies are in seconds. Percentiles are within 7%; a task has them
/// for windows up to a minute and for all time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Spread {
    /// How many there were; at least one.
    pub count: u64,
    /// Their mean.
    pub mean: f64,
    /// The median.
    pub p50: Option<f64>,
    /// The 90th percentile.
    pub p90: Option<f64>,
    /// The 99th percentile.
    pub p99: Option<f64>,
    /// The greatest.
    pub max: Option<f64>,
}

/// One component, over all workers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ComponentMetrics {
    /// Its id.
    pub id: String,
    /// What it is.
    pub kind: ComponentKind,
    /// How it stands now, whatever the window.
    pub state: State,
    /// Its figures, as fields of this object.
    #[serde(flatten)]
    pub measures: Measures,
    /// What a bolt took from each stream, ticks included.
    pub inputs: Vec<Input>,
    /// What it sent on each stream.
    pub outputs: Vec<Output>,
    /// What its own code measures, by name.
    pub custom: BTreeMap<String, Custom>,
    /// Its tasks that have reported, by id.
    pub tasks: Vec<TaskMetrics>,
}

/// How a component stands, in a word. The first that fits is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    /// It is what the [`Bottleneck`] names as too slow.
    Bottleneck,
    /// Tuples time out while it has them, or it is in a call that does not return.
    Stalled,
    /// It is a bolt that fails tuples, or a component whose tasks die.
    Failing,
    /// It mostly waits for those after it.
    HeldBack,
    /// Tuples pass.
    Flowing,
    /// None do.
    Idle,
    /// None of its tasks is heard from.
    #[serde(other)]
    Unknown,
}

/// One task.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TaskMetrics {
    /// Its id.
    pub task: TaskId,
    /// The first task of its executor.
    pub executor: TaskId,
    /// Its worker.
    pub worker: usize,
    /// Its figures, as fields of this object.
    #[serde(flatten)]
    pub measures: Measures,
    /// What it took from each stream.
    pub inputs: Vec<Input>,
    /// What it sent on each stream.
    pub outputs: Vec<Output>,
}

/// What a bolt took from one stream in the window.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Input {
    /// The component that emits it; `__system` for ticks.
    pub component: String,
    /// The stream.
    pub stream: String,
    /// Calls to `execute`.
    pub executed: u64,
    /// Tuples acked.
    pub acked: u64,
    /// Tuples that it failed, dropped or died on.
    pub failed: u64,
    /// Calls in a second.
    pub rate: f64,
    /// The time in `execute`.
    pub execute_latency: Option<Spread>,
    /// The time from `execute` to the ack.
    pub process_latency: Option<Spread>,
}

/// What was sent on one stream in the window.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Output {
    /// The stream.
    pub stream: String,
    /// Emits.
    pub emitted: u64,
    /// Copies sent to tasks.
    pub transferred: u64,
    /// A spout's trees that were acked.
    pub acked: u64,
    /// A spout's trees that failed.
    pub failed: u64,
    /// Emits in a second.
    pub rate: f64,
    /// A spout's time from an emit to the ack of its tree.
    pub complete_latency: Option<Spread>,
}

/// One bolt's subscription to one stream.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Edge {
    /// The component that emits.
    pub from: String,
    /// The stream.
    pub stream: String,
    /// The bolt.
    pub to: String,
    /// As a definition names it, such as `shuffle`, `fields` or `local_or_shuffle`.
    pub grouping: String,
    /// The fields of its key, if it has one.
    pub fields: Vec<String>,
    /// The tuples that the bolt took in the window.
    pub count: u64,
    /// Those in a second.
    pub rate: f64,
}

/// A measure that a component's own code keeps, over all its tasks.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Custom {
    /// What was added in the window.
    Counter {
        /// In all.
        count: u64,
        /// In a second.
        rate: f64,
    },
    /// A level.
    Gauge {
        /// The sum over the tasks, now.
        value: f64,
    },
    /// What was recorded in the window.
    Histogram {
        /// `null` if nothing was.
        values: Option<Spread>,
    },
}

/// A committed checkpoint.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Checkpoint {
    /// Its number.
    pub id: u64,
    /// Its size as stored.
    pub bytes: u64,
    /// The time since it was committed.
    pub age_secs: f64,
    /// The time from its barrier to its commit.
    pub duration_secs: f64,
}

/// What limits a topology, or why nothing is named.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Bottleneck {
    /// The finding.
    pub kind: BottleneckKind,
    /// The component that it is about, if any.
    pub component: Option<String>,
    /// The task, if it is about one.
    pub task: Option<TaskId>,
    /// What and why, as a plain sentence.
    pub summary: String,
    /// What to do about it, if anything.
    pub advice: Option<String>,
}

/// The kinds of [`Bottleneck`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BottleneckKind {
    /// A bolt is at work nearly all the time.
    SlowBolt,
    /// One task of a bolt is, and gets far more tuples than the others.
    HotTask,
    /// A spout is, and the bolts keep up.
    SlowSpout,
    /// A bolt is in a call that does not return, or holds the tuples that the spouts wait for.
    Stalled,
    /// A bolt fails most of its tuples.
    Failing,
    /// The spouts wait for acks, though no bolt is busy.
    PendingLimit,
    /// The spouts wait, and the work is spread so that no one component is the limit.
    Spread,
    /// Nothing limits it: it keeps up with its sources.
    None,
    /// No tuples flow.
    Idle,
    /// Too little is known, as when workers are starting or down.
    #[serde(other)]
    Unknown,
}
