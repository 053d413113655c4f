//! The routes and JSON of Nimbus's API. It is a kept format: add fields only with defaults.

mod answers;
mod blank;
mod error;
mod newer_spec;
mod requests;
pub mod routes;
mod summaries;

pub use answers::{
    Changed, ComponentInfo, ComponentKind, ErrorInfo, Killed, LogChunk, TaskGroup, TopologyInfo,
    Uploaded, WorkerInfo, WorkerPlan, WorkerStatus,
};
pub use blank::Blank;
pub use error::{ApiError, ErrorCode};
pub use requests::{KillRequest, LogRequest, RebalanceRequest, SubmitRequest, UpdateRequest};
pub use summaries::{
    ClusterSummary, NimbusStat, NimbusSummary, SupervisorSummary, TopologySummary,
};
