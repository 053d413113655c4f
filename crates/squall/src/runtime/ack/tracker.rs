//! The open trees of one spout task.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::time::Duration;

use super::AckUpdate;
use super::completions::Completions;
use super::origin::{ByOrigin, HasOrigin, Origin};
use crate::component::FailReason;
use crate::time::Time;
use crate::tuple::row::Root;

pub(crate) type Verdict = Result<(), FailReason>;

/// Keeps a tree open until its first edges are known. Any value but zero would do.
const UNLAUNCHED: u64 = 0x5bd1_e995_9e37_79b9;

/// A state machine: updates and the time go in, and each tree's one verdict comes out.
///
/// Roots are consecutive and trees end roughly in order, so they are kept in a ring, where finding
/// one is a subtraction. The few that stay open far longer move to a map, which keeps the ring
/// in proportion to what is open.
pub(crate) struct Tracker<Id> {
    /// The root of `ring[0]`.
    first: Root,
    ring: VecDeque<Option<Tree<Id>>>,
    stragglers: BTreeMap<Root, Tree<Id>>,
    open: usize,
    verdicts: VecDeque<(Id, Verdict)>,
    timeout: Option<Duration>,
    /// The timeout, and a margin for start times that are read from a coarse clock.
    allowance: Duration,
    completed: ByOrigin<Completions>,
}

struct Tree<Id> {
    value: u64,
    born: Time,
    /// When its timeout counts from.
    since: Time,
    id: Id,
}

impl<Id> Tracker<Id> {
    pub(crate) fn new(first: Root, timeout: Option<Duration>) -> Self {
        Self {
            first,
            ring: VecDeque::new(),
            stragglers: BTreeMap::new(),
            open: 0,
            verdicts: VecDeque::new(),
            timeout,
            allowance: timeout.map_or(Duration::MAX, |timeout| timeout + timeout / 40),
            completed: ByOrigin::default(),
        }
    }

    /// The root that the next tree will get.
    #[inline]
    pub(crate) fn next_root(&self) -> Root {
        self.first.plus(self.ring.len() as u64)
    }

