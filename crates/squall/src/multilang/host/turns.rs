//! Whose turn it is between the host and a spout's child.
//!
//! Each command is a turn, which the child ends with `sync`. Storm waits for that before it sends
//! the next, so each tuple costs two round trips. A child that never waits for task ids reads
//! nothing but commands, in order, and so can be sent many at once.

use std::collections::VecDeque;
use std::time::Duration;

use crate::time::Time;

const MOST_OPEN: usize = 1024;
/// As many as the engine lets a spout have pending.
const MOST_WAITING: usize = 1 << 22;
const LARGEST_ROUND: usize = 512;

/// Verdicts wait behind a round of `next`, so a round stays about this short.
const ROUND_TIME: Duration = Duration::from_millis(10);

#[derive(Debug, PartialEq)]
pub(super) enum Command {
    Next,
    Ack(Box<[u8]>),
    Fail(Box<[u8]>),
    Activate,
    Deactivate,
}

/// What came of a round of `next` commands.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Outcome {
    More,
    Idle,
    Done,
}

/// A state machine.
#[derive(Default)]
pub(super) struct Turns {
    waiting: VecDeque<Command>,
    /// For each command that has been sent and not answered, whether it is `next`.
    open: VecDeque<bool>,
    round: Round,
    /// What the child has said in the current turn.
    said: Option<Outcome>,
    outcome: Option<Outcome>,
    /// A tuple has failed since the round began, so the child may no longer be done.
    failed_since: bool,
}

#[derive(Default)]
struct Round {
    size: usize,
    unanswered: usize,
    /// When the first answer came. The time before that may be only the way there and back.
    began: Option<Time>,
}

impl Turns {
    pub(super) fn push(&mut self, command: Command) {
        self.failed_since |= matches!(command, Command::Fail(_));
        self.waiting.push_back(command);
    }

    pub(super) fn is_in_round(&self) -> bool {
        self.round.unanswered > 0
    }

    /// Asks for up to `room` tuples.
    pub(super) fn begin_round(&mut self, room: usize) {
        let size = self.round.size.min(room).max(1);
        self.round = Round { size, unanswered: size, began: None };
        self.failed_since = false;
        self.waiting.extend((0..size).map(|_| Command::Next));
    }

    pub(super) fn take_outcome(&mut self) -> Option<Outcome> {
        let is_stale = |outcome: &Outcome| *outcome == Outcome::Done && self.failed_since;
        self.outcome.take().filter(|outcome| !is_stale(outcome))
    }

    /// The next command, if it may be sent now.
    pub(super) fn take_command(&mut self, may_run_ahead: bool) -> Option<Command> {
        let most_open = if may_run_ahead { MOST_OPEN } else { 1 };
        let command = self.waiting.pop_front_if(|_| self.open.len() < most_open)?;
        self.open.push_back(command == Command::Next);
        Some(command)
    }

    pub(super) fn open(&self) -> usize {
        self.open.len()
    }

    pub(super) fn is_idle(&self) -> bool {
        self.open.is_empty() && self.waiting.is_empty()
    }

    /// A child that never ends its turn can be sent no verdicts, and they pile up.
    pub(super) fn is_flooded(&self) -> bool {
        self.waiting.len() > MOST_WAITING + MOST_OPEN
    }

    pub(super) fn on_emit(&mut self) {
        self.said = Some(Outcome::More);
    }

    pub(super) fn on_done(&mut self) {
        self.said = Some(Outcome::Done);
    }

    /// Says whether that ended a round.
    pub(super) fn on_sync(&mut self, now: Time, may_run_ahead: bool) -> bool {
        let said = self.said.take().unwrap_or(Outcome::Idle);
        if self.open.pop_front() != Some(true) {
            return false;
        }
        self.round.unanswered -= 1;
        let began = *self.round.began.get_or_insert(now);
        if self.is_in_round() {
            return false;
        }
        self.outcome = Some(said);
        self.round.size = match said {
            Outcome::More if !may_run_ahead => 1,
            Outcome::More if now - began < ROUND_TIME => (self.round.size * 2).min(LARGEST_ROUND),
            Outcome::More => self.round.size * 3 / 4,
            Outcome::Idle | Outcome::Done => 1,
        };
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn verdicts_are_a_flood_only_past_what_a_spout_can_have_pending() {
        let mut turns = Turns::default();
        let mut ack = |count| {
            (0..count).for_each(|_| turns.push(Command::Ack(Box::default())));
            turns.is_flooded()
        };
        assert!(!ack(MOST_WAITING));
        assert!(ack(MOST_OPEN + 1));
    }
}
