//! How far reading has got.

use encoding_rs::Encoding;
use serde::{Deserialize, Serialize};

/// A place between two lines in a list of sources. The default is the very start.
///
/// Decoding changes the length of text, so only the start of a block has a known offset. A place
/// within one is that offset and a number of lines to pass over.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Position {
    /// The index of the source.
    pub source: usize,
    /// A byte offset in the source at which a line starts.
    pub offset: u64,
    /// The lines of the source that come before `offset`.
    pub lines_before: u64,
    /// The lines after `offset` that have been handed out.
    pub lines_after: u64,
    /// The source's encoding once it is known, since only the first bytes show it.
    pub encoding: Option<&'static Encoding>,
}

impl Position {
    /// The number of the last line handed out from this source, counting from 1.
    pub fn line_number(&self) -> u64 {
        self.lines_before + self.lines_after
    }
}
