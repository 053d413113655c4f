//! A streamparse project. `cargo xtask integration python` runs these.

use std::path::PathBuf;
use std::process::Command;

use rustix::process::Signal;

use crate::fixture::{Cluster, Folder, Process};

const TOPOLOGY: &str = "project/topologies/wordcount.py";

fn python_bin() -> PathBuf {
    std::env::var_os("SQUALL_TEST_PYTHON").expect("run cargo xtask integration python").into()
}

fn quickstart(folder: &Folder) {
    let mut sparse = Command::new(python_bin().join("sparse"));
    // As root, sparse asks for this variable, for the sake of commands that run Leiningen.
    sparse.args(["quickstart", "project"]).current_dir(folder.path("")).env("LEIN_ROOT", "1");
    Process::start(&mut sparse).finish().expect(0, &[]);
}

#[test]
#[ignore = "needs streamparse, and a package index for the cluster's pip"]
fn the_streamparse_quickstart_runs_on_a_cluster_and_leaves_no_child_behind() {
    let mut cluster = Cluster::start(&[]);
    quickstart(&cluster.folder);
    cluster.run(&["submit", TOPOLOGY, "--workers", "2"]).expect(0, &["wordcount is running"]);
    cluster.until("wordcount", |info| info.counts.acked > 0 || info.counts.executed > 100);
    cluster.run(&["info", "wordcount"]).expect(0, &["word_spout", "count_bolt"]);
    // The cluster, two workers, and a child for each of three tasks.
    assert!(cluster.folder.processes().len() >= 6);

    cluster.stop(Signal::KILL);
    cluster.start_again();
    cluster.until_flowing("wordcount");
    cluster.run(&["kill", "wordcount", "-w", "200"]).expect(0, &["wordcount is gone, drained"]);
    cluster.stop(Signal::TERM).expect(0, &[]);
}

#[test]
#[ignore = "needs streamparse"]
fn the_streamparse_quickstart_runs_in_two_workers() {
    let folder = Folder::new();
    quickstart(&folder);
    let mut run = folder.squall(&["run", TOPOLOGY, "--workers", "2"]);
    let mut running = Process::start(run.env("PATH", python_bin()));
    running.until("counted [1,000] words");
    running.end_by(Signal::TERM).expect(0, &["wordcount stopped after", "count_bolt"]);
    folder.wait_until_no_process_is_left();
}
