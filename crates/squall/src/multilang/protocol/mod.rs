//! What host and child say to each other: JSON values, each followed by a line `end`.
//!
//! Nothing here does I/O. The JSON is read by hand because a message must still be understood
//! when one value in it cannot be carried: its anchors say which tuple has to fail. A general
//! parser would refuse it whole, or round a large integer without a word.

mod frames;
mod from_child;
mod handshake;
pub(super) mod read;
pub(super) mod write;

#[cfg(test)]
mod tests;

pub(super) use frames::{Frames, Piece};
pub(super) use from_child::{Emit, Found, FromChild};
pub(super) use handshake::{Context, Handshake};

/// The most bytes in one message.
pub(super) const MAX_MESSAGE_BYTES: usize = 64 << 20;

pub(super) const HEARTBEAT_STREAM: &str = "__heartbeat";

/// The start of some bytes, as text for an error.
pub(super) fn excerpt(bytes: &[u8]) -> String {
    const SHOWN: usize = 200;
    let bytes = bytes.trim_ascii();
    let start = String::from_utf8_lossy(&bytes[..bytes.len().min(SHOWN)]);
    format!("{start}{}", if bytes.len() > SHOWN { "..." } else { "" })
}
