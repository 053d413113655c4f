//! An [`AsyncBolt`] as a [`Bolt`] that holds each tuple until its call has ended.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use tokio::runtime::Runtime;
use tokio::task::coop::unconstrained;

use super::attempts::{Caller, Outcome};
use super::key_order::{Key, KeyOrder};
use super::wakeups::Wakeups;
use super::{AsyncBolt, reactor};
use crate::component::{Bolt, Component, Failure, HeldTuple, Hooks, Input, OutputCollector};
use crate::component::{TopologyContext, Watermark};
use crate::runtime::discard;
use crate::time::Time;

/// For each call allowed in flight, how many tuples may wait behind their keys. Without them, a
/// run of one key would keep the task from reaching the tuples of other keys.
const WAITING_PER_CALL: usize = 4;

pub(super) struct Concurrent<B> {
    /// Taken only in `drop`.
    caller: Option<Arc<Caller<B>>>,
    runtime: &'static Runtime,
    concurrency: usize,
    /// Those in flight and those behind their keys, numbered as they came.
    calls: BTreeMap<u64, Call>,
    next_call: u64,
    /// The call of the latest tick.
    tick_call: Option<u64>,
    /// Calls that may begin, and have not been polled yet.
    fresh: Vec<u64>,
    order: KeyOrder,
    wakeups: Arc<Wakeups>,
    /// When to start the timeouts of the held tuples anew.
    extend_at: Time,
}

struct Call {
    future: Pin<Box<dyn Future<Output = Outcome> + Send>>,
    waker: Waker,
    /// `None` for `finish`.
    input: Option<Arc<HeldTuple>>,
    key: Option<Key>,
    /// The task's watermark when the tuple came.
    watermark: Watermark,
}

impl<B: AsyncBolt> Concurrent<B> {
    /// Prepares the bolt. The thread must have entered `runtime`.
    pub(super) fn start(
        mut bolt: B,
        context: &TopologyContext,
        runtime: &'static Runtime,
    ) -> Result<Self, Failure> {
        let (task, concurrency) = (context.task().clone(), bolt.concurrency());
        if concurrency == 0 {
            return Err("its concurrency is 0, and must be at least 1".into());
        }
        let order = KeyOrder::new(bolt.ordered_by(), context)?;
        let timeout = bolt.timeout().unwrap_or(task.settings().message_timeout);
        reactor::wait_for("prepare", timeout, bolt.prepare(context))?;
        Ok(Self {
            caller: Some(Caller::new(bolt, task, timeout)),
            runtime,
            concurrency,
            calls: BTreeMap::new(),
            next_call: 0,
            tick_call: None,
            fresh: Vec::new(),
            order,
            wakeups: Wakeups::new(context.waker()),
            extend_at: Time::NEVER,
        })
    }

    fn caller(&self) -> &Arc<Caller<B>> {
        self.caller.as_ref().expect("the caller stays until the drop")
    }

    fn add_call(&mut self, input: Option<HeldTuple>, key: Option<Key>, watermark: Watermark) {
        let (id, input) = (self.next_call, input.map(Arc::new));
        self.next_call += 1;
        // A simulation may run inside a tokio task, whose budget would never be refilled.
        let future = Box::pin(unconstrained(self.caller().clone().call(input.clone())));
        let waker = self.wakeups.waker(id);
        self.calls.insert(id, Call { future, waker, input, key, watermark });
        if key.is_none_or(|key| self.order.join(key, id)) {
            self.fresh.push(id);
        }
    }

    /// Polls a call and, for as long as calls end, the next of the same key.
    fn advance(&mut self, id: u64, out: &mut OutputCollector) -> Result<(), Failure> {
        let mut next = Some(id);
        while let Some(id) = next
            && let Some(outcome) = self.calls.get_mut(&id).and_then(Call::poll)
            && let Some(call) = self.calls.remove(&id)
        {
            next = call.key.and_then(|key| self.order.leave(key));
            call.settle(outcome, out)?;
        }
        Ok(())
    }

