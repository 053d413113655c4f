//! A spout that the program feeds, and the receipts that it gives.

use std::thread;

use squall::{
    ByName, Config, ErrorKind, FailKind, Failure, Feed, LocalCluster, MAX_TUPLE_BYTES,
    TopologyBuilder,
};
use tracing::{Event, Metadata, Subscriber, field::Field, span};

use crate::fixtures::*;

fn feed_into_sink() -> (TopologyBuilder, Feed, Log<i64>) {
    let (mut builder, seen) = (TopologyBuilder::new(), Log::default());
    let feed = builder.set_feed("feed", ["n"]);
    builder.set_fn_bolt("sink", sink(&seen), 1).shuffle_grouping("feed");
    (builder, feed, seen)
}

#[test]
fn a_receipt_tells_the_verdict_on_its_own_tuple() {
    let (builder, feed, _) = feed_into_sink();
    let _run = start(Config::new(), builder);
    let (bad, good) = (feed.send(("one",)).unwrap(), feed.send((1,)).unwrap());

    assert_eq!(good.wait_timeout(DEADLINE), Some(Ok(())));
    let reason = bad.wait_timeout(DEADLINE).unwrap().unwrap_err();
    assert_eq!((reason.kind(), reason.component()), (FailKind::Failed, Some("sink")));
    assert_mentions(reason, &[r#"the string "one""#, "expected an integer"]);
}

#[test]
fn the_run_completes_when_the_last_clone_is_dropped() {
    let (builder, feed, seen) = feed_into_sink();
    let run = start(Config::new(), builder);
    for first in [0, 2000, 4000] {
        let feed = feed.clone();
        thread::spawn(move || (first..first + 2000).try_for_each(|n| feed.send((n,)).map(drop)));
    }
    drop(feed);
    assert!(run.completion().is_exact());
    assert_eq!(seen.sorted(), Vec::from_iter(0..6000));
}

#[test]
fn send_refuses_what_the_spout_could_not_emit() {
    #[derive(serde::Serialize)]
    struct Named {
        unused: bool,
        n: i64,
    }
    let (builder, feed, seen) = feed_into_sink();
    assert_eq!(feed.send((1, 2)).unwrap_err().kind(), ErrorKind::InvalidEmit);
    assert_eq!(feed.send((u64::MAX,)).unwrap_err().kind(), ErrorKind::InvalidValue);
    let too_large = (vec![0u8; MAX_TUPLE_BYTES + 1],);
    assert_eq!(feed.send(too_large).unwrap_err().kind(), ErrorKind::InvalidValue);
    feed.send(ByName(Named { unused: true, n: 3 })).unwrap();
    feed.close();
    assert_eq!(feed.send((4,)).unwrap_err().kind(), ErrorKind::Stopped);

    complete(Config::new(), builder);
    assert_eq!(seen.all(), [3]);
}

#[test]
fn a_full_feed_blocks_its_sender_until_the_topology_fails() {
    let (mut builder, (latch, release)) = (TopologyBuilder::new(), Latch::pair());
    let feed = builder.set_feed("feed", ["n"]);
    let doomed = move |_: &squall::TopologyContext| -> Result<Holder, Failure> {
        release.wait();
        Err("no database".into())
    };
    builder.set_bolt("doomed", doomed, 1).shuffle_grouping("feed");
    let run = start(Config::new(), builder);
    let (receipts, record) = Log::pair();
    let sender = thread::spawn(move || {
        (0..2000).try_for_each(|n| feed.send((n,)).map(|receipt| record.push(receipt)))
    });

    receipts.wait_for(1024);
    assert_eq!(plateau(|| receipts.len()), 1024);
    latch.open();
    run.error();
    eventually(|| sender.is_finished());
    let refusal = sender.join().unwrap().unwrap_err();
    assert_eq!(refusal.kind(), ErrorKind::Stopped);
    assert_mentions(refusal, &[r#""doomed""#, "no database"]);
    for receipt in receipts.take() {
        assert_eq!(receipt.wait_timeout(DEADLINE).unwrap().unwrap_err().kind(), FailKind::Stopped);
    }
}

#[test]
fn send_gives_the_cause_once_a_running_topology_has_failed() {
    let mut builder = TopologyBuilder::new();
    let feed = builder.set_feed("feed", ["n"]);
    builder
        .set_fn_bolt("sink", |_, _| Err(Failure::fatal("disk full")), 1)
        .shuffle_grouping("feed");
    feed.send((1,)).unwrap();
    let cause = start(Config::new(), builder).error().to_string();
    assert_mentions(feed.send((2,)).unwrap_err(), &[&cause, "disk full"]);
}

#[test]
fn a_feed_under_checkpoints_is_refused_at_submit_and_its_senders_hear_why() {
    let (builder, feed, _) = feed_into_sink();
    let config = Config::new().with_checkpoints(env!("CARGO_TARGET_TMPDIR"));
    let cluster = LocalCluster::new().unwrap();
    let error = cluster.submit("test", config, builder.create_topology().unwrap()).unwrap_err();
    assert_mentions(error, &[r#""feed" is a feed, which cannot replay"#]);
    assert_mentions(feed.send((1,)).unwrap_err(), &["cannot replay"]);
}

/// Keeps the messages that are logged.
struct Listener(Log<String>);

impl Subscriber for Listener {
    fn event(&self, event: &Event<'_>) {
        event.record(&mut |field: &Field, value: &dyn std::fmt::Debug| {
            if field.name() == "message" {
                self.0.push(format!("{value:?}"));
            }
        });
    }

    fn enabled(&self, _: &Metadata<'_>) -> bool {
        true
    }

    fn new_span(&self, _: &span::Attributes<'_>) -> span::Id {
        span::Id::from_u64(1)
    }

    fn record(&self, _: &span::Id, _: &span::Record<'_>) {}
    fn record_follows_from(&self, _: &span::Id, _: &span::Id) {}
    fn enter(&self, _: &span::Id) {}
    fn exit(&self, _: &span::Id) {}
}

#[test]
fn a_feed_that_fills_before_submission_warns_once_and_loses_nothing() {
    let ((builder, feed, seen), logged) = (feed_into_sink(), Log::default());
    for first in [0, 2000] {
        let (feed, listener) = (feed.clone(), Listener(logged.clone()));
        let send_all = move || (first..first + 2000).try_for_each(|n| feed.send((n,)).map(drop));
        thread::spawn(move || tracing::subscriber::with_default(listener, send_all));
    }
    drop(feed);
    assert_eq!(plateau(|| logged.len()), 1);

    complete(Config::new(), builder);
    assert_eq!(seen.sorted(), Vec::from_iter(0..4000));
    assert_eq!(logged.len(), 1);
    assert_mentions(&logged.all()[0], &[r#"feed "feed" is full"#, "submit the topology"]);
}
