//! What `squall new` makes runs as it is.

use std::path::Path;

use super::{as_json, repository, running_counts};
use crate::folder::{Folder, Running};

const SENTENCES: &str = "the wind backs and the glass falls a squall comes over the water";

#[test]
#[ignore = "needs python3"]
fn the_python_project_counts_words_with_nothing_installed() {
    let folder = Folder::with(&[("other.txt", "naïve end\nend\n")]);
    folder.run(&["new", "words", "--lang", "python"]).expect(0, &[]);
    let outcome = folder.run(&["run", "words/topology.yaml"]).expect(0, &["words completed"]);
    assert_eq!(outcome.sorted_lines(), running_counts(SENTENCES, as_json));
    let outcome = folder.run(&["run", "words/topology.yaml", "--set", "input=../other.txt"]);
    assert_eq!(outcome.expect(0, &[]).sorted_lines(), running_counts("naïve end end", as_json));
}

#[test]
#[ignore = "needs Cargo, and builds the library"]
fn the_rust_project_builds_without_warnings_and_counts_words() {
    let folder = Folder::with(&[]);
    folder.run(&["new", "words", "--lang", "rust"]).expect(0, &[]);
    // With the workspace's versions, profile and folder, most of the build is already done.
    std::fs::copy(repository().join("Cargo.lock"), folder.path("words/Cargo.lock")).unwrap();
    let mut cargo = folder.command(env!("CARGO"), &["run", "--quiet", "--offline"]);
    cargo.current_dir(folder.path("words"));
    cargo.env("CARGO_TARGET_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap());
    let debug = std::env::var("CARGO_PROFILE_DEV_DEBUG");
    cargo.env("CARGO_PROFILE_DEV_DEBUG", debug.as_deref().unwrap_or("line-tables-only"));
    let outcome = Running::start(&mut cargo).finish().expect(0, &["2 acked"]);
    assert!(!outcome.stderr.contains("--> src/main.rs"), "{}", outcome.stderr);
    assert_eq!(outcome.sorted_lines(), running_counts(SENTENCES, |word, n| format!("{word}: {n}")));
}
