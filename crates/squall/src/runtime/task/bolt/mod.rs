//! A bolt's task: it takes rows and markers from its mailbox, and calls the bolt.
//!
//! This file decides what comes next. Each of the others keeps one concern.

mod barrier;
mod batches;
mod clock;
mod cycle;
mod ending;
mod intake;
mod operator;
mod pause;
mod stopwatch;

use std::any::Any;
use std::sync::Arc;

use barrier::Barrier;
use batches::Batches;
use clock::Clock;
use ending::Ending;
use intake::Intake;
use operator::{Cursor, Operator};
use pause::Pause;
use stopwatch::Stopwatch;

use super::metered::Metered;
use super::supervised::{Role, guarded};
use super::{TaskCore, TaskFactory};
use crate::component::{Bolt, Duty, Factory, Failure, OutputCollector};
use crate::component::{SharedFactory, TopologyContext};
use crate::metrics::Activity;
use crate::runtime::markers::Marker;
use crate::runtime::queue::{Batch, Message};
use crate::runtime::scheduler::{Progress, Turn};
use crate::state::keyed_maps_made;
use crate::time::Time;

/// Makes tasks that run what `adapt` makes of each of `factory`'s instances.
pub(crate) fn bolt_factory<T: 'static, B: Bolt, Form>(
    factory: impl Factory<T, Form>,
    adapt: fn(T) -> B,
) -> TaskFactory {
    let factory: SharedFactory<Box<dyn Operator>> =
        Arc::new(move |context| Ok(Box::new(adapt(factory.make(context)?))));
    TaskFactory(Arc::new(move |core| {
        Metered::supervising(core.clone(), BoltRole::new(core, factory.clone()))
    }))
}

/// What a bolt's task keeps across restarts. Input that waits is not lost when an instance dies.
struct BoltRole {
    core: Arc<TaskCore>,
    factory: SharedFactory<Box<dyn Operator>>,
    intake: Intake,
    duty: Duty,
    stopwatch: Stopwatch,
    pause: Pause,
    clock: Clock,
    batches: Batches,
    barrier: Option<Barrier>,
    ending: Ending,
    /// What the last instance left to the next.
    estate: Option<Box<dyn Any + Send>>,
}

struct RunningBolt {
    bolt: Box<dyn Operator>,
    out: OutputCollector,
}

impl RunningBolt {
    fn poll(&mut self) -> Result<(), Failure> {
        self.bolt.hooks().map_or(Ok(()), |hooks| hooks.poll(&mut self.out))
    }

    fn room(&mut self) -> usize {
        self.bolt.hooks().map_or(usize::MAX, |hooks| hooks.room())
    }

    fn is_busy(&mut self) -> bool {
        self.bolt.hooks().is_some_and(|hooks| hooks.is_busy())
    }

    fn is_in_outage(&mut self) -> bool {
        self.bolt.hooks().is_some_and(|hooks| hooks.is_in_outage())
    }

    fn due_at(&mut self) -> Time {
        self.bolt.hooks().map_or(Time::NEVER, |hooks| hooks.due_at())
    }
}

impl BoltRole {
    fn new(core: Arc<TaskCore>, factory: SharedFactory<Box<dyn Operator>>) -> Self {
        Self {
            factory,
            intake: Intake::new(core.clone()),
            duty: Duty::new(core.clone()),
            stopwatch: Stopwatch::new(core.meter()),
            pause: Pause::default(),
            clock: Clock::new(core.clone()),
            batches: Batches::new(core.clone()),
            barrier: Barrier::of(&core),
            ending: Ending::new(core.clone()),
            estate: None,
            core,
        }
    }

