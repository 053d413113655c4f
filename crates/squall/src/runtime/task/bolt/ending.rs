//! Calling `finish` when a bolt's input runs dry, and knowing when it has ended.

use std::sync::Arc;

use super::RunningBolt;
use super::cycle::CycleMember;
use crate::component::Failure;
use crate::runtime::TaskCore;
use crate::runtime::markers::{CycleMessage, Inflow, Marker, Order};
use crate::state::TimeDomain;

pub(super) struct Ending {
    core: Arc<TaskCore>,
    inflow: Inflow,
    cycle: Option<CycleMember>,
    /// The bolt has had no tuple since its last `finish`.
    finished: bool,
    /// While event-time timers fire ahead of `finish`, the time of the last. Timers that those set
    /// for later do not fire, or a timer that sets itself again would never let the run end.
    last_timer: Option<i64>,
}

impl Ending {
    pub(super) fn new(core: Arc<TaskCore>) -> Self {
        let inflow = Inflow::new(core.inputs.iter().map(|input| !input.within_cycle));
        Self { inflow, cycle: CycleMember::of(&core), finished: false, last_timer: None, core }
    }

    pub(super) fn is_finished(&self) -> bool {
        self.finished
    }

    pub(super) fn set_finished(&mut self, finished: bool) {
        self.finished = finished;
    }

    /// Whether the inputs from outside the task's cycle have ended.
    pub(super) fn has_ended(&self) -> bool {
        self.inflow.has_ended()
    }

    pub(super) fn on_rows(&mut self, input: usize) {
        self.inflow.on_rows(input);
        (self.finished, self.last_timer) = (false, None);
        self.cycle.iter_mut().for_each(CycleMember::on_rows);
    }

    pub(super) fn on_dry(&mut self, input: usize, for_good: bool) {
        if for_good { self.inflow.on_end(input) } else { self.inflow.on_flush(input) }
    }

    pub(super) fn on_cycle_message(&mut self, message: CycleMessage) {
        self.cycle.iter_mut().for_each(|cycle| cycle.on_message(message));
    }

    /// Once input is dry: calls `finish` if it is due, and tells those who wait for that. Says
    /// whether input has ended for good. The task must have nothing in hand, and have flushed.
    pub(super) fn wind_down(
        &mut self,
        running: &mut RunningBolt,
        bytes_read: &[u64],
    ) -> Result<bool, Failure> {
        if !self.inflow.is_dry() {
            return Ok(false);
        }
        let order = self.cycle.as_ref().map(CycleMember::order);
        if !self.finished && order.is_none_or(|order| order == Some(Order::Finish)) {
            self.finish(running)?;
            // An async `finish` has only begun.
            if running.is_busy() {
                return Ok(false);
            }
        }
        if let Some(cycle) = &mut self.cycle {
            cycle.report(bytes_read, !self.finished, self.inflow.has_ended());
        }
        if self.finished && order.is_none_or(|order| order == Some(Order::Flush)) {
            self.core.broadcast(&Marker::Flush);
        }
        Ok(order.map_or(self.inflow.has_ended(), |order| order == Some(Order::End)))
    }

    fn finish(&mut self, running: &mut RunningBolt) -> Result<(), Failure> {
        self.last_timer = self.last_timer.or_else(|| running.out.timers.latest(TimeDomain::Event));
        while self
            .last_timer
            .map_or(Ok(false), |last| running.fire_timer(TimeDomain::Event, last))?
        {}
        running.bolt.finish(&mut running.out)?;
        running.out.flush();
        (self.finished, self.last_timer) = (true, None);
        Ok(())
    }
}
