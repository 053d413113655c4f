//! What a spout task owes its source: one verdict for each message id.
//!
//! Usually that is the verdict on one tree. Under retries it is the last of several, and for a
//! batch that finishes in order it is that of the second. The ledger holds a message between trees.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use super::batch_order::BatchOrder;
use super::origin::{ByOrigin, HasOrigin, Origin};
use super::replay_guess::ReplayGuess;
use super::{Tracker, Verdict};
use crate::component::{FailKind, FailReason, Retries};
use crate::runtime::markers::BatchEnd;
use crate::time::Time;
use crate::tuple::row::{BatchTag, Root};
use crate::tuple::{TaskId, Values};

/// A message id, and what is needed to see it through.
pub(crate) struct Ticket<Id> {
    id: Id,
    pub(super) story: Option<Box<Story>>,
}

/// An emit, kept so that it can be made again.
pub(crate) struct Record {
    pub(crate) stream: usize,
    pub(crate) direct: Option<TaskId>,
    pub(crate) values: Values,
}

pub(super) enum Story {
    /// Nothing but that its stream is not the usual one.
    Aside(Origin),
    Retried(Attempts),
    Batch {
        tag: BatchTag,
        opened_at: Time,
        committing: bool,
        origin: Origin,
    },
}

/// How many verdicts were delivered.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Heard {
    pub(crate) acks: u64,
    pub(crate) fails: u64,
}

#[derive(Clone)]
pub(crate) struct Attempts {
    pub(crate) record: Arc<Record>,
    /// Of the record, or of its dead letter once it has one.
    failures: usize,
    /// Transient failures too, which lengthen the wait and use up nothing.
    setbacks: usize,
    /// Why the record was given up, and after how many attempts.
    pub(crate) dead: Option<(FailReason, usize)>,
}

/// What the ledger needs the spout's task to do.
pub(crate) enum Chore<Id> {
    /// Emit the record again, or its dead letter, as a new tree for the ticket.
    Emit(Ticket<Id>, Attempts),
    /// Send the commits of a batch, as a new tree for the ticket.
    Commit(Ticket<Id>, BatchEnd),
    /// Tell the bolts that every attempt before this root is over. The markers of later batches say
    /// so too, but those may fail on their way as well, or never come.
    Sweep(Root),
    /// End the run: a dead letter cannot be delivered.
    GiveUp(FailReason),
}

impl Attempts {
    /// Whether this is the first emit of a dead letter.
    pub(crate) fn is_new_dead_letter(&self) -> bool {
        self.dead.is_some() && self.setbacks == 0
    }
}

impl<Id> Ticket<Id> {
    #[inline(always)]
    pub(crate) fn new(id: Id, record: Option<Record>) -> Self {
        let attempts =
            |record| Attempts { record: Arc::new(record), failures: 0, setbacks: 0, dead: None };
        Self { id, story: record.map(|record| Box::new(Story::Retried(attempts(record)))) }
    }

    /// Makes this the ticket of a record that is dead from the start, so that what is retried is
    /// its letter.
    pub(crate) fn given_up(mut self, reason: FailReason) -> Self {
        if let Some(Story::Retried(attempts)) = self.story.as_deref_mut() {
            attempts.dead = Some((reason, 1));
        }
        self
    }
}

impl<Id> HasOrigin for Ticket<Id> {
    #[inline(always)]
    fn origin(&self) -> Origin {
        match self.story.as_deref() {
            None => Origin::Usual,
            Some(Story::Aside(origin) | Story::Batch { origin, .. }) => *origin,
            Some(Story::Retried(Attempts { dead: Some(_), .. })) => Origin::DeadLetters,
            Some(Story::Retried(attempts)) => Origin::Stream(attempts.record.stream as u32),
        }
    }
}

