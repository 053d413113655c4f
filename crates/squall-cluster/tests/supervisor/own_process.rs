//! A supervisor in a process of its own, under signals.

use std::net::TcpListener;
use std::process::{Child, Command, Stdio};

use rustix::process::Signal;

use crate::fixtures::programs::{args, worker_after};
use crate::fixtures::*;

const TOKEN: &str = "the-token-of-this-cluster";

struct Running {
    supervisor: Child,
    /// The worker's and its child's.
    pids: Vec<u32>,
    rig: Rig,
}

/// It resumes the worker that an earlier one left it, since its Nimbus hangs up on every call.
fn start() -> Running {
    let mut rig = Rig::start();
    let worker =
        rig.worker(&worker_after("env; sleep 600 & echo $$ $! > pids.new; mv pids.new pids"));
    rig.order(std::slice::from_ref(&worker));
    rig.until_acked(10);
    rig.supervisor = None;
    let pids = rig.folder().join(format!("packages/{}/files/pids", worker.package));
    std::fs::remove_file(&pids).unwrap();

    let nimbus = TcpListener::bind("127.0.0.1:0").unwrap();
    let supervisor = Command::new(std::env::current_exe().unwrap())
        .args(args("supervisor"))
        .env("NIMBUS", nimbus.local_addr().unwrap().to_string())
        .env("DATA_DIR", rig.folder())
        .envs([
            ("SQUALL_TOKEN", TOKEN),
            ("HEADER", &format!("Bearer {TOKEN}")),
            ("OTHER", "passed on"),
        ])
        .stdout(Stdio::null())
        .spawn();
    std::thread::spawn(move || nimbus.incoming().for_each(drop));
    let mut running = Running { supervisor: supervisor.unwrap(), pids: Vec::new(), rig };
    let pids = wait_for("the worker", || std::fs::read_to_string(&pids).ok());
    running.pids = pids.split_whitespace().map(|pid| pid.parse().unwrap()).collect();
    running
}

impl Running {
    fn wait_until_all_are_gone(&self) {
        wait_for("the worker and its child to end", || {
            (!self.pids.iter().any(|pid| is_alive(*pid))).then_some(())
        });
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.supervisor.kill().and_then(|()| self.supervisor.wait());
    }
}

#[test]
fn sigkill_leaves_no_orphan_even_if_the_worker_is_frozen() {
    let mut running = start();
    signal(running.pids[0], Signal::STOP);
    running.supervisor.kill().unwrap();
    running.wait_until_all_are_gone();
    running.supervisor.wait().unwrap();
    running.rig.restart();
    running.rig.until(|worker| worker.report.is_some());
}

#[test]
fn sigterm_drains_the_workers_which_never_saw_the_token() {
    let mut running = start();
    let slot = running.rig.folder().join("slots/1");
    let has_reported = || {
        std::fs::read_to_string(&slot)
            .is_ok_and(|text| text.contains("\"past\":{") && text.contains("\"current\":{"))
    };
    wait_for("a report", || has_reported().then_some(()));
    signal(running.supervisor.id(), Signal::TERM);
    assert!(
        wait_for("the supervisor to exit", || running.supervisor.try_wait().unwrap()).success()
    );
    running.wait_until_all_are_gone();
    let log = running.rig.log_on_disk();
    assert_eq!(log.matches("ending: Ok(Drained)").count(), 2);
    assert!(log.contains("OTHER=passed on") && !log.contains(TOKEN));
}
