//! Several Nimbuses on a real ensemble. `cargo xtask integration zookeeper` runs them.

mod fixture;
mod hosts;
mod refusals;
mod store;
