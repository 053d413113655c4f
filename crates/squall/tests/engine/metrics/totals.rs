//! Counts, times and levels.

use std::thread::sleep;

use squall::internal::TaskMetrics;
use squall::{BasicOutputCollector, Config, Next, TopologyBuilder, Tuple};

use super::{metrics, task};
use crate::fixtures::*;

fn inputs(task: &TaskMetrics) -> Vec<(&str, [u64; 3])> {
    let inputs = task.totals.inputs.iter();
    inputs.map(|it| (it.stream.as_str(), [it.executed, it.acked, it.failed])).collect()
}

#[test]
fn every_stream_is_counted_exactly_at_both_ends() {
    let (mut builder, _) = Numbers::new(0..3000).topology();
    let route = |input: &Tuple, out: &mut BasicOutputCollector| {
        let n: i64 = input.get("n")?;
        match n % 3 {
            0 if n % 2 == 0 => out.emit((n,))?,
            0 => out.emit(("a text that is too long to lie in its cell",))?,
            1 => out.emit_to("odd", (n, n))?,
            _ => out.emit_to("unheard", (n,))?,
        }
        Ok(())
    };
    let declarer = builder.set_fn_bolt("route", route, 1).output_fields(["n"]);
    declarer
        .output_stream("odd", ["n", "m"])
        .output_stream("unheard", ["n"])
        .shuffle_grouping("numbers");
    let judge = Holder::new(|held, input, out| {
        match input.get::<i64>("n").unwrap_or(0) % 10 {
            1 => out.fail(input, squall::Failure::quiet("no")),
            4 => held.push(input.hold()),
            _ => out.ack(input),
        }
        held.drain(..).for_each(|tuple| out.ack(tuple));
        Ok(())
    });
    builder
        .set_bolt("judge", judge.factory(), 1)
        .shuffle_grouping("route")
        .shuffle_grouping(("route", "odd"));
    builder.set_fn_bolt("copies", |_, _| Ok(()), 2).all_grouping(("route", "odd"));
    let run = start(Config::new(), builder);
    run.completion();

    let outputs = task(&run, "route").totals.outputs;
    let outputs =
        Vec::from_iter(outputs.iter().map(|it| (&*it.stream, it.emitted, it.transferred)));
    assert_eq!(outputs, [("default", 1000, 1000), ("odd", 1000, 3000), ("unheard", 1000, 0)]);
    let judge = task(&run, "judge");
    assert_eq!(inputs(&judge), [("default", [1000, 1000, 0]), ("odd", [1000, 900, 100])]);
    assert_eq!([0, 1].map(|at| judge.totals.inputs[at].execute_latency.count()), [1000; 2]);
    assert_eq!(inputs(&task(&run, "copies")), [("odd", [1000, 1000, 0])]);
    let spout = task(&run, "numbers").totals;
    assert_eq!((spout.counts.acked, spout.counts.failed), (2900, 100));
    assert!((2000..4000).contains(&spout.outputs[0].complete_latency.count()), "{spout:?}");
}

#[test]
fn a_bolts_few_slow_calls_show_in_its_percentiles_and_in_those_of_the_spout() {
    let (mut builder, _) = Numbers::new(0..100).topology();
    let uneven = |input: &Tuple, _: &mut BasicOutputCollector| {
        if input.get::<i64>("n")? % 20 == 19 {
            sleep(ms(100));
        }
        Ok(())
    };
    builder.set_fn_bolt("uneven", uneven, 1).shuffle_grouping("numbers");
    let run = start(Config::new(), builder);
    run.completion();

    let bolt = task(&run, "uneven").totals;
    for latency in [&bolt.inputs[0].execute_latency, &bolt.inputs[0].process_latency] {
        assert!(
            latency.quantile(0.5) < Some(0.002) && latency.quantile(0.97) > Some(0.09),
            "{latency:?}"
        );
    }
    assert!(bolt.busy_secs >= 0.5);
    assert!(task(&run, "numbers").totals.outputs[0].complete_latency.quantile(0.99) > Some(0.09));
}

#[test]
fn a_stuck_bolt_is_seen_to_be_busy_and_those_before_it_to_be_held_back() {
    let ((latch, gate), mut builder) = (Latch::pair(), TopologyBuilder::new());
    Numbers::endless().untracked().add_as("untracked", &mut builder);
    Numbers::endless().add_as("tracked", &mut builder);
    let flood = spout_fn(|out| {
        loop {
            out.emit((0,), None)?;
        }
    });
    builder.set_spout("flood", flood, 1);
    builder.set_spout("idle", spout_fn(|_| Ok(Next::Wait)), 1);
    let stuck = move |_: &Tuple, _: &mut BasicOutputCollector| {
        gate.wait();
        Ok(())
    };
    let bolt = builder.set_fn_bolt("stuck", stuck, 1).shuffle_grouping("untracked");
    bolt.shuffle_grouping("tracked").shuffle_grouping("flood");
    let run = start(Config::new().with_queue_bytes(4096), builder);

    let held_back = |spout| task(&run, spout).totals.backpressure_secs > 0.2;
    eventually(|| ["untracked", "tracked", "flood"].into_iter().all(held_back));
    eventually(|| {
        let TaskMetrics { totals, levels, .. } = task(&run, "stuck");
        [totals.busy_secs, levels.oldest_held_secs, levels.queue_wait_secs].map(|secs| secs > 0.2)
            == [true; 3]
            && levels.queued_bytes > 4096
    });
    assert!(task(&run, "tracked").levels.pending > 0);
    assert_eq!(task(&run, "idle").totals.backpressure_secs, 0.0);
    assert_eq!(task(&run, "stuck").totals.backpressure_secs, 0.0);
    latch.open();
}

#[test]
fn held_tuples_are_a_level_until_they_are_acked_and_then_a_latency() {
    let ((mut builder, _), held) = (Numbers::new(0..1).topology(), Log::default());
    builder.set_bolt("late", Scripted::handing_to(&held).factory(), 1).shuffle_grouping("numbers");
    let run = start(Config::new(), builder);
    eventually(|| task(&run, "late").levels.oldest_held_secs > 0.1 && held.len() == 1);
    eventually(|| inputs(&task(&run, "late")) == [("default", [1, 0, 0])]);
    assert_eq!(task(&run, "late").levels.held, 1);

    held.take().into_iter().for_each(|(tuple, out)| out.ack(tuple));
    run.completion();
    let late = task(&run, "late");
    assert_eq!(inputs(&late), [("default", [1, 1, 0])]);
    assert!(late.totals.inputs[0].process_latency.sum() > 0.1);
    assert_eq!(metrics(&run).causes, []);
}
