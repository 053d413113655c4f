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
pub(crate) enum Problem {
    Io(io::Error),
    Directory,
    /// A pipe or a device, where a checkpoint needs a file.
    ReadableOnce,
    /// The first bytes show what the file is, and it is nothing that can be read.
    Unreadable {
        what: &'static str,
        /// With `{encoding}` and `{stdin}` in place of the [`Terms`].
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
        self.problem.describe(&self.source, Terms::COMMAND, f)
    }
}

/// What the reader of a message calls the things that it tells them to change.
#[derive(Clone, Copy)]
struct Terms {
    encoding: &'static str,
    stdin: &'static str,
}

impl Terms {
    const COMMAND: Self = Self { encoding: "--encoding", stdin: "-" };
    const CONNECTOR: Self = Self { encoding: "`encoding`", stdin: "stdin" };
}

impl Problem {
    /// The message for someone whose connector reads `source`.
    pub(crate) fn in_source(&self, source: &str) -> String {
        fmt::from_fn(|f| self.describe(&source, Terms::CONNECTOR, f)).to_string()
    }

    fn describe(
        &self,
        source: &dyn fmt::Display,
        terms: Terms,
        f: &mut fmt::Formatter<'_>,
    ) -> fmt::Result {
        let option = terms.encoding;
        match self {
            Problem::Io(error) => write!(f, "cannot read {source}: {error}"),
            Problem::Directory => write!(f, "{source} is a directory; name the files in it"),
            Problem::ReadableOnce => write!(
                f,
                "{source} cannot be read a second time, which resuming from a checkpoint needs; \
                 save it to a file, or leave out --checkpoint-dir"
            ),
            Problem::Unreadable { what, fix } => {
                let fix = fix.replace("{encoding}", option).replace("{stdin}", terms.stdin);
                write!(f, "{source} looks like {what}; {fix}")
            }
            Problem::Malformed { line, encoding } => write!(
                f,
                "{source}, line {line}: not valid {}; name the file's encoding with {option}, \
                 such as windows-1252 or shift_jis",
                encoding.name()
            ),
            Problem::Nul { line } => write!(
                f,
                "{source}, line {line}: has a NUL, so it is binary data or in another encoding; \
                 for UTF-16 pass {option} utf-16le or utf-16be, and convert UTF-32 to UTF-8"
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
