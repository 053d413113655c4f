//! A cluster in which only the reconciler is real. One turn is a second.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use squall::internal::{Description, Outcome, Report, Stage};

use crate::launcher::{Node, Observation, WantedWorker, WorkerId, WorkerState};
use crate::reconciler::{Step, View, commands, lay_out, orders, step};
use crate::record::{Phase, Record, Revision};

/// Packages, by what their workers do.
pub(super) const GOOD: &str = "good";
pub(super) const CRASHES: &str = "crashes";
pub(super) const HANGS: &str = "hangs";
pub(super) const FINITE: &str = "finite";

const SILENCE: u64 = 5;

pub(super) struct Machine {
    node: Node,
    pub(super) is_reachable: bool,
    pub(super) workers: BTreeMap<WorkerId, (WantedWorker, WorkerState)>,
}

pub(super) struct World {
    random: u64,
    second: u64,
    pub(super) is_elastic: bool,
    /// As the store has them.
    pub(super) records: BTreeMap<String, Rc<Record>>,
    pub(super) machines: Vec<Machine>,
    /// When the master took charge, if there is one.
    master_since: Option<u64>,
    heard: BTreeMap<usize, (u64, Vec<WorkerState>)>,
    /// In a hundred writes, how many the master dies just before, and as many just after.
    pub(super) deaths: u64,
}

pub(super) fn revision(package: &str, workers: usize) -> Revision {
    let (name, config, spec, shape, version) = Default::default();
    let (platforms, default_config, overrides, parallelism) = Default::default();
    let description = Description { name, config, spec, shape, version };
    let package = package.to_owned();
    Revision {
        package,
        platforms,
        description,
        default_config,
        config: overrides,
        parallelism,
        workers,
    }
}

impl World {
    pub(super) fn new(seed: u64) -> Self {
        let machine = |at| Machine {
            node: Node { id: format!("n{at}"), slots: vec![1, 2, 3], ..Node::default() },
            is_reachable: true,
            workers: BTreeMap::new(),
        };
        Self {
            random: seed,
            second: 0,
            is_elastic: seed % 4 == 3,
            records: BTreeMap::new(),
            machines: (0..3).map(machine).collect(),
            master_since: None,
            heard: BTreeMap::new(),
            deaths: 0,
        }
    }

    pub(super) fn below(&mut self, bound: u64) -> u64 {
        self.random =
            self.random.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.random >> 33) % bound
    }

    pub(super) fn stored(&self) -> Vec<Rc<Record>> {
        self.records.values().cloned().collect()
    }

    pub(super) fn kill_master(&mut self) {
        self.master_since = None;
        self.heard.clear();
    }

    pub(super) fn turn(&mut self) {
        self.second += 1;
        if self.master_since.is_none() && self.below(3) == 0 {
            self.master_since = Some(self.second);
        }
        let wanted: Vec<_> =
            self.stored().iter().flat_map(|r| orders(r, self.is_elastic)).collect();
        for at in 0..self.machines.len() {
            // Each calls at least every third second, and some sooner.
            let calls = (self.second + at as u64).is_multiple_of(3) || self.below(2) == 0;
            if calls && self.master_since.is_some() && self.machines[at].is_reachable {
                let workers = self.machines[at].workers.values().map(|(_, state)| state.clone());
                self.heard.insert(at, (self.second, workers.collect()));
                self.machines[at].obey(at, &wanted);
            }
            self.machines[at].work();
        }
        self.heard.retain(|_, (when, _)| self.second - *when < SILENCE);
        for name in self.records.keys().cloned().collect::<Vec<_>>() {
            self.decide(&name, |record, _, view| step(record?, view));
        }
    }

    pub(super) fn submit(&mut self, name: &str, revision: Revision) {
        self.decide(name, |record, all, view| {
            record.is_none_or(Record::has_completed).then_some(())?;
            commands::check_room(name, &revision, all.iter().copied(), view).ok()?;
            let mut record = Record::new(name, revision, view.now_ms);
            lay_out(&mut record, view);
            Some(Step::Write(Box::new(record)))
        });
    }

    pub(super) fn replace(&mut self, name: &str, next: Revision) {
        self.decide(name, |record, all, view| {
            commands::check_room(name, &next, all.iter().copied(), view).ok()?;
            let draining = commands::replace(record?, next, (Some(5000), 20_000), view.now_ms);
            Some(Step::Write(Box::new(draining.ok()?)))
        });
    }

    pub(super) fn kill(&mut self, name: &str) {
        self.decide(name, |record, _, view| Some(commands::kill(record?, Some(5000), view.now_ms)));
    }

    /// Has the master, if there is one, decide on a record and store the step.
    fn decide(
        &mut self,
        name: &str,
        decide: impl FnOnce(Option<&Record>, &[&Record], &View<'_>) -> Option<Step>,
    ) {
        let Some(since) = self.master_since else { return };
        let observation = Observation {
            is_elastic: self.is_elastic,
            is_settled: self.second - since >= SILENCE,
            nodes: self.heard.keys().map(|at| self.machines[*at].node.clone()).collect(),
            workers: self.heard.values().flat_map(|(_, workers)| workers.clone()).collect(),
        };
        let stored = self.stored();
        let all: Vec<_> = stored.iter().map(|record| &**record).collect();
        let before = all.iter().copied().find(|record| record.name == name);
        let view = View::new(&observation, all.iter().copied(), self.second * 1000);
        let Some(step) = decide(before, &all, &view) else { return };
        if self.below(100) < self.deaths {
            return self.kill_master();
        }
        match step {
            Step::Remove => self.records.remove(name),
            Step::Write(after) => {
                before.filter(|before| before.id == after.id).inspect(|b| check_step(b, &after));
                self.records.insert(name.to_owned(), after.into())
            }
        };
        let (all, mut slots) = (self.stored(), BTreeSet::new());
        assert!(all.iter().flat_map(|r| r.slots()).all(|s| slots.insert(s)), "a slot is shared");
        if self.below(100) < self.deaths {
            self.kill_master();
        }
    }
}

