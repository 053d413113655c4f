//! What a supervisor and Nimbus say to each other.
//!
//! The supervisor makes all calls, with a [`Transport`](squall::internal::Transport), which finds
//! the master. Each may be sent twice. It needs two loops:
//!
//! - It posts a [`Heartbeat`] each [`HEARTBEAT_INTERVAL`], and at once when a worker changes in more
//!   than its counts. A node that is silent for five seconds loses its workers.
//! - It posts a [`Poll`], which Nimbus holds until there are other [`Orders`] or [`POLL_HOLD`] has
//!   passed, and posts the next at once.
//!
//! It posts a [`JobResult`] for each [`Job`], and fetches packages with `Transport::download`. When
//! no master answers, it keeps to its last orders, and tries again a few times a second.
//!
//! Supervisors and Nimbuses are upgraded one at a time, so this is a kept format: add fields only
//! with defaults, and raise [`VERSION`] for what an older peer would misread.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use squall::LogChunk;
use squall::internal::Description;

use crate::launcher::{Node, WantedWorker, WorkerId, WorkerState};
use crate::store::Term;

/// Nimbus refuses a supervisor with a greater one.
pub const VERSION: u32 = 1;

/// `POST` takes a [`Heartbeat`], and gives `{}`.
pub const HEARTBEAT_ROUTE: &str = "/api/squall/v1/supervisors/heartbeat";
/// `POST` takes a [`Poll`], and gives [`Orders`], or `null` if there are no new ones.
pub const ORDERS_ROUTE: &str = "/api/squall/v1/supervisors/orders";
/// `POST` takes a [`JobResult`], and gives `{}`.
pub const RESULT_ROUTE: &str = "/api/squall/v1/supervisors/result";

/// The longest time between heartbeats.
pub const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(1);
/// How long to wait for a heartbeat's answer before trying the next Nimbus. It is short, so that a
/// frozen master is left before its successor takes this node for dead.
pub const HEARTBEAT_TIMEOUT: Duration = Duration::from_secs(2);
/// The longest that Nimbus holds a poll.
pub const POLL_HOLD: Duration = Duration::from_secs(3);
/// How long to wait for a poll's answer before trying the next Nimbus.
pub const POLL_TIMEOUT: Duration = Duration::from_secs(5);
/// How long after orders of one term a supervisor refuses those of a lower one. They come from a
/// deposed master, which will notice; if they go on, the store was wiped and counts from the start.
pub const TERM_MEMORY: Duration = Duration::from_secs(60);
/// The most that Nimbus takes in one message.
pub const MAX_MESSAGE_BYTES: usize = 16 << 20;
/// The most text that one read of a log gives.
pub const MAX_LOG_CHUNK_BYTES: usize = 1 << 20;

/// How a supervisor and its workers stand.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Heartbeat {
    /// [`VERSION`].
    pub protocol: u32,
    /// The supervisor.
    pub node: Node,
    /// Each worker of its last orders.
    pub workers: Vec<WorkerState>,
}

/// Asks for orders.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Poll {
    /// [`VERSION`].
    pub protocol: u32,
    /// The [`Node::id`].
    pub node: String,
    /// The [`Orders::tag`] last received, if any.
    pub seen: Option<String>,
}

/// All that Nimbus wants of one supervisor.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Orders {
    /// The master's term. See [`TERM_MEMORY`].
    pub term: Term,
    /// Tells these orders from any others.
    pub tag: String,
    /// Its workers, each with a slot. Any other is to be stopped at once.
    pub workers: Vec<WantedWorker>,
    /// Each job is in all orders until it is answered or given up, so start only those that are new.
    pub jobs: Vec<Job>,
}

/// Something to do once, which takes no slot.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Job {
    /// Never used again, by any master.
    pub id: String,
    /// What to do.
    pub task: Task,
}

/// What a job is.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Task {
    /// Fetch, check and prepare a package, and run it until it has described its topology. Nimbus
    /// waits a quarter of an hour at most, to allow for an installer.
    Describe {
        /// Its SHA-256.
        package: String,
    },
    /// Read the log of the worker with this name and index, whatever its epoch. It may have ended.
    ReadLog {
        /// The worker.
        worker: WorkerId,
        /// Without a cursor, how many of the last lines to give.
        lines: usize,
        /// From an earlier chunk: give what was written since, without waiting for more.
        cursor: Option<String>,
    },
    /// A job of a newer Nimbus, which is answered with a failure.
    #[serde(other)]
    Unknown,
}

/// The answer to a job.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct JobResult {
    /// The [`Job::id`].
    pub job: String,
    /// What came of it.
    pub outcome: JobOutcome,
}

/// What came of a job.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum JobOutcome {
    /// The package's topology.
    Described(Box<Description>),
    /// A piece of a log.
    Log(LogChunk),
    /// Why it could not be done, in words for the person who asked.
    Failed(String),
}
