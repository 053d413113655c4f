//! Places in files, and what is wrong at one.

use std::fmt;

/// Some characters on one line of a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Location {
    /// The file's number among those that were read.
    pub file: usize,
    /// From 1.
    pub line: usize,
    /// From 1, in characters.
    pub column: usize,
    pub width: usize,
}

impl Location {
    pub fn start_of(file: usize) -> Self {
        Self { file, line: 1, column: 1, width: 1 }
    }

    /// The place of the character that would follow `text`.
    pub fn after(file: usize, text: &str) -> Self {
        let last = text.rsplit('\n').next().unwrap_or_default();
        Self { file, line: text.split('\n').count(), column: last.chars().count() + 1, width: 1 }
    }

    pub fn problem(self, message: impl Into<String>) -> Problem {
        Problem { at: Some(self), message: message.into() }
    }
}

/// A mistake, in words for the person who made it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub at: Option<Location>,
    pub message: String,
}

impl Problem {
    pub fn new(message: impl Into<String>) -> Self {
        Self { at: None, message: message.into() }
    }

    /// Gives it a place, unless it has a closer one.
    pub fn within(self, at: Location) -> Self {
        Self { at: self.at.or(Some(at)), ..self }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Problem {}
