//! Trees that take too long, and trees that only look as if they would.

use std::thread::sleep;
use std::time::Instant;

use squall::{BasicOutputCollector, Config, FailKind, Tuple};

use crate::fixtures::*;

/// The whole input takes over twice the timeout, so it cannot all be in flight at once.
fn slow_bolt_after(relays: usize) {
    const TUPLES: i64 = 500;
    let (mut builder, verdicts) = Numbers::new(0..TUPLES).replaying().topology();
    let mut source = "numbers".to_owned();
    for id in (0..relays).map(|position| format!("relay{position}")) {
        builder.set_fn_bolt(&id, relay, 1).output_fields(["n"]).shuffle_grouping(source);
        source = id;
    }
    let (seen, record) = Log::<i64>::pair();
    let slow = move |input: &Tuple, _: &mut BasicOutputCollector| {
        sleep(ms(7));
        record.push(input.get("n")?);
        Ok(())
    };
    builder.set_fn_bolt("slow", slow, 1).shuffle_grouping(source);
    complete(Config::new().with_message_timeout(ms(1500)), builder);

    assert_eq!(verdicts.fail_kinds(), []);
    assert_eq!(seen.all(), Vec::from_iter(0..TUPLES));
}

#[test]
fn tuples_do_not_time_out_in_the_queue_of_a_slow_bolt() {
    slow_bolt_after(0);
}

#[test]
fn tuples_do_not_time_out_when_the_slow_bolt_is_third_in_a_chain() {
    slow_bolt_after(2);
}

#[test]
fn a_stuck_tuple_times_out_while_others_keep_flowing() {
    let mut builder = squall::TopologyBuilder::new();
    let feed = builder.set_feed("feed", ["stuck"]);
    let bolt = Holder::new(|held, input, out| {
        if input.get("stuck")? {
            held.push(input.hold())
        } else {
            out.ack(input)
        }
        Ok(())
    });
    builder.set_bolt("bolt", bolt.factory(), 1).shuffle_grouping("feed");
    let _run = start(Config::new().with_message_timeout(ms(300)), builder);

    let stuck = feed.send((true,)).unwrap();
    eventually(|| {
        feed.send((false,)).unwrap();
        stuck.wait_timeout(ms(1)).is_some()
    });
    assert_eq!(stuck.wait().unwrap_err().kind(), FailKind::TimedOut);
}

#[test]
fn the_first_tuple_after_start_times_out_after_the_timeout_and_only_once() {
    let (mut builder, verdicts) = Numbers::new(0..1).topology();
    builder.set_bolt("hoard", Holder::holding().factory(), 1).shuffle_grouping("numbers");
    let began = Instant::now();
    complete(Config::new().with_message_timeout(ms(300)), builder);

    assert!(began.elapsed() >= ms(300));
    assert_eq!(verdicts.fail_kinds(), [(0, FailKind::TimedOut)]);
    assert_mentions(&verdicts.failed.all()[0].1, &["300ms"]);
}

#[test]
fn with_timeouts_off_a_very_late_ack_arrives_and_frees_the_one_pending_slot() {
    let (mut builder, verdicts) = Numbers::new(0..2).topology();
    let held = Log::default();
    builder.set_bolt("late", Scripted::handing_to(&held).factory(), 1).shuffle_grouping("numbers");
    let config = Config::new().with_message_timeout(ms(10)).without_message_timeouts();
    let run = start(config.with_max_spout_pending(1), builder);

    for _ in 0..2 {
        held.wait_for(1);
        sleep(ms(100));
        assert_eq!(held.len(), 1);
        held.take().into_iter().for_each(|(tuple, out)| out.ack(tuple));
    }
    assert!(run.completion().is_exact());
    assert_eq!(verdicts.acked.all(), [0, 1]);
}

#[test]
fn reset_timeout_keeps_a_tree_open_past_that_of_a_later_tuple() {
    let (mut builder, verdicts) = Numbers::new(0..2).topology();
    let held = Log::default();
    builder.set_bolt("slow", Scripted::handing_to(&held).factory(), 1).shuffle_grouping("numbers");
    let run = start(Config::new().with_message_timeout(ms(1000)), builder);

    held.wait_for(2);
    let mut held = held.take();
    let (kept, out) = held.remove(0);
    eventually(|| {
        out.reset_timeout(&kept);
        verdicts.failed.len() > 0
    });
    out.ack(kept);
    run.completion();
    assert_eq!(verdicts.acked.all(), [0]);
    assert_eq!(verdicts.fail_kinds(), [(1, FailKind::TimedOut)]);
}

#[test]
fn an_ack_after_the_timeout_does_not_settle_the_replay() {
    let (mut builder, verdicts) = Numbers::new(0..1).replaying().topology();
    let held = Log::default();
    builder.set_bolt("late", Scripted::handing_to(&held).factory(), 1).shuffle_grouping("numbers");
    let _run = start(Config::new().with_message_timeout(ms(100)), builder);

    held.wait_for(2);
    let mut attempts = held.take();
    let (first, out) = attempts.remove(0);
    assert_ne!(first.message_id().anchors().next(), attempts[0].0.message_id().anchors().next());
    out.ack(first);
    verdicts.failed.wait_for(2);
    assert_eq!(verdicts.acked.len(), 0);
}

#[test]
fn the_time_that_a_spout_blocks_before_it_emits_does_not_count() {
    let (mut builder, held) = (squall::TopologyBuilder::new(), Log::default());
    let reader = spout_fn(|out| {
        sleep(ms(1200));
        out.emit((0,), 0)?;
        Ok(squall::Next::Done)
    });
    builder.set_spout("reader", reader, 1);
    builder.set_bolt("hold", Scripted::handing_to(&held).factory(), 1).shuffle_grouping("reader");
    let run = start(Config::new().with_message_timeout(ms(1000)), builder);

    held.wait_for(1);
    sleep(ms(100));
    held.take().into_iter().for_each(|(tuple, out)| out.ack(tuple));
    assert!(run.completion().is_exact());
}
