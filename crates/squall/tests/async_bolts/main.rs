//! Async bolts: in the simulation, and on real threads against a server on loopback.
#![cfg(feature = "tokio")]

mod calls;
mod faults;
mod fixtures;
mod lifecycle;
mod markers;
mod over_tcp;
