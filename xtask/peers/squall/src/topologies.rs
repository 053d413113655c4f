//! The workloads as Squall topologies, with Squall's default settings.

use std::time::{Duration, Instant};

use serde::Deserialize;
use squall::{
    BasicBolt, BasicOutputCollector, Component, Config, Failure, ShellComponent, Topology,
};
use squall::{TopologyBuilder, Tuple, Watermarks, Window, WindowOutputCollector};
use squall::{WindowedBolt, Windows};

use super::events;
use super::job::{Job, Outcome};
use super::sinks::{Null, Report, TimedReport, WindowReport};
use super::spouts::{Events, Lines, Numbers, Paced};
use crate::tally::HashMapCount;
use crate::wordcount::{self, Map};

pub(super) fn of(job: &Job) -> Outcome<(Config, Topology)> {
    let mut builder = TopologyBuilder::new();
    let mut config =
        if job.number("acked")? == 1 { Config::new() } else { Config::new().without_acking() };
    let (sources, cores) = (job.number("sources")?, job.number("cores")?);
    match job.text("workload")? {
        "null" => (0..sources).for_each(|pair| add_null_pair(&mut builder, pair)),
        "window" => {
            config = Config::new().with_checkpoints(job.text("scratch")?);
            add_window(&mut builder, cores);
        }
        "latency" => add_paced_count(&mut builder, job)?,
        workload => {
            let lines = job.lines()?;
            builder.set_spout("lines", move || Lines::new(lines), sources).output_fields(["line"]);
            match workload {
                "json" => {
                    let parse = builder.set_fn_bolt("split", parse, cores);
                    parse.output_fields(["word"]).shuffle_grouping("lines");
                    add_count(&mut builder, cores);
                }
                "pystorm" => {
                    let split = ShellComponent::new([job.text("python")?, job.text("script")?]);
                    let split = builder.set_shell_bolt("split", split, cores);
                    split.output_fields(["word"]).shuffle_grouping("lines");
                    add_count(&mut builder, cores);
                }
                _ => wordcount::add_counting(&mut builder, Map::Std),
            }
            builder.set_basic_bolt("report", Report::default, 1).global_grouping("count");
        }
    }
    Ok((config, builder.create_topology()?))
}

/// A spout with a bolt of its own, as each of Flink's sources has its own sink.
fn add_null_pair(builder: &mut TopologyBuilder, pair: usize) {
    let numbers = format!("numbers-{pair}");
    builder.set_spout(&numbers, Numbers::default, 1).output_fields(["number"]);
    builder.set_basic_bolt(format!("null-{pair}"), Null::default, 1).shuffle_grouping(&numbers);
}

/// Emits the record's user. The parser builds nothing of the other fields.
fn parse(input: &Tuple, out: &mut BasicOutputCollector) -> Result<(), Failure> {
    #[derive(Deserialize)]
    struct Record<'a> {
        user: &'a str,
    }
    Ok(out.emit((serde_json::from_str::<Record>(input.get("line")?)?.user,))?)
}

fn add_count(builder: &mut TopologyBuilder, tasks: usize) {
    builder
        .set_basic_bolt("count", HashMapCount::default, tasks)
        .output_fields(["word", "count"])
        .fields_grouping("split", ["word"]);
}

fn add_window(builder: &mut TopologyBuilder, tasks: usize) {
    builder
        .set_spout("events", Events::default, 1)
        .output_fields(["key", "time", "amount"])
        .watermarks(Watermarks::from_field("time"));
    let length = Duration::from_millis(events::WINDOW_MILLIS);
    let windows = Windows::tumbling(length).event_time("time").per_key(["key"]);
    builder
        .set_windowed_bolt("totals", windows, || Totals, tasks)
        .output_fields(["key", "window", "events", "total"])
        .fields_grouping("events", ["key"]);
    builder.set_basic_bolt("report", WindowReport::default, 1).global_grouping("totals");
}

/// The word count, with each tuple carrying the time at which its line was due.
fn add_paced_count(builder: &mut TopologyBuilder, job: &Job) -> Outcome<()> {
    let (lines, tasks, origin) = (job.lines()?, job.number("cores")?, Instant::now());
    let interval = 1_000_000_000 / job.number("rate")? as u64;
    builder
        .set_spout("lines", move || Paced::new(lines, origin, interval), 1)
        .output_fields(["line", "due"]);
    let split = |input: &Tuple, out: &mut BasicOutputCollector| {
        let due: i64 = input.get("due")?;
        Ok(input.get::<&str>("line")?.split_whitespace().try_for_each(|it| out.emit((it, due)))?)
    };
    builder
        .set_fn_bolt("split", split, tasks)
        .output_fields(["word", "due"])
        .shuffle_grouping("lines");
    builder
        .set_basic_bolt("count", TimedCount::default, tasks)
        .output_fields(["word", "count", "due"])
        .fields_grouping("split", ["word"]);
    builder.set_basic_bolt("report", move || TimedReport::new(origin), 1).global_grouping("count");
    Ok(())
}

#[derive(Default)]
struct TimedCount(HashMapCount);

impl Component for TimedCount {}

impl BasicBolt for TimedCount {
    fn execute(&mut self, input: &Tuple, out: &mut BasicOutputCollector) -> Result<(), Failure> {
        let word: &str = input.get("word")?;
        Ok(out.emit((word, self.0.count(word), input.get::<i64>("due")?))?)
    }
}

struct Totals;

impl Component for Totals {}

impl WindowedBolt for Totals {
    /// The number of events, and the total of their amounts.
    type Accumulator = (i64, i64);

    fn add(&mut self, (events, total): &mut (i64, i64), input: &Tuple) -> Result<(), Failure> {
        *events += 1;
        *total += input.get::<i64>("amount")?;
        Ok(())
    }

    fn emit(
        &mut self,
        window: &Window,
        &(events, total): &(i64, i64),
        out: &mut WindowOutputCollector,
    ) -> Result<(), Failure> {
        let number = window.start() / events::WINDOW_MILLIS as i64;
        Ok(out.emit((window.key(), number, events, total))?)
    }
}
