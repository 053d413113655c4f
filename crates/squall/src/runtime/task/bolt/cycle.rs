//! A task's part in finding out that its cycle is empty.

use std::sync::Arc;

use crate::runtime::TaskCore;
use crate::runtime::markers::{CycleMessage, Order, Quiescence, Report, channel_weight};
use crate::runtime::queue::Message;
use crate::tuple::TaskId;

pub(super) struct CycleMember {
    core: Arc<TaskCore>,
    leader: TaskId,
    /// Only the leader has it.
    count: Option<Quiescence>,
    /// The leader's last order, unless tuples have come since.
    order: Option<Order>,
    last_report: Option<Report>,
}

impl CycleMember {
    pub(super) fn of(core: &Arc<TaskCore>) -> Option<Self> {
        let plan = core.plan();
        let members = plan.cycles[core.component().cycle?].iter().map(|at| &plan.components[*at]);
        let leader = members.clone().next()?.tasks[0];
        let count = || Quiescence::new(members.map(|member| member.tasks.clone()).collect());
        let count = (core.id() == leader).then(count);
        Some(Self { core: core.clone(), leader, count, order: None, last_report: None })
    }

    pub(super) fn order(&self) -> Option<Order> {
        self.order
    }

    pub(super) fn on_rows(&mut self) {
        self.order = self.order.filter(|order| *order == Order::End);
        self.last_report = None;
    }

    pub(super) fn on_message(&mut self, message: CycleMessage) {
        match message {
            CycleMessage::Order(order) => {
                self.order = self.order.filter(|o| *o == Order::End).or(Some(order))
            }
            CycleMessage::Recount => self.last_report = None,
            CycleMessage::Report(task, report) => {
                let orders = self.count.as_mut().map(|count| count.on_report(task, report));
                for (member, order) in orders.unwrap_or_default() {
                    self.send(member, CycleMessage::Order(order));
                }
            }
        }
    }

    /// Tells the leader how this task stands, if that has changed.
    pub(super) fn report(&mut self, bytes_read: &[u64], unfinished: bool, ended: bool) {
        let this = self.core.id();
        let sent = self.core.outputs_where(true).map(|channel| {
            channel_weight(this, channel.receiver().task()).wrapping_mul(channel.sent_bytes())
        });
        let inputs =
            self.core.inputs.iter().zip(bytes_read).filter(|(input, _)| input.within_cycle);
        let read = inputs.map(|(input, bytes)| {
            channel_weight(input.channel.sender().task(), this).wrapping_mul(*bytes).wrapping_neg()
        });
        let report =
            Report { balance: sent.chain(read).fold(0, u64::wrapping_add), unfinished, ended };
        if self.last_report.replace(report) != Some(report) {
            self.send(self.leader, CycleMessage::Report(this, report));
        }
    }

    fn send(&self, task: TaskId, message: CycleMessage) {
        self.core.mailbox_of(task).post_urgently(Message::Cycle(message));
    }
}