    /// One turn's work. Whatever gives a transient error is left so that it is tried again.
    fn work(&mut self, running: &mut RunningBolt, turn: &mut Turn) -> Result<Progress, Failure> {
        let next_tick = self.intake.tick(turn.now, !self.ending.has_ended());
        self.commit(running)?;
        running.poll()?;
        let more = self.consume(running, turn).inspect_err(|failure| self.forbid_retry(failure))?;
        running.poll()?;
        let in_flow = self.intake.has_rows_in_hand() || running.is_busy();
        let mut again_at = next_tick.min(self.clock.flush(running, in_flow));
        if !in_flow
            && !self.batches.has_ready()
            && self
                .ending
                .wind_down(running, self.intake.bytes_read())
                .inspect_err(|failure| self.forbid_retry(failure))?
        {
            self.barrier.iter().for_each(Barrier::on_end);
            self.commit(running)?;
            return Ok(Progress::Done);
        }
        match &mut self.barrier {
            Some(barrier) if barrier.is_aligned() && !in_flow && !running.is_busy() => {
                again_at = barrier.cross(running, self.ending.is_finished())?;
            }
            Some(barrier) if barrier.is_aligned() => {}
            _ if self.core.mailbox().is_congested() => {}
            _ => again_at = again_at.min(self.clock.next_timer(running)),
        }
        again_at = again_at.min(running.due_at());
        let has_room_again = self.intake.has_rows_in_hand()
            && running.room() > 0
            && !self.core.mailbox().is_congested();
        Ok(if more || has_room_again || again_at <= turn.now {
            Progress::Again
        } else {
            Progress::IdleUntil(again_at)
        })
    }

    /// A timer or `finish` that failed may be half done, so under checkpoints only a rollback
    /// can try it again.
    fn forbid_retry(&self, failure: &Failure) {
        if self.barrier.is_some() && failure.is_transient() {
            self.core.roll_back("failed", failure);
        }
    }

    fn commit(&mut self, running: &mut RunningBolt) -> Result<(), Failure> {
        self.barrier.as_mut().map_or(Ok(()), |barrier| barrier.commit(running))
    }

    /// Makes calls until the budget is spent. Says whether more may be waiting.
    fn consume(&mut self, running: &mut RunningBolt, turn: &mut Turn) -> Result<bool, Failure> {
        let mailbox = self.core.mailbox().clone();
        while !mailbox.is_congested() && !self.barrier.as_ref().is_some_and(Barrier::is_aligned) {
            if turn.calls >= turn.budget || turn.calls > 0 && mailbox.executor().is_interrupted() {
                return Ok(true);
            }
            if self.clock.call_next(running, turn.now)? || self.batches.finish_next(running)? {
                turn.calls += 1;
            } else if self.intake.has_rows_in_hand() {
                let room = running.room();
                if room == 0 {
                    break;
                }
                self.execute(running, turn, room)?;
            } else if let Some(message) = self.next_message() {
                self.accept(message, running);
            } else {
                break;
            }
        }
        Ok(false)
    }

    fn next_message(&mut self) -> Option<Message> {
        match &mut self.barrier {
            Some(barrier) => barrier.next_message(),
            None => self.core.mailbox().take(),
        }
    }

    fn accept(&mut self, message: Message, running: &mut RunningBolt) {
        match message {
            Message::Rows { input, batch } if self.intake.is_tick(input) => {
                self.intake.take_tick(batch, !self.ending.has_ended());
            }
            Message::Rows { input, batch } => {
                self.ending.on_rows(input);
                self.clock.merge().on_rows(input);
                self.core.sample_input(input, &batch);
                self.intake.take_rows(input, batch);
            }
            Message::Gap { input, lost } => self.on_gap(input, lost),
            Message::Missed { input, bytes, noticed_at } => {
                self.batches.on_gap(noticed_at);
                self.intake.count_as_read(input, bytes);
            }
            Message::Cycle(message) => self.ending.on_cycle_message(message),
            Message::Commit(commit) => self.batches.on_message(*commit, running),
            Message::Marker { input, marker } => match marker {
                Marker::Flush | Marker::End => {
                    self.ending.on_dry(input, marker == Marker::End);
                    self.clock.merge().on_dry(input);
                }
                Marker::Barrier(id) => {
                    self.barrier.iter_mut().for_each(|b| b.on_barrier(input, id))
                }
                Marker::Watermark(watermark) => self.clock.merge().on_watermark(input, watermark),
                Marker::BatchEnd(end) => self.batches.on_message(*end, running),
            },
        }
    }

