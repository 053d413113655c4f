//! A Nimbus as a running server.

mod options;

pub use options::{ClusterOptions, NimbusOptions, Security, Service, StartError, TlsFiles};

use crate::nimbus::Nimbus;

/// A Nimbus that serves its API. Dropping it stops it.
pub struct NimbusServer {
    nimbus: Nimbus,
    url: String,
}

impl NimbusServer {
    /// Starts a Nimbus. With the embedded store it is the master when this returns.
    pub fn start(_options: NimbusOptions) -> Result<Self, StartError> {
        Err(StartError("Nimbus is not built yet".to_owned()))
    }

    /// Starts a Nimbus and its own supervisor.
    pub fn start_cluster(options: ClusterOptions) -> Result<Self, StartError> {
        Self::start(options.nimbus)
    }

    /// The service.
    pub fn nimbus(&self) -> &Nimbus {
        &self.nimbus
    }

    /// The API's URL.
    pub fn url(&self) -> &str {
        &self.url
    }
}

/// Runs a Nimbus until SIGTERM or SIGINT. `ready` is called once it serves. It logs to `tracing`.
pub fn run_nimbus(
    options: NimbusOptions,
    ready: impl FnOnce(&NimbusServer),
) -> Result<(), StartError> {
    NimbusServer::start(options).map(|server| ready(&server))
}

/// Runs a cluster on this machine until SIGTERM or SIGINT. Its topologies resume at the next start.
pub fn run_cluster(
    options: ClusterOptions,
    ready: impl FnOnce(&NimbusServer),
) -> Result<(), StartError> {
    NimbusServer::start_cluster(options).map(|server| ready(&server))
}
