//! Changing the parallelism of a topology that runs in this process.

use std::collections::BTreeSet;

use squall::{BasicOutputCollector, Config, ErrorKind, TopologyBuilder, TopologyStatus, Tuple};

use crate::fixtures::{Log, Outcome, assert_mentions, start};

#[test]
fn a_feed_outlives_a_rebalance_and_reaches_the_new_tasks() -> Outcome {
    let mut builder = TopologyBuilder::new();
    let (feed, (tasks, log)) = (builder.set_feed("feed", ["n"]), Log::pair());
    let sink = move |input: &Tuple, _: &mut BasicOutputCollector| {
        log.push(input.target_task());
        Ok(())
    };
    builder.set_fn_bolt("sink", sink, 1).shuffle_grouping("feed");
    let run = start(Config::new(), builder);
    let (id, waiter) = (run.id().to_owned(), (*run).clone());
    let waiter = std::thread::spawn(move || waiter.wait());
    for parallelism in [4, 2] {
        run.rebalance([("sink", parallelism)])?;
        (0..8).try_for_each(|n| -> Outcome { Ok(feed.send((n,))?.wait()?) })?;
        assert_eq!(BTreeSet::from_iter(tasks.take()).len(), parallelism);
    }
    assert_eq!((run.id(), run.status()), (id.as_str(), TopologyStatus::Active));
    feed.close();
    let completion = run.completion();
    assert_eq!((completion.counts().acked, run.counts_of("sink").unwrap().executed), (16, 16));
    assert!(!completion.is_exact(), "the bolts lost their memory");
    assert_eq!(waiter.join().unwrap()?.counts(), completion.counts());
    assert_eq!(run.rebalance([("sink", 1)]).unwrap_err().kind(), ErrorKind::Stopped);
    Ok(())
}

#[test]
fn a_rebalance_that_is_refused_leaves_the_topology_running() -> Outcome {
    let mut builder = TopologyBuilder::new();
    let feed = builder.set_feed("feed", ["n"]);
    builder.set_fn_bolt("sink", |_, _| Ok(()), 1).shuffle_grouping("feed");
    let run = start(Config::new(), builder);
    for (id, executors, why) in [
        ("snik", 2, "did you mean \"sink\""),
        ("sink", 0, "1 or more"),
        ("feed", 2, "always has one task"),
        ("sink", 70_000, "past 65535 tasks"),
    ] {
        assert_mentions(run.rebalance([(id, executors)]).unwrap_err(), &[why]);
    }
    feed.send((1,))?.wait()?;
    feed.close();
    assert!(run.completion().is_exact());
    Ok(())
}