fn check_step(before: &Record, after: &Record) {
    use crate::record::Sequel::Remove;
    let is_killed = |record: &Record| matches!(record.phase, Phase::Draining { then: Remove, .. });
    assert!(!before.has_completed(), "a completed topology runs again");
    assert!(is_killed(after) || !is_killed(before), "a kill is forgotten");
    assert!(before.revision == after.revision || after.layout > before.epoch);
    for (index, seat) in after.seats.iter().enumerate() {
        let is_same = before.layout == after.layout && before.seats[index].slot == seat.slot;
        assert!(is_same || seat.epoch > before.epoch, "an epoch is used twice");
    }
}

impl Machine {
    /// Where there are no slots, workers go to machines by their numbers.
    fn obey(&mut self, at: usize, wanted: &[WantedWorker]) {
        let is_mine = |worker: &&WantedWorker| match &worker.slot {
            Some(slot) => slot.node == self.node.id,
            None => worker.id.index % 3 == at,
        };
        let mut before = std::mem::take(&mut self.workers);
        for worker in wanted.iter().filter(is_mine) {
            let (id, node) = (worker.id.clone(), self.node.id.clone());
            let fresh = WorkerState { id: id.clone(), node, ..WorkerState::default() };
            let state = before.remove(&id).map_or(fresh, |(_, state)| state);
            self.workers.insert(id, (worker.clone(), state));
        }
    }

    fn work(&mut self) {
        for (wanted, state) in self.workers.values_mut().filter(|(_, state)| state.ended.is_none())
        {
            state.uptime_secs += 1;
            let is_linked = wanted.assignment.peers.iter().all(|peer| peer.address.is_some());
            match (wanted.package.as_str(), wanted.drain_wait_ms) {
                (HANGS, _) => {}
                (_, Some(_)) => state.ended = Some(Outcome::Drained),
                (CRASHES, None) => state.failures += 1,
                (FINITE, None) if is_linked && state.uptime_secs > 10 => {
                    state.ended = Some(Outcome::Completed);
                }
                _ => {
                    let stage = if is_linked { Stage::Running } else { Stage::Connecting };
                    state.address = Some(format!("{}:{}", state.node, state.id.epoch));
                    state.report = Some(Report { stage, ..Report::default() });
                }
            }
        }
    }
}