    /// Each attempt has its own time limit, so a tuple here is never forgotten, and replaying it
    /// would only add to the line.
    fn extend_timeouts(&mut self, now: Time, out: &mut OutputCollector) {
        let next = now + self.caller().task.settings().message_timeout / 4;
        if now >= self.extend_at {
            let held = self.calls.values().filter_map(|call| call.input.as_deref());
            held.for_each(|tuple| out.reset_timeout(tuple));
            self.extend_at = next;
        }
        self.extend_at = if self.calls.is_empty() { Time::NEVER } else { self.extend_at.min(next) };
    }
}

impl Call {
    fn poll(&mut self) -> Option<Outcome> {
        let mut context = Context::from_waker(&self.waker);
        match catch_unwind(AssertUnwindSafe(|| self.future.as_mut().poll(&mut context))) {
            Ok(Poll::Pending) => None,
            Ok(Poll::Ready(outcome)) => Some(outcome),
            Err(panic) => Some(Err(Failure::from_panic(panic))),
        }
    }

    /// An error ends the instance: a panic does, and any failure of `finish`.
    fn settle(self, outcome: Outcome, out: &mut OutputCollector) -> Result<(), Failure> {
        drop(self.future);
        let input = self.input.and_then(Arc::into_inner);
        let sent = outcome.and_then(|emits| Ok(emits.send(&input, out)?));
        match (input, sent) {
            (None, sent) => sent,
            (Some(input), Ok(())) => {
                out.ack(input);
                Ok(())
            }
            (Some(input), Err(failure)) => {
                input.failed(&failure);
                if failure.is_panic() { Err(failure) } else { Ok(()) }
            }
        }
    }
}

impl<B> Component for Concurrent<B> {}

impl<B: AsyncBolt> Bolt for Concurrent<B> {
    fn execute(&mut self, input: Input<'_>, out: &mut OutputCollector) -> Result<(), Failure> {
        if input.is_tick() {
            // Ticks that overlapped could take every place, and never leave a gap for `finish`.
            if self.tick_call.is_some_and(|call| self.calls.contains_key(&call)) {
                out.ack(input);
                return Ok(());
            }
            self.tick_call = Some(self.next_call);
        }
        let key = self.order.key_of(&input)?;
        self.add_call(Some(input.hold()), key, out.watermark());
        Ok(())
    }

    /// Only begins the call. The task waits for it as for any other.
    fn finish(&mut self, out: &mut OutputCollector) -> Result<(), Failure> {
        self.add_call(None, None, out.watermark());
        self.poll(out)
    }

    fn cleanup(&mut self) -> Result<(), Failure> {
        let _context = self.runtime.enter();
        self.calls.clear();
        reactor::wait_for("cleanup", self.caller().timeout, self.caller().bolt.cleanup())
    }

    fn hooks(&mut self) -> Option<&mut dyn Hooks> {
        Some(self)
    }
}

impl<B: AsyncBolt> Hooks for Concurrent<B> {
    fn poll(&mut self, out: &mut OutputCollector) -> Result<(), Failure> {
        let (_context, now) = (self.runtime.enter(), self.caller().task.now());
        self.caller().alarms.ring(now);
        for id in self.wakeups.take().into_iter().chain(std::mem::take(&mut self.fresh)) {
            self.advance(id, out)?;
        }
        self.extend_timeouts(now, out);
        out.hold_watermark(self.calls.values().next().map(|oldest| oldest.watermark));
        Ok(())
    }

    fn room(&self) -> usize {
        if self.calls.values().next().is_some_and(|call| call.input.is_none()) {
            return 0;
        }
        let waiting = self.order.waiting();
        let free_calls = self.concurrency - (self.calls.len() - waiting);
        free_calls.min(self.concurrency.saturating_mul(WAITING_PER_CALL) - waiting)
    }

    fn is_busy(&self) -> bool {
        !self.calls.is_empty()
    }

    fn is_in_outage(&self) -> bool {
        self.caller().is_retrying()
    }

    fn due_at(&self) -> Time {
        self.caller().alarms.earliest().min(self.extend_at)
    }
}

/// Clients often spawn as they are dropped, which panics outside a runtime.
impl<B> Drop for Concurrent<B> {
    fn drop(&mut self) {
        let _context = self.runtime.enter();
        std::mem::take(&mut self.calls).into_values().for_each(discard);
        self.caller = None;
    }
}
