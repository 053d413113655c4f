//! A bolt's task: it takes rows and markers from its mailbox, and calls the bolt.

mod cycle;
mod intake;
mod operator;
mod pause;

use std::sync::Arc;

use cycle::CycleMember;
use intake::Intake;
use operator::{Cursor, Operator};
use pause::Pause;

use super::supervised::{Role, Supervised, guarded};
use super::{TaskCore, TaskFactory};
use crate::component::{Bolt, Duty, Factory, Failure, OutputCollector};
use crate::component::{SharedFactory, TopologyContext};
use crate::runtime::markers::{Inflow, Marker, Order};
use crate::runtime::queue::Message;
use crate::runtime::scheduler::{Progress, Turn};

/// Makes tasks that run what `adapt` makes of each of `factory`'s instances.
pub(crate) fn bolt_factory<T: 'static, B: Bolt, Form>(
    factory: impl Factory<T, Form>,
    adapt: fn(T) -> B,
) -> TaskFactory {
    let factory: SharedFactory<Box<dyn Operator>> =
        Arc::new(move |context| Ok(Box::new(adapt(factory.make(context)?))));
    TaskFactory(Arc::new(move |core| {
        Supervised::new(core.clone(), BoltRole::new(core, factory.clone()))
    }))
}

/// What a bolt's task keeps across restarts. Input that waits is not lost when an instance dies.
struct BoltRole {
    core: Arc<TaskCore>,
    factory: SharedFactory<Box<dyn Operator>>,
    intake: Intake,
    duty: Duty,
    inflow: Inflow,
    cycle: Option<CycleMember>,
    /// The bolt has had tuples since its last `finish`, or has never finished.
    unfinished: bool,
    pause: Pause,
}

struct RunningBolt {
    bolt: Box<dyn Operator>,
    out: OutputCollector,
}

impl BoltRole {
    fn new(core: Arc<TaskCore>, factory: SharedFactory<Box<dyn Operator>>) -> Self {
        Self {
            factory,
            intake: Intake::new(core.clone()),
            duty: Duty::new(core.clone()),
            inflow: Inflow::new(core.inputs.iter().map(|input| !input.within_cycle)),
            cycle: CycleMember::of(&core),
            unfinished: true,
            pause: Pause::default(),
            core,
        }
    }

    /// Takes input until the budget is spent. Says whether more may be waiting.
    fn consume(&mut self, running: &mut RunningBolt, turn: &mut Turn) -> Result<bool, Failure> {
        let mailbox = self.core.mailbox().clone();
        while !mailbox.is_congested() {
            if turn.calls >= turn.budget || turn.calls > 0 && mailbox.executor().is_interrupted() {
                return Ok(true);
            }
            if self.intake.has_rows_in_hand() {
                self.execute(running, turn)?;
            } else if let Some(message) = mailbox.take() {
                self.accept(message);
            } else {
                break;
            }
        }
        Ok(false)
    }

    fn accept(&mut self, message: Message) {
        match message {
            Message::Rows { input, batch } if self.intake.is_tick(input) => {
                self.intake.take_tick(batch, !self.inflow.has_ended());
            }
            Message::Rows { input, batch } => {
                self.inflow.on_rows(input);
                self.unfinished = true;
                self.cycle.iter_mut().for_each(CycleMember::on_rows);
                self.intake.take_rows(input, batch);
            }
            Message::Marker { input, marker: Marker::Flush } => self.inflow.on_flush(input),
            Message::Marker { input, marker: Marker::End } => self.inflow.on_end(input),
            Message::Cycle(message) => self.cycle.iter_mut().for_each(|c| c.on_message(message)),
        }
    }

    /// Executes rows in hand. An error means that the bolt panicked.
    fn execute(&mut self, running: &mut RunningBolt, turn: &mut Turn) -> Result<(), Failure> {
        let (core, duty, budget) = (&*self.core, &self.duty, turn.budget - turn.calls);
        let read = self.intake.read(|rows| {
            let mut cursor = Cursor::new(rows, core, duty, budget);
            let result = guarded(|| running.bolt.execute_rows(&mut cursor, &mut running.out));
            let result = result.or_else(|failure| cursor.recover(failure));
            (cursor.unread(), (budget - cursor.calls_left(), result))
        });
        let Some((calls, result)) = read else { return Ok(()) };
        turn.calls += calls;
        core.counters().executed.add(calls as u64);
        result
    }

    /// Once input is dry: calls `finish` if it is due, and tells those who wait for that. Says
    /// whether input has ended for good.
    fn wind_down(&mut self, running: &mut RunningBolt) -> Result<bool, Failure> {
        if !self.inflow.is_dry() || self.intake.has_rows_in_hand() {
            return Ok(false);
        }
        let order = self.cycle.as_ref().map(CycleMember::order);
        if self.unfinished && order.is_none_or(|order| order == Some(Order::Finish)) {
            let finished = running.bolt.finish(&mut running.out);
            running.out.flush();
            match finished {
                Ok(()) => self.unfinished = false,
                Err(failure) if failure.is_transient() => {
                    self.core.report(&failure);
                    self.core.ask_for_pause();
                    return Ok(false);
                }
                Err(failure) => return Err(failure),
            }
        }
        if let Some(cycle) = &mut self.cycle {
            cycle.report(self.intake.bytes_read(), self.unfinished, self.inflow.has_ended());
        }
        if !self.unfinished && order.is_none_or(|order| order == Some(Order::Flush)) {
            self.core.broadcast(&Marker::Flush);
        }
        Ok(order.map_or(self.inflow.has_ended(), |order| order == Some(Order::End)))
    }
}

impl Role for BoltRole {
    type Instance = RunningBolt;

    const NEEDED_TO_DRAIN: bool = true;

    fn start(&mut self) -> Result<RunningBolt, Failure> {
        let context = TopologyContext::new(self.core.clone());
        let out = OutputCollector::new(&self.core)?;
        let mut bolt = (self.factory)(&context)?;
        bolt.prepare(&context)?;
        self.unfinished = true;
        self.intake.start_ticks();
        Ok(RunningBolt { bolt, out })
    }

    fn turn(&mut self, running: &mut RunningBolt, turn: &mut Turn) -> Result<Progress, Failure> {
        if let Some(until) = self.pause.check(&self.core, turn.now) {
            return Ok(Progress::IdleUntil(until));
        }
        let next_tick = self.intake.tick(turn.now, !self.inflow.has_ended());
        let more = self.consume(running, turn)?;
        running.out.flush();
        if self.wind_down(running)? {
            return Ok(Progress::Done);
        }
        Ok(match self.pause.after_turn(&self.core) {
            Some(until) => Progress::IdleUntil(until),
            None if more => Progress::Again,
            None => Progress::IdleUntil(next_tick),
        })
    }

    fn salvage(&mut self, running: &mut RunningBolt) {
        running.out.flush();
    }

    fn stop(&mut self, running: &mut RunningBolt) -> Result<(), Failure> {
        running.bolt.cleanup()
    }
}
