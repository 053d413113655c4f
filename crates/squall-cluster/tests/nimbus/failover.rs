//! Several Nimbuses and several supervisors.

use std::path::Path;

use serde_json::{Value as Json, json};
use squall::internal::{ErrorCode, routes};
use squall::{Changed, TopologyStatus};
use squall_cluster::{NimbusOptions, NimbusServer};

use crate::fixtures::shared_store::SharedStore;
use crate::fixtures::*;

fn nimbus(directory: &Path, store: &SharedStore) -> NimbusServer {
    NimbusServer::start(NimbusOptions { store: Some(store.connect()), ..options(directory) })
        .unwrap()
}

#[test]
fn a_standby_takes_over_running_workers_and_a_rebalance_that_is_under_way() {
    let (directory, store) = (tempfile::tempdir().unwrap(), SharedStore::default());
    let at = |name: &str| directory.path().join(name);
    let [first, second] = ["1", "2"].map(|name| nimbus(&at(name), &store));
    // Both know only of the standby, and are sent on by it.
    let (api, _supervisor) = (Api::at(second.url()), supervisor(&at("a"), second.url(), 3));
    api.submit("", json!({"workers": 2})).unwrap();
    let package = api.info("numbers").package;
    assert!(at("2/packages").join(&package).is_file());
    assert_eq!(api.summary().nimbus.nimbus_standbys.len(), 1);
    assert_eq!(second.nimbus().cluster_summary().unwrap_err().code, ErrorCode::NotMaster);
    let before = api.await_flow("numbers");

    drop(first);
    assert_eq!(pids(&api.await_flow("numbers")), pids(&before));

    let third = nimbus(&at("3"), &store);
    eventually(|| at("3/packages").join(&package).is_file(), |has_it| *has_it);
    let urls = format!("{},{}", second.url(), third.url());
    drop(_supervisor);
    let (api, _supervisor) = (Api::at(&urls), supervisor(&at("a"), &urls, 3));
    let request = json!({"workers": 3, "detach": true});
    api.post::<Changed>(&routes::rebalance("numbers"), request).unwrap();
    drop(second);
    eventually(|| api.info("numbers"), |info| info.summary.status == TopologyStatus::Active);
    assert_eq!(api.await_flow("numbers").workers.len(), 3);
}

#[test]
fn a_dead_nodes_worker_waits_for_a_slot_says_so_and_moves_alone() {
    let directory = tempfile::tempdir().unwrap();
    let at = |name: &str| directory.path().join(name);
    let server = NimbusServer::start(options(&at("nimbus"))).unwrap();
    let api = Api::at(server.url());
    let [_kept, lost] = ["a", "b"].map(|name| supervisor(&at(name), server.url(), 1));
    eventually(|| api.summary().supervisors.len(), |count| *count == 2);
    let nowhere = api.submit("", json!({"config": {"squall.checkpoints": true}})).unwrap_err();
    assert!(nowhere.message.contains("set squall.state.location"), "{nowhere}");
    api.submit("", json!({"workers": 2})).unwrap();
    let before = api.await_flow("numbers");
    let moved = before.workers.iter().position(|w| w.node.as_deref() == Some(lost.id())).unwrap();

    drop(lost);
    let problem = || api.listed("numbers").unwrap().error_info.unwrap_or_default();
    eventually(problem, |problem| problem == "too few slots: there is none for 1 of its 2 workers");
    let new = supervisor(&at("c"), server.url(), 1);
    let after = api.await_flow("numbers");
    assert_eq!(after.workers[moved].node.as_deref(), Some(new.id()));
    assert_eq!(after.workers[1 - moved].pid, before.workers[1 - moved].pid);
    assert_eq!(after.counts.restarts, 1);
}

#[test]
fn a_write_whose_answer_was_lost_is_found_and_not_sent_again() {
    let (directory, store) = (tempfile::tempdir().unwrap(), SharedStore::default());
    let server = nimbus(&directory.path().join("nimbus"), &store);
    let (api, _supervisor) = (Api::at(server.url()), supervisor(directory.path(), server.url(), 1));
    store.lose_an_answer();
    let doubt = api.submit("", json!({})).unwrap_err();
    assert!(
        doubt.code == ErrorCode::Unavailable && doubt.message.contains("took effect"),
        "{doubt}"
    );
    api.await_flow("numbers");
    api.post::<Json>(&routes::deactivate("numbers"), json!({})).unwrap();
}

#[test]
fn state_in_a_directory_draws_a_warning_where_there_are_several_machines() {
    use squall_cluster::supervisor::{Slots, Supervisor, SupervisorOptions};
    let directory = tempfile::tempdir().unwrap();
    let at = |name: &str| directory.path().join(name);
    let state_location = Some(at("shared").display().to_string());
    let server =
        NimbusServer::start(NimbusOptions { state_location, ..options(&at("n")) }).unwrap();
    let _supervisors = ["127.0.0.1", "localhost"].map(|host| {
        let (nimbus, slots) = (vec![server.url().to_owned()], Slots::Count(1));
        let (host, defaults) = (Some(host.to_owned()), SupervisorOptions::new(at(host)));
        Supervisor::start(&SupervisorOptions { nimbus, slots, host, ..defaults }).unwrap()
    });
    let api = Api::at(server.url());
    eventually(|| api.summary().supervisors.len(), |count| *count == 2);
    let warnings = |name: &str, config| {
        api.submit("", json!({"name": name, "config": config, "inactive": true})).unwrap().warnings
    };
    assert_eq!(warnings("shared", json!({"squall.checkpoints": true})), [""; 0]);
    let local = warnings("local", json!({"squall.state.location": at("local")}));
    assert!(local[0].contains("unless all machines share it"), "{local:?}");
}