/// A state machine around the [`Tracker`].
pub(crate) struct Ledger<Id> {
    pub(crate) tracker: Tracker<Ticket<Id>>,
    retries: Option<Retries>,
    /// Tickets that wait to be emitted again, by when and in what order.
    parked: BTreeMap<(Time, u64), (Ticket<Id>, FailReason)>,
    ever_parked: u64,
    undeliverable: Option<FailReason>,
    batches: BatchOrder<Ticket<Id>>,
    /// Messages that succeeded by being emitted, as acking is off.
    succeeded: VecDeque<Id>,
    /// Verdicts on messages that had a story.
    decided: VecDeque<(Ticket<Id>, Verdict)>,
    /// The verdicts taken and not yet counted. Kept here, they outlast a callback that panics.
    all_heard: Heard,
    /// Of those, the ones on messages that had a story. So the others need no dividing.
    heard: ByOrigin<Heard>,
    #[expect(
        clippy::vec_box,
        reason = "the boxes are used again, so that an emit allocates nothing"
    )]
    spare_stories: Vec<Box<Story>>,
    /// Verdicts taken whose callbacks have not returned.
    in_callback: usize,
    pub(crate) replays: ReplayGuess,
}

impl<Id> Ledger<Id> {
    /// `in_order` says whether any bolt downstream finishes batches in order.
    pub(crate) fn new(
        tracker: Tracker<Ticket<Id>>,
        retries: Option<Retries>,
        in_order: bool,
    ) -> Self {
        let (parked, ever_parked, undeliverable, decided, in_callback) = Default::default();
        let batches = BatchOrder::new(in_order);
        Self {
            tracker,
            retries,
            parked,
            ever_parked,
            undeliverable,
            batches,
            succeeded: VecDeque::new(),
            decided,
            all_heard: Heard::default(),
            heard: ByOrigin::default(),
            spare_stories: Vec::new(),
            in_callback,
            replays: ReplayGuess::default(),
        }
    }

    /// Messages whose verdicts the spout has not finished hearing.
    #[inline]
    pub(crate) fn unanswered(&self) -> usize {
        self.tracker.len()
            + self.parked.len()
            + self.batches.waiting()
            + self.succeeded.len()
            + self.decided.len()
            + self.in_callback
    }

    /// The stream of each message whose verdict has not been taken.
    pub(crate) fn unheard_origins(&self) -> impl Iterator<Item = Origin> {
        let waiting = self.parked.values().map(|(ticket, _)| ticket).chain(self.batches.kept());
        let tickets = self.tracker.ids().chain(waiting).chain(self.decided.iter().map(|it| &it.0));
        let plain = std::iter::repeat_n(Origin::Usual, self.succeeded.len());
        tickets.map(Ticket::origin).chain(plain)
    }

    /// What counts against the pending limit. Batches that wait for a replay must not prevent it.
    #[inline]
    pub(crate) fn load(&self) -> usize {
        self.unanswered() - self.batches.blocked()
    }

    /// Whether any batch waits while a failed one has not been replayed.
    pub(crate) fn has_blocked_batches(&self) -> bool {
        self.batches.blocked() > 0
    }

    pub(crate) fn has_verdicts(&self) -> bool {
        self.tracker.has_verdicts() || !self.succeeded.is_empty() || !self.decided.is_empty()
    }

    /// The ticket of a message that is not retried, on a stream other than the usual one.
    pub(crate) fn ticket_aside(&mut self, id: Id, origin: Origin) -> Ticket<Id> {
        let mut story = self.spare_stories.pop().unwrap_or_else(|| Box::new(Story::Aside(origin)));
        *story = Story::Aside(origin);
        Ticket { id, story: Some(story) }
    }

    /// Opens a tree, and says whether its tuple may be a replay.
    #[inline(always)]
    pub(crate) fn open(&mut self, ticket: Ticket<Id>) -> (Root, bool) {
        let retried = matches!(ticket.story.as_deref(), Some(Story::Retried(a)) if a.setbacks > 0);
        (self.tracker.open(ticket), retried || self.replays.on_emit())
    }

    #[inline(always)]
    pub(crate) fn succeed(&mut self, ticket: Ticket<Id>) {
        self.succeeded.push_back(ticket.id);
    }

    /// Opens the first tree of an attempt at a batch, and gives the marker that will end it.
    pub(crate) fn open_batch(&mut self, id: Id, batch_id: u64, now: Time) -> BatchEnd {
        let tag = BatchTag { attempt: self.tracker.next_root(), id: batch_id };
        self.batches.open(tag);
        let story = Story::Batch { tag, opened_at: now, committing: false, origin: Origin::Usual };
        self.tracker.open(Ticket { id, story: Some(Box::new(story)) });
        BatchEnd {
            tag,
            tree: tag.attempt,
            edge: 0,
            oldest_open: self.batches.oldest_open(tag),
            opened_at: now,
        }
    }

