//! A spout that the program feeds, and the receipts that it gives.

use std::thread;

use squall::{
    ByName, Config, ErrorKind, FailKind, Failure, Feed, MAX_TUPLE_BYTES, TopologyBuilder,
};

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
    assert_eq!(sender.join().unwrap().unwrap_err().kind(), ErrorKind::Stopped);
    for receipt in receipts.take() {
        assert_eq!(receipt.wait_timeout(DEADLINE).unwrap().unwrap_err().kind(), FailKind::Stopped);
    }
}
