//! The tuples that a bolt's task has, in a form that other threads can search while it is stuck.

use std::collections::{BTreeMap, VecDeque};
use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::metrics::KEPT_EXAMPLES;
use crate::metrics::report::Stall;
use crate::runtime::TaskCore;
use crate::runtime::queue::Batch;
use crate::runtime::run::{Deployment, Run};
use crate::time::{AtomicTime, Time};
use crate::tuple::row::Root;
use crate::tuple::view::{Owned, WeakTuple};
use crate::tuple::{TaskId, Tuple};

/// Of a stream's tuples that are held in one run of calls, the first and each such one are timed.
const TIMED_EVERY: u64 = 17;

pub(crate) struct Custody {
    /// The batch that it is working through, and the input that it came on.
    hand: Mutex<Option<(usize, Batch)>>,
    unread: Unread,
    /// When the present run of calls to `execute` began. The monitor ends one that is slow, so this
    /// is within a few milliseconds of when its last call did.
    pub(crate) calling_since: AtomicTime,
    /// The tuples that it has held from this time on still wait their turn, as in a child's pipe.
    pub(crate) handed_on_since: AtomicTime,
    /// When it last started a timeout anew, as a window does for all that it holds.
    pub(crate) renewed_at: AtomicTime,
    holds: Mutex<Holds>,
}

/// The cells of the batch in hand from the current row on. It is stored to for every row, so it
/// shares a cache line with nothing.
#[repr(align(64))]
struct Unread(AtomicUsize);

/// A tuple leaves no word when it is settled: its entry just stops leading anywhere.
#[derive(Default)]
struct Holds {
    /// Oldest first.
    tuples: VecDeque<Hold>,
    /// By input stream: the run of its last hold, and its holds since one was timed.
    untimed: Vec<(Time, u64)>,
}

#[derive(Clone)]
struct Hold {
    tuple: WeakTuple,
    since: Time,
    /// Its row's, so that a search need not touch the tuples of other trees.
    root: Root,
}

/// When a held tuple was executed, and how many others its time stands for.
#[derive(Clone, Copy)]
pub(crate) struct Timing {
    pub(crate) since: Time,
    pub(crate) weight: u64,
}

/// Where a tuple of a tree was found.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Sighting {
    pub(crate) root: Root,
    pub(crate) task: TaskId,
    pub(crate) stall: Stall,
    pub(crate) since: Time,
    /// Its values, for the first few at a task.
    pub(crate) tuple: Option<String>,
}

impl Sighting {
    /// The least is the likeliest reason why the tree is late.
    pub(crate) fn rank(&self) -> (bool, Time, bool) {
        (self.stall == Stall::Queued, self.since, self.stall == Stall::Held)
    }
}

impl Default for Custody {
    fn default() -> Self {
        Self {
            hand: Mutex::default(),
            unread: Unread(AtomicUsize::new(0)),
            calling_since: AtomicTime::new(Time::NEVER),
            handed_on_since: AtomicTime::new(Time::NEVER),
            renewed_at: AtomicTime::new(Time::START),
            holds: Mutex::default(),
        }
    }
}

impl Custody {
    pub(crate) fn set_hand(&self, hand: Option<(usize, Batch)>) {
        self.set_unread(usize::MAX);
        *self.hand.lock() = hand;
    }

    #[inline(always)]
    pub(crate) fn set_unread(&self, cells: usize) {
        self.unread.0.store(cells, Relaxed);
    }

    pub(crate) fn unread(&self) -> usize {
        self.unread.0.load(Relaxed)
    }

    /// Lists a tuple that `task` now holds. Gives a timing for a sample of them.
    pub(crate) fn list_held(&self, tuple: &Owned, task: &TaskCore) -> Option<Timing> {
        let (since, mut holds) = (self.calling_since.get(), self.holds.lock());
        let is_first_of_run = holds.tuples.back().is_none_or(|last| last.since != since);
        if holds.tuples.len() > 2 * task.held() + 32 {
            holds.tuples.retain(|hold| hold.tuple.is_alive());
        }
        let root = tuple.row().root().marked_as_replay(false);
        holds.tuples.push_back(Hold { tuple: tuple.downgrade(), since, root });
        let at = task.meter().position_of(tuple.source_global_stream_id())?;
        if holds.untimed.len() <= at {
            holds.untimed.resize(at + 1, (Time::NEVER, 0));
        }
        let (run, untimed) = &mut holds.untimed[at];
        *untimed += 1;
        (std::mem::replace(run, since) != since || *untimed == TIMED_EVERY).then(|| Timing {
            since: if is_first_of_run { since } else { task.now() },
            weight: std::mem::take(untimed),
        })
    }

