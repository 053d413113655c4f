//! Talking to a cluster's Nimbus over HTTP.

#[cfg(feature = "client")]
pub(crate) mod access;
pub(crate) mod api;
#[cfg(feature = "client")]
mod nimbus;
#[cfg(feature = "client")]
mod options;
#[cfg(feature = "client")]
mod package;
#[cfg(feature = "client")]
mod readiness;
#[cfg(feature = "client")]
pub(crate) mod transport;

#[cfg(feature = "client")]
pub use self::{
    nimbus::NimbusClient,
    options::{KillOptions, RebalanceOptions, SubmitOptions, UpdateOptions},
    package::Package,
};