    /// Has an open batch measured under this stream.
    pub(crate) fn set_origin_of_batch(&mut self, root: Root, stream: Origin) {
        let story = self.tracker.id_mut(root).and_then(|ticket| ticket.story.as_deref_mut());
        if let Some(Story::Batch { origin, .. }) = story {
            *origin = stream;
        }
    }

    /// Forgets a tree whose emit was refused.
    pub(crate) fn cancel(&mut self, root: Root) {
        if let Some(Story::Batch { tag, .. }) =
            self.tracker.cancel(root).and_then(|ticket| ticket.story).as_deref()
        {
            self.batches.close(*tag, false);
        }
    }

    /// The next verdict for the spout. Call [`delivered`](Self::delivered) after its callback.
    #[inline(always)]
    pub(crate) fn take_verdict(&mut self, now: Time) -> Option<(Id, Verdict)> {
        if let Some(id) = self.succeeded.pop_front() {
            self.in_callback += 1;
            self.all_heard.acks += 1;
            return Some((id, Ok(())));
        }
        let verdict = loop {
            match self.tracker.take_verdict() {
                None => {
                    let (ticket, verdict) = self.decided.pop_front()?;
                    break self.end_story(ticket, verdict);
                }
                Some((Ticket { id, story: None }, verdict)) => break (id, verdict),
                Some((ticket, verdict)) => match ticket.story.as_deref() {
                    Some(Story::Aside(_)) => break self.end_story(ticket, verdict),
                    _ => self.follow_story(ticket, verdict, now),
                },
            }
        };
        if verdict.1.is_err() {
            self.all_heard.fails += 1;
            self.replays.on_failures(now, 1);
        } else {
            self.all_heard.acks += 1;
        }
        self.in_callback += 1;
        Some(verdict)
    }

    #[inline]
    pub(crate) fn delivered(&mut self) {
        self.in_callback -= 1;
    }

    /// Divides the verdicts taken since the last call among their streams, and returns their sum.
    pub(crate) fn count_heard(&mut self, mut count: impl FnMut(Origin, Heard)) -> Heard {
        let all = std::mem::take(&mut self.all_heard);
        if all.acks + all.fails == 0 {
            return all;
        }
        let mut usual = all;
        self.heard.for_each(|origin, heard| {
            let heard = std::mem::take(heard);
            if heard.acks + heard.fails > 0 {
                usual.acks = usual.acks.saturating_sub(heard.acks);
                usual.fails = usual.fails.saturating_sub(heard.fails);
                count(origin, heard);
            }
        });
        count(Origin::Usual, usual);
        all
    }

    #[inline(never)]
    fn end_story(&mut self, ticket: Ticket<Id>, verdict: Verdict) -> (Id, Verdict) {
        let heard = self.heard.of(ticket.origin());
        *if verdict.is_ok() { &mut heard.acks } else { &mut heard.fails } += 1;
        if self.spare_stories.len() < MOST_SPARE_STORIES {
            let story = ticket.story.filter(|story| matches!(**story, Story::Aside(_)));
            self.spare_stories.extend(story);
        }
        (ticket.id, verdict)
    }

    /// Decides whether the verdict on a tree is the verdict on its message.
    #[inline(never)]
    fn follow_story(&mut self, mut ticket: Ticket<Id>, verdict: Verdict, now: Time) {
        match (ticket.story.as_deref_mut(), &verdict, &self.retries) {
            (Some(Story::Retried(attempts)), Err(reason), Some(retries))
                if reason.kind() != FailKind::Stopped =>
            {
                attempts.setbacks += 1;
                let blameless = [FailKind::Transient, FailKind::Disconnected];
                attempts.failures += usize::from(!blameless.contains(&reason.kind()));
                let mut wait = retries.wait_after(attempts.setbacks);
                if attempts.failures > retries.limit && attempts.dead.is_none() {
                    attempts.dead = Some((reason.clone(), attempts.failures));
                    (attempts.failures, attempts.setbacks, wait) = (0, 0, Duration::ZERO);
                } else if attempts.failures > retries.limit.max(LEAST_DEAD_LETTER_RETRIES) {
                    self.undeliverable = Some(reason.clone());
                }
                self.ever_parked += 1;
                self.parked.insert((now + wait, self.ever_parked), (ticket, reason.clone()));
            }
            (Some(Story::Batch { tag, committing: false, .. }), Ok(()), _)
                if self.batches.is_in_order() =>
            {
                self.batches.processed(*tag, ticket, now);
                if self.batches.blocked() > MOST_BLOCKED_BATCHES {
                    self.fail_blocked_batches(now, Duration::ZERO);
                }
            }
            (story, ..) => {
                if let Some(Story::Batch { tag, .. }) = story {
                    self.batches.close(*tag, verdict.is_ok());
                }
                self.decided.push_back((ticket, verdict));
            }
        }
    }

