//! Random acyclic graphs under faults, checked against the [`Ledger`].

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use squall::testing::{Faults, Simulation, for_each_seed};
use squall::*;

use crate::ledger::{
    self, BATCHES, Edge, Finish, From, Kind, Ledger, Node, Spread, base_of, weights,
};

const FIELDS: [&str; 2] = ["key", "weight"];
const TIMEOUT: Duration = Duration::from_millis(400);

/// Fails now and then, in every way that user code can. Callers ask after their side effects.
fn mischief(ledger: &Ledger) -> Result<(), Failure> {
    let one_in = ledger.entries().failing_one_in;
    if one_in == 0 || ledger.roll(one_in) > 0 {
        return Ok(());
    }
    ledger.entries().user_failures += 1;
    match ledger.roll(4) {
        0 => std::panic::resume_unwind(Box::new("planned")),
        1 => Err(Failure::transient("away")),
        _ => Err("refused".into()),
    }
}

fn emit_both(out: &mut BatchOutputCollector, key: u64, weight: u64) -> Result<(), Failure> {
    out.emit((key, weight))?;
    Ok(out.emit_to("side", (key, weight))?)
}

fn fill(ledger: &Ledger, out: &mut BatchOutputCollector) -> Result<(), Failure> {
    weights(out.batch_id()).try_for_each(|weight| emit_both(out, weight, weight))?;
    mischief(ledger)
}

struct Transactional(Arc<Ledger>);

impl Component for Transactional {}

impl BatchSpout for Transactional {
    type Plan = u64;

    fn plan_batch(&mut self, txid: u64, previous: Option<&u64>) -> Result<NextBatch<u64>, Failure> {
        assert_eq!(previous.copied().unwrap_or(0) + 1, txid);
        Ok(if txid > BATCHES { NextBatch::Done } else { NextBatch::Ready(txid) })
    }

    fn emit_batch(&mut self, plan: &u64, out: &mut BatchOutputCollector) -> Result<(), Failure> {
        if *plan != out.batch_id() || self.0.entries().done.contains_key(plan) {
            return Err(Failure::fatal(format!("plan {plan} as transaction {}", out.batch_id())));
        }
        fill(&self.0, out)
    }

    fn committed(&mut self, txid: u64, _: &u64) -> Result<(), Failure> {
        self.0.note_done(txid);
        Ok(())
    }
}

/// A plain spout that replays its own batches. The ledger is its durable memory.
struct Replaying {
    ledger: Arc<Ledger>,
    unsent: BTreeSet<u64>,
}

impl Component for Replaying {}

impl Spout for Replaying {
    type MessageId = u64;

    fn next_tuple(&mut self, out: &mut SpoutOutputCollector<u64>) -> Result<Next, Failure> {
        let Some(&batch) = self.unsent.first() else { return Ok(Next::Done) };
        out.emit_batch(batch, batch, |out| fill(&self.ledger, out))?;
        self.unsent.remove(&batch);
        Ok(Next::After(Duration::from_millis(self.ledger.roll(3))))
    }

    fn ack(&mut self, batch: u64) -> Result<(), Failure> {
        self.ledger.note_done(batch);
        Ok(())
    }

    fn fail(&mut self, batch: u64, _: &FailReason) -> Result<(), Failure> {
        self.unsent.insert(batch);
        Ok(())
    }
}

struct Plain {
    ledger: Arc<Ledger>,
    held: Option<Vec<HeldTuple>>,
}

impl Component for Plain {}

impl Bolt for Plain {
    fn execute(&mut self, input: Input<'_>, out: &mut OutputCollector) -> Result<(), Failure> {
        let row = |tuple: &Tuple| Ok::<_, Error>((tuple.get::<u64>(0)?, tuple.get::<u64>(1)?));
        match &mut self.held {
            Some(held) if input.is_tick() => {
                // Newest first and not all, so that later batches overtake earlier ones.
                while let Some(tuple) = held.pop_if(|_| self.ledger.roll(8) > 0) {
                    out.emit(&tuple, row(&tuple)?)?;
                    out.emit_to("side", &tuple, row(&tuple)?)?;
                    mischief(&self.ledger)?;
                    out.ack(tuple);
                }
            }
            Some(held) => held.push(input.hold()),
            None => {
                out.emit(&input, row(&input)?)?;
                out.emit_to("side", &input, row(&input)?)?;
                mischief(&self.ledger)?;
                out.ack(input);
            }
        }
        Ok(())
    }
}

struct Summing {
    ledger: Arc<Ledger>,
    eager: bool,
    first_source: String,
    finish: Finish,
}

impl Component for Summing {}

