//! Latencies and verdicts, by stream.

use std::thread::sleep;
use std::time::Duration;

use squall::internal::{Distribution, InputTotals};
use squall::{
    AckHandler, AsyncBolt, AsyncOutputCollector, BasicOutputCollector, Component, Config,
};
use squall::{FailReason, Failure, Next, Retries, Spout, SpoutDeclarer, SpoutOutputCollector};
use squall::{TopologyBuilder, Tuple};

use super::task;
use crate::fixtures::*;

const SLOW: Duration = Duration::from_millis(20);

/// Emits the numbers below `end`, each `period`th on the stream "other".
#[derive(Clone, Default)]
struct TwoStreams {
    next: i64,
    end: i64,
    period: i64,
    in_batches: bool,
    has_handler: bool,
}

impl TwoStreams {
    fn new(end: i64, period: i64) -> Self {
        Self { end, period, ..Self::default() }
    }

    fn add(self, builder: &mut TopologyBuilder) -> SpoutDeclarer<'_> {
        let spout = builder.set_spout("source", move || self.clone(), 1);
        spout.output_fields(["n"]).output_stream("other", ["n"])
    }
}

impl Component for TwoStreams {}

impl Spout for TwoStreams {
    type MessageId = i64;

    fn next_tuple(&mut self, out: &mut SpoutOutputCollector<i64>) -> Result<Next, Failure> {
        let n = self.next;
        if n == self.end {
            return Ok(Next::Done);
        }
        let stream = if n % self.period == 0 { "other" } else { "default" };
        match self.in_batches {
            true => out.emit_batch(n as u64, n, |batch| Ok(batch.emit_to(stream, (n,))?))?,
            false => out.emit_to(stream, (n,), n)?,
        }
        self.next += 1;
        Ok(Next::More)
    }

    fn ack_handler(&mut self) -> Option<Box<dyn AckHandler<i64>>> {
        self.has_handler.then(|| Box::new(Deaf) as _)
    }
}

struct Deaf;

impl AckHandler<i64> for Deaf {
    fn ack(&mut self, _: i64) -> Outcome {
        Ok(())
    }

    fn fail(&mut self, _: i64, _: &FailReason) -> Outcome {
        Ok(())
    }
}

fn is_other(input: &Tuple) -> bool {
    input.source_stream_id() == "other"
}

fn input(run: &Running, stream: &str) -> InputTotals {
    task(run, "work").totals.inputs.into_iter().find(|it| it.stream == stream).unwrap()
}

/// Each stream's acks and failures.
fn verdicts(run: &Running) -> Vec<(String, u64, u64)> {
    let outputs = task(run, "source").totals.outputs.into_iter();
    outputs.map(|it| (it.stream, it.acked, it.failed)).collect()
}

#[track_caller]
fn assert_apart(quick: &Distribution, slow: &Distribution) {
    let line = Some(SLOW.as_secs_f64() / 2.0);
    assert!(!quick.is_empty() && quick.quantile(0.9) < line, "{quick:?}");
    assert!(slow.quantile(0.1) > line, "{slow:?}");
}

#[test]
fn a_slow_streams_time_is_not_charged_to_a_quick_one_in_the_same_batches() {
    for period in [2, 1000] {
        let mut builder = TopologyBuilder::new();
        TwoStreams::new(20 * period, period).add(&mut builder);
        let work = |input: &Tuple, _: &mut BasicOutputCollector| {
            sleep(SLOW * u32::from(is_other(input)));
            Ok(())
        };
        let bolt = builder.set_fn_bolt("work", work, 1);
        bolt.shuffle_grouping("source").shuffle_grouping(("source", "other"));
        let run = start(Config::new(), builder);
        run.completion();

        let (quick, slow) = (input(&run, "default"), input(&run, "other"));
        assert_eq!((quick.executed, slow.execute_latency.count()), (20 * (period as u64 - 1), 20));
        assert_eq!(quick.execute_latency.count(), quick.executed);
        assert_apart(&quick.execute_latency, &slow.execute_latency);
        assert_apart(&quick.process_latency, &slow.process_latency);
    }
}

#[test]
fn ticks_are_timed_apart_from_tuples() {
    let (mut builder, _) = Numbers::endless().topology();
    let work = |input: &Tuple, _: &mut BasicOutputCollector| {
        sleep(SLOW * u32::from(input.is_tick()));
        Ok(())
    };
    builder.set_fn_bolt("work", work, 1).shuffle_grouping("numbers").tick_every(SLOW * 2);
    let run = start(Config::new(), builder);
    eventually(|| {
        ["default", "__tick"].iter().all(|it| input(&run, it).execute_latency.count() > 9)
    });
    assert_apart(&input(&run, "default").execute_latency, &input(&run, "__tick").execute_latency);
}

