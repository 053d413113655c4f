//! Finding the tuple that killed a child, without failing those that were sent along with it.
//!
//! A tuple fails for a death only if the child had no other, or failed that one alone. The rest
//! go to the next child in rounds of one, two, four and so on, each settled before the next. Every
//! further death thus brings the culprit nearer to the front, where it is alone.

use std::collections::VecDeque;
use std::time::Duration;

use super::ShellBolt;
use crate::component::{Failure, OutputCollector};
use crate::multilang::host::holdings::Holding;
use crate::time::Time;

/// How long after an error a child may yet die of it.
const DYING_TIME: Duration = Duration::from_millis(500);

/// After this many deaths with no ack between them, it is the child that is broken.
const MOST_EXCUSED_DEATHS: usize = 100;

/// A tuple that no child will settle on its own fails when this many have died holding it.
const MOST_STRIKES: u8 = 3;

/// What a task's child leaves to the next.
#[derive(Default)]
pub(super) struct Estate {
    waiting: VecDeque<Holding>,
    /// Some child has acked or failed a tuple, so its silence about one means something.
    gives_verdicts: bool,
    /// `None` before the first ack.
    deaths_since_ack: Option<usize>,
}

#[derive(Default)]
pub(super) struct Recovery {
    pub(super) estate: Estate,
    round: Option<Round>,
    /// The child would not settle a round, so now it only has to read each tuple.
    is_stubborn: bool,
    /// The child has begun no tuple past this number, as far as it has shown.
    begun: i64,
    last_verdict_was_fail: bool,
    /// Tuples that were failed after an error. A batching client fails all that
    /// it holds as it dies, so these stand only once the child lives on.
    accused: Vec<i64>,
    accused_until: Option<Time>,
}

struct Round {
    size: usize,
    unsent: usize,
    /// Set once the child has read it all.
    patience_ends_at: Option<Time>,
}

impl Recovery {
    pub(super) fn inheriting(estate: Estate) -> Self {
        let first = Round { size: 1, unsent: 1, patience_ends_at: None };
        Self { round: (!estate.waiting.is_empty()).then_some(first), estate, ..Self::default() }
    }

    pub(super) fn is_under_way(&self) -> bool {
        self.round.is_some()
    }

    pub(super) fn next_waiting(&self) -> Option<&Holding> {
        self.estate.waiting.front()
    }

    pub(super) fn on_begun(&mut self, number: i64) {
        self.begun = self.begun.max(number);
    }

    pub(super) fn on_ack(&mut self) {
        (self.estate.gives_verdicts, self.last_verdict_was_fail) = (true, false);
        self.estate.deaths_since_ack = Some(0);
    }

    pub(super) fn on_fail(&mut self) {
        (self.estate.gives_verdicts, self.last_verdict_was_fail) = (true, true);
    }

    pub(super) fn accuse(&mut self, number: i64, now: Time) {
        self.accused.push(number);
        self.accused_until.get_or_insert(now + DYING_TIME);
    }

    pub(super) fn due_at(&self) -> Time {
        let patience = self.round.as_ref().and_then(|round| round.patience_ends_at);
        patience.into_iter().chain(self.accused_until).min().unwrap_or(Time::NEVER)
    }
}

impl ShellBolt {
    pub(super) fn fail_accused(&mut self, out: &mut OutputCollector) {
        self.recovery.accused_until = None;
        for number in self.recovery.accused.drain(..) {
            if let Some(holding) = self.holdings.remove(number) {
                out.fail(holding.tuple, Failure::quiet(holding.doom.unwrap_or_default()));
            }
        }
    }

    /// Sends what the last child left, as far as the round allows.
    pub(super) fn recover(&mut self, out: &mut OutputCollector) {
        if self.recovery.accused_until.is_some_and(|until| until <= self.now) {
            self.fail_accused(out);
        }
        let Some(mut round) = self.recovery.round.take() else { return };
        if round.unsent == 0 && self.is_round_over(&mut round) {
            let size = if self.recovery.is_stubborn { 1 } else { round.size * 2 };
            let size = size.min(self.recovery.estate.waiting.len());
            if size == 0 {
                return;
            }
            round = Round { size, unsent: size, patience_ends_at: None };
            self.flush.tick_afresh();
        }
        while round.unsent > 0
            && self.child_room() > 0
            && let Some(mut holding) = self.recovery.estate.waiting.pop_front()
        {
            round.unsent -= 1;
            match self.write_tuple(&holding.tuple) {
                Ok(_) => {
                    (holding.sent_at, holding.doom) = (self.now, None);
                    self.holdings.add(self.last_tuple, holding);
                }
                Err(failure) => out.fail(holding.tuple, failure),
            }
        }
        self.recovery.round = Some(round);
    }

    fn is_round_over(&mut self, round: &mut Round) -> bool {
        if self.holdings.is_empty() || !self.window.has_read(self.last_tuple) {
            return self.holdings.is_empty();
        }
        let patience = self.session.task.settings().message_timeout / 3;
        let ends_at = *round.patience_ends_at.get_or_insert(self.now + patience);
        self.recovery.is_stubborn |= ends_at <= self.now;
        self.recovery.is_stubborn
    }

    /// Fails what is to blame for a death, and keeps the rest. Gives the cause, which is excused
    /// if it seems to lie in a tuple.
    pub(super) fn on_death(&mut self, cause: Failure, out: &mut OutputCollector) -> Failure {
        let had_tuples = !self.holdings.is_empty() || self.recovery.last_verdict_was_fail;
        let is_explained = self.recovery.last_verdict_was_fail && self.recovery.accused.len() < 2;
        if is_explained {
            self.fail_accused(out);
        }
        let Recovery { estate, is_stubborn, begun, .. } = &mut self.recovery;
        let mut held = self.holdings.take_all();
        let first_unbegun = held.range(*begun + 1..).next().map(|(number, _)| *number);
        let mut suspects =
            held.keys().filter(|number| !*is_stubborn || !self.window.has_read(**number));
        let culprit = suspects.next().filter(|_| !is_explained && suspects.next().is_none());
        let (culprit, quiet) = (culprit.copied(), Failure::quiet(cause.to_string()));
        while let Some((number, mut holding)) = held.pop_last() {
            holding.strikes += u8::from(*is_stubborn && self.window.has_read(number));
            let is_blamed = culprit == Some(number) || holding.strikes >= MOST_STRIKES;
            // An untracked tuple is processed at most once.
            let may_have_begun = number <= *begun
                || !estate.gives_verdicts
                || first_unbegun == Some(number) && !is_explained;
            match holding.is_tracked() {
                // It fails as the instance is dropped.
                true if is_blamed => self.holdings.add(number, holding),
                false if is_blamed || may_have_begun => holding.tuple.failed(&quiet),
                _ => estate.waiting.push_front(holding),
            }
        }
        estate.deaths_since_ack = estate.deaths_since_ack.map(|deaths| deaths + 1);
        match estate.deaths_since_ack {
            Some(..=MOST_EXCUSED_DEATHS) if had_tuples => cause.caused_by_input(),
            _ => cause,
        }
    }
}
