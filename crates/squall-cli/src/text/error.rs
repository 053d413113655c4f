//! Why text could not be read.

use std::{fmt, io};

use encoding_rs::Encoding;

use super::{MAX_LINE_BYTES, Source};

/// A problem, and the source that has it. It displays as one line that names the fix.
#[derive(Debug)]
pub struct TextError {
    pub(super) source: Source,
    pub(super) problem: Problem,
}

#[derive(Debug)]
pub(super) enum Problem {
    Io(io::Error),
    Directory,
    /// A pipe or a device, where a checkpoint needs a file.
    ReadableOnce,
    /// The first bytes show what the file is, and it is nothing that can be read.
    Unreadable {
        what: &'static str,
        fix: &'static str,
    },
    Malformed {
        line: u64,
        encoding: &'static Encoding,
    },
    Nul {
        line: u64,
    },
    LongLine {
        line: u64,
    },
}

impl From<io::Error> for Problem {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

impl fmt::Display for TextError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let source = &self.source;
        match &self.problem {
            Problem::Io(error) => write!(f, "cannot read {source}: {error}"),
            Problem::Directory => write!(f, "{source} is a directory; name the files in it"),
            Problem::ReadableOnce => write!(
                f,
                "{source} cannot be read a second time, which resuming from a checkpoint needs; \
                 save it to a file, or leave out --checkpoint-dir"
            ),
            Problem::Unreadable { what, fix } => write!(f, "{source} looks like {what}; {fix}"),
            Problem::Malformed { line, encoding } => write!(
                f,
                "{source}, line {line}: not valid {}; name the file's encoding with --encoding, \
                 such as windows-1252 or shift_jis",
                encoding.name()
            ),
            Problem::Nul { line } => write!(
                f,
                "{source}, line {line}: has a NUL, so it is binary data or in another encoding; \
                 for UTF-16 pass --encoding utf-16le or utf-16be, and convert UTF-32 to UTF-8"
            ),
            Problem::LongLine { line } => write!(
                f,
                "{source}, line {line}: longer than the limit of {} MiB; break it into shorter lines",
                MAX_LINE_BYTES >> 20
            ),
        }
    }
}

impl std::error::Error for TextError {}
