//! A cluster's metrics, through what happens to its workers.

use rustix::process::Signal;
use squall::TopologyStatus;
use squall_console::answers::{History, Tuples};
use squall_console::{Window, paths};

use super::{call, until_answer, until_totals, write_follow};
use crate::fixture::{Cluster, Numbers, assert_mentions, signal};

#[test]
fn totals_go_on_through_a_death_and_a_rebalance_and_a_tap_restarts_nothing() {
    let cluster = Cluster::start(&[]);
    let (url, numbers) = (&cluster.url, Numbers::new(&cluster.folder));
    cluster.run(&numbers.after(&["submit", "-n", "2"], &[])).expect(0, &[]);
    let pids = || Vec::from_iter(cluster.info("numbers").workers.iter().map(|it| it.pid.unwrap()));
    let before = pids();

    let tap = paths::tap("numbers", "numbers", None);
    let tapped = until_answer(url, &tap, |it: &Tuples| !it.tuples.is_empty());
    assert_eq!(tapped.tuples[0].fields, ["key", "number"]);
    assert_eq!(pids(), before);
    let history = paths::history("numbers", Some("sum"), Window::Last(600));
    until_answer(url, &history, |it: &History| it.points.iter().any(|point| point.executed > 0.0));

    let executed = std::cell::Cell::new(0);
    let rises = |now| assert!(now >= executed.replace(now), "a total fell");
    signal(before[1], Signal::KILL);
    until_totals(url, "numbers", |it| {
        rises(it.topology.counts.executed);
        it.worker_restarts == 1
    });
    cluster.until_flowing("numbers");
    cluster.run(&["rebalance", "numbers", "-n", "1", "-e", "sum=3", "-w", "1"]).expect(0, &[]);
    let after = until_totals(url, "numbers", |it| {
        rises(it.topology.counts.executed);
        it.components[1].tasks.len() == 3
    });
    assert_eq!(
        (&*after.edges[0].grouping, &*after.edges[0].fields),
        ("fields", &["key".into()][..])
    );
    assert!(after.topology.complete_latency.unwrap().p99.unwrap() > 0.0);
}

#[test]
fn a_job_that_has_completed_has_exact_counts_and_bad_questions_get_reasons() {
    let cluster = Cluster::start(&[]);
    write_follow(&cluster.folder);
    cluster.folder.write("follow.yaml", &super::FOLLOW.replace("true", "false"));
    cluster.run(&["submit", "follow.yaml", "-n", "2"]).expect(0, &[]);
    let done = until_totals(&cluster.url, "follow", |it| {
        it.status == TopologyStatus::Completed
            && it.topology.counts.acked == 100
            && it.edges[0].count == 100
    });
    let by_task = done.components[1].tasks.iter().map(|task| task.measures.counts.executed);
    assert_eq!(Vec::from_iter(by_task), [50, 50]);
    let scraped = call(&cluster.url, "GET /metrics", &[]).1;
    assert_mentions(
        &scraped,
        &[
            "\nsquall_trees_acked_total{topology=\"follow\",component=\"in\",stream=\"default\"} 100\n",
        ],
    );

    for (path, status, mention) in [
        ("follow/metrics?window=0", 400, "a window is"),
        ("follow/metrics?windw=60", 400, "unknown field"),
        ("follow/tap", 400, "component"),
        ("follow/tap?component=ot", 404, "has no component"),
        ("other/failures", 404, "no_such_topology"),
    ] {
        let answer = call(&cluster.url, &format!("GET /api/squall/v1/topologies/{path}"), &[]);
        assert!(answer.0 == status && answer.1.contains(mention), "{path}: {answer:?}");
    }
}
