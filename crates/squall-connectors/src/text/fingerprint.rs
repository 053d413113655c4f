//! Recognising a source in a later run.

use std::fs;
use std::io::Read;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3;

use super::Source;
use super::error::{Problem, TextError};

/// A source's name and content. Sizes and times would be quicker to take, but an edit can keep
/// both, and restoring a backup changes the times of a file that is the same.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprint {
    /// The same from any working directory.
    pub name: String,
    pub bytes: u64,
    hash: u64,
}

impl Fingerprint {
    /// Reads all of `source`, or refuses it if that would use it up.
    pub fn of(source: &Source) -> Result<Self, TextError> {
        Self::take(source).map_err(|problem| TextError { source: source.clone(), problem })
    }

    fn take(source: &Source) -> Result<Self, Problem> {
        let name = match source {
            Source::File(path) if path.is_file() => fs::canonicalize(path)?.display().to_string(),
            Source::File(_) | Source::Stdin => return Err(Problem::ReadableOnce),
            Source::Builtin(_) => source.to_string(),
        };
        let (mut input, mut chunk) = (source.open_at(0)?, vec![0; 1 << 18]);
        let (mut hasher, mut bytes) = (Xxh3::new(), 0);
        while let length @ 1.. = input.read(&mut chunk)? {
            hasher.update(&chunk[..length]);
            bytes += length as u64;
        }
        Ok(Self { name, bytes, hash: hasher.digest() })
    }
}
