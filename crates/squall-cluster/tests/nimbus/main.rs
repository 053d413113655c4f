//! Nimbus as its users meet it: over HTTP, with real supervisors and workers.

mod failover;
mod fixtures;
mod lifecycle;
mod recovery;
mod security;
