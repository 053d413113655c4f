//! A row of steps between a feed and bolts that keep what comes out.

use std::sync::{Arc, Mutex};

use serde::de::DeserializeOwned;
use squall::testing::Simulation;
use squall::*;
use squall_connectors::{Compute, Connect, Step};

pub type Kept = Arc<Mutex<Vec<Values>>>;

/// Reads a step's settings as a topology file would give them.
pub fn settings<S: DeserializeOwned>(json: serde_json::Value) -> S {
    serde_json::from_value(json).unwrap()
}

pub struct Chain {
    pub builder: TopologyBuilder,
    pub feed: Feed,
    steps: Vec<String>,
}

pub struct Outputs {
    pub fields: Vec<String>,
    pub rows: Kept,
    letters: Kept,
}

impl Outputs {
    pub fn rows(&self) -> Vec<Values> {
        self.rows.lock().unwrap().clone()
    }

    /// For results that come from several tasks.
    pub fn sorted_rows(&self) -> Vec<Values> {
        let mut rows = self.rows();
        rows.sort_by_key(|row| format!("{row:?}"));
        rows
    }

    /// The reasons of the dead letters.
    pub fn errors(&self) -> Vec<String> {
        self.letters.lock().unwrap().iter().map(|letter| letter[3].to_string()).collect()
    }
}

impl Chain {
    pub fn new(fields: impl Into<Fields>) -> Self {
        let mut builder = TopologyBuilder::new();
        let feed = builder.set_feed("in", fields);
        Self { builder, feed, steps: Vec::new() }
    }

    pub fn then(self, step: impl Step) -> Self {
        self.parallel(step, 1)
    }

    pub fn parallel(mut self, step: impl Step, tasks: usize) -> Self {
        let id = format!("step{}", self.steps.len());
        let from = self.steps.last().map_or("in", String::as_str);
        self.builder.set_step(&id, step, tasks, from, Grouping::Shuffle).unwrap();
        self.steps.push(id);
        self
    }

    pub fn build(mut self) -> (Topology, Feed, Outputs) {
        let (last, rows, letters) = (self.steps.last().unwrap(), Kept::default(), Kept::default());
        let fields = self.builder.stream_fields(&last.as_str().into()).cloned();
        if fields.is_some() {
            keep(&mut self.builder, "out", &rows).shuffle_grouping(last.as_str());
        }
        self.steps.iter().fold(keep(&mut self.builder, "dead", &letters), |bolt, step| {
            bolt.shuffle_grouping((step.as_str(), DEAD_LETTER_STREAM))
        });
        let fields = fields.unwrap_or_default().iter().map(str::to_owned).collect();
        (self.builder.create_topology().unwrap(), self.feed, Outputs { fields, rows, letters })
    }

    pub fn start(self, seed: u64) -> Live {
        let ((topology, feed, outputs), mut simulation) = (self.build(), Simulation::new(seed));
        let topology = simulation.submit("t", Config::new(), topology).unwrap();
        Live { simulation, topology, feed, outputs }
    }

    pub fn run(self, records: impl IntoIterator<Item = Values>) -> Outputs {
        let mut live = self.start(1);
        live.send(records);
        live.finish()
    }
}

pub struct Live {
    simulation: Simulation,
    topology: TopologyHandle,
    feed: Feed,
    pub outputs: Outputs,
}

impl Live {
    /// Each record has gone as far as it can before the next is sent.
    pub fn send(&mut self, records: impl IntoIterator<Item = Values>) {
        for record in records {
            self.feed.send(record).unwrap();
            self.wait_ms(20);
        }
    }

    pub fn wait_ms(&mut self, millis: u64) {
        self.simulation.run_for(std::time::Duration::from_millis(millis));
    }

    pub fn finish(mut self) -> Outputs {
        self.feed.close();
        let counts = self.simulation.run(&self.topology).unwrap().counts();
        assert_eq!((counts.failed, counts.restarts), (0, 0), "{:?}", self.topology.errors());
        self.outputs
    }
}

pub fn keep<'b>(builder: &'b mut TopologyBuilder, id: &str, kept: &Kept) -> BoltDeclarer<'b> {
    let kept = kept.clone();
    let keep = move |input: &Tuple, _: &mut BasicOutputCollector| {
        kept.lock().unwrap().push(input.values());
        Ok(())
    };
    builder.set_fn_bolt(id, keep, 1)
}

/// The value of an expression of `x`, or the reason of its dead letter.
pub fn evaluate(expression: &str, x: impl Into<Value>) -> Result<Value, String> {
    let outputs =
        Chain::new(["x"]).then(Compute::new().field("x", expression)).run([values![x.into()]]);
    outputs.rows().pop().map(|row| row[0].clone()).ok_or_else(|| outputs.errors().remove(0))
}

/// Why a step cannot be declared.
pub fn refusal(step: impl Step, input: impl Into<Fields>) -> String {
    let declared = step.declare(&mut TopologyBuilder::new(), "step", 1, &input.into()).map(drop);
    declared.unwrap_err().to_string()
}

pub fn json(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

#[track_caller]
pub fn assert_mentions(text: impl AsRef<str>, part: &str) {
    assert!(text.as_ref().contains(part), "{part:?} is missing from: {}", text.as_ref());
}