    /// When the next chore is due.
    pub(crate) fn chore_due_at(&self) -> Time {
        if self.undeliverable.is_some() || self.may_commit() || self.batches.has_litter() {
            return Time::START;
        }
        self.parked.first_key_value().map_or(Time::NEVER, |((due, _), _)| *due)
    }

    /// A source must have recorded one batch's success before the next is committed.
    fn may_commit(&self) -> bool {
        self.batches.has_next() && self.in_callback == 0 && self.decided.is_empty()
    }

    /// The caller must open a tree for the chore's ticket before it looks at the ledger again.
    pub(crate) fn take_chore(&mut self, now: Time) -> Option<Chore<Id>> {
        if let Some(reason) = self.undeliverable.take() {
            return Some(Chore::GiveUp(reason));
        }
        if self.batches.has_litter() {
            return Some(Chore::Sweep(self.batches.sweep(self.tracker.next_root())));
        }
        let mut ticket = match self.may_commit() {
            true => self.batches.take_next()?,
            false => self.parked.first_entry().filter(|first| first.key().0 <= now)?.remove().0,
        };
        match ticket.story.as_deref_mut()? {
            Story::Aside(_) => None,
            Story::Retried(attempts) => {
                let attempts = attempts.clone();
                Some(Chore::Emit(ticket, attempts))
            }
            Story::Batch { tag, opened_at, committing, .. } => {
                *committing = true;
                let (tree, oldest_open) =
                    (self.tracker.next_root(), self.batches.oldest_open(*tag));
                let commit =
                    BatchEnd { tag: *tag, tree, edge: 0, oldest_open, opened_at: *opened_at };
                Some(Chore::Commit(ticket, commit))
            }
        }
    }

    /// Fails the batches that have waited for `patience` for a replay of an earlier one.
    pub(crate) fn fail_blocked_batches(&mut self, now: Time, patience: Duration) {
        let blocked = self.batches.take_blocked(|since| now - since >= patience).into_iter();
        self.decided.extend(
            blocked.map(|(ticket, earlier)| (ticket, Err(FailReason::after_failed_batch(earlier)))),
        );
    }

    /// Gives the source back the records that wait for a retry, since none will be made.
    pub(crate) fn fail_retries(&mut self) {
        let is_dead = |ticket: &Ticket<Id>| matches!(ticket.story.as_deref(), Some(Story::Retried(a)) if a.dead.is_some());
        let alive = self.parked.extract_if(.., |_, (ticket, _)| !is_dead(ticket));
        self.decided.extend(alive.map(|(_, (ticket, reason))| (ticket, Err(reason))));
    }

    /// Fails every message, since the task is stopping.
    pub(crate) fn fail_all(&mut self) {
        self.retries = None;
        self.tracker.fail_all(FailReason::stopped);
        let parked = std::mem::take(&mut self.parked).into_values().map(|(ticket, _)| ticket);
        let tickets = parked.chain(self.batches.take_all());
        self.decided.extend(tickets.map(|ticket| (ticket, Err(FailReason::stopped()))));
    }
}

/// Batches that wait for a replay are outside the pending limit, so they need a bound of their own.
const MOST_BLOCKED_BATCHES: usize = 1024;

const MOST_SPARE_STORIES: usize = 4096;

/// A spout with a low limit for records should still not end at its dead letters' first hiccup.
const LEAST_DEAD_LETTER_RETRIES: usize = 10;
