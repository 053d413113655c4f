//! A [`WindowedBolt`] as a [`Bolt`].
//!
//! Each key has a [`Lane`] and one timer, set no later than its first window is due. A window
//! leaves its lane only once its results are sent, so a call that fails can be made again.

use super::collector::{Results, WindowOutputCollector};
use super::held::Held;
use super::lane::{Fold, Lane, Open};
use super::late::Late;
use super::shape::{LAST_POSITION, Shape};
use super::{Window, WindowedBolt, Windows};
use crate::component::{Bolt, Component, Failure, Input, OutputCollector};
use crate::component::{TopologyContext, Watermark};
use crate::error::Result;
use crate::runtime::TaskCore;
use crate::state::{KeyedMap, State, TimeDomain, Timer};
use crate::tuple::cell::Encoded;
use crate::tuple::row::Root;
use crate::tuple::{Fields, ToValue, Tuple, Value, ValueRef};

/// A processing time that has always passed. A full count window is due then.
const AT_ONCE: i64 = 0;

/// How long windows wait for a tuple that only some of them have, before they look again.
const HALF_ADDED_WAIT_MS: i64 = 10;

pub(super) struct Windowed<B: WindowedBolt> {
    bolt: B,
    windows: Windows,
    shape: Shape,
    /// Windows that are not per key are under the key null.
    lanes: KeyedMap<Lane<B::Accumulator>>,
    held: Held,
    late: Late,
    results: Results,
    /// The tuple that comes again after a transient error, if some of its windows have it.
    half_added: Option<Placement>,
    /// The latest processing time that a timer has fired for. The clock that tuples read is
    /// coarser, and must not put one in a window that has closed.
    fired_until: i64,
}

#[derive(Clone, Copy)]
struct Placement {
    position: i64,
    windows_done: usize,
}

struct Adding<'a, B>(&'a mut B, &'a Tuple);

impl<B: WindowedBolt> Fold<B::Accumulator> for Adding<'_, B> {
    type Error = Failure;

    #[inline(always)]
    fn add(&mut self, accumulator: &mut B::Accumulator) -> Result<(), Failure> {
        self.0.add(accumulator, self.1)
    }

    fn merge(&mut self, into: &mut B::Accumulator, later: B::Accumulator) -> Result<(), Failure> {
        self.0.merge(into, later).map_err(|why| Failure::fatal(why.to_string()))
    }
}

/// The key as a fields grouping makes it, so that its state moves with its tuples.
#[inline(always)]
fn key_of<'a>(input: &'a Tuple, key: Option<&Fields>) -> Result<Encoded<'a>> {
    let Some(fields) = key else { return Ok(Value::Null.to_encoded()) };
    let mut values = fields.iter().map(|field| input.value(field).map(ValueRef::encoded));
    match (fields.len(), values.next()) {
        (1, Some(only)) => only,
        (_, first) => {
            let values: smallvec::SmallVec<[_; 4]> =
                first.into_iter().chain(values).collect::<Result<_>>()?;
            Ok(Encoded::list(values))
        }
    }
}

/// When a lane's first window should fire, if that is known yet.
#[inline(always)]
fn due_at<A>(lane: &Lane<A>, shape: Shape) -> Option<i64> {
    let end = lane.first()?.span.end;
    match shape {
        Shape::Count { .. } => (end <= lane.seen()).then_some(AT_ONCE),
        _ => Some(end),
    }
}

impl<B: WindowedBolt> Windowed<B> {
    pub(super) fn new(bolt: B, windows: &Windows, task: &TaskCore) -> Self {
        Self {
            bolt,
            windows: windows.clone(),
            shape: windows.shape(),
            lanes: KeyedMap::new(),
            held: Held::new(task),
            late: Late::new(windows.late_stream.as_deref(), task),
            results: Results::default(),
            half_added: None,
            fired_until: i64::MIN,
        }
    }

    fn domain(&self) -> TimeDomain {
        if self.windows.time_field.is_some() { TimeDomain::Event } else { TimeDomain::Processing }
    }

    /// Moves a key's timer to when its first window is due, and forgets a key that has none.
    fn reschedule(&mut self, key: ValueRef, out: &mut OutputCollector) -> Result<()> {
        let domain = self.domain();
        let Some(lane) = self.lanes.get_mut(key) else { return Ok(()) };
        let due = due_at(lane, self.shape);
        if let Some(old) = std::mem::replace(&mut lane.alarm, due)
            && !self.held.needs_timer_at(old)
        {
            out.cancel_timer(key, domain, old);
        }
        if lane.first().is_none() {
            self.lanes.remove(key);
        }
        due.map_or(Ok(()), |due| out.set_timer(key, domain, due))
    }

    /// Emits a key's first window, and settles its tuples.
    fn fire(&mut self, key: ValueRef, out: &mut OutputCollector) -> Result<(), Failure> {
        let Some(lane) = self.lanes.get_mut(key) else { return Ok(()) };
        let Some(Open { span, count, accumulator, slots, reopened }) = lane.first() else {
            return Ok(());
        };
        let (start, end, reached) = match self.shape {
            Shape::Count { .. } => (0, *count as i64, Some(lane.seen())),
            _ if self.windows.time_field.is_some() => (span.start, span.end, out.watermark.time),
            _ => (span.start, span.end, Some(out.processing_time().max(self.fired_until))),
        };
        let window = Window {
            key,
            start,
            end,
            count: *count,
            partial: *reopened || reached < Some(span.end),
        };
        let mut results = WindowOutputCollector::new(out, &mut self.results);
        let emitted = self.bolt.emit(&window, accumulator, &mut results);
        let failure = emitted.and_then(|()| Ok(results.send(&self.held.tuples(slots))?)).err();
        let task = out.emitter.task();
        let failure = match failure {
            Some(why) if why.is_transient() || task.plan().settings.checkpoints => return Err(why),
            other => other,
        };
        if let Some(failure) = &failure {
            task.report(failure);
            task.counters().lost.add(count.saturating_sub(slots.len() as u64));
        }
        self.held.release(slots, failure.as_ref(), out);
        lane.take_first();
        Ok(self.reschedule(key, out)?)
    }

