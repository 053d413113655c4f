//! The engine's behaviour, through its public API and on a real `LocalCluster`.
//!
//! Tests prove things by order and by counts, so that they pass on a loaded machine. Every wait
//! has a deadline.

mod acking;
mod backpressure;
mod blocking;
mod completion;
mod cycles;
mod fixtures;
mod timeouts;