#[test]
fn an_async_bolts_calls_and_their_trees_are_timed_by_stream() {
    const WAIT: Duration = Duration::from_secs(1);
    struct Waits;
    impl Component for Waits {}
    impl AsyncBolt for Waits {
        async fn execute(&self, input: &Tuple, _: &mut AsyncOutputCollector) -> Outcome {
            if is_other(input) {
                tokio::time::sleep(WAIT).await;
            }
            Ok(())
        }
    }
    let mut builder = TopologyBuilder::new();
    TwoStreams::new(6, 3).add(&mut builder);
    let bolt = builder.set_async_bolt("work", || Waits, 1);
    bolt.shuffle_grouping("source").shuffle_grouping(("source", "other"));
    let run = start(Config::new().with_max_spout_pending(100), builder);
    run.completion();

    let outputs = task(&run, "source").totals.outputs;
    let process = ["default", "other"].map(|stream| input(&run, stream).process_latency);
    let complete = [0, 1].map(|at| outputs[at].complete_latency.clone());
    for [quick, slow] in [process, complete] {
        assert!(!quick.is_empty() && quick.quantile(0.5) < Some(0.5), "{quick:?}");
        assert!(slow.quantile(0.0) > Some(0.8), "{slow:?}");
    }
}

/// Runs the spout into a bolt that fails every tuple of the stream "other".
fn judged(config: Config, spout: TwoStreams, retries: Option<Retries>) -> Running {
    let mut builder = TopologyBuilder::new();
    let spout = spout.add(&mut builder);
    if let Some(retries) = retries {
        spout.retries(retries);
        builder
            .set_fn_bolt("letters", |_, _| Ok(()), 1)
            .shuffle_grouping(("source", "dead_letter"));
    }
    let judge = |input: &Tuple, _: &mut BasicOutputCollector| match is_other(input) {
        true => Err(Failure::quiet("no")),
        false => Ok(()),
    };
    let bolt = builder.set_fn_bolt("work", judge, 1);
    bolt.shuffle_grouping("source").shuffle_grouping(("source", "other"));
    let run = start(config, builder);
    run.completion();
    run
}

#[test]
fn a_spouts_verdicts_count_under_the_stream_of_their_emit() {
    for (in_batches, has_handler) in [(false, false), (false, true), (true, false)] {
        let spout = TwoStreams { in_batches, has_handler, ..TwoStreams::new(300, 3) };
        let run = judged(Config::new(), spout, None);
        assert_eq!(verdicts(&run), [("default".into(), 200, 0), ("other".into(), 0, 100)]);
        let outputs = task(&run, "source").totals.outputs;
        assert_eq!([0, 1].map(|at| outputs[at].complete_latency.is_empty()), [false, true]);
    }
    let run = judged(Config::new().without_acking(), TwoStreams::new(300, 3), None);
    assert_eq!(verdicts(&run), [("default".into(), 200, 0), ("other".into(), 100, 0)]);
}

#[test]
fn a_record_that_is_given_up_is_acked_as_its_dead_letter() {
    let retries = Retries::up_to(1).backoff(ms(1), ms(1));
    let run = judged(Config::new(), TwoStreams::new(30, 3), Some(retries));
    let expected = [("default", 20), ("dead_letter", 10), ("other", 0)];
    assert_eq!(verdicts(&run), expected.map(|(stream, acked)| (stream.to_owned(), acked, 0)));
}

#[test]
fn the_trees_that_a_spout_dies_with_fail_under_their_streams() {
    let (mut builder, starts) = (TopologyBuilder::new(), Log::default());
    let dies_once = spout_fn(move |out| {
        starts.push(());
        if starts.len() == 1 {
            out.emit((0,), 0)?;
            (1..3).try_for_each(|n| out.emit_to("other", (n,), n))?;
            panic!("with three trees open");
        }
        Ok(Next::Done)
    });
    builder.set_spout("source", dies_once, 1).output_stream("other", ["n"]);
    let run = start(Config::new(), builder);
    run.completion();
    assert_eq!(verdicts(&run), [("default".into(), 0, 1), ("other".into(), 0, 2)]);
}

#[test]
fn the_verdicts_heard_before_a_panic_in_ack_are_counted() {
    #[derive(Clone)]
    struct PanicsInAck {
        spout: TwoStreams,
        acks: [Log<()>; 2],
    }
    impl Component for PanicsInAck {}
    impl Spout for PanicsInAck {
        type MessageId = i64;

        fn next_tuple(&mut self, out: &mut SpoutOutputCollector<i64>) -> Result<Next, Failure> {
            self.spout.next_tuple(out)
        }

        fn ack(&mut self, n: i64) -> Outcome {
            let is_other = n % self.spout.period == 0;
            self.acks[usize::from(is_other)].push(());
            assert!(!is_other || self.acks[1].len() != 10, "at the tenth");
            Ok(())
        }
    }
    let spout = PanicsInAck { spout: TwoStreams::new(300, 3), acks: Default::default() };
    let (mut builder, acks) = (TopologyBuilder::new(), spout.acks.clone());
    let source = builder.set_spout("source", move || spout.clone(), 1);
    source.output_fields(["n"]).output_stream("other", ["n"]);
    let bolt = builder.set_fn_bolt("work", |_, _| Ok(()), 1);
    bolt.shuffle_grouping("source").shuffle_grouping(("source", "other"));
    let run = start(Config::new(), builder);
    assert_eq!(run.completion().counts().restarts, 1);

    let totals = task(&run, "source").totals;
    for (stream, acks) in totals.outputs.iter().zip(&acks) {
        assert_eq!(stream.acked, acks.len() as u64, "{}", stream.stream);
        assert_eq!(stream.acked + stream.failed, stream.emitted, "{}", stream.stream);
    }
}
