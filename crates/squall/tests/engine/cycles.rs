//! Bolts that feed each other.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread::sleep;

use squall::{BasicOutputCollector, Config, ErrorKind, FailKind, Tuple, Unanchored};

use crate::fixtures::*;

fn five_laps_through_tiny_queues(numbers: Numbers, parallelism: usize) {
    let (mut builder, verdicts) = numbers.topology();
    let (seen, most_inside) = (Log::default(), Arc::new(AtomicUsize::new(0)));
    let (left, leave) = Tally::pair();
    let (emitted, most) = (verdicts.emitted.clone(), most_inside.clone());
    let a = move |input: &Tuple, out: &mut BasicOutputCollector| {
        let (n, laps) = (input.get::<i64>("n")?, input.get::<i64>("laps").unwrap_or(0));
        if (n, laps) == (1000, 2) {
            sleep(ms(100));
        }
        most.fetch_max(emitted.get().saturating_sub(left.get()), SeqCst);
        Ok(out.emit((n, laps))?)
    };
    let b = move |input: &Tuple, out: &mut BasicOutputCollector| {
        let (n, laps) = (input.get::<i64>("n")?, input.get::<i64>("laps")? + 1);
        if laps < 5 {
            return Ok(out.emit((n, laps))?);
        }
        leave.bump();
        Ok(out.emit_to("done", (n,))?)
    };
    builder
        .set_fn_bolt("a", a, parallelism)
        .output_fields(["n", "laps"])
        .shuffle_grouping("numbers")
        .shuffle_grouping("b");
    builder
        .set_fn_bolt("b", b, parallelism)
        .output_fields(["n", "laps"])
        .output_stream("done", ["n"])
        .fields_grouping("a", ["n"]);
    builder.set_fn_bolt("sink", sink(&seen), 1).shuffle_grouping(("b", "done"));
    assert!(complete(Config::new().with_queue_bytes(256), builder).is_exact());

    assert_eq!(seen.sorted(), Vec::from_iter(0..3000));
    let most_inside = most_inside.load(SeqCst);
    assert!(most_inside < 500, "{most_inside} tuples were in the cycle at once");
}

#[test]
fn a_flooded_cycle_with_tiny_queues_finishes_every_tracked_tuple_in_bounded_memory() {
    five_laps_through_tiny_queues(Numbers::new(0..3000), 1);
    five_laps_through_tiny_queues(Numbers::new(0..3000), 3);
}

#[test]
fn a_cycle_of_untracked_tuples_ends_only_when_it_is_empty() {
    five_laps_through_tiny_queues(Numbers::new(0..3000).untracked(), 1);
    five_laps_through_tiny_queues(Numbers::new(0..3000).untracked(), 3);
}

#[test]
fn what_finish_emits_into_a_cycle_goes_round_and_is_finished_again() {
    let (mut builder, _) = Numbers::new(3..4).untracked().topology();
    let countdown = Scripted::new(|kept: &mut Option<i64>, input, _| {
        *kept = Some(input.get("n")?);
        Ok(())
    })
    .on_finish(|kept, out| match kept.take() {
        Some(n @ 1..) => Ok(out.emit(Unanchored, (n - 1,))?),
        _ => Ok(()),
    });
    let (seen, record) = Log::<i64>::pair();
    let after = Scripted::new(|count: &mut i64, _, _| {
        *count += 1;
        Ok(())
    })
    .on_finish(move |count, _| {
        record.push(*count);
        Ok(())
    });
    builder
        .set_bolt("countdown", countdown.factory(), 1)
        .global_grouping("numbers")
        .global_grouping("back");
    builder.set_fn_bolt("back", relay, 2).output_fields(["n"]).shuffle_grouping("countdown");
    builder.set_bolt("after", after.factory(), 1).global_grouping("back");
    complete(Config::new(), builder);
    assert_eq!(seen.all(), [3], "the bolt after the cycle finishes once, with every lap in");
}

#[test]
fn tracked_tuples_held_inside_a_cycle_are_released_by_finish() {
    let (mut builder, verdicts) = Numbers::new(0..20).topology();
    let countdown = Holder::holding().on_finish(|held, out| {
        for tuple in held.drain(..) {
            if let n @ 1.. = tuple.get::<i64>("n")? {
                out.emit(&tuple, (n - 1,))?;
            }
            out.ack(tuple);
        }
        Ok(())
    });
    builder
        .set_bolt("loop", countdown.factory(), 3)
        .tasks(4)
        .shuffle_grouping("numbers")
        .shuffle_grouping("loop");
    assert_eq!(complete(Config::new(), builder).counts().executed, (1..=20).sum::<u64>());
    assert_eq!(verdicts.acked.sorted(), Vec::from_iter(0..20));
}

/// One tuple enters a cycle that multiplies it, in one call, until an emit is refused.
fn overflowing(numbers: Numbers) -> (Running, Verdicts) {
    let (mut builder, verdicts) = numbers.topology();
    let breed = |input: &Tuple, out: &mut BasicOutputCollector| {
        while input.source_component() == "numbers" {
            out.emit((0,))?;
        }
        Ok(())
    };
    builder
        .set_fn_bolt("breed", breed, 1)
        .output_fields(["n"])
        .shuffle_grouping("numbers")
        .shuffle_grouping("breed");
    (start(Config::new().with_cycle_bytes(8192), builder), verdicts)
}

#[test]
fn a_tree_that_overflows_a_cycle_fails_naming_it() {
    let (run, verdicts) = overflowing(Numbers::new(0..1));
    run.completion();
    assert_eq!(verdicts.fail_kinds(), [(0, FailKind::CycleOverflow)]);
    assert_mentions(&verdicts.failed.all()[0].1, &[r#"["breed"]"#, "squall.cycle.bytes"]);
}

#[test]
fn untracked_tuples_that_overflow_a_cycle_fail_the_topology() {
    let error = overflowing(Numbers::new(0..1).untracked()).0.error();
    assert_eq!(error.kind(), ErrorKind::CycleOverflow);
    assert_mentions(error, &[r#"["breed"]"#, "8192 bytes"]);
}

#[test]
fn a_kill_cuts_short_a_cycle_that_never_empties() {
    let (mut builder, _) = Numbers::new(0..1).untracked().topology();
    builder
        .set_fn_bolt("forever", relay, 2)
        .output_fields(["n"])
        .shuffle_grouping("numbers")
        .shuffle_grouping("forever");
    let run = start(Config::new(), builder);
    eventually(|| run.counts().executed > 100);
    assert_eq!(run.kill(ms(50)).unwrap().ending(), squall::Ending::CutShort);
}
