//! Errors and warnings, shown with the lines that they are about.

use std::collections::BTreeSet;
use std::fmt;
use std::path::{Path, PathBuf};

use super::files::TextFile;
use crate::yaml::{Kind, Location, Node, Problem};

const MOST_SHOWN: usize = 30;
const MOST_COLUMNS: usize = 120;

/// What comes with text that is copied from a web page, a chat or a word processor.
const LOOKALIKES: [(&[char], &str); 4] = [
    (&['\u{a0}', '\u{202f}', '\u{3000}'], "a no-break or wide space, which is not read as a space"),
    (&['\u{200b}', '\u{2060}', '\u{feff}'], "an invisible character"),
    (&['“', '”', '‘', '’'], "curly quotes, which are not read as quotes"),
    (&['：', '，'], "a wide colon or comma, which is not read as punctuation"),
];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Severity {
    Error,
    Warning,
    /// A warning that the engine gives by itself when the topology starts.
    EngineWarning,
}

/// What was found wrong in a definition. It displays as a compiler's output does.
#[derive(Default)]
pub struct Diagnostics {
    files: Vec<TextFile>,
    /// Sorted by place. An alias makes the same mistake at the same place twice.
    found: BTreeSet<(Option<Location>, Severity, String)>,
    /// Values that are known to be wrong, so that more errors about them would be noise.
    muted: BTreeSet<Location>,
    errors: usize,
}

impl Diagnostics {
    /// Gives the file's number, for its locations.
    pub(super) fn add_file(&mut self, file: TextFile) -> usize {
        self.files.push(file);
        self.files.len() - 1
    }

    pub(super) fn paths(&self) -> Vec<PathBuf> {
        self.files.iter().map(|file| file.path.clone()).collect()
    }

    pub(super) fn error(&mut self, Problem { at, message }: Problem) {
        self.errors += 1;
        if !at.is_some_and(|at| self.muted.contains(&at)) {
            self.found.insert((at, Severity::Error, message));
        }
    }

    pub(super) fn warn(&mut self, Problem { at, message }: Problem) {
        self.found.insert((at, Severity::Warning, message));
    }

    pub(super) fn warn_as_the_engine_will(&mut self, Problem { at, message }: Problem) {
        self.found.insert((at, Severity::EngineWarning, message));
    }

    /// The value, or else records the error.
    pub(super) fn keep<T>(&mut self, result: Result<T, Problem>) -> Option<T> {
        result.map_err(|problem| self.error(problem)).ok()
    }

    pub(super) fn mute(&mut self, at: Location) {
        self.muted.insert(at);
    }

    /// Problems with a config value are shown at its key, so the key is muted with the value.
    pub(super) fn mute_keys_of_muted(&mut self, config: &Node) {
        let Kind::Map(entries) = &config.kind else { return };
        for entry in entries.iter() {
            if self.has_muted(&entry.value) {
                self.mute(entry.at);
            }
        }
    }

    fn has_muted(&self, node: &Node) -> bool {
        match &node.kind {
            Kind::List(items) => items.iter().any(|item| self.has_muted(item)),
            Kind::Map(entries) => entries.iter().any(|entry| self.has_muted(&entry.value)),
            _ => self.muted.contains(&node.at),
        }
    }

    /// It rises with each error, even one that is not shown.
    pub(super) fn error_count(&self) -> usize {
        self.errors
    }

    /// `file:line`, for a message about another place.
    pub(super) fn name(&self, at: Location) -> String {
        format!("{}:{}", self.files[at.file].path.display(), at.line)
    }

    /// Leaves out what the engine will log anyway, for a caller that goes on to run the topology.
    pub fn without_engine_warnings(mut self) -> Self {
        self.found.retain(|(_, severity, _)| *severity != Severity::EngineWarning);
        self
    }

    pub fn is_empty(&self) -> bool {
        self.found.is_empty()
    }
}

impl From<Problem> for Diagnostics {
    fn from(problem: Problem) -> Self {
        let mut diagnostics = Self::default();
        diagnostics.error(problem);
        diagnostics
    }
}

impl fmt::Display for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut found = Vec::from_iter(&self.found);
        found.sort_by_key(|(_, severity, _)| *severity != Severity::Error);
        for (index, (at, severity, message)) in found.iter().take(MOST_SHOWN).enumerate() {
            let gap = if index == 0 { "" } else { "\n\n" };
            let label = if *severity == Severity::Error { "error" } else { "warning" };
            write!(f, "{gap}{label}: {message}")?;
            if let Some(at) = at {
                let TextFile { path, text, .. } = &self.files[at.file];
                write_excerpt(f, path, text, *at)?;
            }
        }
        match found.len().saturating_sub(MOST_SHOWN) {
            0 => Ok(()),
            more => write!(f, "\n\nand {more} more"),
        }
    }
}

impl fmt::Debug for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Diagnostics {}

fn write_excerpt(f: &mut fmt::Formatter<'_>, path: &Path, text: &str, at: Location) -> fmt::Result {
    let Location { line, column, width, .. } = at;
    let source = text.split('\n').nth(line.saturating_sub(1)).unwrap_or_default();
    let skipped = if column > MOST_COLUMNS { column - MOST_COLUMNS / 2 } else { 0 };
    let visible = |c: char| if c.is_control() { ' ' } else { c };
    let shown: String = source.chars().skip(skipped).take(MOST_COLUMNS).map(visible).collect();
    let before = column.saturating_sub(skipped + 1);
    let (indent, marks) = (" ".repeat(before), "^".repeat(width.min(MOST_COLUMNS - before)));
    let margin = " ".repeat(line.to_string().len());
    write!(f, "\n{margin}--> {}:{line}:{column}", path.display())?;
    write!(f, "\n{line} | {}\n{margin} | {indent}{marks}", shown.trim_end())?;
    match LOOKALIKES.iter().find(|(characters, _)| source.contains(*characters)) {
        Some((_, note)) => write!(f, "\n{margin} = note: this line has {note}"),
        None => Ok(()),
    }
}
