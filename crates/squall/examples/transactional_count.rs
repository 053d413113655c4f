//! A global count that stays exact though its bolt fails just after a write.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use squall::{BatchBolt, BatchOutputCollector, BatchSpout, Component, Config, Failure, NextBatch};
use squall::{TopologyBuilder, Tuple};

const EVENTS: u64 = 10_000;
const BATCH: u64 = 500;

/// Stands for a log that can be read again by offset.
struct Events;

impl Component for Events {}

impl BatchSpout for Events {
    type Plan = Range<u64>;

    fn plan_batch(
        &mut self,
        _txid: u64,
        previous: Option<&Range<u64>>,
    ) -> Result<NextBatch<Range<u64>>, Failure> {
        let start = previous.map_or(0, |offsets| offsets.end);
        let offsets = start..EVENTS.min(start + BATCH);
        Ok(if offsets.is_empty() { NextBatch::Done } else { NextBatch::Ready(offsets) })
    }

    fn emit_batch(
        &mut self,
        offsets: &Range<u64>,
        out: &mut BatchOutputCollector,
    ) -> Result<(), Failure> {
        Ok(offsets.clone().try_for_each(|offset| out.emit((offset,)))?)
    }
}

#[derive(Default)]
struct PartialCount(u64);

impl Component for PartialCount {}

impl BatchBolt for PartialCount {
    fn execute(&mut self, _: &Tuple, _: &mut BatchOutputCollector) -> Result<(), Failure> {
        self.0 += 1;
        Ok(())
    }

    fn finish_batch(&mut self, out: &mut BatchOutputCollector) -> Result<(), Failure> {
        Ok(out.emit((self.0,))?)
    }
}

/// Stands for a row of a database, whose two columns change together.
#[derive(Clone, Copy, Default)]
struct Row {
    txid: u64,
    count: u64,
}

struct GlobalCount {
    sum: u64,
    row: Arc<Mutex<Row>>,
}

impl Component for GlobalCount {}

impl BatchBolt for GlobalCount {
    fn execute(&mut self, input: &Tuple, _: &mut BatchOutputCollector) -> Result<(), Failure> {
        self.sum += input.get::<u64>("count")?;
        Ok(())
    }

    fn finish_batch(&mut self, out: &mut BatchOutputCollector) -> Result<(), Failure> {
        let (txid, mut row) = (out.batch_id(), self.row.lock().unwrap());
        // Only the latest transaction can come again, so one id is enough to know a repeat.
        if row.txid == txid {
            return Ok(());
        }
        *row = Row { txid, count: row.count + self.sum };
        if txid.is_multiple_of(5) {
            return Err(Failure::quiet("the write went through, but its reply was lost"));
        }
        Ok(())
    }
}

/// Gives the count, and how many transactions were replayed.
fn count() -> Result<(u64, u64), Failure> {
    let row = Arc::new(Mutex::new(Row::default()));
    let shared = row.clone();
    let mut builder = TopologyBuilder::new();
    builder.set_batch_spout("events", || Events).output_fields(["offset"]);
    builder
        .set_batch_bolt("partial", PartialCount::default, 4)
        .output_fields(["count"])
        .shuffle_grouping("events");
    builder
        .set_batch_bolt("global", move || GlobalCount { sum: 0, row: shared.clone() }, 1)
        .global_grouping("partial")
        .finish_in_order();

    // With a real database, add `with_state_location`, so that the ids go on after a restart.
    let completion = squall::run("count", Config::new(), builder.create_topology()?)?;
    let count = row.lock().unwrap().count;
    Ok((count, completion.counts().failed))
}

fn main() -> Result<(), Failure> {
    let (count, replays) = count()?;
    println!("counted {count} of {EVENTS} events, with {replays} transactions replayed");
    Ok(())
}

#[test]
fn the_count_is_exact_despite_replays() {
    let (count, replays) = count().unwrap();
    assert_eq!(count, EVENTS);
    assert!(replays >= 4);
}
