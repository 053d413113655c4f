//! How a run ends: `finish`, `cleanup`, and kills.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use squall::{BasicOutputCollector, Config, Ending, FailKind, Failure, Next, TaskId};
use squall::{TopologyBuilder, TopologyStatus, Tuple, Unanchored};

use crate::fixtures::*;

/// Holds its input until `finish`, and then emits the sum.
fn summing() -> Holder {
    Holder::holding().on_finish(|held, out| {
        if !held.is_empty() {
            let sum = held.iter().map(|tuple| tuple.get::<i64>("n")).sum::<Result<i64, _>>()?;
            out.emit(&*held, (sum,))?;
        }
        held.drain(..).for_each(|tuple| out.ack(tuple));
        Ok(())
    })
}

#[test]
fn a_bolt_that_emits_on_ticks_gets_to_finish_when_input_ends_before_the_first() {
    let (mut builder, verdicts) = Numbers::new(1..5).topology();
    let seen = Log::default();
    builder
        .set_bolt("sum", summing().factory(), 1)
        .tick_every(Duration::from_secs(3600))
        .global_grouping("numbers");
    builder.set_fn_bolt("sink", sink(&seen), 1).global_grouping("sum");
    assert!(complete(Config::new(), builder).is_exact());
    assert_eq!(seen.all(), [10]);
    assert_eq!(verdicts.acked.len(), 4);
}

#[test]
fn each_bolt_of_a_diamond_finishes_once_after_all_that_feed_it() {
    for numbers in [Numbers::new(1..101), Numbers::new(1..101).untracked()] {
        let (mut builder, _) = numbers.topology();
        let seen = Log::default();
        // The ids sort against the flow, and the two ways differ in length.
        builder.set_bolt("z", summing().factory(), 3).shuffle_grouping("numbers");
        builder.set_bolt("y", summing().factory(), 2).shuffle_grouping("z");
        builder
            .set_bolt("x", summing().factory(), 1)
            .global_grouping("y")
            .global_grouping("numbers");
        builder.set_fn_bolt("sink", sink(&seen), 1).global_grouping("x");
        complete(Config::new(), builder);
        assert_eq!(seen.all(), [2 * 5050]);
    }
}

#[test]
fn finish_runs_again_after_replays_and_cleanup_comes_once_at_the_end() {
    let (mut builder, verdicts) = Numbers::new(0..1).replaying().topology();
    let (events, on_finish) = Log::pair();
    let on_cleanup = events.clone();
    let batcher = Holder::holding()
        .on_finish(move |held, out| {
            on_finish.push("finish");
            for tuple in held.drain(..) {
                out.emit(&tuple, &*tuple)?;
                out.ack(tuple);
            }
            Ok(())
        })
        .on_cleanup(move || {
            on_cleanup.push("cleanup");
            Ok(())
        });
    let picky = Scripted::new(|tried: &mut HashSet<i64>, input, out| {
        if tried.insert(input.get("n")?) {
            return Err(Failure::quiet("not yet"));
        }
        out.ack(input);
        Ok(())
    });
    builder.set_bolt("batcher", batcher.factory(), 1).global_grouping("numbers");
    builder.set_bolt("picky", picky.factory(), 1).global_grouping("batcher");
    assert!(!complete(Config::new(), builder).is_exact());

    assert_eq!(events.all(), ["finish", "finish", "cleanup"]);
    assert_eq!((verdicts.failed.len(), verdicts.acked.len()), (1, 1));
}

#[test]
fn bolts_with_no_tuples_and_bolts_with_no_inputs_finish_too() {
    let (mut builder, _) = Numbers::new(0..0).topology();
    let announce = |n: i64| {
        Holder::holding().on_finish(move |_, out| Ok(out.emit(Unanchored, (n,))?)).factory()
    };
    let seen = Log::default();
    builder.set_bolt("starved", announce(1), 2).shuffle_grouping("numbers");
    builder.set_bolt("alone", announce(2), 1);
    builder.set_fn_bolt("sink", sink(&seen), 1).global_grouping("starved").global_grouping("alone");
    complete(Config::new(), builder);
    assert_eq!(seen.sorted(), [1, 1, 2]);
}

#[test]
fn a_kill_lets_a_sink_flush_half_a_batch_and_returns_without_waiting_out_the_time() {
    let (mut builder, verdicts) = Numbers::endless().topology();
    let (cleanups, cleanup) = Tally::pair();
    let batcher = summing().on_cleanup(move || {
        cleanup.bump();
        Ok(())
    });
    builder.set_bolt("batcher", batcher.factory(), 1).global_grouping("numbers");
    let run = start(Config::new().with_max_spout_pending(50), builder);
    verdicts.emitted.wait_for(50);

    let began = Instant::now();
    let completion = run.kill(DEADLINE).unwrap();
    assert!(began.elapsed() < DEADLINE);
    assert_eq!((completion.ending(), completion.is_exact()), (Ending::Drained, true));
    assert_eq!((verdicts.emitted.get(), verdicts.acked.len(), cleanups.get()), (50, 50, 1));
    assert_eq!(run.status(), TopologyStatus::Killed);
    assert_eq!(run.activate().unwrap_err().kind(), squall::ErrorKind::Stopped);
}

