//! Several topologies on one cluster, and its summary.

use std::time::Duration;

use squall::{ClusterSummary, Config, Ending, ErrorKind, Failure, Feed, LocalCluster, Topology};
use squall::{TopologyBuilder, TopologyStatus};

use crate::fixtures::*;

/// Six tasks in three executors. A negative number is fatal.
fn fed() -> (Topology, Feed) {
    let mut builder = TopologyBuilder::new();
    let feed = builder.set_feed("feed", ["n"]);
    builder
        .set_fn_bolt("sink", |input, _| input.get::<u32>("n").map(drop).map_err(Failure::fatal), 2)
        .tasks(5)
        .shuffle_grouping("feed");
    (builder.create_topology().unwrap(), feed)
}

fn submit(cluster: &LocalCluster, name: &str) -> Feed {
    let (topology, feed) = fed();
    cluster.submit(name, Config::new().with_message_timeout(DEADLINE), topology).unwrap();
    feed
}

#[test]
fn topologies_end_independently_and_the_summary_tells_how_each_stands() {
    let cluster = LocalCluster::new().unwrap();
    let [active, completed, failed, _inactive, _killed] =
        ["active", "completed", "failed", "inactive", "killed"].map(|name| submit(&cluster, name));
    completed.close();
    failed.send((-1,)).unwrap();
    cluster.deactivate("inactive").unwrap();
    cluster.kill("killed", DEADLINE).unwrap();
    for name in ["completed", "failed"] {
        let outcome = cluster.topology(name).unwrap().wait_timeout(DEADLINE).unwrap();
        assert_eq!(outcome.is_ok(), name == "completed");
    }
    assert_eq!(active.send((1,)).unwrap().wait_timeout(DEADLINE), Some(Ok(())));

    let summary = cluster.cluster_summary();
    let rows = summary.topologies.iter().map(|t| (t.name.as_str(), t.status, t.num_workers));
    let expected = [
        ("active", TopologyStatus::Active, 1),
        ("completed", TopologyStatus::Completed, 0),
        ("failed", TopologyStatus::Failed, 0),
        ("inactive", TopologyStatus::Inactive, 1),
    ];
    assert_eq!(Vec::from_iter(rows), expected);
    assert!(summary.topologies.iter().all(|t| (t.num_tasks, t.num_executors) == (6, 3)));
    assert!(summary.topologies[1].id.starts_with("completed-2-"));
    assert_eq!(summary.topologies[0].error_info, None);
    assert_mentions(summary.topologies[2].error_info.as_ref().unwrap(), &["sink", "-1"]);

    let (nimbus, supervisors) = (&summary.nimbus, &summary.supervisors);
    assert_eq!((nimbus.total_port_num, nimbus.used_port_num, nimbus.free_port_num), (2, 2, 0));
    assert_eq!((nimbus.supervisor_num, supervisors.len()), (1, 1));
    assert_eq!(
        (supervisors[0].num_used_workers, &supervisors[0].host),
        (2, &nimbus.nimbus_master.host)
    );
    let json = serde_json::to_string(&summary).unwrap();
    assert_mentions(&json, &[r#""INACTIVE""#]);
    assert_eq!(serde_json::from_str::<ClusterSummary>(&json).unwrap(), summary);
}

#[test]
fn a_name_is_taken_only_while_its_topology_runs() {
    let cluster = LocalCluster::new().unwrap();
    let _feed = submit(&cluster, "orders");
    let first = cluster.topology("orders").unwrap();
    let again = cluster.submit("orders", Config::new(), fed().0);
    assert_eq!(again.unwrap_err().kind(), ErrorKind::AlreadyRunning);
    let unknown = cluster.activate("order").unwrap_err();
    assert_eq!(unknown.kind(), ErrorKind::NoSuchTopology);
    assert_mentions(unknown, &[r#"did you mean "orders"?"#]);

    cluster.kill("orders", DEADLINE).unwrap();
    let _feed = submit(&cluster, "orders");
    assert_ne!(cluster.topology("orders").unwrap().id(), first.id());
}

#[test]
fn shutdown_drains_every_topology() {
    let cluster = LocalCluster::new().unwrap();
    let _feeds = ["a", "b"].map(|name| submit(&cluster, name));
    let handles = ["a", "b"].map(|name| cluster.topology(name).unwrap());
    cluster.shutdown().unwrap();
    for handle in handles {
        assert_eq!(handle.wait_timeout(Duration::ZERO).unwrap().unwrap().ending(), Ending::Drained);
    }
}

#[test]
fn killing_a_topology_that_was_never_active_makes_no_component() {
    let (mut builder, _) = Numbers::endless().topology();
    let (made, make) = Tally::pair();
    let factory = move || {
        make.bump();
        Holder::holding()
    };
    builder.set_bolt("bolt", factory, 2).shuffle_grouping("numbers");
    let (cluster, topology) = (LocalCluster::new().unwrap(), builder.create_topology().unwrap());
    let handle = cluster.submit_inactive("test", Config::new(), topology).unwrap();
    assert!(handle.kill(DEADLINE).unwrap().is_exact());
    assert_eq!(made.get(), 0);
}
