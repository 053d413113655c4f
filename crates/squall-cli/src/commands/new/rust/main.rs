//! A word count: sentences -> split -> count.

use squall::{
    BasicBolt, BasicOutputCollector, Component, Config, Failure, KeyedMap, Next,
    OutputFieldsDeclarer, Spout, SpoutOutputCollector, TopologyBuilder, Tuple,
};

const SENTENCES: [&str; 2] = [
    "the wind backs and the glass falls",
    "a squall comes over the water",
];

#[derive(Default)]
struct Sentences {
    next: usize,
}

impl Component for Sentences {
    fn declare_output_fields(declarer: &mut OutputFieldsDeclarer) {
        declarer.declare(["sentence"]);
    }
}

impl Spout for Sentences {
    type MessageId = usize;

    fn next_tuple(&mut self, out: &mut SpoutOutputCollector<usize>) -> Result<Next, Failure> {
        let Some(sentence) = SENTENCES.get(self.next) else {
            return Ok(Next::Done);
        };
        // With an id, the sentence is tracked until all of its words are counted.
        out.emit((*sentence,), self.next)?;
        self.next += 1;
        Ok(Next::More)
    }
}

struct Split;

impl Component for Split {
    fn declare_output_fields(declarer: &mut OutputFieldsDeclarer) {
        declarer.declare(["word"]);
    }
}

impl BasicBolt for Split {
    fn execute(&mut self, input: &Tuple, out: &mut BasicOutputCollector) -> Result<(), Failure> {
        for word in input.get::<&str>("sentence")?.split_whitespace() {
            out.emit((word,))?;
        }
        Ok(())
    }
}

#[derive(Default)]
struct Count {
    counts: KeyedMap<u64>,
}

impl Component for Count {}

impl BasicBolt for Count {
    fn execute(&mut self, input: &Tuple, _: &mut BasicOutputCollector) -> Result<(), Failure> {
        let word: &str = input.get("word")?;
        let count = self.counts.get_or_default(word);
        *count += 1;
        println!("{word}: {count}");
        Ok(())
    }
}

fn main() -> Result<(), Failure> {
    let mut builder = TopologyBuilder::new();
    builder.set_spout("sentences", Sentences::default, 1);
    builder
        .set_basic_bolt("split", || Split, 2)
        .shuffle_grouping("sentences");
    builder
        .set_basic_bolt("count", Count::default, 2)
        .fields_grouping("split", ["word"]);

    let topology = builder.create_topology()?;
    let completion = squall::run("PROJECT_NAME", Config::new(), topology)?;
    eprintln!("{completion}");
    Ok(())
}
