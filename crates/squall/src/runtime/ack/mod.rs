//! At-least-once delivery, by XOR trees.
//!
//! Each tuple sent has a random edge value. Its tree's value is the XOR of every edge reported
//! twice: once by the parent when that is acked (or by the spout), and once by the tuple itself
//! when it is. So the value is zero exactly when every tuple is acked, whatever the order, and a
//! tree of any size takes one word. An update must never be sent twice, since it would cancel.
//!
//! There are no acker tasks: a spout task's [`Tracker`] keeps its own trees, and each bolt task's
//! [`AckSender`] writes to it directly.

mod batch_order;
mod completions;
mod ledger;
mod limit;
mod origin;
mod replay_guess;
mod sender;
mod tracker;
mod trees;

pub(crate) use ledger::{Attempts, Chore, Heard, Ledger, Record, Ticket};
pub(crate) use limit::PendingLimit;
pub(crate) use origin::{HasOrigin, Origin};
pub(crate) use sender::AckSender;
pub(crate) use tracker::{Tracker, Verdict};
pub(crate) use trees::{NewTree, Trees};

use serde::{Deserialize, Serialize};

use crate::component::FailReason;
use crate::time::Time;
use crate::tuple::TaskId;
use crate::tuple::row::Root;

/// News about one tree.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum AckUpdate {
    Xor(u64),
    /// With the values of the bolt's tuple, for a few failures of each kind.
    Fail(#[serde(with = "FailReason")] FailReason, Option<String>),
    /// Count the timeout from this time.
    Extend(Time),
}

/// Below its task and the mark of a replay, a root is a counter: 15 bits of incarnation and 32 of
/// sequence.
const COUNTER_MASK: u64 = (1 << 47) - 1;

impl Root {
    /// The first root of a spout task's first incarnation.
    pub(crate) fn first_of(task: TaskId) -> Self {
        Self((task.get() as u64) << 48)
    }

    #[inline(always)]
    pub(crate) fn spout(self) -> TaskId {
        TaskId::new((self.0 >> 48) as i32)
    }

    #[inline(always)]
    fn plus(self, steps: u64) -> Self {
        Self(self.0 & !COUNTER_MASK | self.0.wrapping_add(steps) & COUNTER_MASK)
    }

    #[inline(always)]
    pub(crate) fn steps_after(self, earlier: Self) -> u64 {
        self.0.wrapping_sub(earlier.0) & COUNTER_MASK
    }

    pub(crate) fn incarnation(self) -> u64 {
        (self.0 & COUNTER_MASK) >> 32
    }

    /// This root, or the first of `incarnation` if that is later.
    pub(crate) fn no_earlier_than(self, incarnation: u64) -> Self {
        self.max(Self::first_of(self.spout()).plus(incarnation << 32))
    }

    /// The first root of the incarnation after this one's, so that updates for the trees of a
    /// dead spout instance match none of its successor's.
    pub(crate) fn next_incarnation(self) -> Self {
        Self(self.0 & !u64::from(u32::MAX)).plus(1 << 32)
    }
}