    /// Fires every open window, in the order that they would have closed.
    fn fire_all(&mut self, out: &mut OutputCollector) -> Result<(), Failure> {
        let mut open = Vec::new();
        for (key, lane) in self.lanes.iter() {
            open.extend(lane.spans().map(|span| (span, key.encoded().into_owned())));
        }
        open.sort_by_key(|(span, _)| *span);
        open.iter().try_for_each(|(_, key)| self.fire(key.view(), out))
    }
}

impl<B: WindowedBolt> Component for Windowed<B> {}

impl<B: WindowedBolt> Bolt for Windowed<B> {
    fn prepare(&mut self, context: &TopologyContext) -> Result<(), Failure> {
        self.bolt.prepare(context)?;
        if let Shape::Session { .. } = self.shape {
            self.bolt.merge(&mut Default::default(), Default::default())?;
        }
        Ok(())
    }

    #[inline(always)]
    fn execute(&mut self, input: Input<'_>, out: &mut OutputCollector) -> Result<(), Failure> {
        if input.is_tick() {
            out.ack(input);
            return Ok(());
        }
        if self.half_added.is_none()
            && let Err(why) = self.bolt.admit(&input)
        {
            if why.is_transient() || why.is_fatal() {
                return Err(why);
            }
            out.dead_letter(&input, why)?;
            out.ack(input);
            return Ok(());
        }
        let owned_key = key_of(&input, self.windows.key.as_ref())?;
        if let Some(why) = owned_key.why_unfit() {
            return Err(format!("this cannot be the key of a window: {why}").into());
        }
        let key = owned_key.view();
        let time = match (&self.windows.time_field, self.shape) {
            (Some(field), _) => Some(input.get::<i64>(field)?),
            (None, Shape::Count { .. }) => None,
            (None, _) => Some(out.processing_time().max(self.fired_until)),
        };
        // A replay is behind the watermark through no fault of its own, so it opens its windows again.
        let behind = time
            .filter(|time| self.windows.time_field.is_some() && Some(*time) < out.watermark.time);
        if let Some(time) = behind.filter(|_| !input.may_be_replay()) {
            self.late.take(&input, key, time, out)?;
            drop(owned_key);
            out.ack(input);
            return Ok(());
        }

        let lane = self.lanes.get_or_default(key);
        let Placement { position, mut windows_done } =
            self.half_added.take().unwrap_or_else(|| {
                let position = time.map_or(lane.seen(), |time| time.min(LAST_POSITION));
                Placement { position, windows_done: 0 }
            });
        let added =
            lane.add(self.shape, position, &mut windows_done, &mut Adding(&mut self.bolt, &input));
        if let Err(failure) = added {
            self.half_added = (failure.is_transient() && windows_done > 0)
                .then_some(Placement { position, windows_done });
            self.reschedule(key, out)?;
            return Err(failure);
        }
        if behind.is_some() {
            lane.containing(position)
                .for_each(|open| open.reopened |= Some(open.span.end) <= out.watermark.time);
        }
        // A session that grows keeps its timer, which is moved only when it fires.
        let due_sooner =
            due_at(lane, self.shape).is_some_and(|due| lane.alarm.is_none_or(|at| due < at));
        if input.row().root() == Root::NONE {
            if due_sooner {
                self.reschedule(key, out)?;
            }
            drop(owned_key);
            out.ack(input);
            return Ok(());
        }
        let key = owned_key.into_owned();
        self.held.hold(input.hold(), lane.containing(position).map(|open| &mut open.slots), out)?;
        if due_sooner {
            self.reschedule(key.view(), out)?;
        }
        Ok(())
    }

    fn on_timer(&mut self, timer: &Timer, out: &mut OutputCollector) -> Result<(), Failure> {
        self.held.on_timer(timer, out)?;
        let (key, time, domain) = (timer.key(), timer.time(), self.domain());
        let lane = self.lanes.get_mut(key).filter(|_| timer.domain() == domain);
        let Some(lane) = lane.filter(|lane| lane.alarm == Some(time)) else { return Ok(()) };
        if domain == TimeDomain::Processing {
            if self.half_added.is_some() {
                // The tuple goes first, or it would miss some of the windows that its time implies.
                let later = out.processing_time().max(time).saturating_add(HALF_ADDED_WAIT_MS);
                lane.alarm = Some(later);
                return Ok(out.set_timer(key, domain, later)?);
            }
            self.fired_until = self.fired_until.max(time);
        }
        match due_at(lane, self.shape) {
            Some(due) if due <= time => self.fire(key, out),
            _ => Ok(self.reschedule(key, out)?),
        }
    }

    fn on_watermark(&mut self, mark: Watermark, out: &mut OutputCollector) -> Result<(), Failure> {
        if mark.is_idle() && self.domain() == TimeDomain::Event {
            self.fire_all(out)
        } else {
            Ok(())
        }
    }

    fn state(&mut self, state: &mut State) {
        state.keyed(&self.windows.state_name(), &mut self.lanes);
        self.bolt.state(state);
    }

    fn finish(&mut self, out: &mut OutputCollector) -> Result<(), Failure> {
        self.fire_all(out)
    }

    fn cleanup(&mut self) -> Result<(), Failure> {
        self.bolt.cleanup()
    }
}
