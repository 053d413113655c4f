//! The commands, on a cluster of one machine.

use serde_json::{Value as Json, json};
use squall::internal::{ErrorCode, routes};
use squall::{Changed, Killed, TopologyInfo, TopologyStatus};

use crate::fixtures::*;

#[test]
fn a_topology_is_submitted_paused_resumed_and_drained() {
    let directory = tempfile::tempdir().unwrap();
    let (_server, api) = cluster(directory.path(), 3);
    let name = "größe #1?";
    let submitted = api.submit("", json!({"name": name, "workers": 2, "inactive": true})).unwrap();
    assert_eq!((submitted.workers.len(), submitted.warnings), (2, vec![]));
    let listed = api.listed(name).unwrap();
    assert_eq!(
        (listed.status, listed.num_tasks, listed.num_workers),
        (TopologyStatus::Inactive, 5, 2)
    );
    assert_eq!(api.summary().nimbus.free_port_num, 1);

    assert_eq!(api.post(&routes::activate(name), json!({})), Ok(json!({})));
    let info = api.await_flow(name);
    assert_eq!((info.summary.status, info.summary.error_info), (TopologyStatus::Active, None));
    assert!(api.log(name).contains(" from 0."));
    api.post::<Json>(&routes::deactivate(name), json!({})).unwrap();
    assert_eq!(api.listed(name).unwrap().status, TopologyStatus::Inactive);

    // The wait is far longer than this call is given, so the kill must return once it has drained.
    let killed: Killed = api.post(&routes::kill(name), json!({"wait_ms": u64::MAX})).unwrap();
    assert!(killed.drained && killed.counts.acked > 0, "{killed:?}");
    assert_eq!(killed.counts.acked, killed.counts.emitted);
    assert_eq!((api.listed(name), api.summary().nimbus.free_port_num), (None, 3));
}

#[test]
fn a_rebalance_does_what_its_dry_run_said() {
    let directory = tempfile::tempdir().unwrap();
    let (_server, api) = cluster(directory.path(), 3);
    api.submit("", json!({})).unwrap();
    let before = api.await_flow("numbers");
    let rebalance = |request| api.post::<Changed>(&routes::rebalance("numbers"), request);

    let slip = rebalance(json!({"parallelism": {"sinc": 2}})).unwrap_err();
    assert!(slip.code == ErrorCode::InvalidTopology && slip.message.contains("mean \"sink\""));
    assert_eq!(rebalance(json!({"workers": 4})).unwrap_err().code, ErrorCode::NotEnoughSlots);
    assert_eq!(rebalance(json!({"worker": 2})).unwrap_err().code, ErrorCode::BadRequest);
    let plan =
        rebalance(json!({"workers": 3, "parallelism": {"sink": 6}, "dry_run": true})).unwrap();
    assert_eq!(pids(&api.await_flow("numbers")), pids(&before));

    assert_eq!(rebalance(json!({"workers": 3, "parallelism": {"sink": 6}})).unwrap(), plan);
    let after = api.await_flow("numbers");
    assert_eq!((after.summary.num_tasks, after.workers.len()), (7, 3));
    assert_eq!(
        (after.summary.id, after.workers[0].slot),
        (before.summary.id, before.workers[0].slot)
    );
}

#[test]
fn an_update_keeps_checkpoints_and_one_that_cannot_start_is_undone() {
    let directory = tempfile::tempdir().unwrap();
    let (_server, api) = cluster(directory.path(), 2);
    api.submit("old", json!({"workers": 2, "config": {"squall.checkpoints": true}})).unwrap();
    let before = api.await_flow("numbers");
    assert!(directory.path().join("state/numbers").is_dir());

    let refusal = api.update("numbers", &program::script("echo no such flag >&2; exit 2"));
    assert!(refusal.as_ref().unwrap_err().message.contains("no such flag"), "{refusal:?}");
    assert_eq!(pids(&api.info("numbers")), pids(&before));

    let refusal = api.update("numbers", &program::package("broken")).unwrap_err();
    assert_eq!(refusal.code, ErrorCode::RolledBack, "{refusal}");
    assert!(refusal.message.contains("no such table"), "{refusal}");
    assert_eq!(api.await_flow("numbers").package, before.package);

    api.update("numbers", &program::package("new")).unwrap();
    let log = eventually(|| api.log("numbers"), |log| log.contains("new from "));
    assert!(!log.contains("new from 0."), "{log}");
    assert_eq!(api.await_flow("numbers").summary.error_info, None);
}