    /// Tracked tuples that were lost time out. Batches and checkpoints cannot wait for that, since
    /// their markers would say that all is there.
    fn on_gap(&mut self, input: usize, lost: Batch) {
        if self.barrier.is_some() {
            return self
                .core
                .roll_back("missed some tuples", &Failure::transient("they were lost on the way"));
        }
        self.ending.on_rows(input);
        self.batches.on_gap(lost.sent_at);
        self.intake.take_rows(input, lost);
        let untracked = self.intake.read(|rows| (0, rows.count_untracked()));
        self.core.counters().lost.add(untracked.unwrap_or(0));
    }

    /// Executes up to `room` of the rows in hand. An error means that the bolt panicked.
    fn execute(
        &mut self,
        running: &mut RunningBolt,
        turn: &mut Turn,
        room: usize,
    ) -> Result<(), Failure> {
        let (core, duty, budget) = (&*self.core, &self.duty, room.min(turn.budget - turn.calls));
        let checkpointed = self.barrier.as_ref().map(Barrier::keeps_state);
        let read = self.intake.read(|rows| {
            let budget = self.stopwatch.start(core, rows, budget);
            let mut cursor = Cursor::new(rows, core, duty, budget);
            let result = guarded(|| running.bolt.execute_rows(&mut cursor, &mut running.out));
            let result = result.or_else(|failure| cursor.recover(failure, checkpointed));
            let calls = budget - cursor.calls_left();
            self.stopwatch.stop(core, duty, rows, calls);
            (cursor.unread(), (calls, result))
        });
        let Some((calls, result)) = read else { return Ok(()) };
        turn.calls += calls;
        core.counters().executed.add(calls as u64);
        result
    }
}

impl Role for BoltRole {
    type Instance = RunningBolt;

    const NEEDED_TO_DRAIN: bool = true;

    fn start(&mut self) -> Result<RunningBolt, Failure> {
        let context = TopologyContext::new(self.core.clone());
        let (out, maps_before) = (OutputCollector::new(&self.core)?, keyed_maps_made());
        let mut running = RunningBolt { bolt: (self.factory)(&context)?, out };
        self.ending.set_finished(false);
        if let Some(barrier) = &mut self.barrier {
            let restored = barrier.restore(&mut running, keyed_maps_made() - maps_before)?;
            self.ending.set_finished(restored.finished);
            self.clock.merge().resume_from(restored.watermark);
        }
        running.bolt.prepare(&context)?;
        if let Some((hooks, estate)) = running.bolt.hooks().zip(self.estate.take()) {
            hooks.inherit(estate);
        }
        self.stopwatch.only_hands_on =
            running.bolt.hooks().is_some_and(|hooks| hooks.times_its_calls());
        self.intake.start_ticks();
        self.clock.on_start();
        Ok(running)
    }

    fn turn(&mut self, running: &mut RunningBolt, turn: &mut Turn) -> Result<Progress, Failure> {
        if let Some(until) = self.pause.check(&self.core, turn.now) {
            return Ok(Progress::IdleUntil(until));
        }
        let progress = match self.work(running, turn) {
            Ok(Progress::Done) => return Ok(Progress::Done),
            Err(failure) if failure.is_transient() => {
                running.out.flush();
                self.core.report(&failure);
                self.core.ask_for_pause();
                Progress::IdleUntil(Time::NEVER)
            }
            other => other?,
        };
        let paused_until = self.pause.after_turn(&self.core, running.is_in_outage());
        Ok(paused_until.map_or(progress, Progress::IdleUntil))
    }

    fn between_turns(running: &mut RunningBolt) -> Activity {
        let is_at_work = running.bolt.hooks().is_some_and(|hooks| hooks.is_at_work());
        if is_at_work { Activity::Busy } else { Activity::Idle }
    }

    fn salvage(&mut self, running: &mut RunningBolt) {
        running.out.flush();
        self.batches.on_death(running);
        self.estate = running.bolt.hooks().and_then(|hooks| hooks.bequeath());
    }

    fn stop(&mut self, running: &mut RunningBolt) -> Result<(), Failure> {
        running.bolt.cleanup()
    }
}
