//! How a component declares its streams.

use crate::topology::StreamInfo;
use crate::tuple::{DEFAULT_STREAM, Fields};

/// Collects the streams that a component declares.
#[derive(Debug, Default)]
pub struct OutputFieldsDeclarer {
    pub(crate) streams: Vec<(String, StreamInfo)>,
}

impl OutputFieldsDeclarer {
    /// Declares the default stream.
    pub fn declare(&mut self, fields: impl Into<Fields>) {
        self.declare_stream(DEFAULT_STREAM, fields);
    }

    /// Declares a named stream.
    pub fn declare_stream(&mut self, stream: impl Into<String>, fields: impl Into<Fields>) {
        self.streams.push((stream.into(), StreamInfo::new(fields.into(), false)));
    }

    /// Declares a stream on which each emit names the receiving task, with `emit_direct`.
    pub fn declare_direct_stream(&mut self, stream: impl Into<String>, fields: impl Into<Fields>) {
        self.streams.push((stream.into(), StreamInfo::new(fields.into(), true)));
    }
}
