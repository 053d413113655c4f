//! A child as a [`Bolt`] that holds each tuple until the child settles it.
//!
//! A tuple's id is its number in the [`Window`]. Ticks and heartbeats have theirs negated, and
//! nothing is kept for them.

mod flush;
mod recovery;
mod verdicts;

use std::any::Any;

use flush::Flush;
use recovery::Recovery;

use super::holdings::{Holding, Holdings};
use super::session::Session;
use super::timer::Timer;
use super::window::Window;
use crate::component::{Bolt, Component, Failure, Hooks, Input, OutputCollector, TopologyContext};
use crate::config::seconds;
use crate::multilang::ShellComponent;
use crate::multilang::protocol::{HEARTBEAT_STREAM, write::Message};
use crate::time::Time;
use crate::tuple::{GlobalStreamId, SYSTEM_COMPONENT, TICK_STREAM, TaskId, Tuple, Value};

pub(super) struct ShellBolt {
    session: Session,
    window: Window,
    timer: Timer,
    holdings: Holdings,
    flush: Flush,
    recovery: Recovery,
    /// The number of the last tuple sent.
    last_tuple: i64,
    /// The time of the last poll, which is when the turn began.
    now: Time,
}

impl ShellBolt {
    pub(super) fn start(
        command: &ShellComponent,
        context: &TopologyContext,
    ) -> Result<Self, Failure> {
        let session = Session::start(command, context)?;
        let now = session.task.now();
        let window = Window::new(session.task.settings().shell.max_pending, now);
        Ok(Self {
            timer: Timer::new(session.task.meter()),
            session,
            window,
            holdings: Holdings::default(),
            flush: Flush::default(),
            recovery: Recovery::default(),
            last_tuple: 0,
            now,
        })
    }

    /// Gives the size of the message. Its number is then `last_tuple`.
    fn write_tuple(&mut self, input: &Tuple) -> Result<usize, Failure> {
        let before = self.session.outgoing.len();
        Message::new(&mut self.session.outgoing)
            .id(self.window.next_number())
            .text("comp", input.source_component())
            .text("stream", input.source_stream_id())
            .number("task", input.source_task().get())
            .tuple(input.fields().iter().zip(input.iter()))
            .try_end()
            .map_err(|why| format!("cannot send a tuple to its child: {why}"))?;
        let bytes = self.session.outgoing.len() - before;
        self.last_tuple = self.window.on_sent(self.now);
        let stream = input.source_global_stream_id();
        self.timer.on_sent(self.session.task.meter(), self.last_tuple, stream);
        self.flush.on_tuple();
        Ok(bytes)
    }

    fn child_room(&self) -> usize {
        if self.session.has_room() && !self.holdings.is_full() { self.window.room() } else { 0 }
    }

    fn has_checkpoints(&self) -> bool {
        self.session.task.deployment().checkpoints().is_some()
    }

    fn send_tick(&mut self) {
        let Some(interval) = self.session.task.settings().tick_interval else { return };
        let (number, ticks) =
            (self.window.on_sent(self.now), GlobalStreamId::new(SYSTEM_COMPONENT, TICK_STREAM));
        self.timer.on_sent(self.session.task.meter(), number, &ticks);
        Message::new(&mut self.session.outgoing)
            .id(-number)
            .text("comp", SYSTEM_COMPONENT)
            .text("stream", TICK_STREAM)
            .number("task", TaskId::SYSTEM.get())
            .value("tuple", &Value::List(vec![seconds(interval)]))
            .end();
    }

    fn heartbeat_due_at(&self) -> Time {
        let at_once = self.timer.wants_a_sign() && !self.window.awaits_heartbeat();
        if at_once { Time::START } else { self.window.heartbeat_due_at() }
    }

    fn send_heartbeat(&mut self, finish: bool) -> i64 {
        let number = self.window.on_heartbeat_sent(self.now);
        let message = Message::new(&mut self.session.outgoing)
            .id(-number)
            .raw("comp", b"null")
            .text("stream", HEARTBEAT_STREAM)
            .number("task", TaskId::SYSTEM.get())
            .raw("tuple", b"[]");
        if finish { message.raw("finish", b"true") } else { message }.end();
        number
    }

