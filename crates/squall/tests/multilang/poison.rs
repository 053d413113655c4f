//! A record that kills or hangs a child runs out of retries, and takes no other with it.

use std::time::Duration;

use squall::{Config, Counts, DEAD_LETTER_STREAM, Retries, ShellComponent, TopologyBuilder, Value};

use crate::clients::pystorm;
use crate::fixtures::{Chain, Running, Sink, assert_has, scripted};

const BATCHING: &str = "batch = []
def later(code): hold(); batch.append(code)
def on_tick():
    while batch: exec(batch.pop())
    release()";

/// Runs `good` records with `bad` ones among them, and checks that just those are given up on.
fn sift(config: Config, child: ShellComponent, good: &str, bad: &[&str], retries: usize) -> Counts {
    let mut builder = TopologyBuilder::new();
    let feed = builder.set_feed_with("feed", ["code"], |s| s.retries(Retries::up_to(retries)));
    builder.set_shell_bolt("child", child, 1).output_fields(["out"]).shuffle_grouping("feed");
    let letters = Sink::default();
    letters.add(&mut builder, "letters").shuffle_grouping(("feed", DEAD_LETTER_STREAM));
    let running = Running::start(config, builder);
    for bad in bad {
        let codes = [good; 50].into_iter().chain([*bad]).chain([good; 20]);
        codes.for_each(|code| drop(feed.send((code,)).unwrap()));
    }
    feed.close();
    let counts = running.outcome().unwrap().counts();
    let letters = Vec::from_iter(letters.rows().iter().map(|letter| letter[1].clone()));
    assert_eq!(letters.len(), bad.len(), "{letters:?}");
    assert!(bad.iter().all(|code| letters.contains(&Value::from(vec![*code]))), "{letters:?}");
    counts
}

fn ticking() -> Config {
    Config::new().with_tick_interval(Duration::from_millis(50))
}

#[test]
fn records_that_kill_the_child_are_the_only_dead_letters_and_use_up_no_restarts() {
    let bad = [
        "os._exit(1)",
        "os.kill(os.getpid(), 9)",
        "send(command='fail', id=current['id']); time.sleep(0.05); os._exit(1)",
        "send(command='error', msg='no'); send(command='fail', id=current['id']); os._exit(1)",
    ];
    for retries in [0, 2] {
        let counts = sift(Config::new(), scripted("bolt", ""), "pass", &bad, retries);
        assert!(counts.restarts >= 4 * (retries as u64 + 1));
    }
}

#[test]
fn the_record_that_kills_a_batch_is_found() {
    sift(ticking(), scripted("bolt", BATCHING), "later('pass')", &["later('os._exit(1)')"], 0);
}

#[test]
fn records_behind_one_that_hangs_do_not_time_out() {
    let config = Config::new().with_message_timeout(Duration::from_secs(3));
    let config = config.with("topology.subprocess.timeout.secs", 4);
    sift(config, scripted("bolt", ""), "pass", &["time.sleep(600)"], 0);
}

#[test]
#[ignore = "needs pystorm"]
fn pystorms_bolts_give_up_only_on_the_records_that_raise() {
    for class in ["Runs", "RunsBatches"] {
        sift(ticking(), pystorm(class), "pass", &["1 / 0", "import os; os._exit(1)"], 1);
    }
}

#[test]
fn untracked_tuples_that_the_child_never_began_go_to_the_next() {
    let chain = Chain::scripted(Config::new().without_acking(), "");
    chain.send_many(100, "emit(1)");
    chain.send_many(1, "time.sleep(0.1); os._exit(1)");
    chain.send_many(100, "emit(1)");
    chain.feed.close();
    assert_eq!((chain.outcome().unwrap().counts().lost, chain.sink.sum()), (1, 200));
}

#[test]
fn a_child_that_dies_of_every_record_ends_the_run() {
    let chain = Chain::scripted(Config::new().with_max_restarts(2), "");
    chain.send_many(20, "os._exit(1)");
    assert_has(chain.outcome().unwrap_err(), "died again after 2 restarts");
}
