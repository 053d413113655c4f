//! What can be said with each command, under Storm's names.

use std::time::Duration;

use super::api::{KillRequest, RebalanceRequest, SubmitRequest, UpdateRequest};
use crate::config::Config;

fn millis(time: Duration) -> Option<u64> {
    Some(time.as_millis().try_into().unwrap_or(u64::MAX))
}

/// How to [submit](super::NimbusClient::submit) a topology.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct SubmitOptions(pub(super) SubmitRequest);

impl SubmitOptions {
    /// Active, and with the name and the configuration that its program gives.
    pub fn new() -> Self {
        Self::default()
    }

    /// Names the topology, in place of its program.
    pub fn with_name(self, name: impl Into<String>) -> Self {
        Self(SubmitRequest { name: Some(name.into()), ..self.0 })
    }

    /// Divides its tasks among this many workers, in place of `topology.workers` or else one.
    pub fn with_workers(self, workers: usize) -> Self {
        Self(SubmitRequest { workers: Some(workers), ..self.0 })
    }

    /// Keys that override the program's configuration.
    pub fn with_config(self, config: Config) -> Self {
        Self(SubmitRequest { config, ..self.0 })
    }

    /// Makes no component until the topology is activated.
    pub fn inactive(self) -> Self {
        Self(SubmitRequest { inactive: true, ..self.0 })
    }
}

/// How to [rebalance](super::NimbusClient::rebalance) a topology. What is not set stays as it is.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct RebalanceOptions(pub(super) RebalanceRequest);

impl RebalanceOptions {
    /// No change but that the workers start anew, spread over the supervisors that there are now.
    pub fn new() -> Self {
        Self::default()
    }

    /// The number of workers.
    pub fn with_workers(self, workers: usize) -> Self {
        Self(RebalanceRequest { workers: Some(workers), ..self.0 })
    }

    /// The number of executors of one component, each with one task.
    pub fn with_parallelism(mut self, component: impl Into<String>, executors: usize) -> Self {
        self.0.parallelism.insert(component.into(), executors);
        self
    }

    /// Keys to change in the configuration.
    pub fn with_config(self, config: Config) -> Self {
        Self(RebalanceRequest { config, ..self.0 })
    }

    /// How long the drain may take, in place of the message timeout.
    pub fn with_wait(self, wait: Duration) -> Self {
        Self(RebalanceRequest { wait_ms: millis(wait), ..self.0 })
    }

    /// Gives the layout that would result, and changes nothing.
    pub fn dry_run(self) -> Self {
        Self(RebalanceRequest { dry_run: true, ..self.0 })
    }
}

/// How to [update](super::NimbusClient::update) a topology.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct UpdateOptions(pub(super) UpdateRequest);

impl UpdateOptions {
    /// Keeps the workers, parallelism and configuration that earlier commands set.
    pub fn new() -> Self {
        Self::default()
    }

    /// Keys to change in the configuration.
    pub fn with_config(self, config: Config) -> Self {
        Self(UpdateRequest { config, ..self.0 })
    }

    /// How long the drain may take, in place of the message timeout.
    pub fn with_wait(self, wait: Duration) -> Self {
        Self(UpdateRequest { wait_ms: millis(wait), ..self.0 })
    }

    /// How long the new workers have to start, in place of two minutes.
    pub fn with_start_timeout(self, timeout: Duration) -> Self {
        Self(UpdateRequest { start_timeout_ms: millis(timeout), ..self.0 })
    }
}

/// How to [kill](super::NimbusClient::kill) a topology.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct KillOptions(pub(super) KillRequest);

impl KillOptions {
    /// The drain may take the message timeout.
    pub fn new() -> Self {
        Self::default()
    }

    /// How long the drain may take. A second kill can only shorten it.
    pub fn with_wait(self, wait: Duration) -> Self {
        Self(KillRequest { wait_ms: millis(wait), ..self.0 })
    }
}
