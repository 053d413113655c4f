//! Processes that die while tuples flow.

use rustix::process::Signal;
use squall::TopologyStatus;

use crate::fixture::{Cluster, Numbers, signal};

fn complete(cluster: &Cluster, numbers: &Numbers) {
    cluster.until_flowing("numbers");
    numbers.end();
    cluster.until("numbers", |info| info.summary.status == TopologyStatus::Completed);
}

fn kill_worker(cluster: &Cluster, has_spout: bool) {
    let workers = cluster.until_flowing("numbers").workers;
    let victim =
        workers.iter().find(|w| w.components.contains_key("numbers") == has_spout).unwrap();
    signal(victim.pid.unwrap(), Signal::KILL);
    cluster.until("numbers", |info| info.workers[victim.worker].restarts > victim.restarts);
}

#[test]
fn under_acks_a_killed_worker_comes_back_with_nothing_lost() {
    let cluster = Cluster::start(&[]);
    let numbers = Numbers::new(&cluster.folder);
    cluster.run(&numbers.after(&["submit", "--workers", "2"], &[])).expect(0, &[]);
    // Stopped first, so that tuples are sure to be on their way to it.
    let workers = cluster.until_flowing("numbers").workers;
    let victim = workers.iter().find(|worker| !worker.components.contains_key("numbers")).unwrap();
    signal(victim.pid.unwrap(), Signal::STOP);
    let stopped_at = cluster.info("numbers").summary.uptime_secs;
    cluster.until("numbers", |info| {
        let spout = info.components[0].counts;
        info.summary.uptime_secs > stopped_at + 1 && spout.emitted > spout.acked
    });
    signal(victim.pid.unwrap(), Signal::KILL);
    cluster.until("numbers", |info| info.workers[victim.worker].restarts > 0);
    complete(&cluster, &numbers);
    numbers.assert_none_was_lost();
    assert!(cluster.info("numbers").counts.failed > 0);
    cluster.run(&["logs", "numbers"]).expect(0, &["SIGKILL"]);
}

#[test]
fn under_checkpoints_counts_stay_exact_through_killed_workers_and_restarts_of_the_cluster() {
    let mut cluster = Cluster::start(&[]);
    let numbers = Numbers::new(&cluster.folder);
    let submit = numbers.after(&["submit", "-n", "2", "-c", "squall.checkpoints=true"], &[]);
    cluster.run(&submit).expect(0, &[]);
    let id = cluster.until("numbers", |info| info.counts.checkpoints > 1).summary.id;
    kill_worker(&cluster, true);
    kill_worker(&cluster, false);
    for (by, code) in [(Signal::TERM, Some(0)), (Signal::KILL, None)] {
        cluster.until_flowing("numbers");
        assert_eq!(cluster.stop(by).code, code);
        cluster.start_again();
        assert_eq!(cluster.info("numbers").summary.id, id);
    }
    complete(&cluster, &numbers);
    numbers.assert_sums_are_exact();
}
