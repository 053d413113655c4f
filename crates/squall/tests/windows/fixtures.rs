//! A source of numbered events, a bolt that lists those of each window, and a ledger of results.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use squall::*;

pub const FIELDS: [&str; 3] = ["key", "time", "id"];

pub fn ms(millis: i64) -> Duration {
    Duration::from_millis(millis as u64)
}

/// A key and a time. An event's id is its position in its script.
pub type Event = (i64, i64);

/// Emits its events a millisecond apart, and those that fail again.
pub struct Script {
    events: Vec<Event>,
    next: usize,
    failed: Vec<usize>,
}

impl Script {
    pub fn add(builder: &mut TopologyBuilder, events: &[Event], lag: i64) {
        let events = events.to_vec();
        let script = move || Self { events: events.clone(), next: 0, failed: Vec::new() };
        let watermarks = Watermarks::from_field("time").max_lag(ms(lag));
        builder.set_spout("events", script, 1).output_fields(FIELDS).watermarks(watermarks);
    }
}

impl Component for Script {}

impl Spout for Script {
    type MessageId = usize;

    fn next_tuple(&mut self, out: &mut SpoutOutputCollector<usize>) -> Result<Next, Failure> {
        let id = self.failed.pop().unwrap_or(self.next);
        let Some((key, time)) = self.events.get(id) else { return Ok(Next::Done) };
        out.emit((key, time, id), id)?;
        self.next = self.next.max(id + 1);
        Ok(Next::After(ms(1)))
    }

    fn fail(&mut self, id: usize, _: &FailReason) -> Result<(), Failure> {
        self.failed.push(id);
        Ok(())
    }

    fn state(&mut self, state: &mut State) {
        state.value("next", &mut self.next);
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Fired {
    pub key: Option<i64>,
    pub start: i64,
    pub end: i64,
    pub ids: Vec<i64>,
    pub partial: bool,
}

/// Emits the ids of each window. Every `flaky`th call fails transiently, `emit` after emitting.
#[derive(Default)]
pub struct ListIds {
    flaky: Option<u64>,
    calls: u64,
}

impl ListIds {
    pub fn flaky(every: u64) -> Self {
        Self { flaky: Some(every), calls: 0 }
    }

    fn call(&mut self) -> Result<(), Failure> {
        self.calls += 1;
        let fails = self.flaky.is_some_and(|every| self.calls.is_multiple_of(every));
        if fails { Err(Failure::transient("not now")) } else { Ok(()) }
    }
}

impl Component for ListIds {
    fn declare_output_fields(declarer: &mut OutputFieldsDeclarer) {
        declarer.declare(["key", "time", "id", "start", "end", "ids", "partial"]);
    }
}

impl WindowedBolt for ListIds {
    type Accumulator = Vec<i64>;

    fn add(&mut self, ids: &mut Vec<i64>, input: &Tuple) -> Result<(), Failure> {
        self.call()?;
        ids.push(input.get("id")?);
        Ok(())
    }

    fn merge(&mut self, earlier: &mut Vec<i64>, later: Vec<i64>) -> Result<(), Failure> {
        earlier.extend(later);
        Ok(())
    }

    fn emit(
        &mut self,
        window: &Window,
        ids: &Vec<i64>,
        out: &mut WindowOutputCollector,
    ) -> Result<(), Failure> {
        let (start, end, partial) = (window.start(), window.end(), window.is_partial());
        out.emit((window.key(), window.time(), window.count(), start, end, ids, partial))?;
        self.call()
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Seen {
    fired: Vec<Fired>,
    late: Vec<i64>,
}

/// What has reached the sink, or under checkpoints what it has committed.
#[derive(Clone, Default)]
pub struct Ledger(Arc<Mutex<Seen>>);

impl Ledger {
    /// Adds a sink for the results of the bolt "windows".
    pub fn add_sink<'a>(&self, builder: &'a mut TopologyBuilder) -> BoltDeclarer<'a> {
        let ledger = self.clone();
        let sink = move |context: &TopologyContext| {
            let waits = context.checkpoint_epoch().is_some();
            Ok(Sink {
                ledger: ledger.clone(),
                waits,
                seen: Seen::default(),
                prepared: Seen::default(),
            })
        };
        builder.set_basic_bolt("sink", sink, 1).global_grouping("windows")
    }

    pub fn fired(&self) -> Vec<Fired> {
        let mut fired = self.0.lock().unwrap().fired.clone();
        fired.iter_mut().for_each(|window| window.ids.sort());
        fired.sort();
        fired
    }

    /// The start, ids and partialness of each window.
    pub fn brief(&self) -> Vec<(i64, Vec<i64>, bool)> {
        self.fired().into_iter().map(|window| (window.start, window.ids, window.partial)).collect()
    }

    pub fn late(&self) -> Vec<i64> {
        self.0.lock().unwrap().late.clone()
    }
}

struct Sink {
    ledger: Ledger,
    waits: bool,
    seen: Seen,
    prepared: Seen,
}

impl Component for Sink {}

impl BasicBolt for Sink {
    fn execute(&mut self, input: &Tuple, _: &mut BasicOutputCollector) -> Result<(), Failure> {
        let mut ledger = self.ledger.0.lock().unwrap();
        let seen = if self.waits { &mut self.seen } else { &mut *ledger };
        if input.source_stream_id() == "late" {
            seen.late.push(input.get::<Vec<i64>>("values")?[2]);
        } else {
            let (key, start, end) = (input.get("key")?, input.get("start")?, input.get("end")?);
            let (ids, partial) = (input.get("ids")?, input.get("partial")?);
            seen.fired.push(Fired { key, start, end, ids, partial });
        }
        Ok(())
    }

    fn state(&mut self, state: &mut State) {
        state.value("seen", &mut self.seen);
        state.value("prepared", &mut self.prepared);
    }

    fn prepare_commit(&mut self, _: u64, _: &mut BasicOutputCollector) -> Result<(), Failure> {
        self.prepared = self.seen.clone();
        Ok(())
    }

    fn commit(&mut self, _: u64) -> Result<(), Failure> {
        let mut ledger = self.ledger.0.lock().unwrap();
        assert!(self.prepared.fired.starts_with(&ledger.fired), "a commit was taken back");
        *ledger = self.prepared.clone();
        Ok(())
    }
}
