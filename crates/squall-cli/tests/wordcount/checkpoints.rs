//! `--checkpoint-dir`: what is resumed, and what is refused.

use std::fs;
use std::process::Child;

use tempfile::TempDir;

use crate::command::{Outcome, finish, plain_count, prose, run, wordcount};

/// A working directory, whose counts keep their checkpoints in `state`.
pub struct Folder(pub TempDir);

impl Folder {
    pub fn with(files: &[(&str, &[u8])]) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        files.iter().for_each(|(name, bytes)| folder.write(name, bytes));
        folder
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.0.path().join(name), bytes).unwrap();
    }

    pub fn start(&self, arguments: &[&str]) -> Child {
        let arguments = [arguments, &["--all", "--checkpoint-dir", "state"]].concat();
        wordcount(&arguments).current_dir(&self.0).spawn().unwrap()
    }

    pub fn count(&self, arguments: &[&str]) -> Outcome {
        finish(self.start(arguments))
    }

    /// The number of the newest record. A run writes one as it starts, and one for each checkpoint.
    pub fn newest_record(&self) -> u64 {
        let entries = fs::read_dir(self.0.path().join("state/wordcount")).into_iter().flatten();
        let names = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap());
        names.filter_map(|name| name.strip_prefix("checkpoint-")?.parse().ok()).max().unwrap_or(0)
    }
}

/// The lines that a run says it did not need to count again.
pub fn resumed_after(outcome: &Outcome) -> Option<u64> {
    outcome.stderr.split_once("resumed after ")?.1.split_once(' ')?.0.parse().ok()
}

#[test]
fn a_completed_count_prints_the_same_totals_again_at_any_parallelism() {
    let text = prose(500);
    let folder = Folder::with(&[("a", text.as_bytes())]);
    for (run, tasks) in ["2", "2", "5", "1"].into_iter().enumerate() {
        let outcome = folder.count(&["a", "--parallelism", tasks]);
        assert_eq!(outcome.table(), plain_count(&text), "run {run}");
        assert_eq!(resumed_after(&outcome), (run > 0).then_some(500), "{}", outcome.stderr);
        assert!(outcome.stderr.contains("lines: 500 "), "{}", outcome.stderr);
    }
}

#[test]
fn other_files_or_another_encoding_are_refused_and_spoil_nothing() {
    let folder = Folder::with(&[("a", b"sea air\n"), ("b", b"sea\n"), ("c", b"fog\n")]);
    folder.count(&["a", "b"]).table();
    for (arguments, reason) in [
        (&["a"][..], "number of files was 2"),
        (&["a", "b", "c"], "number of files was 2"),
        (&["b", "a"], "in place of"),
        (&["a", "c"], "in place of"),
        (&["a", "b", "--encoding", "latin1"], "without --encoding"),
    ] {
        folder.count(arguments).assert_refused(&["cannot resume", reason, "delete state"]);
    }
    assert_eq!(folder.count(&["./a", "b"]).table(), "2\tsea\n1\tair\n");
}

#[test]
fn a_file_that_has_changed_is_refused() {
    let folder = Folder::with(&[("a", b"sea air\n")]);
    folder.count(&["a"]).table();
    for (text, reason) in
        [("sea\n", "now has 4"), ("sea air\nfog\n", "now has 12"), ("sea fog\n", "has changed")]
    {
        folder.write("a", text);
        folder.count(&["a"]).assert_refused(&["cannot resume", reason]);
    }
    folder.write("a", "sea air\n");
    assert_eq!(folder.count(&["a"]).table(), "1\tair\n1\tsea\n");
}

#[test]
fn a_damaged_checkpoint_is_named() {
    let folder = Folder::with(&[("a", b"sea air\n")]);
    folder.count(&["a"]).table();
    let name = format!("checkpoint-{:020}", folder.newest_record());
    folder.write(&format!("state/wordcount/{name}"), "SQUALLCP");
    folder.count(&["a"]).assert_refused(&[&name, "damaged"]);
}

#[test]
fn input_that_cannot_be_read_again_is_refused() {
    let outcome = run(&["-", "--checkpoint-dir", "state"], &[], b"sea");
    outcome.assert_refused(&["standard input cannot be read a second time"]);
    if cfg!(unix) {
        let folder = Folder::with(&[]);
        let made = std::process::Command::new("mkfifo").arg(folder.0.path().join("pipe")).status();
        assert!(made.unwrap().success());
        folder.count(&["pipe"]).assert_refused(&["pipe cannot be read a second time"]);
    }
}

#[test]
fn a_location_that_is_a_file_is_refused() {
    Folder::with(&[("state", b"")]).count(&[]).assert_refused(&["state"]);
}

#[cfg(not(feature = "s3"))]
#[test]
fn s3_without_its_feature_names_the_feature() {
    // Were the library's feature on after all, it must have no credentials to try anywhere.
    let mut command = wordcount(&["--checkpoint-dir", "s3://bucket/prefix"]);
    command.env_clear().env("AWS_EC2_METADATA_DISABLED", "true");
    finish(command.spawn().unwrap()).assert_refused(&["--features s3"]);
}
