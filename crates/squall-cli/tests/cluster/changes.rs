//! Rebalancing and updating a topology under checkpoints, while tuples flow.

use squall::{TopologyStatus, WorkerStatus};

use crate::fixture::{Cluster, Numbers, numbers};

fn checkpointed() -> (Cluster, Numbers) {
    let cluster = Cluster::start(&[]);
    let numbers = Numbers::new(&cluster.folder);
    let submit = numbers.after(&["submit", "-n", "2", "-c", "squall.checkpoints=true"], &[]);
    cluster.run(&submit).expect(0, &["numbers is running"]);
    cluster.until_flowing("numbers");
    (cluster, numbers)
}

/// A drain ends with a checkpoint, so no number is even executed twice.
fn assert_each_was_counted_once(cluster: &Cluster, numbers: &Numbers) {
    cluster.until_flowing("numbers");
    numbers.end();
    cluster.until("numbers", |info| info.summary.status == TopologyStatus::Completed);
    numbers.assert_sums_are_exact();
    assert_eq!(numbers.seen().iter().filter(|number| **number == 0).count(), 1);
}

#[test]
fn rebalance_and_update_keep_counts_exact() {
    let (cluster, numbers) = checkpointed();
    cluster.run(&["rebalance", "numbers", "-n", "3", "-e", "sum=5"]).expect(0, &["in 3 workers"]);
    let before = cluster.until_flowing("numbers");
    assert_eq!((before.workers.len(), before.summary.num_tasks), (3, 6));

    cluster
        .run(&numbers.after(&["update", "numbers"], &["second-version"]))
        .expect(0, &["updated"]);
    let after = cluster.until_flowing("numbers");
    assert_ne!(after.package, before.package);
    assert_eq!((after.summary.id, after.summary.num_tasks), (before.summary.id, 6));

    cluster.run(&["rebalance", "numbers", "-n", "1", "-e", "sum=1"]).expect(0, &["in 1 worker"]);
    assert_each_was_counted_once(&cluster, &numbers);
}

#[test]
fn an_update_to_a_broken_package_leaves_the_old_version_running() {
    let (cluster, numbers) = checkpointed();
    let before = cluster.info("numbers");
    cluster.folder.write("crash.sh", "#!/bin/sh\nexit 3\n");
    cluster.run(&["update", "numbers", "crash.sh"]).expect(1, &["status 3"]);
    assert_eq!(cluster.info("numbers").workers[0].pid, before.workers[0].pid);

    // This one describes itself well, so it fails only once the old one has drained.
    let update = numbers.after(&["update", "numbers"], &[numbers::BROKEN]);
    cluster.run(&update).expect(1, &["is back as it was", "no route to the"]);
    assert!(cluster.info("numbers").workers.iter().all(|w| w.status == WorkerStatus::Running));
    assert_eq!(cluster.until_flowing("numbers").package, before.package);
    cluster.run(&["info", "numbers"]).expect(0, &["rolled back"]);
    assert_each_was_counted_once(&cluster, &numbers);
}
