//! Processes that die while tuples flow.

use rustix::process::Signal;
use squall::{TopologyStatus, WorkerStatus};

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
    let logs = cluster.run(&["logs", "numbers"]).expect(0, &["SIGKILL"]).stdout;
    assert!(!logs.contains("printed nothing"), "{logs}");
    for (by, code) in [(Signal::TERM, Some(0)), (Signal::KILL, None)] {
        cluster.until_flowing("numbers");
        assert_eq!(cluster.stop(by).code, code);
        cluster.start_again();
        assert_eq!(cluster.info("numbers").summary.id, id);
    }
    complete(&cluster, &numbers);
    numbers.assert_sums_are_exact();
    assert_eq!(cluster.info("numbers").counts.restarts, 0);
}

#[test]
fn a_cluster_that_is_stopped_has_its_workers_write_their_totals_and_resumes_them() {
    const TOTALS: &str = "
spouts: [{id: in, files: {path: $HERE/in.txt, follow: true, position_file: $HERE/positions}}]
bolts:
  - {id: count, from: in, aggregate: {by: line}}
  - {id: out, from: count, files: $HERE/out/totals.jsonl}";
    let mut cluster = Cluster::start(&[]);
    cluster.folder.write("job/totals.yaml", TOTALS);
    cluster.folder.write("in.txt", "");
    cluster.run(&["submit", "job/totals.yaml", "-n", "2"]).expect(0, &[]);
    let mut expected = Vec::new();
    for (acked, word) in [(2, "fog"), (4, "rain")] {
        cluster.folder.append("in.txt", &format!("{word}\n{word}\n"));
        let info = cluster.until("totals", |info| {
            let runs = info.workers.iter().all(|worker| worker.status == WorkerStatus::Running);
            runs && info.counts.acked == acked
        });
        assert_eq!((info.summary.error_info, info.counts.disconnections), (None, 0));
        let log = cluster.stop(Signal::TERM).expect(0, &[]).stderr;
        assert!(!log.contains("last orders"), "{log}");

        expected.push(format!(r#"{{"line":"{word}","count":2}}"#));
        let mut totals = Vec::from_iter(cluster.folder.read_all("out").lines().map(str::to_owned));
        totals.sort();
        assert_eq!(totals, expected);
        cluster.start_again();
    }
}
