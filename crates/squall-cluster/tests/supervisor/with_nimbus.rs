//! A supervisor and a real Nimbus, over HTTP.

use rustix::process::Signal;
use squall::internal::{KillRequest, LogRequest, SubmitRequest};
use squall_cluster::{ClusterOptions, NimbusServer};

use crate::fixtures::programs::worker_after;
use crate::fixtures::*;

#[test]
fn a_submitted_worker_runs_and_its_death_counts_as_one_restart() {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let mut options = ClusterOptions::new(folder.path());
    options.nimbus.listen.set_port(0);
    let server = NimbusServer::start_cluster(options).unwrap();
    let nimbus = server.nimbus();
    wait_for("the supervisor", || nimbus.cluster_summary().unwrap().supervisors.pop());

    let package = worker_after("echo hello").build().unwrap();
    let package = nimbus.upload(&mut package.as_slice()).unwrap().package;
    nimbus.submit(SubmitRequest { package, ..SubmitRequest::default() }).unwrap();
    let until_acked = |acked| {
        let info = || nimbus.topology_info("numbers").unwrap();
        wait_for("acks", || Some(info()).filter(|info| info.counts.acked == acked))
    };
    signal(until_acked(10).workers[0].pid.unwrap(), Signal::KILL);
    assert_eq!(until_acked(20).counts.restarts, 1);
    let log = nimbus.logs("numbers", &LogRequest::default()).unwrap().text;
    assert_eq!(log.matches("hello\n").count(), 2);
    assert!(nimbus.kill("numbers", KillRequest::default()).unwrap().drained);
}