#[test]
fn completion_is_recorded_and_frees_the_slots_and_the_name() {
    let directory = tempfile::tempdir().unwrap();
    let (server, api) = cluster(directory.path(), 2);
    let first = api.submit("finite", json!({"workers": 2})).unwrap();
    eventually(|| api.info("numbers"), |info| info.summary.status == TopologyStatus::Completed);
    drop(server);

    let (_server, api) = cluster(directory.path(), 2);
    let info = api.info("numbers");
    assert_eq!(info.summary.status, TopologyStatus::Completed);
    assert_eq!((info.counts.acked, info.counts.executed, info.counts.restarts), (20, 20, 0));
    let refusal = api.post::<Json>(&routes::activate("numbers"), json!({})).unwrap_err();
    assert_eq!(refusal.code, ErrorCode::WrongStatus);
    assert_ne!(api.submit("", json!({"workers": 2})).unwrap().id, first.id);
}

#[test]
fn a_topology_that_a_component_kills_is_not_started_again() {
    let directory = tempfile::tempdir().unwrap();
    let (_server, api) = cluster(directory.path(), 2);
    for workers in [1, 2] {
        api.submit("self-killing", json!({"workers": workers})).unwrap();
        eventually(|| api.info("numbers"), |info| info.summary.status == TopologyStatus::Completed);
    }
}

#[test]
fn a_topology_that_cannot_start_shows_why_and_can_be_killed() {
    let directory = tempfile::tempdir().unwrap();
    let (_server, api) = cluster(directory.path(), 2);
    api.submit("broken", json!({"workers": 2})).unwrap();
    let problem = || api.listed("numbers").unwrap().error_info.unwrap_or_default();
    eventually(problem, |problem| problem.contains("no such table"));
    api.post::<Killed>(&routes::kill("numbers"), json!({"wait_ms": 500})).unwrap();
    assert_eq!(api.listed("numbers"), None);
}

#[test]
fn what_cannot_run_is_refused_with_its_cause() {
    let directory = tempfile::tempdir().unwrap();
    let (_server, api) = cluster(directory.path(), 2);
    api.submit("", json!({"inactive": true})).unwrap();
    let submit = |package| api.post::<Changed>(routes::TOPOLOGIES, json!({"package": package}));
    let windows = [&b"MZ"[..], &[0; 58], &[64, 0, 0, 0], b"PE\0\0\x64\x86", &[0; 64]].concat();
    let with = |config| api.submit("", json!({"name": "b", "config": config}));
    for (outcome, code, words) in [
        (api.submit("", json!({})), ErrorCode::AlreadyRunning, "update it"),
        (api.submit("", json!({"name": "../b"})), ErrorCode::InvalidTopology, "may not contain"),
        (with(json!({"topology.workers": 2})), ErrorCode::NotEnoughSlots, "1 free of 2"),
        (with(json!({"topology.workers": 0})), ErrorCode::InvalidTopology, "topology.workers"),
        (with(json!({"k": "v".repeat(400_000)})), ErrorCode::InvalidTopology, "large values"),
        (submit("../nimbus.lock".to_owned()), ErrorCode::NotFound, "upload it first"),
        (submit(api.upload(b"not a zip file")), ErrorCode::InvalidPackage, "package"),
        (submit(api.upload(&program::executable(windows))), ErrorCode::InvalidPackage, "--target"),
    ] {
        let refusal = outcome.unwrap_err();
        assert!(refusal.code == code && refusal.message.contains(words), "{refusal:?}");
    }
    let unknown = api.0.get::<TopologyInfo>(&routes::topology("numbres")).unwrap_err();
    assert_eq!(unknown.message, r#"there is no topology "numbres"; did you mean "numbers"?"#);
    assert_eq!(api.summary().topologies.len(), 1);

    let relative = with(json!({"squall.state.location": "checkpoints"})).unwrap();
    assert!(relative.warnings[0].contains("is relative"), "{relative:?}");
}
