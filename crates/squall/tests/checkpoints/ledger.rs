//! Random topologies under every kind of fault, against a model of what they must commit.
//!
//! A database only gains rows, so one that ends with exactly the model's rows has never shown a
//! row that was later rolled back.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::time::Duration;

use squall::testing::{Faults, Simulation, for_each_seed};
use squall::{BasicOutputCollector, Completion, Config, Ending, ErrorKind, Failure, Grouping};
use squall::{TimeDomain, TopologyBuilder, TopologyHandle, Tuple, Watermarks};

use crate::fixtures::{Count, Database, Delay, FIELDS, Outcome, Row, Source, ms, sorted};

enum Node {
    Spout(Source),
    Relay(Grouping),
    Count,
    Delay(TimeDomain),
    Sink(Database),
}

/// An acyclic topology: each node with the positions of its inputs, which come before it.
struct Job {
    nodes: Vec<(Node, Vec<usize>)>,
    /// A relay fails the tuple that brings this down to 1.
    fuse: Arc<AtomicU64>,
}

impl Job {
    fn random(simulation: &mut Simulation) -> Self {
        let mut below = |bound: usize| simulation.below(bound as u64) as usize;
        let mut nodes = Vec::new();
        for _ in 0..=below(2) {
            nodes.push((Node::Spout(Source::new(3 + below(7))), Vec::new()));
        }
        for _ in 0..=below(3) {
            let node = match below(7) {
                0 => Node::Relay(Grouping::Shuffle),
                1 => Node::Relay(Grouping::Global),
                2 => Node::Delay(TimeDomain::Event),
                3 => Node::Delay(TimeDomain::Processing),
                _ => Node::Count,
            };
            let mut inputs = vec![nodes.len() - 1, below(nodes.len())];
            inputs.dedup();
            nodes.push((node, inputs));
        }
        let is_read = |at: &usize| nodes.iter().any(|(_, inputs)| inputs.contains(at));
        let leaves = (0..nodes.len()).filter(|at| !is_read(at)).collect();
        nodes.push((Node::Sink(Database::default()), leaves));
        Self { nodes, fuse: Arc::default() }
    }

    fn database(&self) -> &Database {
        let Some((Node::Sink(database), _)) = self.nodes.last() else { unreachable!() };
        database
    }

    fn model(&self, node: usize) -> Vec<Row> {
        let (node, inputs) = &self.nodes[node];
        let input = inputs.iter().flat_map(|input| self.model(*input)).collect();
        match node {
            Node::Spout(source) => source.rows(),
            Node::Count => Count::model(input),
            _ => input,
        }
    }

    /// Submits it with a new parallelism, queue size and checkpoint interval.
    fn submit(&self, simulation: &mut Simulation) -> Result<Process, Failure> {
        let (mut builder, mut keyed_tasks) = (TopologyBuilder::new(), Vec::new());
        for (at, (node, inputs)) in self.nodes.iter().enumerate() {
            let (id, tasks) = (format!("n{at}"), 1 + simulation.below(3) as usize);
            let executors = 1 + simulation.below(tasks as u64) as usize;
            let mut grouping = Grouping::Fields(["key"].into());
            let bolt = match node {
                Node::Spout(source) => {
                    let spout = builder.set_spout(id, source.reader(), executors);
                    spout.tasks(tasks).watermarks(Watermarks::from_field("value"));
                    continue;
                }
                Node::Relay(how) => {
                    grouping = how.clone();
                    builder.set_fn_bolt(id, relay(self.fuse.clone()), executors)
                }
                Node::Count => {
                    keyed_tasks.push(tasks);
                    builder.set_basic_bolt(id, Count::default, executors)
                }
                &Node::Delay(domain) => {
                    keyed_tasks.push(tasks);
                    builder.set_basic_bolt(id, move || Delay::new(domain), executors)
                }
                Node::Sink(database) => {
                    grouping = Grouping::Shuffle;
                    builder.set_basic_bolt(id, database.sink(), executors)
                }
            };
            inputs.iter().fold(bolt.tasks(tasks).output_fields(FIELDS), |bolt, input| {
                bolt.grouping(format!("n{input}").as_str(), grouping.clone())
            });
        }
        let config = Config::new()
            .with_checkpoints("simulated")
            .with_checkpoint_interval(ms(1 + simulation.below(8)))
            .with_queue_bytes([1, 200, 4096][simulation.below(3) as usize]);
        let handle = simulation.submit("job", config, builder.create_topology()?)?;
        Ok(Process { handle, keyed_tasks })
    }
}

