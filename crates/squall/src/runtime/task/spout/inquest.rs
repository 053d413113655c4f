//! Why a spout's trees failed: their causes, and for timeouts the bolt that still has the tuple.
//!
//! A timeout must not wait for other workers, so they are asked about trees that are getting old.

use std::collections::{BTreeMap, HashMap};

use crate::component::{FailKind, FailReason};
use crate::metrics::report::{FailureExample, Stall};
use crate::metrics::{Likeness, Scene};
use crate::runtime::TaskCore;
use crate::runtime::ack::{AckUpdate, HasOrigin, Tracker, Trees};
use crate::runtime::trace::{self, Sighting};
use crate::time::Time;
use crate::tuple::row::Root;

/// How many of the oldest trees other workers are asked about at a time.
const MOST_SOUGHT: usize = 16_384;

#[derive(Default)]
pub(super) struct Inquest {
    /// The latest answer of each other worker.
    answers: BTreeMap<usize, Vec<Sighting>>,
}

/// Trees that have failed together, of which `root` is one.
pub(super) struct Loss<'a> {
    pub(super) reason: &'a FailReason,
    pub(super) count: u64,
    /// With when it was emitted.
    pub(super) root: Option<(Root, Time)>,
    pub(super) tuple: Option<String>,
    pub(super) stall: Option<(Stall, Time)>,
}

impl<'a> Loss<'a> {
    pub(super) fn of(count: usize, reason: &'a FailReason) -> Self {
        Self { reason, count: count as u64, root: None, tuple: None, stall: None }
    }

    pub(super) fn note(self, core: &TaskCore, now: Time) {
        let (Self { reason, count, root, tuple, stall }, meters) = (self, core.meters());
        if count == 0 || !meters.is_on {
            return;
        }
        let scene = Scene {
            spout: Some(&core.component().id),
            kind: reason.kind(),
            component: reason.component(),
            stall: stall.map(|(stall, _)| stall),
        };
        let cause = (scene, Likeness::of(reason.message()));
        meters.causes.note(cause, (count, now), tuple.is_some(), || FailureExample {
            time_ms: core.run().epoch_ms(),
            spout_task: Some(core.id()),
            message: root.and_then(|(root, _)| core.sent.lock().message(core, root)),
            task: reason.task(),
            tuple,
            error: meters.redactor.error(reason.message()),
            age_secs: root.map(|(_, born)| (now - born).as_secs_f64()),
            held_secs: stall.map(|(_, since)| (now - since).as_secs_f64()),
        });
    }

    /// Fails one tree, unless it has had its verdict.
    pub(super) fn inflict<Id: HasOrigin>(
        self,
        core: &TaskCore,
        tracker: &mut Tracker<Id>,
        root: Root,
        now: Time,
    ) {
        if let Some(born) = tracker.born(root) {
            tracker.update(root, AckUpdate::Fail(self.reason.clone(), None));
            Self { root: Some((root, born)), ..self }.note(core, now);
        }
    }
}

impl Inquest {
    pub(super) fn hear(&mut self, worker: usize, sightings: Vec<Sighting>) {
        self.answers.insert(worker, sightings);
    }

    /// Fails the trees that are past their time, and asks about those that soon may be.
    pub(super) fn expire<Id>(&mut self, core: &TaskCore, trees: &mut Trees<Id>, now: Time) {
        let overdue = trees.with(|ledger| ledger.tracker.overdue(now));
        if !overdue.is_empty() {
            self.time_out(core, trees, &overdue, now);
        }
        let tasks = core.downstream_bolts().flat_map(|bolt| &bolt.tasks);
        let links = tasks.filter_map(|task| core.mailbox_of(*task).link());
        let links: BTreeMap<_, _> = links.map(|link| (link.peer, link)).collect();
        if links.is_empty() {
            return;
        }
        let patience = core.settings().message_timeout / 2;
        let mut old = trees.with(|ledger| ledger.tracker.older_than(patience, now));
        old.truncate(MOST_SOUGHT);
        match old.is_empty() {
            true => self.answers.clear(),
            false => links.values().for_each(|link| link.seek(core.id(), old.clone())),
        }
    }

    fn time_out<Id>(&self, core: &TaskCore, trees: &mut Trees<Id>, roots: &[Root], now: Time) {
        let here = trace::search(core.run(), core.deployment(), core.id(), roots);
        let mut likeliest = HashMap::<Root, &Sighting>::new();
        for new in here.iter().chain(self.answers.values().flatten()) {
            let best = likeliest.entry(new.root).or_insert(new);
            *best = std::cmp::min_by_key(*best, new, |sighting| sighting.rank());
        }
        let mut reasons = HashMap::new();
        for root in roots {
            let sighting = likeliest.get(root).copied();
            let place = sighting.map(|sighting| (sighting.task, sighting.stall as u8));
            let reason = reasons.entry(place).or_insert_with(|| reason_for(core, sighting));
            let tuple = sighting.and_then(|sighting| sighting.tuple.clone());
            let stall = sighting.map(|sighting| (sighting.stall, sighting.since));
            let loss = Loss { tuple, stall, ..Loss::of(1, reason) };
            trees.with(|ledger| loss.inflict(core, &mut ledger.tracker, *root, now));
        }
    }
}

fn reason_for(core: &TaskCore, sighting: Option<&Sighting>) -> FailReason {
    let timeout = core.settings().message_timeout;
    let found = sighting.and_then(|found| Some((found, core.plan().component_of(found.task)?)));
    let Some((sighting, bolt)) = found else { return FailReason::timed_out(timeout) };
    let what = match sighting.stall {
        Stall::Held => "it still held a tuple, with no ack or fail,",
        Stall::Executing => "its execute had not returned",
        Stall::Queued => "a tuple still waited in its queue",
    };
    let message = format!("{what} when the tree timed out after {timeout:?}");
    FailReason::at(FailKind::TimedOut, &bolt.id, sighting.task, message)
}
