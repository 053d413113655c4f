//! Ready-made spouts and bolts, written against Squall's public API.
//!
//! Each is a value that holds its settings, made in code or read by serde. A [`Source`] becomes a
//! spout and a [`Step`] a bolt, through the methods that [`Connect`] gives a
//! [`TopologyBuilder`](squall::TopologyBuilder).

mod connect;
mod duration;
mod json;
mod setup_error;

pub use connect::{Connect, Source, Step};
pub use setup_error::SetupError;
