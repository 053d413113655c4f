//! What must be true of every batch, worked out from the graph alone and without the engine.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard};

/// A bolt. Each tuple has a weight, and a bolt passes on all the weight that it takes.
#[derive(Clone, Debug)]
pub struct Node {
    pub kind: Kind,
    pub tasks: usize,
    pub inputs: Vec<Edge>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Relay,
    /// Holds tuples until a tick.
    Holder,
    /// Emits the sum when it finishes.
    Sum,
    /// Emits from `execute`.
    Eager,
    InOrder,
}

#[derive(Clone, Copy, Debug)]
pub struct Edge {
    pub from: From,
    pub spread: Spread,
    pub side_stream: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum From {
    Spout(usize),
    Bolt(usize),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Spread {
    Shuffle,
    Global,
    All,
    /// By the field `key`, which bolts keep, except that sums have key 0.
    Fields,
}

/// Each spout task numbers its batches `1..=BATCHES`, on top of a base of its own.
pub const BATCHES: u64 = 4;

pub fn base_of(spout: usize, task: usize) -> u64 {
    // The first spout may be transactional, and then the engine picks its ids.
    (spout * 2 + task) as u64 * 100
}

/// The weights of a batch, of which some are empty.
pub fn weights(batch: u64) -> impl Iterator<Item = u64> {
    (0..(batch + batch / 100) % 4).map(move |at| 1 + (batch * 31 + at * 7919) % 1000)
}

/// One call of `finish_batch`.
#[derive(Clone, Copy, Debug)]
pub struct Finish {
    pub bolt: usize,
    pub task: usize,
    pub batch: u64,
    /// The weight that came on each input.
    pub taken: [u64; 2],
}

#[derive(Default)]
pub struct Ledger(Mutex<Entries>);

#[derive(Default)]
pub struct Entries {
    pub finishes: Vec<Finish>,
    /// Each batch that its source knows to be done, with how many finishes came before that.
    pub done: BTreeMap<u64, usize>,
    pub live_instances: i64,
    /// Above zero, about one call in this many fails.
    pub failing_one_in: u64,
    pub dice: u64,
    pub user_failures: u64,
}

impl Ledger {
    pub fn entries(&self) -> MutexGuard<'_, Entries> {
        self.0.lock().unwrap()
    }

    pub fn roll(&self, sides: u64) -> u64 {
        let dice = &mut self.entries().dice;
        *dice = dice.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (*dice >> 33) % sides
    }

    pub fn note_done(&self, batch: u64) {
        let mut entries = self.entries();
        let so_far = entries.finishes.len();
        entries.done.entry(batch).or_insert(so_far);
    }

    pub fn check(&self, graph: &[Node], bases: &[u64]) {
        let entries = self.entries();
        assert_eq!(entries.live_instances, 0);
        for (bolt, node) in graph.iter().enumerate() {
            if matches!(node.kind, Kind::Relay | Kind::Holder) {
                continue;
            }
            for &base in bases {
                let of_source =
                    |finish: &&Finish| finish.bolt == bolt && finish.batch / 100 == base / 100;
                let finishes: Vec<_> = entries.finishes.iter().filter(of_source).collect();
                if !reaches(graph, (base / 200) as usize, From::Bolt(bolt)) {
                    assert!(finishes.is_empty(), "{finishes:?} in {graph:?}");
                    continue;
                }
                let ids: Vec<u64> = finishes.iter().map(|finish| finish.batch).collect();
                assert!(
                    node.kind != Kind::InOrder || ids.is_sorted(),
                    "out of order: {ids:?} in {graph:?}"
                );
                for batch in base + 1..=base + BATCHES {
                    entries.check_batch(graph, bolt, batch);
                }
            }
        }
    }
}

impl Entries {
    /// Every finish, of a failed attempt too, had its task's whole share. Every task had finished
    /// by the time the source heard of success.
    fn check_batch(&self, graph: &[Node], bolt: usize, batch: u64) {
        let node = &graph[bolt];
        let this = |finish: &&Finish| finish.bolt == bolt && finish.batch == batch;
        // A source may miss the news of one transaction, which that of a later one implies.
        let done_at = self.done.range(batch..=batch / 100 * 100 + BATCHES).next();
        let before_done = &self.finishes[..*done_at.map_or(&self.finishes.len(), |(_, at)| at)];
        for task in 0..node.tasks {
            let finished = before_done.iter().filter(this).any(|finish| finish.task == task);
            assert!(finished, "task {task} of bolt {bolt} missed batch {batch} in {graph:?}");
        }
        for (input, edge) in node.inputs.iter().enumerate() {
            let whole = emitted(graph, edge.from, batch);
            let mut shares = BTreeMap::new();
            for finish in self.finishes.iter().filter(this) {
                let taken = finish.taken[input];
                let share = match edge.spread {
                    Spread::Global if finish.task > 0 => 0,
                    Spread::Global | Spread::All => whole,
                    Spread::Fields | Spread::Shuffle => *shares.entry(finish.task).or_insert(taken),
                };
                assert_eq!(taken, share, "not the whole batch: {finish:?} in {graph:?}");
            }
            if edge.spread == Spread::Fields {
                assert_eq!(
                    shares.values().sum::<u64>(),
                    whole,
                    "bolt {bolt}, batch {batch} in {graph:?}"
                );
            }
        }
    }
}

/// The weight that all tasks of a component emit for a batch, on each of its streams.
fn emitted(graph: &[Node], from: From, batch: u64) -> u64 {
    match from {
        From::Spout(spout) if spout as u64 == batch / 200 => weights(batch).sum(),
        From::Spout(_) => 0,
        From::Bolt(bolt) => {
            let node = &graph[bolt];
            let copies =
                |edge: &Edge| if edge.spread == Spread::All { node.tasks as u64 } else { 1 };
            node.inputs.iter().map(|edge| emitted(graph, edge.from, batch) * copies(edge)).sum()
        }
    }
}

fn reaches(graph: &[Node], spout: usize, to: From) -> bool {
    match to {
        From::Spout(other) => other == spout,
        From::Bolt(bolt) => graph[bolt].inputs.iter().any(|edge| reaches(graph, spout, edge.from)),
    }
}
