//! What the harness asks of one run: words of the form `key=value`.

use std::collections::HashMap;
use std::error::Error;

pub(crate) type Outcome<T> = Result<T, Box<dyn Error + Send + Sync>>;

pub(crate) struct Job(HashMap<String, String>);

impl Job {
    pub(crate) fn new(words: &[String]) -> Self {
        let pairs = words.iter().filter_map(|word| word.split_once('='));
        Self(pairs.map(|(key, value)| (key.to_owned(), value.to_owned())).collect())
    }

    pub(crate) fn text(&self, key: &str) -> Outcome<&str> {
        Ok(self.0.get(key).ok_or_else(|| format!("the job has no {key}"))?)
    }

    pub(crate) fn number(&self, key: &str) -> Outcome<usize> {
        Ok(self.text(key)?.parse().map_err(|error| format!("{key}: {error}"))?)
    }

    /// The input, in memory for the life of the process.
    pub(crate) fn lines(&self) -> Outcome<&'static [&'static str]> {
        let text: &'static str = std::fs::read_to_string(self.text("input")?)?.leak();
        Ok(text.lines().collect::<Vec<_>>().leak())
    }
}
