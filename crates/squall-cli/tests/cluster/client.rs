//! The library's client.

use std::time::Duration;

use squall::*;

use crate::fixture::{Cluster, Numbers, PATIENCE, assert_mentions, numbers, until};

#[test]
fn a_program_submits_and_controls_itself() {
    if squall::internal::is_worker() {
        return numbers::serve();
    }
    let cluster = Cluster::start(&[]);
    let (nimbus, numbers) = (cluster.client(), Numbers::new(&cluster.folder));
    let package = Package::this_executable(numbers::ARGS);
    let options = SubmitOptions::new().with_config(numbers.config()).with_workers(2);
    let submitted = nimbus.submit(&package, options.clone().inactive()).unwrap();
    assert_eq!((submitted.name.as_str(), submitted.workers.len()), ("numbers", 2));
    assert_eq!(nimbus.submit(&package, options).unwrap_err().kind(), ErrorKind::AlreadyRunning);

    let waiting = nimbus.wait_until_running("numbers", PATIENCE).unwrap();
    assert_eq!(
        (waiting.summary.status, numbers.pid_of("sum", 0)),
        (TopologyStatus::Inactive, None)
    );
    nimbus.activate("numbers").unwrap();
    cluster.until_flowing("numbers");
    let log = until(|| match nimbus.logs("numbers", 1, 10).unwrap() {
        log if log.text.contains("has started \x1b[2J") => Ok(log),
        log => Err(log.text),
    });
    assert!(!nimbus.logs_since("numbers", 1, &log.cursor).unwrap().text.contains("has started"));

    let change = RebalanceOptions::new().with_parallelism("summ", 3);
    assert_mentions(&nimbus.rebalance("numbers", change).unwrap_err().to_string(), &["\"sum\""]);
    assert_eq!(nimbus.cluster_summary().unwrap().nimbus.used_port_num, 2);
    let killed = nimbus.kill("numbers", KillOptions::new().with_wait(PATIENCE)).unwrap();
    assert!(killed.drained && killed.counts.acked == numbers.seen().len() as u64, "{killed:?}");
    let gone = nimbus.wait_until_running("numbers", Duration::ZERO).unwrap_err();
    assert_eq!(gone.kind(), ErrorKind::NoSuchTopology);
}

#[test]
fn a_package_that_cannot_be_made_is_refused_before_anything_is_sent() {
    let cluster = Cluster::start(&[]);
    for (package, mention) in [
        (Package::yaml(cluster.folder.path("absent.yaml")), "absent.yaml"),
        (Package::this_executable([""]).with_substitution("a", "b"), "only a YAML package"),
        (
            Package::this_executable([""]).with_file("../up", "Cargo.toml"),
            "leads out of its folder",
        ),
    ] {
        let error = cluster.client().submit(&package, SubmitOptions::new()).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidPackage);
        assert_mentions(&error.to_string(), &[mention]);
    }
}