impl BatchBolt for Summing {
    fn prepare(&mut self, _: &TopologyContext, batch_id: u64) -> Result<(), Failure> {
        self.finish.batch = batch_id;
        mischief(&self.ledger)
    }

    fn execute(&mut self, input: &Tuple, out: &mut BatchOutputCollector) -> Result<(), Failure> {
        let (key, weight) = (input.get("key")?, input.get("weight")?);
        self.finish.taken[usize::from(input.source_component() != self.first_source)] += weight;
        if self.eager {
            emit_both(out, key, weight)?;
        }
        mischief(&self.ledger)
    }

    fn finish_batch(&mut self, out: &mut BatchOutputCollector) -> Result<(), Failure> {
        self.ledger.entries().finishes.push(self.finish);
        let sum = std::mem::take(&mut self.finish.taken).iter().sum();
        if !self.eager && sum > 0 {
            emit_both(out, 0, sum)?;
        }
        mischief(&self.ledger)
    }
}

impl Drop for Summing {
    fn drop(&mut self) {
        self.ledger.entries().live_instances -= 1;
    }
}

fn name(component: From) -> String {
    match component {
        From::Spout(at) => format!("spout{at}"),
        From::Bolt(at) => format!("bolt{at}"),
    }
}

fn pick<T: Copy>(simulation: &mut Simulation, choices: &[T]) -> T {
    choices[simulation.below(choices.len() as u64) as usize]
}

fn random_graph(simulation: &mut Simulation, spouts: usize) -> Vec<Node> {
    use Kind::*;
    let mut sources: Vec<From> = (0..spouts).map(From::Spout).collect();
    let mut graph = Vec::new();
    for bolt in 0..pick(simulation, &[2, 3, 4]) {
        let kind = pick(simulation, &[Relay, Holder, Sum, Eager, InOrder, InOrder]);
        let mut froms = vec![
            pick(simulation, &sources[sources.len().saturating_sub(2)..]),
            pick(simulation, &sources),
        ];
        froms.truncate(pick(simulation, &[1, 2]));
        froms.dedup();
        // A task's share of a shuffle differs between attempts, so the ledger could not check it.
        let spreads = [Spread::Shuffle, Spread::Fields, Spread::Global, Spread::All];
        let spreads = &spreads[usize::from(!matches!(kind, Relay | Holder))..];
        let edge = |from| Edge {
            from,
            spread: pick(simulation, spreads),
            side_stream: pick(simulation, &[false, true]),
        };
        let inputs = froms.into_iter().map(edge).collect();
        graph.push(Node { kind, tasks: pick(simulation, &[1, 2]), inputs });
        sources.push(From::Bolt(bolt));
    }
    graph
}

/// `spouts` has the tasks of each; 0 stands for a transactional one.
fn build(spouts: &[usize], graph: &[Node], ledger: &Arc<Ledger>) -> Result<Topology> {
    let mut builder = TopologyBuilder::new();
    for (at, &tasks) in spouts.iter().enumerate() {
        let (id, ledger) = (name(From::Spout(at)), ledger.clone());
        let spout = match tasks {
            0 => builder.set_batch_spout(id, move || Transactional(ledger.clone())),
            _ => builder.set_spout(
                id,
                move |context: &TopologyContext| {
                    let base = base_of(at, context.task_index());
                    let unsent = (base + 1..=base + BATCHES)
                        .filter(|batch| !ledger.entries().done.contains_key(batch));
                    Ok(Replaying { ledger: ledger.clone(), unsent: unsent.collect() })
                },
                tasks,
            ),
        };
        spout.output_fields(FIELDS).output_stream("side", FIELDS);
    }
    for (at, node) in graph.iter().enumerate() {
        let mut bolt = add_bolt(&mut builder, at, node, ledger.clone())
            .output_fields(FIELDS)
            .output_stream("side", FIELDS);
        for edge in &node.inputs {
            let stream = (name(edge.from), if edge.side_stream { "side" } else { DEFAULT_STREAM });
            let stream = (stream.0.as_str(), stream.1);
            bolt = match edge.spread {
                Spread::Shuffle => bolt.shuffle_grouping(stream),
                Spread::Global => bolt.global_grouping(stream),
                Spread::All => bolt.all_grouping(stream),
                Spread::Fields => bolt.fields_grouping(stream, ["key"]),
            };
        }
    }
    builder.create_topology()
}

