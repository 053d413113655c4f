//! The supervisor's way to Nimbus.

use std::io::Write;
use std::time::Duration;

use serde::de::IgnoredAny;
use squall::internal::{ApiError, Transport};

use crate::protocol::{self, Heartbeat, JobResult, Orders, Poll};

const ANSWER_TIMEOUT: Duration = Duration::from_secs(30);

/// The calls of the [`protocol`]. Each blocks, for a bounded time. A [`Transport`] makes them over
/// HTTP; a Nimbus in the same process can take them directly.
pub trait NimbusLink: Send + Sync {
    /// Says how the supervisor stands.
    fn heartbeat(&self, heartbeat: &Heartbeat) -> Result<(), ApiError>;

    /// Waits a while for other orders than those seen.
    fn poll(&self, poll: &Poll) -> Result<Option<Orders>, ApiError>;

    /// Gives the result of a job.
    fn answer(&self, result: &JobResult) -> Result<(), ApiError>;

    /// Writes the package with this checksum to `sink`.
    fn download(&self, checksum: &str, sink: &mut dyn Write) -> Result<(), ApiError>;
}

impl NimbusLink for Transport {
    fn heartbeat(&self, heartbeat: &Heartbeat) -> Result<(), ApiError> {
        self.exchange::<IgnoredAny>(
            protocol::HEARTBEAT_ROUTE,
            heartbeat,
            protocol::HEARTBEAT_TIMEOUT,
        )
        .map(drop)
    }

    fn poll(&self, poll: &Poll) -> Result<Option<Orders>, ApiError> {
        self.exchange(protocol::ORDERS_ROUTE, poll, protocol::POLL_TIMEOUT)
    }

    fn answer(&self, result: &JobResult) -> Result<(), ApiError> {
        self.exchange::<IgnoredAny>(protocol::RESULT_ROUTE, result, ANSWER_TIMEOUT).map(drop)
    }

    fn download(&self, checksum: &str, sink: &mut dyn Write) -> Result<(), ApiError> {
        Transport::download(self, checksum, sink).map(drop)
    }
}
