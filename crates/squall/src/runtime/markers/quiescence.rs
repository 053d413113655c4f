//! Finding out that a cycle has no tuple left in it, by counting.
//!
//! Each task of a cycle whose inputs from outside are dry reports a balance to the cycle's first
//! task: what it has sent within the cycle less what it has read, each channel with a weight of its
//! own. The balances add up to zero only if each channel's two ends agree.
//!
//! That is enough, although the reports are of different moments. Suppose a task became busy after
//! its report, and take the first to do so. It read something that was sent before the sender's
//! report, so that channel's ends disagree.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::random::Random;
use crate::tuple::TaskId;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum CycleMessage {
    Report(TaskId, Report),
    Order(Order),
    /// A report or an order may have been lost, so report again.
    Recount,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Report {
    pub(crate) balance: u64,
    /// The task has had tuples since its last `finish`.
    pub(crate) unfinished: bool,
    /// Its inputs from outside the cycle have ended, and with them its ticks.
    pub(crate) ended: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Order {
    /// Call `finish`, and report again.
    Finish,
    /// Tell the bolts after the cycle that it is dry.
    Flush,
    End,
}

/// Odd, so that no count of bytes times it is zero.
pub(crate) fn channel_weight(from: TaskId, to: TaskId) -> u64 {
    Random::new((from.get() as u64) << 32 | to.get() as u64).next() | 1
}

/// A state machine: reports go in, and orders come out.
#[derive(Debug)]
pub(crate) struct Quiescence {
    /// The tasks of each component, in graph order.
    components: Vec<Vec<TaskId>>,
    reports: BTreeMap<TaskId, Report>,
    total: u64,
}

impl Quiescence {
    pub(crate) fn new(components: Vec<Vec<TaskId>>) -> Self {
        Self { components, reports: BTreeMap::new(), total: 0 }
    }

    pub(crate) fn on_report(&mut self, task: TaskId, report: Report) -> Vec<(TaskId, Order)> {
        let replaced = self.reports.insert(task, report).map_or(0, |old| old.balance);
        self.total = self.total.wrapping_sub(replaced).wrapping_add(report.balance);
        let members = self.components.iter().flatten();
        if self.total != 0 || self.reports.len() < members.clone().count() {
            return Vec::new();
        }
        // One component at a time, since its `finish` may emit to the next.
        let unfinished = |task: &&TaskId| self.reports[*task].unfinished;
        if let Some(tasks) =
            self.components.iter().find(|tasks| tasks.iter().any(|t| unfinished(&t)))
        {
            return tasks.iter().filter(unfinished).map(|task| (*task, Order::Finish)).collect();
        }
        let ended = self.reports.values().all(|report| report.ended);
        members.map(|task| (*task, if ended { Order::End } else { Order::Flush })).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const A: TaskId = TaskId::new(1);
    const B: TaskId = TaskId::new(2);

    /// The report of a finished task that has sent `sent` bytes to `other` and read `read`.
    fn report(task: TaskId, other: TaskId, sent: u64, read: u64) -> Report {
        let sent = channel_weight(task, other).wrapping_mul(sent);
        let balance = sent.wrapping_sub(channel_weight(other, task).wrapping_mul(read));
        Report { balance, unfinished: false, ended: true }
    }

    #[test]
    fn totals_that_agree_by_accident_do_not_end_the_cycle() {
        let mut cycle = Quiescence::new(vec![vec![A], vec![B]]);
        assert_eq!(cycle.on_report(A, report(A, B, 0, 0)), []);
        // B has read what A sent after its report, and has sent as much back.
        assert_eq!(cycle.on_report(B, report(B, A, 32, 32)), []);
        assert_eq!(cycle.on_report(A, report(A, B, 32, 32)), [(A, Order::End), (B, Order::End)]);
    }

    #[test]
    fn components_finish_one_at_a_time_in_graph_order() {
        let mut cycle = Quiescence::new(vec![vec![B], vec![A]]);
        let idle = |unfinished| Report { balance: 0, unfinished, ended: false };
        cycle.on_report(A, idle(true));
        assert_eq!(cycle.on_report(B, idle(true)), [(B, Order::Finish)]);
        assert_eq!(cycle.on_report(B, idle(false)), [(A, Order::Finish)]);
        assert_eq!(cycle.on_report(A, idle(false)), [(B, Order::Flush), (A, Order::Flush)]);
    }
}
