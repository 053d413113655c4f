//! At-least-once delivery with the engine's retries, checked by books kept outside it.
//!
//! `source` → `split` (two parts a record) → `hop` (a cycle in some runs) → `sink`, and the dead
//! letters go to `morgue`.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use squall::testing::{Faults, Simulation, for_each_seed};
use squall::*;

const RECORDS: i64 = 12;
const TIMEOUT: Duration = Duration::from_millis(400);

#[derive(Default)]
struct Books {
    parts: BTreeSet<(i64, i64)>,
    dead: BTreeSet<i64>,
    acked: BTreeSet<i64>,
    /// For each message id that was emitted, how many verdicts the source has heard.
    verdicts: BTreeMap<(i64, u64), u32>,
    instances: u64,
    violations: Vec<String>,
    misbehaving: bool,
    dice: u64,
    seen: BTreeMap<&'static str, u64>,
}

#[derive(Clone, Default)]
struct Ledger(Arc<Mutex<Books>>);

fn is_poison(record: i64) -> bool {
    record % 7 == 3
}

fn payload(record: i64) -> String {
    format!("the payload of record {record}, too long to lie inline")
}

impl Ledger {
    fn with<R>(&self, act: impl FnOnce(&mut Books) -> R) -> R {
        act(&mut self.0.lock().unwrap())
    }

    fn require(&self, holds: impl FnOnce(&mut Books) -> bool, what: &str, record: i64) {
        if !self.with(holds) {
            self.with(|books| books.violations.push(format!("record {record}: {what}")));
        }
    }

    fn mischief(&self) -> Result<(), Failure> {
        let roll = self.with(|books| {
            books.dice = books.dice.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            books.misbehaving.then_some((books.dice >> 33) % 60)
        });
        match roll {
            Some(0) => std::panic::resume_unwind(Box::new("planned")),
            Some(1) => Err(Failure::transient("away")),
            Some(2..5) => Err("refused".into()),
            _ => Ok(()),
        }
    }
}

/// A message id is a record and the instance of the source that emitted it.
impl AckHandler<(i64, u64)> for Ledger {
    fn ack(&mut self, id @ (record, _): (i64, u64)) -> Result<(), Failure> {
        let whole = |books: &Books| (0..2).all(|part| books.parts.contains(&(record, part)));
        self.require(
            |books| whole(books) || books.dead.contains(&record),
            "acked too soon",
            record,
        );
        self.require(|books| books.verdicts.insert(id, 1) == Some(0), "not one verdict", record);
        self.with(|books| books.acked.insert(record));
        Ok(())
    }

    fn fail(&mut self, (record, _): (i64, u64), reason: &FailReason) -> Result<(), Failure> {
        self.require(|_| false, &format!("the source heard {reason:?}"), record);
        Ok(())
    }
}

/// After a restart it emits again what was not acked, as a queue would.
struct Source {
    ledger: Ledger,
    unsent: Vec<i64>,
    instance: u64,
    with_handler: bool,
}

impl Component for Source {}

impl Spout for Source {
    type MessageId = (i64, u64);

    fn next_tuple(&mut self, out: &mut SpoutOutputCollector<(i64, u64)>) -> Result<Next, Failure> {
        let Some(record) = self.unsent.pop() else { return Ok(Next::Done) };
        self.ledger.with(|books| books.verdicts.insert((record, self.instance), 0));
        out.emit((record, payload(record)), (record, self.instance))?;
        Ok(Next::More)
    }

    fn ack(&mut self, id: (i64, u64)) -> Result<(), Failure> {
        self.ledger.ack(id)
    }

    fn fail(&mut self, id: (i64, u64), reason: &FailReason) -> Result<(), Failure> {
        self.ledger.fail(id, reason)
    }

    fn ack_handler(&mut self) -> Option<Box<dyn AckHandler<(i64, u64)>>> {
        self.with_handler.then(|| Box::new(self.ledger.clone()) as _)
    }
}

