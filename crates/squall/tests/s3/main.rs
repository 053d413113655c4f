//! Checkpoints on a real S3 server. `cargo xtask integration` starts one and runs these, one at a
//! time, since one of them kills it.

mod counting;
mod server;

use std::time::Duration;

use counting::{Counting, TOTAL, config};
use server::{Outage, Prefix};
use squall::ErrorKind;

/// Counts from `from` up to `limit`, and stops.
fn count_part(prefix: &Prefix, tasks: usize, from: u64, limit: u64) {
    let run = Counting::start(config(prefix), tasks, limit);
    run.wait_for_checkpoint_of(limit - from);
    assert!(run.handle.kill(Duration::from_secs(60)).unwrap().is_exact());
}

#[test]
#[ignore = "needs `cargo xtask integration`"]
fn a_count_resumes_at_other_parallelisms() {
    let prefix = Prefix::new("resume");
    count_part(&prefix, 2, 0, 2500);
    count_part(&prefix, 2, 2500, 4321);
    count_part(&prefix, 5, 4321, 7000);
    assert_eq!(Counting::start(config(&prefix), 3, TOTAL).complete(), TOTAL - 7000);
}

#[test]
#[ignore = "needs `cargo xtask integration`"]
fn a_second_run_fences_the_first() {
    let prefix = Prefix::new("fence");
    // A claim needs a gap between two of the first run's checkpoints.
    let unhurried = config(&prefix).with_checkpoint_interval(Duration::from_millis(500));
    let first = Counting::start(unhurried, 2, 3000);
    first.wait_for_checkpoint_of(3000);
    let second = Counting::start(config(&prefix), 3, 3000);
    second.wait_for_checkpoint_of(0);
    first.allow(TOTAL);
    let error = first.outcome().unwrap_err();
    assert!(error.to_string().contains("taken over s3://squall/fence"), "{error}");
    assert_eq!(second.complete(), TOTAL - 3000);
}

#[test]
#[ignore = "needs `cargo xtask integration`"]
fn old_checkpoints_are_pruned() {
    let prefix = Prefix::new("prune");
    let run = Counting::start(config(&prefix), 2, 100);
    run.wait_until(|run| run.counts().checkpoints >= 10);
    run.complete();
    assert_eq!(prefix.records().len(), 3, "{:?}", prefix.records());
}

#[test]
#[ignore = "needs `cargo xtask integration`"]
fn a_damaged_object_is_named_and_passed_over_only_with_consent() {
    let prefix = Prefix::new("damage");
    count_part(&prefix, 2, 0, 3000);
    let newest = prefix.records().pop().unwrap();
    server::flip_a_bit(&newest);

    let error = Counting::start(config(&prefix), 2, TOTAL).outcome().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::State);
    assert!(error.to_string().contains(&format!("s3://squall/{newest} is damaged")), "{error}");
    let consenting = config(&prefix).with_checkpoint_fallback();
    assert_eq!(Counting::start(consenting, 2, TOTAL).complete(), TOTAL - 3000);
}

#[test]
#[ignore = "needs `cargo xtask integration`"]
fn a_run_outlasts_a_restart_of_the_server() {
    let prefix = Prefix::new("outage");
    let run = Counting::start(config(&prefix), 2, 3000);
    run.wait_for_checkpoint_of(3000);

    let outage = Outage::begin();
    run.wait_until(|run| run.errors().iter().any(|e| e.message().contains("cannot be reached")));
    run.allow(6000);
    run.wait_until(|run| run.counts().executed == 6000);
    drop(outage);

    run.wait_for_checkpoint_of(6000);
    assert_eq!(run.complete(), TOTAL);
    assert_eq!(Counting::start(config(&prefix), 3, TOTAL).complete(), 0);
}
