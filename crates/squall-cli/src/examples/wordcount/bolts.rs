//! The steps of the word count: split, count and report.

use std::sync::mpsc::Sender;

use squall::{
    BasicBolt, BasicOutputCollector, Component, Failure, KeyedMap, OutputFieldsDeclarer, State,
    Tuple,
};

/// Emits each word of a sentence.
pub struct Split;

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

/// Counts its share of the words, and emits the totals when input runs dry.
#[derive(Default)]
pub struct Count {
    counts: KeyedMap<u64>,
}

impl Component for Count {
    fn declare_output_fields(declarer: &mut OutputFieldsDeclarer) {
        declarer.declare(["word", "count"]);
    }
}

impl BasicBolt for Count {
    fn state(&mut self, state: &mut State) {
        state.keyed("counts", &mut self.counts);
    }

    fn execute(&mut self, input: &Tuple, _: &mut BasicOutputCollector) -> Result<(), Failure> {
        *self.counts.get_or_default(input.value("word")?) += 1;
        Ok(())
    }

    fn finish(&mut self, out: &mut BasicOutputCollector) -> Result<(), Failure> {
        for (word, count) in self.counts.iter() {
            out.emit((word, *count))?;
        }
        Ok(())
    }
}

/// Gathers the totals, and hands them over when the topology ends.
pub struct Report {
    totals: KeyedMap<u64>,
    result: Sender<KeyedMap<u64>>,
}

impl Report {
    pub fn new(result: Sender<KeyedMap<u64>>) -> Self {
        Self { totals: KeyedMap::new(), result }
    }
}

impl Component for Report {}

impl BasicBolt for Report {
    // After a count has completed, `Count` does not emit its totals again.
    fn state(&mut self, state: &mut State) {
        state.keyed("totals", &mut self.totals);
    }

    fn execute(&mut self, input: &Tuple, _: &mut BasicOutputCollector) -> Result<(), Failure> {
        // `Count::finish` can run more than once, so a total replaces the one before it.
        self.totals.insert(input.value("word")?, input.get("count")?);
        Ok(())
    }

    fn cleanup(&mut self) -> Result<(), Failure> {
        self.result.send(std::mem::take(&mut self.totals)).map_err(|_| "nobody is waiting".into())
    }
}