#[test]
fn a_kill_under_load_processes_everything_that_was_emitted() {
    for numbers in [Numbers::endless(), Numbers::endless().untracked()] {
        let (mut builder, verdicts) = numbers.topology();
        let seen = Log::default();
        builder.set_fn_bolt("relay", relay, 3).output_fields(["n"]).shuffle_grouping("numbers");
        builder.set_fn_bolt("sink", sink(&seen), 2).fields_grouping("relay", ["n"]);
        let run = start(Config::new().with_queue_bytes(4096), builder);
        seen.wait_for(2000);
        assert!(run.kill(DEADLINE).unwrap().is_exact());
        assert_eq!(seen.sorted(), Vec::from_iter(0..verdicts.emitted.get() as i64));
    }
}

#[test]
fn a_drain_that_passes_its_deadline_fails_open_trees_and_still_cleans_up() {
    let (mut builder, verdicts) = Numbers::new(0..2).topology();
    let (cleanups, cleanup) = Tally::pair();
    let hoard = Holder::holding().on_cleanup(move || {
        cleanup.bump();
        Ok(())
    });
    builder.set_bolt("hoard", hoard.factory(), 1).global_grouping("numbers");
    let run = start(Config::new(), builder);
    eventually(|| run.counts().executed == 2);

    let completion = run.kill(ms(50)).unwrap();
    assert_eq!((completion.ending(), completion.is_exact()), (Ending::CutShort, false));
    assert_eq!(verdicts.fail_kinds(), [(0, FailKind::Stopped), (1, FailKind::Stopped)]);
    assert_eq!(cleanups.get(), 1);
}

#[test]
fn a_task_blocked_past_a_kill_is_left_behind_and_cleans_up_when_it_returns() {
    let (mut builder, _) = Numbers::new(0..1).topology();
    let ((latch, release), (calls, call)) = (Latch::pair(), Tally::pair());
    let cleanup = calls.clone();
    let stuck = Scripted::new(move |(), _, _| {
        call.bump();
        release.wait();
        Ok(())
    })
    .on_cleanup(move || {
        cleanup.bump();
        Ok(())
    });
    builder.set_bolt("stuck", stuck.factory(), 1).global_grouping("numbers");
    let run = start(Config::new(), builder);
    calls.wait_for(1);

    assert_eq!(run.kill(Duration::ZERO).unwrap().abandoned_tasks(), [TaskId::new(2)]);
    drop(run);
    latch.open();
    calls.wait_for(2);
}

#[test]
fn bolts_finish_on_a_kill_although_the_spout_is_blocked() {
    let (mut builder, (seen, watch)) = (TopologyBuilder::new(), Log::pair());
    let blocked = spout_fn(move |out| {
        out.emit((7,), None)?;
        watch.wait_for(1);
        Ok(Next::Wait)
    });
    builder.set_spout("blocked", blocked, 1);
    builder.set_bolt("sum", summing().factory(), 1).global_grouping("blocked");
    builder.set_fn_bolt("sink", sink(&seen), 1).global_grouping("sum");
    let run = start(Config::new(), builder);
    eventually(|| run.counts().executed == 1);

    assert_eq!(run.kill(DEADLINE).unwrap().ending(), Ending::Drained);
    assert_eq!(seen.all(), [7]);
}

#[test]
fn counts_are_exact_for_each_component() {
    let (mut builder, _) = Numbers::new(0..10).topology();
    let twice = |input: &Tuple, out: &mut BasicOutputCollector| {
        relay(input, out)?;
        relay(input, out)
    };
    builder.set_fn_bolt("twice", twice, 2).output_fields(["n"]).shuffle_grouping("numbers");
    builder.set_fn_bolt("sink", |_, _| Ok(()), 3).all_grouping("twice");
    let run = start(Config::new(), builder);
    let total = run.completion().counts();

    let of = |id| run.counts_of(id).map(|counts| (counts.emitted, counts.executed, counts.acked));
    assert_eq!(of("numbers"), Some((10, 0, 10)));
    assert_eq!(of("twice"), Some((20, 10, 0)));
    assert_eq!(of("sink"), Some((0, 60, 0)));
    assert_eq!(of("nobody"), None);
    assert_eq!((total.emitted, total.executed, total.acked), (30, 70, 10));
}