    fn exchange(&mut self, out: &mut OutputCollector) -> Result<(), Failure> {
        self.now = self.session.task.now();
        let since = self.window.reading_since();
        while !self.session.task.mailbox().is_congested() {
            let Some(message) = self.session.next_message()? else { break };
            self.on_message(message, out);
        }
        self.timer.on_read(self.session.task.meter(), self.window.last_read(), self.now - since);
        if let Some(end) = self.session.end() {
            return Err(self.session.death_by(end));
        }
        self.recover(out);
        self.press(out);
        if self.heartbeat_due_at() <= self.now {
            self.send_heartbeat(false);
        }
        self.session.send(self.window.unread())?;
        let owes = self.window.awaits_heartbeat().then_some("the sync that answers a heartbeat");
        self.session.watch(self.now, owes)
    }

    /// What the child emits for a tuple must not be late. One that it may never settle must not
    /// stop event time for good, though.
    fn hold_watermark(&self, out: &mut OutputCollector) {
        let timeout = self.session.task.settings().message_timeout;
        let oldest =
            self.holdings.first_from(0).filter(|(_, oldest)| self.now < oldest.sent_at + timeout);
        let first_unread = self.window.next_number() - self.window.unread() as i64;
        let oldest = oldest.or_else(|| self.holdings.first_from(first_unread));
        let oldest = oldest.map(|(_, holding)| holding).or(self.recovery.next_waiting());
        out.hold_watermark(oldest.map(|holding| holding.watermark));
    }

    /// A timeout must not say that the child kept a tuple which it has yet to reach. Nor one whose
    /// verdict may lie unread, as all that it sends does while the task is held back.
    fn show_what_waits(&self) {
        let task = &self.session.task;
        let first = self.window.last_read() + i64::from(!task.mailbox().is_congested());
        let since = self.holdings.first_from(first).map_or(Time::NEVER, |(_, it)| it.sent_at);
        task.custody.handed_on_since.set(since);
    }
}

impl Component for ShellBolt {}

impl Bolt for ShellBolt {
    fn execute(&mut self, input: Input<'_>, out: &mut OutputCollector) -> Result<(), Failure> {
        if input.is_tick() {
            self.send_tick();
            out.ack(input);
            return Ok(());
        }
        let bytes = self.write_tuple(&input)?;
        self.holdings
            .add(self.last_tuple, Holding::new(input.hold(), bytes, self.now, out.watermark()));
        if self.room() == 0 {
            // The task counts a whole run of calls against the room that it saw before the first.
            self.session.task.mailbox().executor().interrupt();
        }
        Ok(())
    }

    /// Only begins. The bolt is busy until the child has settled everything.
    fn finish(&mut self, _: &mut OutputCollector) -> Result<(), Failure> {
        self.send_tick();
        self.flush.on_finish();
        self.session.task.mailbox().interrupt();
        Ok(())
    }

    fn cleanup(&mut self) -> Result<(), Failure> {
        self.session.stop();
        Ok(())
    }

    fn hooks(&mut self) -> Option<&mut dyn Hooks> {
        Some(self)
    }
}

impl Hooks for ShellBolt {
    fn poll(&mut self, out: &mut OutputCollector) -> Result<(), Failure> {
        // Under checkpoints a death rolls everything back.
        self.exchange(out).map_err(|cause| {
            if self.has_checkpoints() { cause } else { self.on_death(cause, out) }
        })?;
        self.hold_watermark(out);
        self.show_what_waits();
        Ok(())
    }

    fn room(&self) -> usize {
        if self.recovery.is_under_way() { 0 } else { self.child_room().min(self.timer.room()) }
    }

    fn is_busy(&self) -> bool {
        !self.window.has_read(self.last_tuple) || self.is_flushing() || self.recovery.is_under_way()
    }

    /// A child that has read all its tuples is not, however many it holds.
    fn is_at_work(&self) -> bool {
        !self.window.has_read(self.last_tuple)
    }

    fn times_its_calls(&self) -> bool {
        true
    }

    /// The tuples behind one that hangs or kills the child must not time out for it.
    fn is_in_outage(&self) -> bool {
        self.recovery.is_under_way()
            || self.session.silent_for() > self.session.task.settings().message_timeout / 4
    }

    fn bequeath(&mut self) -> Option<Box<dyn Any + Send>> {
        Some(Box::new(std::mem::take(&mut self.recovery.estate)))
    }

    fn inherit(&mut self, estate: Box<dyn Any + Send>) {
        if let Ok(estate) = estate.downcast() {
            self.recovery = Recovery::inheriting(*estate);
        }
    }

    fn due_at(&self) -> Time {
        self.heartbeat_due_at()
            .min(self.session.due_at())
            .min(self.flush.due_at())
            .min(self.recovery.due_at())
    }
}