    /// When it took the oldest tuple that it holds or is executing.
    pub(crate) fn oldest(&self) -> Time {
        let tuples = &mut self.holds.lock().tuples;
        while tuples.pop_front_if(|hold| !hold.tuple.is_alive()).is_some() {}
        if tuples.is_empty() {
            tuples.shrink_to(64);
        }
        tuples.front().map_or(Time::NEVER, |hold| hold.since).min(self.calling_since.get())
    }

    /// How many tracked tuples it has held for longer than `timeout`, unless it renews that.
    pub(crate) fn overdue(&self, timeout: Duration, now: Time) -> usize {
        if now - self.renewed_at.get() <= timeout {
            return 0;
        }
        let holds = self.holds.lock();
        let old = holds.tuples.iter().take_while(|hold| now - hold.since > timeout);
        old.filter(|hold| hold.root != Root::NONE && hold.tuple.is_alive()).count()
    }

    /// The held tuples that may be in these trees. They are copied, so that the bolt does not wait
    /// for the search.
    fn held_among(&self, roots: &RangeInclusive<Root>) -> Vec<Hold> {
        let may_be = |hold: &&Hold| hold.root == Root::EXTENDED || roots.contains(&hold.root);
        self.holds.lock().tuples.iter().filter(may_be).cloned().collect()
    }
}

/// Looks for tuples of these trees of `spout`, which are sorted, in the bolts of this worker. Gives
/// the likeliest for each.
pub(crate) fn search(
    run: &Run,
    deployment: &Deployment,
    spout: TaskId,
    roots: &[Root],
) -> Vec<Sighting> {
    let Some((first, last)) = roots.first().zip(roots.last()) else { return Vec::new() };
    let (plan, mut found) = (run.plan(), BTreeMap::<Root, Sighting>::new());
    let downstream = plan.component_of(spout).into_iter().flat_map(|spout| &spout.downstream);
    let tasks = downstream.flat_map(|bolt| &plan.components[*bolt].tasks);
    for task in tasks.filter_map(|task| deployment.core(*task)) {
        let mut described = [0; 3];
        visit_tuples(&task, &(*first..=*last), |tuple, stall, since| {
            for (root, _) in tuple.row().trees() {
                let root = root.marked_as_replay(false);
                let mut new = Sighting { root, task: task.id(), stall, since, tuple: None };
                if roots.binary_search(&root).is_ok()
                    && found.get(&root).is_none_or(|old| new.rank() < old.rank())
                {
                    described[stall as usize] += 1;
                    new.tuple = (described[stall as usize] <= KEPT_EXAMPLES)
                        .then(|| run.meters().redactor.describe(tuple));
                    found.insert(root, new);
                }
            }
        });
    }
    found.into_values().collect()
}

/// It may pass over tuples that are in none of `roots`.
fn visit_tuples(
    task: &TaskCore,
    roots: &RangeInclusive<Root>,
    mut visit: impl FnMut(&Tuple, Stall, Time),
) {
    let custody = &task.custody;
    let handed_on_since = custody.handed_on_since.get();
    for Hold { tuple, since, .. } in custody.held_among(roots) {
        let stall = if since < handed_on_since { Stall::Held } else { Stall::Queued };
        tuple.upgrade().inspect(|tuple| visit(tuple, stall, since));
    }
    let hand = custody.hand.lock().clone();
    let (unread, calling_since) = (custody.unread(), custody.calling_since.get());
    if let Some((input, batch)) = &hand
        && let Some(mut tuples) = task.tuples_of(*input, batch)
    {
        while tuples.cells.len() > unread && tuples.next().is_some() {}
        // A call that has only just begun is not what has made its tuple late.
        let (waited, ran) = (calling_since - batch.sent_at, task.now() - calling_since);
        // Nor is one that waits for room in a later bolt's queue.
        let is_held_back = task.meter().times.lock().sheet.is_emit_waiting();
        if calling_since < Time::NEVER && ran >= waited / 10 && !is_held_back {
            tuples.next().inspect(|tuple| visit(tuple, Stall::Executing, calling_since));
        }
        tuples.for_each(|tuple| visit(&tuple, Stall::Queued, batch.sent_at));
    }
    for (input, batch) in task.mailbox().queued_rows() {
        let tuples = task.tuples_of(input, &batch);
        tuples.into_iter().flatten().for_each(|tuple| visit(&tuple, Stall::Queued, batch.sent_at));
    }
}
