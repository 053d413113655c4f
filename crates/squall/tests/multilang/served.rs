//! Rust components as children of Squall's own host.

use std::collections::HashSet;
use std::time::Duration;

use squall::{
    BasicOutputCollector, Bolt, Component, Config, FailReason, Failure, HeldTuple, Input, Next,
};
use squall::{
    OutputCollector, Spout, SpoutOutputCollector, TopologyBuilder, TopologyContext, Tuple, values,
};

use crate::fixtures::{Chain, Running, Sink, assert_has, served};

/// Emits these numbers, and each again when it fails.
pub struct Numbers(pub Vec<i64>);

impl Component for Numbers {}

impl Spout for Numbers {
    type MessageId = i64;

    fn next_tuple(&mut self, out: &mut SpoutOutputCollector<i64>) -> Result<Next, Failure> {
        let Some(number) = self.0.pop() else { return Ok(Next::Done) };
        out.emit((number,), number)?;
        Ok(Next::More)
    }

    fn fail(&mut self, number: i64, _: &FailReason) -> Result<(), Failure> {
        self.0.push(number);
        Ok(())
    }
}

/// Emits the sum of what it holds, only when input runs dry.
#[derive(Default)]
struct Total(Vec<HeldTuple>);

impl Component for Total {}

impl Bolt for Total {
    fn execute(&mut self, input: Input<'_>, _: &mut OutputCollector) -> Result<(), Failure> {
        self.0.push(input.hold());
        Ok(())
    }

    fn finish(&mut self, out: &mut OutputCollector) -> Result<(), Failure> {
        let sum: i64 = self.0.iter().map(|tuple| tuple.get::<i64>(0)).sum::<Result<_, _>>()?;
        out.emit(&self.0, (sum,))?;
        self.0.drain(..).for_each(|tuple| out.ack(tuple));
        Ok(())
    }
}

#[test]
fn one_program_serves_a_whole_topology_with_replays_and_finish() {
    let program = served(|components| {
        components.set_spout("numbers", || Numbers((1..=3000).collect()), 1);
        let mut seen = HashSet::new();
        let double =
            move |input: &Tuple, out: &mut BasicOutputCollector| match input.get::<i64>("n")? {
                number if number % 100 == 0 && seen.insert(number) => Err(Failure::quiet("once")),
                number => Ok(out.emit((2 * number,))?),
            };
        components.set_fn_bolt("double", double, 1);
        components.set_bolt("total", Total::default, 1);
    });
    let mut builder = TopologyBuilder::new();
    builder.set_shell_spout("numbers", program.clone(), 1).output_fields(["n"]);
    builder
        .set_shell_bolt("double", program.clone(), 2)
        .output_fields(["n"])
        .fields_grouping("numbers", ["n"]);
    builder.set_shell_bolt("total", program, 1).output_fields(["sum"]).global_grouping("double");
    let sink = Sink::after(&mut builder, "total");
    let running = Running::start(Config::new(), builder);
    let counts = running.outcome().unwrap().counts();
    assert_eq!(
        (counts.acked, counts.failed, counts.errors),
        (3000, 30, 0),
        "{}",
        running.error_text()
    );
    assert_eq!(sink.sum(), 3000 * 3001);
}

struct Reporter(TopologyContext);

impl Component for Reporter {}

impl Bolt for Reporter {
    fn execute(&mut self, input: Input<'_>, out: &mut OutputCollector) -> Result<(), Failure> {
        let context = &self.0;
        let heard_by = out.emit_with_tasks("default", &input, (0,))?;
        let report = values![
            context.task_id().get(),
            format!("{} of {}", context.task_index(), context.task_count()),
            format!("{} {}", input.source_component(), input.source_task()),
            heard_by.iter().map(|task| task.get()).collect::<Vec<_>>(),
            context.config().get("colour").cloned(),
        ];
        out.emit_direct(context.component_tasks("sink")[0], "reports", &input, report)?;
        out.ack(input);
        Ok(())
    }
}

#[test]
fn a_served_bolt_knows_its_place_in_the_hosts_topology() {
    let program = served(|components| {
        components.set_bolt(
            "any name",
            |context: &TopologyContext| Ok(Reporter(context.clone())),
            1,
        );
    });
    let mut builder = TopologyBuilder::new();
    let feed = builder.set_feed("feed", ["x"]);
    let reporter =
        builder.set_shell_bolt("reporter", program, 2).output_fields(["x"]).all_grouping("feed");
    reporter.direct_stream("reports", ["task", "index", "source", "heard_by", "colour"]);
    builder.set_fn_bolt("all", |_, _| Ok(()), 2).all_grouping("reporter");
    let sink = Sink::default();
    sink.add(&mut builder, "sink").direct_grouping(("reporter", "reports"));
    let running = Running::start(Config::new().with("colour", "grey"), builder);
    feed.send((0,)).unwrap();
    feed.close();
    running.complete_exactly();
    let mut rows = sink.rows();
    rows.sort_by_key(|row| row[0].as_i64());
    let expected = [(4, "0 of 2"), (5, "1 of 2")]
        .map(|(task, index)| values![task, index, "feed 3", vec![1, 2], "grey"]);
    assert_eq!(rows, expected);
}

#[test]
fn a_served_bolt_may_print_fail_panic_and_take_its_time() {
    let program = served(|components| {
        let obey = |input: &Tuple, out: &mut BasicOutputCollector| {
            match input.get::<&str>(0)? {
                "print" => println!("{{\"command\": \"emit\""),
                "fail" => return Err(Failure::quiet("as told")),
                "panic" => panic!("as told"),
                "bytes" => out.emit((b"raw",))?,
                "sleep" => std::thread::sleep(Duration::from_secs(5)),
                _ => return Err(Failure::fatal("for good")),
            }
            Ok(())
        };
        components.set_fn_bolt("child", obey, 1);
    });
    let chain = Chain::new(
        Config::new().with("topology.subprocess.timeout.secs", 3),
        program,
        &["order"],
        1,
    );
    chain.run("print").unwrap();
    assert_eq!(chain.run("fail").unwrap_err().message(), "as told");
    assert_has(chain.run("panic").unwrap_err(), "panicked: as told");
    assert_has(chain.run("bytes").unwrap_err(), "holds bytes");
    chain.run("sleep").unwrap();
    assert_eq!(chain.counts().restarts, 0);
    assert_has(chain.error_text(), "panicked: as told");
    assert_has(chain.run("give up").unwrap_err(), "for good");
}

#[test]
fn a_program_without_the_component_says_which_it_has() {
    let program = served(|components| {
        components.set_bolt("chilf", Total::default, 1);
        components.set_bolt("other", Total::default, 1);
    });
    let error =
        Chain::new(Config::new().with_max_restarts(0), program, &["x"], 1).outcome().unwrap_err();
    assert_has(error, "no component \"child\"; did you mean \"chilf\"?");
}
