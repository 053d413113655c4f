//! The tracked tuples that open windows hold, so that a lost window is replayed.

use crate::component::{Failure, HeldTuple, OutputCollector};
use crate::error::Result;
use crate::runtime::{AckUpdate, TaskCore};
use crate::state::{TimeDomain, Timer};
use crate::tuple::Value;

/// A tuple may have waited in queues for some of its timeout before it is held.
const RENEWALS_PER_TIMEOUT: u32 = 4;

/// Each tuple is held once, in a slot that all its windows name.
pub(super) struct Held {
    slots: Vec<Slot>,
    free: Vec<usize>,
    /// In milliseconds; `None` if nothing times out.
    renew_every: Option<i64>,
    renew_at: Option<i64>,
}

#[derive(Default)]
struct Slot {
    /// `None` once one of its windows has failed.
    tuple: Option<HeldTuple>,
    open_windows: usize,
}

impl Held {
    pub(super) fn new(task: &TaskCore) -> Self {
        let spouts = task.plan().components.iter().filter(|component| component.is_spout);
        let timed = spouts.map(|spout| &spout.settings).filter(|spout| spout.timeouts_enabled);
        let renew_every = timed.map(|spout| spout.message_timeout).min().map(|timeout| {
            i64::try_from((timeout / RENEWALS_PER_TIMEOUT).as_millis()).unwrap_or(i64::MAX).max(1)
        });
        Self { slots: Vec::new(), free: Vec::new(), renew_every, renew_at: None }
    }

    /// Holds a tuple for the windows whose lists of slots are given.
    pub(super) fn hold<'a>(
        &mut self,
        tuple: HeldTuple,
        windows: impl Iterator<Item = &'a mut Vec<usize>>,
        out: &mut OutputCollector,
    ) -> Result<()> {
        let slot = self.free.pop().unwrap_or_else(|| {
            self.slots.push(Slot::default());
            self.slots.len() - 1
        });
        let open_windows = windows.map(|slots| slots.push(slot)).count();
        self.slots[slot] = Slot { tuple: Some(tuple), open_windows };
        if self.renew_at.is_none() { self.plan_renewal(out) } else { Ok(()) }
    }

    pub(super) fn tuples(&self, slots: &[usize]) -> Vec<&HeldTuple> {
        slots.iter().filter_map(|slot| self.slots[*slot].tuple.as_ref()).collect()
    }

    /// A window is over. Its tuples fail if it did, and else are acked if it was their last.
    pub(super) fn release(
        &mut self,
        slots: &[usize],
        failure: Option<&Failure>,
        out: &mut OutputCollector,
    ) {
        for at in slots {
            let slot = &mut self.slots[*at];
            slot.open_windows -= 1;
            let was_last = slot.open_windows == 0;
            match (slot.tuple.take_if(|_| was_last || failure.is_some()), failure) {
                (Some(tuple), Some(why)) => out.fail(tuple, Failure::quiet(why.to_string())),
                (Some(tuple), None) => out.ack(tuple),
                (None, _) => {}
            }
            self.free.extend(was_last.then_some(*at));
        }
        if self.free.len() == self.slots.len() {
            self.free.clear();
            self.slots.clear();
        }
    }

    /// Starts the timeout of every held tree anew, if `timer` is the one for that.
    pub(super) fn on_timer(&mut self, timer: &Timer, out: &mut OutputCollector) -> Result<()> {
        if timer.domain() != TimeDomain::Processing || self.renew_at != Some(timer.time()) {
            return Ok(());
        }
        let tuples = self.slots.iter().filter_map(|slot| slot.tuple.as_ref());
        let mut roots: Vec<_> = tuples.flat_map(|t| t.row().trees()).map(|tree| tree.0).collect();
        roots.sort_unstable();
        roots.dedup();
        let (task, now) = (out.emitter.task(), out.emitter.task().now());
        roots.iter().for_each(|root| task.tell_spout(*root, AckUpdate::Extend(now)));
        self.renew_at = None;
        if roots.is_empty() { Ok(()) } else { self.plan_renewal(out) }
    }

    /// Whether a timer at `time` may be the one for renewal, which a window can share by chance.
    pub(super) fn needs_timer_at(&self, time: i64) -> bool {
        self.renew_at == Some(time)
    }

    fn plan_renewal(&mut self, out: &mut OutputCollector) -> Result<()> {
        self.renew_at = self.renew_every.map(|wait| out.processing_time().saturating_add(wait));
        self.renew_at.map_or(Ok(()), |at| out.set_timer(Value::Null, TimeDomain::Processing, at))
    }
}
