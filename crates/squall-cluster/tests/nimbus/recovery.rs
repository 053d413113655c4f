//! Restarts, and what is found damaged after them.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;
use squall::internal::routes;
use squall::{Killed, TopologyStatus};
use squall_cluster::{ClusterOptions, NimbusServer, run_cluster};

use crate::fixtures::*;

#[test]
#[ignore = "not a test: another test starts it as a cluster"]
fn cluster_process() {
    let nimbus = options(std::env::var("DATA_DIR").unwrap().as_ref());
    run_cluster(ClusterOptions { nimbus, slots: 2 }, |server| eprintln!("{}", server.url()))
        .unwrap();
}

#[test]
fn sigterm_stops_a_cluster_and_its_next_start_resumes_from_checkpoints() {
    let directory = tempfile::tempdir().unwrap();
    let mut process = KilledOnDrop(
        Command::new(std::env::current_exe().unwrap())
            .args(["--exact", "recovery::cluster_process", "--ignored", "--nocapture"])
            .env("DATA_DIR", directory.path())
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap(),
    );
    let mut lines = BufReader::new(process.0.stderr.take().unwrap()).lines();
    let api = Api::at(&lines.next().unwrap().unwrap());
    api.submit("run", json!({"workers": 2, "config": {"squall.checkpoints": true}})).unwrap();
    api.await_flow("numbers");
    let before = eventually(|| api.info("numbers"), |info| info.counts.checkpoints > 1);
    let refusal = NimbusServer::start(options(directory.path())).err().unwrap();
    assert!(refusal.0.contains("another Squall is using"), "{refusal}");

    kill_process(Pid::from_child(&process.0), Signal::TERM).unwrap();
    let child = std::cell::RefCell::new(&mut process.0);
    assert!(
        eventually(|| child.borrow_mut().try_wait().unwrap(), Option::is_some).unwrap().success()
    );
    for pid in pids(&before) {
        assert!(!fs::exists(format!("/proc/{}", pid.unwrap())).unwrap(), "a worker is left");
    }

    let (_server, api) = cluster(directory.path(), 2);
    assert_eq!(api.await_flow("numbers").summary.id, before.summary.id);
    let log = eventually(|| api.log("numbers"), |log| log.matches("run from ").count() > 1);
    assert!(!log.rsplit("run from ").next().unwrap().starts_with("0."), "{log}");
}

struct KilledOnDrop(std::process::Child);

impl Drop for KilledOnDrop {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[test]
fn a_killed_worker_is_restarted_alone_and_counted() {
    let directory = tempfile::tempdir().unwrap();
    let (_server, api) = cluster(directory.path(), 2);
    api.submit("", json!({"workers": 2})).unwrap();
    let before = pids(&api.await_flow("numbers"));
    kill_process(Pid::from_raw(before[1].unwrap() as i32).unwrap(), Signal::KILL).unwrap();
    eventually(|| api.info("numbers"), |info| info.workers[1].restarts == 1);
    let after = api.await_flow("numbers");
    assert_eq!(
        (after.workers[0].pid, after.counts.restarts),
        (before[0], 1),
        "{}",
        api.log("numbers")
    );
}

#[test]
fn a_lost_package_or_a_damaged_record_fails_only_its_topology() {
    let directory = tempfile::tempdir().unwrap();
    let (server, api) = cluster(directory.path(), 3);
    for name in ["whole", "lost", "torn"] {
        api.submit(name, json!({"name": name})).unwrap();
    }
    let package = api.info("lost").package;
    drop(server);
    fs::remove_file(directory.path().join("packages").join(package)).unwrap();
    let record = directory.path().join("store/records/topology.torn");
    fs::write(&record, &fs::read(&record).unwrap()[..200]).unwrap();

    let (_server, api) = cluster(directory.path(), 3);
    assert_eq!(api.await_flow("whole").summary.status, TopologyStatus::Active);
    for (name, words) in [("lost", "is lost"), ("torn", "is damaged")] {
        let listed = api.listed(name).unwrap();
        assert_eq!(listed.status, TopologyStatus::Failed);
        assert!(listed.error_info.as_ref().unwrap().contains(words), "{listed:?}");
    }
    api.update("lost", &program::package("found")).unwrap();
    assert_eq!(api.await_flow("lost").summary.status, TopologyStatus::Active);
    api.post::<Killed>(&routes::kill("torn"), json!({})).unwrap();
    assert!(!record.exists());
}
