//! The text that the benchmark counts.

use std::collections::HashSet;
use std::fmt;
use std::hash::BuildHasher;
use std::path::Path;

use squall::Failure;

/// A text in memory for the life of the process, split into lines beforehand so that every
/// contender starts from the same place.
#[derive(Clone, Copy)]
pub(super) struct Text {
    pub(super) lines: &'static [&'static str],
    pub(super) words: u64,
}

impl Text {
    pub(super) fn load(path: Option<&Path>) -> Result<Self, Failure> {
        let text: &'static str = match path {
            None => generate(),
            Some(path) => std::fs::read_to_string(path)
                .map_err(|error| format!("cannot read {}: {error}", path.display()))?,
        }
        .leak();
        match text.split_whitespace().count() as u64 {
            0 => Err("the text has no words".into()),
            words => Ok(Self { lines: text.lines().collect::<Vec<_>>().leak(), words }),
        }
    }

    /// Ten words to a line, and no word twice.
    pub(super) fn of_distinct_words(words: u64) -> Self {
        let word = |n: u64| format!("w{n}{}", if n.is_multiple_of(10) { '\n' } else { ' ' });
        let text: &'static str = (1..=words).map(word).collect::<String>().leak();
        Self { lines: text.lines().collect::<Vec<_>>().leak(), words }
    }

    /// How many lines make at least `words` words, in whole repeats of the text.
    pub(super) fn lines_for(&self, words: u64) -> usize {
        words.div_ceil(self.words).max(1) as usize * self.lines.len()
    }
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let distinct: HashSet<_> = self.lines.iter().flat_map(|l| l.split_whitespace()).collect();
        let (lines, words) = (self.lines.len(), self.words);
        write!(f, "a text of {lines} lines and {words} words, {} distinct", distinct.len())
    }
}

/// About a novel's worth of lines, with word frequencies by Zipf's law and rare words longer.
fn generate() -> String {
    const VOCABULARY: f64 = 100_000.0;
    let hash = |a: u64, b: u64| foldhash::quality::FixedState::with_seed(1851).hash_one((a, b));
    let mut text = String::new();
    for position in 1..=210_000 {
        let uniform = hash(0, position) as f64 / u64::MAX as f64;
        let rank = VOCABULARY.powf(uniform) as u64;
        let letters = 1 + u64::from(rank.ilog2()) / 3 + hash(rank, 0) % 5;
        text.extend((1..=letters).map(|at| char::from(b'a' + (hash(rank, at) % 26) as u8)));
        text.push(if position % 10 == 0 { '\n' } else { ' ' });
    }
    text
}
