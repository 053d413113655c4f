//! Tests that need Python's packages or Cargo. `cargo xtask integration projects` runs them.

mod pystorm;
mod starters;
mod streamparse;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// The `bin` folder of a virtualenv with pystorm and streamparse. As a whole PATH, it has no Java.
fn python_bin() -> PathBuf {
    std::env::var_os("SQUALL_TEST_PYTHON").expect("run cargo xtask integration projects").into()
}

fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// Each word of `text` with how often it has come so far, written by `line` and sorted.
fn running_counts(text: &str, line: impl Fn(&str, u32) -> String) -> Vec<String> {
    let mut counts = BTreeMap::<&str, u32>::new();
    let count = |word| line(word, *counts.entry(word).and_modify(|n| *n += 1).or_insert(1));
    let mut lines = Vec::from_iter(text.split_whitespace().map(count));
    lines.sort();
    lines
}

fn as_json(word: &str, count: u32) -> String {
    format!(r#"{{"word":"{word}","count":{count}}}"#)
}
