//! A broker that is killed and started again. That is slow, so each outage tries all that it can.

use std::time::Duration;

use squall::{Config, Grouping, TopologyBuilder};
use squall_connectors::Connect;

use crate::broker::{Outage, Topic};
use crate::runs::{Run, Seen, copy, eventually, range};

#[test]
#[ignore = "needs Kafka"]
fn an_outage_is_shown_and_waited_out_and_nothing_is_lost() {
    let [from, acked, exact, fed, late] = [3, 2, 2, 1, 1].map(Topic::new);
    let directory = tempfile::tempdir().unwrap();
    let checkpoints = Config::new().with_checkpoints(directory.path());
    let under_acks = Run::start(copy(from.source(), acked.sink(), [2, 2]), Config::new());
    let under_checkpoints = Run::start(
        copy(from.source().group("exact"), exact.sink(), [2, 2]),
        checkpoints.with_checkpoint_interval(Duration::from_millis(300)),
    );
    let mut builder = TopologyBuilder::new();
    let feed = builder.set_feed("in", ["n"]);
    builder.set_step("out", fed.sink().value("n"), 1, "in", Grouping::Shuffle).unwrap();
    let letters = Seen::letters_of(&mut builder, "out");
    let feeding = Run::start(builder, Config::new().with_message_timeout(Duration::from_secs(3)));
    feed.send((0,)).unwrap().wait().unwrap();

    from.send_numbers(0..500);
    eventually("both runs write", || !acked.read().is_empty() && !exact.read().is_empty());
    from.send_numbers(500..20_000);
    eventually("more is on its way", || under_checkpoints.counts_of("in").unwrap().emitted > 500);
    let late_copy = copy(from.source().group("late").until_end(true), late.sink(), [1, 1]);
    let outage = Outage::begin();
    let started_late = Run::start(late_copy, Config::new());
    (1..50).for_each(|number| drop(feed.send((number,)).unwrap()));
    feed.close();
    eventually("each run shows the outage", || {
        feeding.has_error("out", "a record has waited")
            && [&under_acks, &under_checkpoints, &started_late]
                .iter()
                .all(|run| run.has_error("in", "Kafka at"))
    });
    drop(outage);

    let counts = feeding.end().unwrap().counts();
    assert_eq!((counts.acked, counts.failed, letters.len()), (50, 0, 0));
    assert_eq!(fed.numbers(), range(0..50));
    started_late.end().unwrap();
    assert_eq!(late.numbers(), range(0..20_000));
    from.send_numbers(20_000..20_100);
    eventually("all is read", || {
        from.committed() == 20_100 && under_checkpoints.counts_of("in").unwrap().emitted >= 20_100
    });
    under_acks.stop();
    under_checkpoints.stop();
    assert_eq!(exact.numbers(), range(0..20_100));
    let mut at_least_once = acked.numbers();
    at_least_once.dedup();
    assert_eq!(at_least_once, range(0..20_100));
}

#[test]
#[ignore = "needs Kafka"]
fn writers_that_slept_through_an_outage_write_exactly_once_after_it() {
    let from = Topic::new(1);
    // The property makes librdkafka retire its brokers, as it does any that leaves the cluster.
    let runs = [None, Some(("metadata.recovery.strategy", "rebootstrap"))].map(|property| {
        let (to, directory) = (Topic::new(2), tempfile::tempdir().unwrap());
        let builder = copy(from.source().group(&to.name), to.sink().properties(property), [1, 2]);
        (Run::start(builder, Config::new().with_checkpoints(directory.path())), to, directory)
    });
    from.send_numbers(0..100);
    eventually("the first are written", || runs.iter().all(|(_, to, _)| to.read().len() == 100));
    let outage = Outage::begin();
    eventually("the outage shows", || runs.iter().all(|(run, ..)| run.has_error("in", "Kafka at")));
    drop(outage);

    from.send_numbers(100..200);
    for (run, to, _) in &runs {
        eventually("the rest are read", || run.counts_of("in").unwrap().emitted >= 200);
        run.stop();
        assert_eq!(to.numbers(), range(0..200));
    }
}
