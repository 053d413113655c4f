//! What holds a spout back, and what must not.

use std::collections::HashSet;
use std::thread::sleep;
use std::time::Duration;

use squall::{BasicOutputCollector, Config, Failure, TopologyBuilder, Tuple};

use crate::fixtures::*;

/// A tuple of one number takes this much of a queue.
const TUPLE_BYTES: usize = 32;
const QUEUE_BYTES: usize = 4096;

fn add_stalled_sink(builder: &mut TopologyBuilder, source: &str) -> (Latch, Log<i64>) {
    let ((latch, stall), seen) = (Latch::pair(), Log::default());
    let mut record = sink(&seen);
    let stalled = move |input: &Tuple, out: &mut BasicOutputCollector| {
        stall.wait();
        record(input, out)
    };
    builder.set_fn_bolt("sink", stalled, 1).shuffle_grouping(source);
    (latch, seen)
}

#[test]
fn a_stalled_sink_stops_an_untracked_spout_two_hops_away_and_loses_nothing() {
    let (mut builder, verdicts) = Numbers::new(0..20_000).untracked().topology();
    builder.set_fn_bolt("relay", relay, 1).output_fields(["n"]).shuffle_grouping("numbers");
    let (latch, seen) = add_stalled_sink(&mut builder, "relay");
    let run = start(Config::new().with_queue_bytes(QUEUE_BYTES), builder);

    let emitted = plateau(|| verdicts.emitted.get());
    assert!(emitted <= 3 * QUEUE_BYTES / TUPLE_BYTES, "{emitted} fit in two queues");
    latch.open();
    assert!(run.completion().is_exact());
    assert_eq!(seen.all(), Vec::from_iter(0..20_000));
}

/// Gives the count of emits from a single call that tries 20,000.
fn add_burst(builder: &mut TopologyBuilder) -> Tally {
    let (emitted, count) = Tally::pair();
    let burst = move |_: &Tuple, out: &mut BasicOutputCollector| {
        for n in 0..20_000 {
            out.emit((n,))?;
            count.bump();
        }
        Ok(())
    };
    builder.set_fn_bolt("burst", burst, 1).output_fields(["n"]).shuffle_grouping("numbers");
    emitted
}

#[test]
fn one_huge_call_waits_at_the_cap_even_on_a_single_thread() {
    let (mut builder, verdicts) = Numbers::new(0..1).topology();
    let emitted = add_burst(&mut builder);
    let (latch, seen) = add_stalled_sink(&mut builder, "burst");
    let run = Running::on_threads(1, Config::new().with_queue_bytes(QUEUE_BYTES), builder);

    let emitted = plateau(|| emitted.get());
    assert!(emitted <= 5 * QUEUE_BYTES / TUPLE_BYTES, "{emitted} fit under the cap");
    latch.open();
    run.completion();
    assert_eq!(seen.all(), Vec::from_iter(0..20_000));
    assert_eq!(verdicts.acked.all(), [0]);
}

#[test]
fn a_kill_frees_a_call_that_waits_at_the_cap() {
    let (mut builder, _) = Numbers::new(0..1).topology();
    let emitted = add_burst(&mut builder);
    let away = |_: &Tuple, _: &mut BasicOutputCollector| Err(Failure::transient("away"));
    builder.set_fn_bolt("sink", away, 1).shuffle_grouping("burst");
    let run = start(Config::new().with_queue_bytes(QUEUE_BYTES), builder);

    assert!(plateau(|| emitted.get()) < 20_000);
    assert_eq!(run.kill(Duration::ZERO).unwrap().abandoned_tasks(), []);
}

#[test]
fn a_tuple_far_larger_than_its_queue_gets_through() {
    let mut builder = TopologyBuilder::new();
    let feed = builder.set_feed("feed", ["text"]);
    let measure = |input: &Tuple, out: &mut BasicOutputCollector| {
        Ok(out.emit((input.get::<&str>("text")?.len(),))?)
    };
    let seen = Log::default();
    builder.set_fn_bolt("measure", measure, 1).output_fields(["n"]).shuffle_grouping("feed");
    builder.set_fn_bolt("sink", sink(&seen), 1).shuffle_grouping("measure");
    for bytes in [1 << 20, 3, 1 << 20] {
        feed.send(("x".repeat(bytes),)).unwrap();
    }
    feed.close();
    complete(Config::new().with_queue_bytes(1), builder);
    assert_eq!(seen.all(), [1 << 20, 3, 1 << 20]);
}

#[test]
fn verdicts_arrive_while_tiny_queues_are_full_so_replays_end() {
    let (mut builder, verdicts) = Numbers::new(0..300).replaying().topology();
    let picky = Scripted::new(|tried: &mut HashSet<i64>, input, out| {
        sleep(Duration::from_micros(200));
        let n = input.get("n")?;
        if n % 2 == 0 && tried.insert(n) {
            return Err(Failure::quiet("not yet"));
        }
        out.ack(input);
        Ok(())
    });
    builder.set_bolt("picky", picky.factory(), 1).shuffle_grouping("numbers");
    let counts = complete(Config::new().with_queue_bytes(64), builder).counts();

    assert_eq!(verdicts.acked.sorted(), Vec::from_iter(0..300));
    assert_eq!((counts.acked, counts.failed), (300, 150));
}

#[test]
fn a_bolt_that_holds_50_000_tuples_before_acking_gets_them_all() {
    let (mut builder, verdicts) = Numbers::new(0..50_000).topology();
    let batcher = Holder::new(|held, input, out| {
        held.push(input.hold());
        if held.len() == 50_000 {
            held.drain(..).for_each(|tuple| out.ack(tuple));
        }
        Ok(())
    });
    builder.set_bolt("batcher", batcher.factory(), 1).shuffle_grouping("numbers");
    assert!(complete(Config::new(), builder).is_exact());
    assert_eq!(verdicts.acked.len(), 50_000);
}

#[test]
fn max_spout_pending_lets_one_tuple_out_for_each_verdict() {
    let (mut builder, verdicts) = Numbers::endless().topology();
    let held = Log::default();
    builder.set_bolt("hold", Scripted::handing_to(&held).factory(), 1).shuffle_grouping("numbers");
    let _run = start(Config::new().with_max_spout_pending(7), builder);

    held.wait_for(7);
    assert_eq!(plateau(|| verdicts.emitted.get()), 7);
    let mut first = held.take();
    let (acked, out) = first.remove(0);
    out.ack(acked);
    out.fail(first.remove(0).0, Failure::quiet("no"));
    held.wait_for(2);
    assert_eq!(plateau(|| verdicts.emitted.get()), 9);
}
