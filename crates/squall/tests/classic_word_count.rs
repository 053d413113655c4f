//! The classic word count example, as shipped and with its well-known wrong declaration.

#[expect(dead_code, reason = "the example's `main` is not called")]
#[path = "../examples/classic_word_count.rs"]
mod example;

use std::io::{self, Read};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use example::{CountBolt, SentenceSpout, SplitBolt};
use squall::{
    Bolt, Component, Config, Ending, Failure, Input, LocalCluster, OutputCollector,
    OutputFieldsDeclarer, TopologyBuilder,
};

const PATIENCE: Duration = Duration::from_secs(60);

#[test]
fn the_example_counts_words_and_ends_by_itself() {
    let (mut reader, writer) = io::pipe().unwrap();
    let (sender, outcome) = mpsc::channel();
    thread::spawn(move || {
        let completion = example::count_words(move || writer.try_clone().unwrap()).unwrap();
        let mut report = String::new();
        reader.read_to_string(&mut report).unwrap();
        sender.send((completion, report)).unwrap();
    });
    let (completion, report) = outcome.recv_timeout(PATIENCE).unwrap();

    assert_eq!(completion.ending(), Ending::Completed);
    assert!(completion.is_exact());
    assert_eq!(completion.counts().acked, 500);
    assert_eq!(
        report,
        "at: 200\nferry: 200\nfollow: 100\nfor: 100\ngulls: 200\nnoon: 200\nsleep: 100\n\
         the: 500\ntide: 200\nturns: 100\nwaits: 100\n"
    );
}

/// The example's count bolt, with one of its two fields left out.
#[derive(Default)]
struct Misdeclared(CountBolt);

impl Component for Misdeclared {
    fn declare_output_fields(declarer: &mut OutputFieldsDeclarer) {
        declarer.declare(["count"]);
    }
}

impl Bolt for Misdeclared {
    fn execute(&mut self, input: Input<'_>, out: &mut OutputCollector) -> Result<(), Failure> {
        self.0.execute(input, out)
    }
}

#[test]
fn declaring_only_the_count_is_refused_with_the_fix() {
    let mut builder = TopologyBuilder::new();
    builder.set_spout("sentences", SentenceSpout::default, 1);
    builder.set_bolt("split", || SplitBolt, 1).shuffle_grouping("sentences");
    builder.set_bolt("count", Misdeclared::default, 1).fields_grouping("split", ["word"]);
    let cluster = LocalCluster::new().unwrap();
    let handle = cluster.submit("wrong", Config::new(), builder.create_topology().unwrap());

    let message = handle.unwrap().wait_timeout(PATIENCE).unwrap().unwrap_err().to_string();
    assert!(message.contains(r#""count" emitted 2 values"#), "{message}");
    assert!(message.contains(r#"declarer.declare(["word", "count"])"#), "{message}");
}
