//! At least once, while links break and workers die, as checked by books kept outside the engine.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use parking_lot::Mutex;
use squall::testing::{Faults, Simulation, for_each_seed};
use squall::{BasicOutputCollector, Component, Config, DEFAULT_STREAM, Ending, FailKind, Grouping};
use squall::{FailReason, Failure, Next, Spout, SpoutOutputCollector, TopologyBuilder};
use squall::{TopologyContext, Tuple};

use crate::fixtures::{Outcome, ms};

const RECORDS: i64 = 60;
const PARTS: i64 = 2;
const FIELDS: [&str; 4] = ["record", "part", "laps", "payload"];

#[derive(Default)]
struct Books {
    acked: BTreeSet<i64>,
    arrived: BTreeSet<(i64, i64)>,
    failures: BTreeMap<String, u64>,
    violations: Vec<String>,
}

type Ledger = Arc<Mutex<Books>>;

fn payload(record: i64) -> String {
    "é".repeat(record as usize % 20)
}

/// Like a queue with a broker behind it, it gives a new instance all that has not been acked.
struct Source {
    ledger: Ledger,
    waiting: Vec<i64>,
    laps: i64,
}

impl Component for Source {}

impl Spout for Source {
    type MessageId = i64;

    fn next_tuple(&mut self, out: &mut SpoutOutputCollector<i64>) -> Result<Next, Failure> {
        let Some(record) = self.waiting.pop() else { return Ok(Next::Done) };
        out.emit((record, 0, self.laps, payload(record)), record)?;
        Ok(Next::More)
    }

    fn ack(&mut self, record: i64) -> Outcome {
        let mut books = self.ledger.lock();
        let is_whole = (0..PARTS).all(|part| books.arrived.contains(&(record, part)));
        if !is_whole || !books.acked.insert(record) {
            books.violations.push(format!("{record} was acked too soon, or twice"));
        }
        Ok(())
    }

    fn fail(&mut self, record: i64, reason: &FailReason) -> Outcome {
        *self.ledger.lock().failures.entry(format!("{:?}", reason.kind())).or_default() += 1;
        self.waiting.push(record);
        Ok(())
    }
}

fn build(simulation: &mut Simulation, ledger: &Ledger) -> squall::Result<squall::Topology> {
    let (mut builder, books, laps) = (TopologyBuilder::new(), ledger.clone(), simulation.below(3));
    let mut pick = |bound| simulation.below(bound) as usize;
    let groupings = [
        Grouping::Shuffle,
        Grouping::Fields(["record"].into()),
        Grouping::LocalOrShuffle,
        Grouping::None,
        Grouping::Global,
    ];
    let source = move |context: &TopologyContext| -> Result<_, Failure> {
        let share = (0..RECORDS).skip(context.task_index()).step_by(context.task_count());
        let waiting = share.filter(|record| !books.lock().acked.contains(record)).collect();
        Ok(Source { ledger: books.clone(), waiting, laps: laps as i64 })
    };
    builder.set_spout("source", source, 1 + pick(2)).output_fields(FIELDS);

    let split = |input: &Tuple, out: &mut BasicOutputCollector| {
        let (record, laps, payload) = (input.value(0)?, input.value(2)?, input.value(3)?);
        Ok((0..PARTS).try_for_each(|part| out.emit((record, part, laps, payload)))?)
    };
    let split = builder.set_fn_bolt("split", split, 1 + pick(3)).output_fields(FIELDS);
    split.grouping("source", groupings[pick(5)].clone());

    let lap = |input: &Tuple, out: &mut BasicOutputCollector| {
        let laps = input.get::<i64>("laps")?;
        let values = (input.value(0)?, input.value(1)?, laps - 1, input.value(3)?);
        Ok(out.emit_to(if laps > 0 { "again" } else { DEFAULT_STREAM }, values)?)
    };
    let lap = builder.set_fn_bolt("lap", lap, 1 + pick(3)).output_fields(FIELDS);
    let lap = lap.output_stream("again", FIELDS).grouping("split", groupings[pick(5)].clone());
    if laps > 0 {
        lap.shuffle_grouping(("lap", "again"));
    }

    let books = ledger.clone();
    let sink = move |input: &Tuple, _: &mut BasicOutputCollector| {
        let record = input.get("record")?;
        if input.get::<&str>("payload")? != payload(record) {
            return Err(Failure::fatal("a value was damaged"));
        }
        books.lock().arrived.insert((record, input.get("part")?));
        Ok(())
    };
    builder.set_fn_bolt("sink", sink, 1 + pick(3)).grouping("lap", groupings[pick(5)].clone());
    builder.create_topology()
}

#[test]
fn nothing_is_lost_and_nothing_waits_for_a_timeout() {
    let (mut seeds, mut disturbed, mut crashed) = (0, 0, 0);
    for_each_seed(400, |simulation| {
        let (ledger, workers) = (Ledger::default(), 2 + simulation.below(3));
        let topology = build(simulation, &ledger)?;
        let config =
            Config::new().with_queue_bytes([1, 300, 1 << 16][simulation.below(3) as usize]);
        simulation.set_workers(workers as usize);
        let topology = simulation.submit("t", config, topology)?;
        for _ in 0..simulation.below(6) {
            let mut maybe = |chance: f64| chance * simulation.below(2) as f64;
            let faults = Faults::none().disconnects(maybe(0.05)).delays(maybe(0.05), ms(20));
            simulation.set_faults(faults);
            let (time, victim) = (ms(simulation.below(80)), simulation.below(2 * workers));
            simulation.run_for(time);
            simulation.crash_worker(&topology, victim as usize);
        }
        simulation.set_faults(Faults::none());
        simulation.run_for(ms(20_000));
        let stuck = || format!("it has not ended: {:?}", topology.counts());
        let completion = topology.wait_timeout(ms(0)).ok_or_else(stuck)??;

        let books = ledger.lock();
        assert_eq!(books.violations, [""; 0]);
        assert_eq!(books.acked, (0..RECORDS).collect());
        assert_eq!(completion.ending(), Ending::Completed);
        let disconnected = format!("{:?}", FailKind::Disconnected);
        assert!(books.failures.keys().all(|kind| *kind == disconnected), "{:?}", books.failures);
        assert!(books.failures.is_empty() || !completion.is_exact());
        seeds += 1;
        disturbed += u64::from(!books.failures.is_empty());
        crashed += u64::from(completion.counts().restarts > 0);
        Ok(())
    });
    assert!(disturbed.min(crashed) >= seeds / 4, "too little happened: {disturbed}, {crashed}");
}
