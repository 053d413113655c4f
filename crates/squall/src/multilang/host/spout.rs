//! A child as a [`Spout`].

use std::task::Waker;
use std::time::{Duration, Instant};

use super::pipes::End;
use super::session::Session;
use super::turns::{Command, Outcome, Turns};
use crate::component::{Component, FailReason, Failure, Next, Spout, SpoutHooks};
use crate::component::{SpoutOutputCollector, TopologyContext};
use crate::multilang::ShellComponent;
use crate::multilang::protocol::{Emit, FromChild, write::Message};
use crate::time::Time;
use crate::tuple::DEFAULT_STREAM;

/// The JSON that the child gave, which it gets back byte for byte.
type Id = Box<[u8]>;

/// Unlike `Next::Wait`, this does not say that the source has run out.
const UNTIL_WOKEN: Next = Next::After(Duration::from_secs(3600));

pub(super) struct ShellSpout {
    session: Session,
    turns: Turns,
    waker: Waker,
    /// How many more tuples may be pending.
    room: usize,
    has_emitted: bool,
    /// The child has exited with status 0.
    is_done: bool,
}

impl ShellSpout {
    pub(super) fn start(
        command: &ShellComponent,
        context: &TopologyContext,
    ) -> Result<Self, Failure> {
        Ok(Self {
            session: Session::start(command, context)?,
            turns: Turns::default(),
            waker: context.waker(),
            room: 1,
            has_emitted: false,
            is_done: false,
        })
    }

    fn may_run_ahead(&self) -> bool {
        self.has_emitted
            && !self.session.asks_for_tasks
            && !self.session.task.settings().shell.strict_turns
    }

    fn push(&mut self, command: Command) -> Result<(), Failure> {
        if !self.is_done {
            self.turns.push(command);
        }
        Ok(())
    }

    fn send(&mut self) -> Result<(), Failure> {
        while self.session.has_room()
            && let Some(command) = self.turns.take_command(self.may_run_ahead())
        {
            let (name, id) = match &command {
                Command::Next => ("next", &b"\"\""[..]),
                Command::Activate => ("activate", &b"\"\""[..]),
                Command::Deactivate => ("deactivate", &b"\"\""[..]),
                Command::Ack(id) => ("ack", &id[..]),
                Command::Fail(id) => ("fail", &id[..]),
            };
            Message::command(&mut self.session.outgoing, name).raw("id", id).end();
        }
        self.session.send(self.turns.open())
    }

    fn on_sync(&mut self, now: Time) {
        if self.turns.on_sync(now, self.may_run_ahead()) {
            self.waker.wake_by_ref();
        }
    }

    fn on_emit(&mut self, emit: Emit, out: &mut SpoutOutputCollector<Id>) {
        let id = emit.id.clone();
        let emitted = self.session.emit(&emit, |stream, values| match emit.direct {
            Some(task) => out.emit_direct(task, stream, values, id).map(|()| Vec::new()),
            None if emit.wants_tasks => out.emit_with_tasks(stream, values, id),
            None => out.emit_to(stream, values, id).map(|()| Vec::new()),
        });
        self.has_emitted = true;
        self.turns.on_emit();
        if let Err(reason) = emitted {
            out.report_error(reason);
            let Some(id) = emit.id else { return self.session.task.counters().lost.add(1) };
            out.count_as_failed(emit.stream.as_deref().unwrap_or(DEFAULT_STREAM));
            self.turns.push(Command::Fail(id));
        }
    }
}

impl Component for ShellSpout {}

impl Spout for ShellSpout {
    type MessageId = Id;

    fn activate(&mut self) -> Result<(), Failure> {
        self.push(Command::Activate)
    }

    fn deactivate(&mut self) -> Result<(), Failure> {
        self.push(Command::Deactivate)
    }

    /// Only asks. The tuples are emitted as they come, in `poll`.
    fn next_tuple(&mut self, _: &mut SpoutOutputCollector<Id>) -> Result<Next, Failure> {
        Ok(match self.turns.take_outcome() {
            _ if self.is_done => Next::Done,
            Some(Outcome::Done) => Next::Done,
            Some(Outcome::Idle) => Next::Idle,
            _ if self.turns.is_in_round() => UNTIL_WOKEN,
            _ => {
                self.turns.begin_round(self.room);
                UNTIL_WOKEN
            }
        })
    }

    fn ack(&mut self, id: Id) -> Result<(), Failure> {
        self.push(Command::Ack(id))
    }

    fn fail(&mut self, id: Id, _: &FailReason) -> Result<(), Failure> {
        self.push(Command::Fail(id))
    }

    /// A run that is cut short fails its open trees at the last moment, and the child should hear.
    fn close(&mut self) -> Result<(), Failure> {
        let deadline = Instant::now() + self.session.stop_patience();
        while !self.turns.is_idle() && self.session.end().is_none() && Instant::now() < deadline {
            match self.send().and_then(|()| self.session.wait_for_message(deadline)) {
                Ok(Some(FromChild::Sync(_))) => self.on_sync(Time::NEVER),
                Ok(Some(FromChild::Emit(emit))) => {
                    _ = self.session.emit(&emit, |_, _| Ok(Vec::new()))
                }
                Ok(_) => {}
                Err(_) => break,
            }
        }
        self.session.stop();
        Ok(())
    }

    fn hooks(&mut self) -> Option<&mut dyn SpoutHooks<Id>> {
        Some(self)
    }
}

impl SpoutHooks<Id> for ShellSpout {
    fn before_emits(
        &mut self,
        out: &mut SpoutOutputCollector<Id>,
        limit: usize,
    ) -> Result<(), Failure> {
        let now = self.session.task.now();
        while !self.is_done && !self.session.task.mailbox().is_congested() {
            match self.session.next_message()? {
                Some(FromChild::Emit(emit)) => self.on_emit(emit, out),
                Some(FromChild::Sync(_)) => self.on_sync(now),
                Some(FromChild::Done) => self.turns.on_done(),
                Some(_) => {
                    self.session.complain("sent a message that has no meaning from a running spout")
                }
                None => break,
            }
        }
        self.room = limit.saturating_sub(out.pending_count());
        match self.session.end().filter(|_| !self.is_done) {
            Some(End::Exited(status)) if status.success() => {
                (self.is_done, self.turns) = (true, Turns::default());
                self.waker.wake_by_ref();
            }
            Some(end) => return Err(self.session.death_by(end)),
            None => {}
        }
        Ok(())
    }

    fn after_emits(&mut self) -> Result<Time, Failure> {
        self.send()?;
        if self.turns.is_flooded() {
            return Err(self.session.death("emits without end, and hears no verdict"));
        }
        let owes = (self.turns.open() > 0).then_some("the sync that ends its turn");
        self.session.watch(self.session.task.now(), owes)?;
        Ok(self.session.due_at())
    }

    fn is_busy(&self) -> bool {
        !self.turns.is_idle()
    }
}