fn add_bolt<'a>(
    builder: &'a mut TopologyBuilder,
    at: usize,
    node: &Node,
    ledger: Arc<Ledger>,
) -> BoltDeclarer<'a> {
    let (id, kind, first_source) = (name(From::Bolt(at)), node.kind, name(node.inputs[0].from));
    if let Kind::Relay | Kind::Holder = kind {
        let holds = kind == Kind::Holder;
        let bolt = builder.set_bolt(
            id,
            move || Plain { ledger: ledger.clone(), held: holds.then(Vec::new) },
            node.tasks,
        );
        return if holds { bolt.tick_every(TIMEOUT / 20) } else { bolt };
    }
    let summing = move |context: &TopologyContext| {
        ledger.entries().live_instances += 1;
        let finish =
            ledger::Finish { bolt: at, task: context.task_index(), batch: 0, taken: [0; 2] };
        Ok(Summing {
            ledger: ledger.clone(),
            eager: kind == Kind::Eager,
            first_source: first_source.clone(),
            finish,
        })
    };
    let bolt = builder.set_batch_bolt(id, summing, node.tasks);
    if kind == Kind::InOrder { bolt.finish_in_order() } else { bolt }
}

#[test]
fn batches_are_whole_and_in_order_under_faults() {
    let mut seen = std::collections::BTreeMap::<&str, u64>::new();
    let mut seeds = 0;
    for_each_seed(1000, |simulation| {
        let mut spouts = vec![pick(simulation, &[0, 0, 0, 1, 2]), pick(simulation, &[1, 2])];
        spouts.truncate(pick(simulation, &[1, 1, 2]));
        let graph = random_graph(simulation, spouts.len());
        let ledger = Arc::new(Ledger::default());
        let failing_one_in = pick(simulation, &[0, 15, 60]);
        *ledger.entries() =
            ledger::Entries { dice: simulation.seed(), failing_one_in, ..Default::default() };
        let config = Config::new()
            .with_message_timeout(TIMEOUT)
            .with_transaction_retries(10_000)
            .with_max_restarts(10_000);
        let config = pick(
            simulation,
            &[&config, &config.clone().without_acking(), &config.clone().with_max_spout_pending(2)],
        )
        .clone();
        let faults = Faults::none()
            .drops(pick(simulation, &[0.0, 0.02]))
            .crashes(pick(simulation, &[0.0, 0.01]))
            .disconnects(pick(simulation, &[0.0, 0.02]))
            .delays(pick(simulation, &[0.0, 0.03]), TIMEOUT * 3 / 2)
            .store_errors(pick(simulation, &[0.0, 0.2]));
        simulation.set_faults(faults);
        let workers = pick(simulation, &[1, 1, 1, 2, 3]);
        simulation.set_workers(workers);

        let mut topology =
            simulation.submit("t", config.clone(), build(&spouts, &graph, &ledger)?)?;
        for _ in 0..simulation.below(3) {
            let millis = pick(simulation, &[5, 20, 200]);
            let lifetime = Duration::from_micros(simulation.below(millis * 1000));
            simulation.run_for(lifetime);
            *seen.entry("process crashes").or_default() +=
                u64::from(topology.wait_timeout(Duration::ZERO).transpose()?.is_none());
            if workers > 1 && simulation.below(2) == 0 {
                let victim = simulation.below(workers as u64) as usize;
                simulation.crash_worker(&topology, victim);
                continue;
            }
            simulation.crash_process();
            topology = simulation.submit("t", config.clone(), build(&spouts, &graph, &ledger)?)?;
        }
        simulation.run_for(TIMEOUT * 2);
        simulation.set_faults(Faults::none());
        ledger.entries().failing_one_in = 0;
        let counts = simulation.run(&topology)?.counts();

        let bases = spouts
            .iter()
            .enumerate()
            .flat_map(|(at, tasks)| (0..*tasks.max(&1)).map(move |task| base_of(at, task)));
        ledger.check(&graph, &bases.collect::<Vec<_>>());
        let errors = |text: &str| {
            topology.errors().iter().filter(|error| error.to_string().contains(text)).count() as u64
        };
        let entries = ledger.entries();
        let commits =
            entries.finishes.iter().filter(|finish| graph[finish.bolt].kind == Kind::InOrder);
        let commits: Vec<_> =
            commits.map(|finish| (finish.bolt, finish.task, finish.batch)).collect();
        for (what, count) in [
            ("failed batches", counts.failed),
            ("task crashes", errors("crashed by the simulation")),
            ("store errors", errors("cannot be recorded")),
            ("user failures", entries.user_failures),
            ("repeated commits", (commits.len() - BTreeSet::from_iter(&commits).len()) as u64),
            (
                "batches failed by drops or delays alone",
                counts.failed * u64::from(failing_one_in + counts.restarts == 0),
            ),
        ] {
            *seen.entry(what).or_default() += count;
        }
        seeds += 1;
        Ok(())
    });
    println!("{seen:?}");
    assert!(seeds < 1000 || seen.values().all(|count| *count >= 100), "{seen:?}");
}
