//! What Squall's other crates need of this one. None of it is promised to anyone else: they pin
//! this crate's exact version.

pub use crate::worker::process::{WorkerEvent, WorkerProcess};
pub use crate::worker::protocol::{
    Assignment, ComponentReport, Description, ErrorReport, FromWorker, LinkCertificate, Outcome,
    Peer, Report, Secret, Stage, ToWorker, WORKER_VARIABLE,
};
