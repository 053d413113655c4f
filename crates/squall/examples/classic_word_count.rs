//! The word count that most Storm tutorials start with, in plain [`Bolt`]s on a [`LocalCluster`].
//!
//! ```text
//! cargo run -p squall --example classic_word_count
//! ```
//!
//! A widely copied version has four mistakes. A comment marks the place of each.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, Write};

use squall::{
    Bolt, Component, Config, FailReason, Failure, Input, LocalCluster, Next, OutputCollector,
    OutputFieldsDeclarer, Spout, SpoutOutputCollector, TopologyBuilder,
};

const SENTENCES: [&str; 5] = [
    "the tide turns at noon",
    "the ferry waits for the tide",
    "",
    "gulls  follow the ferry",
    "at noon the gulls sleep",
];
const ROUNDS: usize = 100;

#[derive(Default)]
pub(crate) struct SentenceSpout {
    emitted: usize,
}

impl Component for SentenceSpout {
    fn declare_output_fields(declarer: &mut OutputFieldsDeclarer) {
        declarer.declare(["sentence"]);
    }
}

impl Spout for SentenceSpout {
    type MessageId = usize;

    fn next_tuple(&mut self, out: &mut SpoutOutputCollector<usize>) -> Result<Next, Failure> {
        // Mistake 1 is a cursor that grows until it overflows. This one ends, and so does the run.
        if self.emitted == ROUNDS * SENTENCES.len() {
            return Ok(Next::Done);
        }
        // Mistake 2 is tracking nothing. It takes an id here, and an anchor and an ack in each bolt.
        out.emit((SENTENCES[self.emitted % SENTENCES.len()],), self.emitted)?;
        self.emitted += 1;
        Ok(Next::More)
    }

    fn fail(&mut self, number: usize, reason: &FailReason) -> Result<(), Failure> {
        // A replay would count some of the sentence's words twice.
        Err(Failure::fatal(format!("sentence {number} failed: {reason}")))
    }
}

pub(crate) struct SplitBolt;

impl Component for SplitBolt {
    fn declare_output_fields(declarer: &mut OutputFieldsDeclarer) {
        declarer.declare(["word"]);
    }
}

impl Bolt for SplitBolt {
    fn execute(&mut self, input: Input<'_>, out: &mut OutputCollector) -> Result<(), Failure> {
        // Mistake 3 is splitting on `\s*`, which also matches between letters.
        for word in input.get::<&str>("sentence")?.split_whitespace() {
            out.emit(&input, (word,))?;
        }
        out.ack(input);
        Ok(())
    }
}

#[derive(Default)]
pub(crate) struct CountBolt {
    counts: HashMap<String, u64>,
}

impl Component for CountBolt {
    fn declare_output_fields(declarer: &mut OutputFieldsDeclarer) {
        // Mistake 4 is declaring only "count". Try it: the first emit is refused, with the fix.
        declarer.declare(["word", "count"]);
    }
}

impl Bolt for CountBolt {
    fn execute(&mut self, input: Input<'_>, out: &mut OutputCollector) -> Result<(), Failure> {
        let word = input.get::<&str>("word")?;
        let count = self.counts.entry(word.to_owned()).or_default();
        *count += 1;
        out.emit(&input, (word, *count))?;
        out.ack(input);
        Ok(())
    }
}

/// Keeps each word's latest count, and writes them all when the topology ends.
struct ReportBolt<W> {
    counts: BTreeMap<String, u64>,
    output: W,
}

impl<W> Component for ReportBolt<W> {}

impl<W: Write + Send + 'static> Bolt for ReportBolt<W> {
    fn execute(&mut self, input: Input<'_>, out: &mut OutputCollector) -> Result<(), Failure> {
        self.counts.insert(input.get("word")?, input.get("count")?);
        out.ack(input);
        Ok(())
    }

    fn cleanup(&mut self) -> Result<(), Failure> {
        for (word, count) in &self.counts {
            writeln!(self.output, "{word}: {count}")?;
        }
        Ok(())
    }
}

/// Runs the topology to its end. The report goes to the writer that `output` makes.
pub(crate) fn count_words<W: Write + Send + 'static>(
    output: impl Fn() -> W + Send + Sync + 'static,
) -> squall::Result<squall::Completion> {
    let report = move || ReportBolt { counts: BTreeMap::new(), output: output() };

    let mut builder = TopologyBuilder::new();
    builder.set_spout("sentences", SentenceSpout::default, 1);
    builder.set_bolt("split", || SplitBolt, 2).shuffle_grouping("sentences");
    builder.set_bolt("count", CountBolt::default, 2).fields_grouping("split", ["word"]);
    builder.set_bolt("report", report, 1).global_grouping("count");

    let cluster = LocalCluster::new()?;
    let completion =
        cluster.submit("word-count", Config::new(), builder.create_topology()?)?.wait()?;
    cluster.shutdown()?;
    Ok(completion)
}

fn main() -> squall::Result<()> {
    eprintln!("{}", count_words(io::stdout)?);
    Ok(())
}