    /// Trees whose verdicts have not been taken.
    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.open + self.verdicts.len()
    }

    /// Opens a tree before its tuples are sent, since their acks may come before the emit returns.
    #[inline(always)]
    pub(crate) fn open(&mut self, id: Id) -> Root {
        if self.ring.len() > 2 * self.open + 1024 {
            self.set_stragglers_aside();
        }
        let root = self.next_root();
        self.ring.push_back(Some(Tree {
            value: UNLAUNCHED,
            born: Time::NEVER,
            since: Time::NEVER,
            id,
        }));
        self.open += 1;
        root
    }

    /// Gives a tree the edges of the tuples that the spout sent, and starts its clock.
    #[inline(always)]
    pub(crate) fn launch(&mut self, root: Root, edges: u64, now: Time)
    where
        Id: HasOrigin,
    {
        let Some(tree) = self.find(root) else { return };
        (tree.born, tree.since) = (now, now);
        tree.value ^= UNLAUNCHED ^ edges;
        if tree.value == 0 {
            self.complete(root);
        }
    }

    /// Forgets a tree, with no verdict.
    pub(crate) fn cancel(&mut self, root: Root) -> Option<Id> {
        self.remove(root).map(|tree| tree.id)
    }

    /// An update for a tree that has had its verdict is ignored.
    pub(crate) fn update(&mut self, root: Root, update: AckUpdate)
    where
        Id: HasOrigin,
    {
        match update {
            AckUpdate::Xor(edges) => self.xor(root, edges),
            AckUpdate::Fail(reason, _) => self.close(root, Err(reason)),
            AckUpdate::Extend(time) => {
                if let Some(tree) = self.find(root) {
                    tree.since = tree.since.max(time);
                }
            }
        }
    }

    #[inline(always)]
    pub(crate) fn xor(&mut self, root: Root, edges: u64)
    where
        Id: HasOrigin,
    {
        let Some(tree) = self.find(root) else { return };
        tree.value ^= edges;
        if tree.value == 0 {
            self.complete(root);
        }
    }

    #[inline(never)]
    fn complete(&mut self, root: Root)
    where
        Id: HasOrigin,
    {
        let Some(tree) = self.remove(root) else { return };
        self.completed.of(tree.id.origin()).add(tree.born);
        self.verdicts.push_back((tree.id, Ok(())));
    }

    /// Gives `record` each sampled tree's stream, when it was emitted, and how many it stands for.
    pub(crate) fn take_completed(&mut self, mut record: impl FnMut(Origin, Time, u64)) {
        self.completed.for_each(|origin, it| it.take(|born, trees| record(origin, born, trees)));
    }

    /// What is kept for a tree, if it is open.
    pub(crate) fn id_mut(&mut self, root: Root) -> Option<&mut Id> {
        self.find(root).map(|tree| &mut tree.id)
    }

    /// What is kept for the trees whose verdicts have not been taken.
    pub(crate) fn ids(&self) -> impl Iterator<Item = &Id> {
        self.trees().map(|(_, tree)| &tree.id).chain(self.verdicts.iter().map(|(id, _)| id))
    }

    /// When a tree was emitted, if it is open.
    pub(crate) fn born(&self, root: Root) -> Option<Time> {
        let tree = match self.ring.get(root.steps_after(self.first) as usize) {
            Some(slot) => slot.as_ref(),
            None => self.stragglers.get(&root.marked_as_replay(false)),
        };
        tree.map(|tree| tree.born)
    }

    /// Whether any of these trees is open.
    pub(crate) fn has_open(&self, roots: &Range<Root>) -> bool {
        let position = |root: Root| match root > self.first {
            true => self.ring.len().min(root.steps_after(self.first) as usize),
            false => 0,
        };
        !roots.is_empty()
            && (self.ring.range(position(roots.start)..position(roots.end)).any(Option::is_some)
                || self.stragglers.range(roots.clone()).next().is_some())
    }

    /// How often to look for [`overdue`](Self::overdue) trees, for timeouts to come between T and 1.1 T.
    pub(crate) fn expiry_interval(&self) -> Option<Duration> {
        self.timeout.map(|timeout| timeout / 25)
    }

    /// The trees that are past their time, in order.
    pub(crate) fn overdue(&self, now: Time) -> Vec<Root> {
        self.older_than(self.allowance, now)
    }

    /// The trees that have used this much of their time, in order.
    pub(crate) fn older_than(&self, age: Duration, now: Time) -> Vec<Root> {
        self.trees().filter(|(_, tree)| tree.since + age <= now).map(|(root, _)| root).collect()
    }

    /// The root and birth of the oldest open tree, and how many are open.
    pub(crate) fn census(&self) -> (Option<(Root, Time)>, usize) {
        (self.trees().next().map(|(root, tree)| (root, tree.born)), self.open)
    }

    /// Counts every tree's timeout from `now`.
    pub(crate) fn extend_all(&mut self, now: Time) {
        let trees = self.stragglers.values_mut().chain(self.ring.iter_mut().flatten());
        trees.for_each(|tree| tree.since = tree.since.max(now));
    }

    pub(crate) fn fail_all(&mut self, reason: impl Fn() -> FailReason) {
        let mut shared = None;
        for root in Vec::from_iter(self.trees().map(|(root, _)| root)) {
            self.close(root, Err(shared.get_or_insert_with(&reason).clone()));
        }
    }

    #[inline]
    pub(crate) fn take_verdict(&mut self) -> Option<(Id, Verdict)> {
        self.verdicts.pop_front()
    }

    pub(crate) fn has_verdicts(&self) -> bool {
        !self.verdicts.is_empty()
    }

    fn trees(&self) -> impl Iterator<Item = (Root, &Tree<Id>)> {
        let in_ring = (0..)
            .zip(&self.ring)
            .filter_map(|(at, tree)| Some((self.first.plus(at), tree.as_ref()?)));
        self.stragglers.iter().map(|(root, tree)| (*root, tree)).chain(in_ring)
    }

    #[inline(always)]
    fn find(&mut self, root: Root) -> Option<&mut Tree<Id>> {
        match self.ring.get_mut(root.steps_after(self.first) as usize) {
            Some(slot) => slot.as_mut(),
            None => {
                std::hint::cold_path();
                self.stragglers.get_mut(&root.marked_as_replay(false))
            }
        }
    }

    fn close(&mut self, root: Root, verdict: Verdict) {
        if let Some(tree) = self.remove(root) {
            self.verdicts.push_back((tree.id, verdict));
        }
    }

    #[inline(always)]
    fn remove(&mut self, root: Root) -> Option<Tree<Id>> {
        let tree = match self.ring.get_mut(root.steps_after(self.first) as usize) {
            Some(slot) => slot.take(),
            None => {
                std::hint::cold_path();
                self.stragglers.remove(&root.marked_as_replay(false))
            }
        }?;
        self.open -= 1;
        while self.ring.pop_front_if(|slot| slot.is_none()).is_some() {
            self.first = self.first.plus(1);
        }
        Some(tree)
    }

    #[cold]
    fn set_stragglers_aside(&mut self) {
        for slot in self.ring.drain(..self.ring.len() / 2) {
            self.stragglers.extend(slot.map(|tree| (self.first, tree)));
            self.first = self.first.plus(1);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::component::FailKind;
    use crate::tuple::TaskId;

    const TIMEOUT: Duration = Duration::from_secs(10);

    impl HasOrigin for u64 {
        fn origin(&self) -> Origin {
            if self.is_multiple_of(1000) { Origin::Stream(2) } else { Origin::Usual }
        }
    }

    fn tracker() -> Tracker<u64> {
        Tracker::new(Root::first_of(TaskId::new(3)), Some(TIMEOUT))
    }

    fn launched(tracker: &mut Tracker<u64>, id: u64, edges: u64, now: Time) -> Root {
        let root = tracker.open(id);
        tracker.launch(root, edges, now);
        root
    }

    fn verdicts(tracker: &mut Tracker<u64>) -> Vec<(u64, Result<(), FailKind>)> {
        let next = || tracker.take_verdict();
        std::iter::from_fn(next).map(|(id, verdict)| (id, verdict.map_err(|r| r.kind()))).collect()
    }

    #[test]
    fn an_ack_that_overtakes_the_emit_still_counts() {
        let mut tracker = tracker();
        let root = tracker.open(1);
        tracker.xor(root, 0xaa);
        assert_eq!(verdicts(&mut tracker), []);
        tracker.launch(root, 0xaa, Time::START);
        assert_eq!(verdicts(&mut tracker), [(1, Ok(()))]);
    }

    #[test]
    fn a_timeout_comes_between_t_and_a_tenth_more_whenever_the_tree_began() {
        for offset_ms in (0..1000).step_by(37) {
            let mut tracker = tracker();
            let began = Time::START + Duration::from_millis(offset_ms);
            let root = launched(&mut tracker, 1, 0xaa, began);
            let mut now = Time::START;
            while tracker.overdue(now).is_empty() {
                now = now + tracker.expiry_interval().unwrap();
            }
            assert!((TIMEOUT..=TIMEOUT * 11 / 10).contains(&(now - began)), "{:?}", now - began);
            assert_eq!(tracker.overdue(now), [root]);
        }
    }

    #[test]
    fn one_stuck_tree_does_not_make_the_ring_grow() {
        let mut tracker = tracker();
        let stuck = launched(&mut tracker, 0, 0xaa, Time::START);
        for id in 1..100_000 {
            let root = launched(&mut tracker, id, id, Time::START);
            tracker.xor(root, id);
            assert_eq!(verdicts(&mut tracker), [(id, Ok(()))]);
            assert!(tracker.ring.len() < 2000);
        }
        tracker.xor(stuck.marked_as_replay(true), 0xaa);
        assert_eq!(verdicts(&mut tracker), [(0, Ok(()))]);
        assert_eq!(tracker.len(), 0);
    }

    #[test]
    fn every_tree_of_a_rare_stream_is_timed_while_a_busy_one_is_sampled() {
        let (mut tracker, mut rare, mut busy) = (tracker(), Vec::new(), Vec::new());
        for id in 1..=10_000 {
            launched(&mut tracker, id, 0, Time::START);
            if id % 500 == 0 {
                tracker.take_completed(|origin, _, trees| {
                    if origin == Origin::Usual { &mut busy } else { &mut rare }.push(trees);
                });
            }
        }
        assert_eq!(rare, [1; 10]);
        assert!(busy.len() < 1000 && busy.iter().sum::<u64>().abs_diff(9990) < 500, "{busy:?}");
    }

    #[test]
    fn updates_for_a_dead_incarnation_touch_nothing() {
        let mut dead = tracker();
        let old = launched(&mut dead, 1, 0xaa, Time::START);
        let mut successor = Tracker::new(dead.next_root().next_incarnation(), Some(TIMEOUT));
        launched(&mut successor, 2, 0xaa, Time::START);
        successor.xor(old, 0xaa);
        successor.update(old, AckUpdate::Fail(FailReason::stopped(), None));
        assert_eq!(verdicts(&mut successor), []);
    }

    #[test]
    fn roots_keep_their_task_when_the_counter_wraps() {
        let last = Root::first_of(TaskId::new(3)).plus(u64::MAX);
        let mut tracker = Tracker::new(last, None);
        let roots = [1, 2].map(|id| launched(&mut tracker, id, id, Time::START));
        assert_eq!(roots.map(Root::spout), [TaskId::new(3); 2]);
        tracker.xor(roots[1], 2);
        assert_eq!(verdicts(&mut tracker), [(2, Ok(()))]);
    }
}
