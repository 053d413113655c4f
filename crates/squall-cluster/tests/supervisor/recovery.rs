//! The supervisor's own restarts, and its files.

use std::fs;

use squall_cluster::supervisor::Supervisor;

use crate::fixtures::programs::worker_after;
use crate::fixtures::*;

#[test]
fn it_keeps_its_id_and_resumes_its_workers_while_nimbus_is_away() {
    let mut rig = Rig::start();
    rig.order(&[rig.worker(&worker_after(""))]);
    let before = rig.until_acked(10);
    rig.desk.change(|papers| papers.is_away = true);
    rig.restart();
    assert!(!is_alive(before.pid.unwrap()));
    let after = rig.until_acked(20);
    assert_eq!(
        (after.node, after.failures, after.report.unwrap().counts.restarts),
        (before.node, 0, 1)
    );
}

#[test]
fn a_worker_that_was_dropped_while_it_was_down_is_not_resumed() {
    let mut rig = Rig::start();
    let worker = rig.worker(&worker_after(""));
    rig.order(std::slice::from_ref(&worker));
    rig.until_acked(10);
    rig.supervisor.take().unwrap().leave();
    assert!(rig.heartbeat().node.slots.is_empty());
    rig.order(&[]);
    rig.restart();
    assert_eq!(rig.log(&worker, None).text.matches("starting worker").count(), 1);
    wait_for("it to be forgotten", || (!rig.folder().join("slots/1").exists()).then_some(()));
}

#[test]
fn damage_to_every_file_costs_only_a_download() {
    let mut rig = Rig::start();
    let worker = rig.worker(&worker_after(""));
    rig.order(std::slice::from_ref(&worker));
    rig.until_acked(10);
    rig.supervisor = None;
    for file in ["supervisor.id", "slots/1", &format!("packages/{}/files/main", worker.package)] {
        let mut bytes = fs::read(rig.folder().join(file)).unwrap();
        let at = bytes.len() - 3;
        bytes[at] ^= 1;
        fs::write(rig.folder().join(file), bytes).unwrap();
    }
    rig.restart();
    assert_eq!(rig.until_acked(10).failures, 0);
    assert_eq!(rig.desk.papers.lock().downloads, 2);
    assert_mentions(rig.log_on_disk(), &["files/main is damaged"]);
}

#[test]
fn a_directory_has_one_supervisor() {
    let rig = Rig::start();
    let error = Supervisor::start_with(&rig.options, rig.desk.clone()).err().unwrap();
    assert_mentions(error, &["another supervisor", &std::process::id().to_string()]);
}
