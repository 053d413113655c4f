//! Children written with other people's clients and runtimes.

use std::collections::HashSet;
use std::time::Duration;

use squall::{Config, Failure, ShellComponent, TopologyBuilder, Tuple, Value, values};

use crate::fixtures::{CHILDREN, Chain, DEADLINE, Running, Sink, assert_has};

fn installed(program: &str, arguments: &[&str]) -> ShellComponent {
    let bin = std::env::var("SQUALL_TEST_PYTHON").expect("run `cargo xtask integration python`");
    let program = format!("{bin}/{program}");
    ShellComponent::new([&*program].iter().chain(arguments).copied())
        .current_dir(CHILDREN)
        .env("PYTHONDONTWRITEBYTECODE", "1")
}

pub fn pystorm(class: &str) -> ShellComponent {
    installed("python", &["pystorm_parts.py", class])
}

/// With one argument, as a streamparse topology gives it.
fn streamparse(class: &str) -> ShellComponent {
    installed("streamparse_run", &[&format!("-s json streamparse_parts.{class}")])
}

fn sorted(values: Vec<Value>) -> Vec<String> {
    let mut texts = Vec::from_iter(values.iter().map(Value::to_string));
    texts.sort();
    texts
}

#[test]
#[ignore = "needs pystorm"]
fn pystorms_reliable_spout_replays_through_its_bolt() {
    let sentences = Vec::from_iter((0..2000).map(|number| format!("wörd{number} 🐋")));
    let mut builder = TopologyBuilder::new();
    builder.set_shell_spout("sentences", pystorm("Sentences"), 1).output_fields(["sentence"]);
    builder
        .set_shell_bolt("split", pystorm("Split"), 2)
        .output_fields(["word"])
        .shuffle_grouping("sentences");
    let mut seen = HashSet::new();
    let fail_once = move |input: &Tuple, _: &mut squall::BasicOutputCollector| match input
        .get::<String>(0)?
    {
        word if word.ends_with("99") && seen.insert(word.clone()) => Err(Failure::quiet("once")),
        _ => Ok(()),
    };
    builder.set_fn_bolt("fussy", fail_once, 1).shuffle_grouping("split");
    let sink = Sink::after(&mut builder, "split");
    let running = Running::start(Config::new().with("sentences", sentences.clone()), builder);
    let counts = running.outcome().unwrap().counts();
    assert_eq!(
        (counts.acked, counts.failed, counts.errors),
        (2000, 20, 0),
        "{}",
        running.error_text()
    );
    let replays = sentences.iter().filter(|sentence| sentence.contains("99 "));
    let words =
        sentences.iter().chain(replays).flat_map(|sentence| sentence.split(' ').map(Value::from));
    assert_eq!(sorted(sink.firsts()), sorted(words.collect()));
}

#[test]
#[ignore = "needs pystorm"]
fn a_pystorm_bolt_prints_emits_directly_raises_and_is_restarted() {
    let mut builder = TopologyBuilder::new();
    let feed = builder.set_feed("feed", ["n"]);
    let fussy = builder.set_shell_bolt("fussy", pystorm("Fussy"), 1).shuffle_grouping("feed");
    fussy.output_fields(["n"]).direct_stream("direct", ["tasks"]);
    let (sink, direct) = (Sink::after(&mut builder, "fussy"), Sink::default());
    direct.add(&mut builder, "target").direct_grouping(("fussy", "direct"));
    let running = Running::start(Config::new(), builder);
    let verdict = |number: i64| feed.send((number,)).unwrap().wait_timeout(DEADLINE).unwrap();
    verdict(5).unwrap();
    assert_has(verdict(0).unwrap_err(), "ZeroDivisionError");
    crate::fixtures::eventually("a restart", || running.counts().restarts == 1);
    assert_has(
        running.errors().last().unwrap(),
        "exited with status 1\nits last error:\nPython ZeroDivisionError",
    );
    verdict(4).unwrap();
    assert_eq!((sink.sum(), direct.rows()), (45, vec![values![vec![3]]; 2]));
    assert_has(running.log(), "(task 2) stdout: looking at 4");
}

#[test]
#[ignore = "needs streamparse"]
fn streamparse_counts_words() {
    let words = Vec::from_iter((0..900).map(|number| ["dog", "cat", "zebra"][number % 3]));
    let mut builder = TopologyBuilder::new();
    builder.set_shell_spout("words", streamparse("Words"), 1).output_fields(["word"]);
    let count = builder.set_shell_bolt("count", streamparse("Count"), 2);
    count.output_fields(["word", "count"]).fields_grouping("words", ["word"]);
    let sink = Sink::after(&mut builder, "count");
    Running::start(Config::new().with("words", words), builder).complete_exactly();
    let totals =
        sink.rows().into_iter().filter(|row| row[1] == 300.into()).map(|row| row[0].clone());
    assert_eq!(
        (sink.rows().len(), sorted(totals.collect()).join(" ")),
        (900, "cat dog zebra".into())
    );
}

#[test]
#[ignore = "needs pystorm and streamparse"]
fn batching_bolts_hold_thousands_and_flush_when_input_ends() {
    for child in [pystorm("Batches"), streamparse("Batches")] {
        let chain = Chain::new(
            Config::new().with_tick_interval(Duration::from_secs(3600)),
            child,
            &["x"],
            1,
        );
        chain.send_many(5000, "x");
        assert_eq!(chain.close().counts().errors, 0);
        assert_eq!(chain.sink.firsts(), [5000.into()]);
    }
}

#[test]
#[ignore = "needs pystorm"]
fn a_batching_bolt_flushes_on_ordinary_ticks() {
    let chain = Chain::new(
        Config::new().with_tick_interval(Duration::from_millis(20)),
        pystorm("Batches"),
        &["x"],
        1,
    );
    chain.run("x").unwrap();
    assert_eq!(chain.sink.sum(), 1);
}

#[test]
#[ignore = "needs pystorm and streamparse"]
fn tickless_batching_bolts_are_waited_for() {
    let cases = [
        (pystorm("TicklessBatches"), Config::new().without_acking()),
        (streamparse("TicklessBatches"), Config::new()),
    ];
    for (child, config) in cases {
        let chain = Chain::new(config, child, &["x"], 1);
        chain.send_many(2000, "x");
        assert_eq!((chain.close().counts().errors, chain.sink.sum()), (0, 2000));
    }
}

#[test]
#[ignore = "needs Node.js"]
fn a_node_bolt_splits_text_of_any_script() {
    let node = ShellComponent::new(["node", "split.mjs"]).current_dir(CHILDREN);
    let (chain, long) = (Chain::new(Config::new(), node, &["line"], 1), "🐋é".repeat(50_000));
    chain.send_many(1000, "белый кит");
    chain.run(&long).unwrap();
    assert_eq!(chain.close().counts().errors, 0);
    let words = [["белый", "кит"]; 1000].concat().into_iter().chain([&*long]);
    assert_eq!(chain.sink.firsts(), Vec::from_iter(words.map(Value::from)));
    assert_has(chain.log(), "stdout: starting { pid:");
}