fn relay(fuse: Arc<AtomicU64>) -> impl Fn(&Tuple, &mut BasicOutputCollector) -> Outcome + Clone {
    move |input, out| {
        out.emit((input.value("key")?, input.value("value")?))?;
        match fuse.fetch_update(SeqCst, SeqCst, |left| left.checked_sub(1)) {
            Ok(1) => Err("the fuse blew".into()),
            _ => Ok(()),
        }
    }
}

struct Process {
    handle: TopologyHandle,
    keyed_tasks: Vec<usize>,
}

impl Process {
    fn outcome(&self) -> Option<squall::Result<Completion>> {
        self.handle.wait_timeout(Duration::ZERO)
    }
}

fn random_faults(simulation: &mut Simulation) -> Faults {
    let mut sometimes = |chance| if simulation.below(3) == 0 { chance } else { 0.0 };
    Faults::none()
        .drops(sometimes(0.02))
        .crashes(sometimes(0.01))
        .disconnects(sometimes(0.02))
        .store_errors(sometimes(0.3))
        .delays(sometimes(0.1), ms(10))
}

/// What happened over all seeds, which shows that the faults met work in progress.
#[derive(Debug, Default)]
struct Seen {
    seeds: u64,
    checkpoints: u64,
    rollbacks: u64,
    /// With part of the output committed, and part still to come.
    rescales_midway: u64,
    repeated_commits: u64,
    fenced: u64,
    drained: u64,
}

fn disturb_and_finish(simulation: &mut Simulation, seen: &mut Seen) -> Outcome {
    let job = Job::random(simulation);
    let workers = [1, 1, 2, 3][simulation.below(4) as usize];
    simulation.set_workers(workers);
    let expected = sorted(job.model(job.nodes.len() - 1));
    let mut processes = vec![job.submit(simulation)?];
    for _ in 0..=simulation.below(3) {
        let faults = random_faults(simulation);
        simulation.set_faults(faults);
        job.fuse.store(simulation.below(60), SeqCst);
        if simulation.below(4) == 0 {
            job.database().crash_after_next_commit();
        }
        let time = ms(simulation.below(40));
        simulation.run_for(time);

        let old = &processes[processes.len() - 1];
        if workers > 1 && simulation.below(2) == 0 {
            let victim = simulation.below(workers as u64) as usize;
            simulation.crash_worker(&old.handle, victim);
            simulation.run_for(time * 2);
        }
        match simulation.below(3) {
            0 => simulation.crash_process(),
            1 => {
                let wait = ms(simulation.below(40));
                let _judged_below = simulation.kill(&old.handle, wait);
            }
            // The old process lives on beside the new one.
            _ => {}
        }
        let new = job.submit(simulation)?;
        let midway = (1..expected.len()).contains(&job.database().visible().len());
        seen.rescales_midway += u64::from(midway && new.keyed_tasks != old.keyed_tasks);
        processes.push(new);
    }

    simulation.set_faults(Faults::none());
    let mut completed = false;
    for process in &processes {
        let _judged_next = simulation.run(&process.handle);
        match process.outcome().ok_or("a process is stuck")? {
            Ok(completion) => {
                completed |= completion.ending() == Ending::Completed;
                seen.drained += u64::from(completion.ending() == Ending::Drained);
            }
            Err(error) if error.to_string().contains("has taken over") => seen.fenced += 1,
            // A store that fails at the very start ends the run, as a wrong location should.
            Err(error) if error.to_string().contains("by the simulation") => {
                assert!(matches!(error.kind(), ErrorKind::State | ErrorKind::Stopped), "{error}");
            }
            Err(error) => return Err(error.into()),
        }
        seen.checkpoints += process.handle.counts().checkpoints;
        seen.rollbacks += process.handle.counts().rollbacks;
    }
    assert!(completed, "no process completed once the faults had stopped");
    assert_eq!(job.database().visible(), expected);
    for (node, _) in &job.nodes {
        assert!(!matches!(node, Node::Spout(source) if !source.is_all_forgotten()));
    }
    seen.repeated_commits += job.database().repeated_commits() as u64;
    seen.seeds += 1;
    Ok(())
}

#[test]
fn every_row_is_committed_exactly_once_whatever_goes_wrong() {
    let mut seen = Seen::default();
    for_each_seed(1000, |simulation| disturb_and_finish(simulation, &mut seen));
    println!("{seen:?}");
    let Seen { checkpoints, rollbacks, rescales_midway, repeated_commits, fenced, drained, .. } =
        seen;
    for count in [checkpoints, rollbacks, rescales_midway, repeated_commits, fenced, drained] {
        assert!(seen.seeds < 1000 || count >= seen.seeds / 10, "too little happened: {seen:?}");
    }
}
