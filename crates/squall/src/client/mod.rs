//! Talking to a cluster's Nimbus over HTTP.

pub(crate) mod api;
#[cfg(feature = "client")]
pub(crate) mod transport;