fn build(simulation: &mut Simulation, ledger: &Ledger, limit: usize) -> Result<Topology> {
    let (with_handler, hops) = (simulation.below(2) == 0, simulation.below(3) as i64);
    let mut tasks = || 1 + simulation.below(2) as usize;
    let mut builder = TopologyBuilder::new();

    let books = ledger.clone();
    let source = move |context: &TopologyContext| {
        let mine = (0..RECORDS).skip(context.task_index()).step_by(context.task_count());
        let (unsent, instance) = books.with(|books| {
            books.instances += 1;
            (mine.filter(|record| !books.acked.contains(record)).collect(), books.instances)
        });
        Ok(Source { ledger: books.clone(), unsent, instance, with_handler })
    };
    builder
        .set_spout("source", source, tasks())
        .output_fields(["record", "payload"])
        .retries(Retries::up_to(limit).backoff(TIMEOUT / 10, TIMEOUT));

    let books = ledger.clone();
    let split = move |input: &Tuple, out: &mut BasicOutputCollector| {
        let (record, text) = (input.get::<i64>(0)?, input.get::<&str>(1)?);
        books.require(|_| text == payload(record), "replayed with other values", record);
        out.emit((record, 0, hops))?;
        books.mischief()?;
        Ok(out.emit((record, 1, hops))?)
    };
    let fields = ["record", "part", "hops"];
    builder.set_fn_bolt("split", split, tasks()).output_fields(fields).shuffle_grouping("source");

    let books = ledger.clone();
    let hop = move |input: &Tuple, out: &mut BasicOutputCollector| {
        books.mischief()?;
        let (record, part, hops) =
            (input.get::<i64>(0)?, input.get::<i64>(1)?, input.get::<i64>(2)?);
        Ok(out.emit_to(if hops > 0 { "again" } else { DEFAULT_STREAM }, (record, part, hops - 1))?)
    };
    let hop = builder
        .set_fn_bolt("hop", hop, tasks())
        .output_fields(fields)
        .output_stream("again", fields)
        .shuffle_grouping("split");
    if hops > 0 {
        hop.shuffle_grouping(("hop", "again"));
    }

    let books = ledger.clone();
    let sink = move |input: &Tuple, _: &mut BasicOutputCollector| {
        let (record, part) = (input.get(0)?, input.get(1)?);
        if is_poison(record) && part == 1 {
            return Err("poison".into());
        }
        books.mischief()?;
        books.with(|books| books.parts.insert((record, part)));
        Ok(())
    };
    builder.set_fn_bolt("sink", sink, tasks()).fields_grouping("hop", ["record"]);

    let books = ledger.clone();
    let morgue = move |letter: &Tuple, _: &mut BasicOutputCollector| {
        books.mischief()?;
        let values = letter.get::<Vec<Value>>("values")?;
        let original =
            |record: &i64| values == [Value::from(*record), Value::from(payload(*record))];
        let record =
            (0..RECORDS).find(original).ok_or_else(|| Failure::fatal("an invented letter"))?;
        let attempts = letter.get::<usize>("attempts")?;
        books.require(|_| attempts == limit + 1, "given up at the wrong attempt", record);
        let timed_out = letter.get::<Option<&str>>("component")?.is_none();
        books.with(|books| {
            *books.seen.entry("letters after a timeout").or_default() += u64::from(timed_out);
            *books.seen.entry("repeated letters").or_default() +=
                u64::from(!books.dead.insert(record));
        });
        Ok(())
    };
    builder.set_fn_bolt("morgue", morgue, 1).shuffle_grouping(("source", DEAD_LETTER_STREAM));
    builder.create_topology()
}

#[test]
fn each_record_is_processed_or_dead_lettered_under_faults() {
    let (mut seen, mut seeds) = (BTreeMap::<&str, u64>::new(), 0);
    for_each_seed(1000, |simulation| {
        let ledger = Ledger::default();
        ledger.with(|books| (books.dice, books.misbehaving) = (simulation.seed(), true));
        let limit = simulation.below(3) as usize;
        let topology = build(simulation, &ledger, limit)?;
        let mut maybe = |chance: f64| chance * simulation.below(2) as f64;
        let faults = Faults::none()
            .drops(maybe(0.08))
            .crashes(maybe(0.02))
            .disconnects(maybe(0.03))
            .delays(maybe(0.03), TIMEOUT * 3 / 2);
        simulation.set_faults(faults);
        let workers = [1, 1, 1, 2, 3][simulation.below(5) as usize];
        simulation.set_workers(workers);
        let config = Config::new().with_message_timeout(TIMEOUT).with_max_restarts(10_000);
        let topology = simulation.submit("t", config, topology)?;
        simulation.run_for(TIMEOUT * 3);
        simulation.set_faults(Faults::none());
        ledger.with(|books| books.misbehaving = false);
        let counts = simulation.run(&topology)?.counts();

        let books = ledger.with(std::mem::take);
        assert_eq!(books.violations, [""; 0]);
        assert_eq!(books.acked, (0..RECORDS).collect());
        assert!(books.parts.iter().all(|(record, part)| *record < RECORDS && *part < 2));
        assert!(
            (0..RECORDS)
                .filter(|record| is_poison(*record))
                .all(|record| books.dead.contains(&record))
        );
        let source_restarts = topology.counts_of("source").unwrap().restarts;
        assert!(source_restarts > 0 || books.verdicts.values().eq(&[1; RECORDS as usize]));
        let counted = [
            ("retries", counts.retries),
            ("restarts", counts.restarts),
            ("source restarts", source_restarts),
        ];
        for (what, count) in books.seen.into_iter().chain(counted) {
            *seen.entry(what).or_default() += count;
        }
        seeds += 1;
        Ok(())
    });
    println!("{seen:?}");
    assert!(seeds < 1000 || seen.values().all(|count| *count >= 50), "{seen:?}");
}
