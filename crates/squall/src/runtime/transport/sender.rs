//! From a link's outbox to the bytes of one connection.

use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use super::frame::{Encoder, Kind};
use super::link::{Outgoing, PeerClock};
use super::mesh::End;
use super::wire::{self, Control, Inlet, Resume, Status, TaskStatus};
use crate::runtime::queue::Batch;
use crate::time::{Time, nanos};
use crate::tuple::cell::{self, Cell};

const HEARTBEAT: Duration = Duration::from_millis(250);

/// How many bytes of rows are taken at a time, which is all that an ack can find ahead of it here.
const HELPING_BYTES: usize = 128 << 10;

pub(crate) struct Sender {
    end: End,
    encoder: Encoder,
    taken: Vec<Outgoing>,
    status_due_at: Time,
}

impl Sender {
    pub(super) fn new(end: End, encoder: Encoder, resume: Resume) -> Self {
        let taken = vec![Outgoing::Control(Control::Resume(resume))];
        Self { end, encoder, taken, status_due_at: Time::START }
    }

    /// Appends what is to be sent next. If that is nothing, call again when woken, or at the time
    /// that this gives. `None` means that the connection is over.
    pub(crate) fn fill(&mut self, bytes: &mut Vec<u8>) -> Option<Time> {
        let (clock, mut taken) = (self.take()?, std::mem::take(&mut self.taken));
        let encoded = taken.drain(..).try_for_each(|outgoing| self.encode(outgoing, clock, bytes));
        self.taken = taken;
        encoded.inspect_err(|why| self.close(why)).ok().map(|()| self.status_due_at)
    }

    pub(crate) fn close(&self, why: &str) {
        self.end.close(why);
    }

    fn take(&mut self) -> Option<PeerClock> {
        let now = self.end.mesh.run.now();
        let mut guard = self.end.link.outbox();
        let (clock, outbox) = (guard.current(self.end.number)?.clock, &mut *guard);
        self.taken.extend(outbox.urgent.drain(..));
        if !outbox.credits.is_empty() {
            let credits = std::mem::take(&mut outbox.credits).into_iter().collect();
            self.taken.push(Outgoing::Control(Control::Credit(credits)));
        }
        let mut size = 0;
        while let Some(outgoing) = outbox.ordinary.pop_front_if(|_| size < HELPING_BYTES) {
            if let Outgoing::Rows(inlet, batch) = &outgoing {
                *outbox.written.entry(*inlet).or_default() += batch.bytes() as u64;
                size += batch.bytes();
            }
            self.taken.push(outgoing);
        }
        let status_due = std::mem::take(&mut outbox.status_wanted) || now >= self.status_due_at;
        let answers = outbox.peer_asked_at;
        outbox.current(self.end.number)?.sender_idle = self.taken.is_empty() && !status_due;
        drop(guard);
        if status_due {
            // On a multiple, so that the heartbeats of all links share one wake-up.
            self.status_due_at = now.next_multiple_of(HEARTBEAT);
            self.taken.push(Outgoing::Control(Control::Status(self.status(now, answers))));
        }
        Some(clock)
    }

    fn status(&self, now: Time, answers: Time) -> Status {
        let mesh = &self.end.mesh;
        // Trees that wait behind a broken link must not time out, wherever their spouts are.
        let cut_off = mesh.peers.longest_absent().is_some();
        let tasks = mesh.tasks_in(mesh.site.worker).map(|task| {
            let mailbox = mesh.deployment.mailbox(task);
            TaskStatus {
                task,
                waiting_since: mailbox.waiting_since(),
                nanos_per_call: mailbox.executor().nanos_per_call(),
                paused: mailbox.is_paused() || cut_off || !mesh.deployment.has_started(task),
                aligning: mailbox.is_aligning(),
                ended: mesh.peers.has_ended(task),
            }
        });
        let finished = !mesh.peers.unfinished.lock().contains(&mesh.site.worker);
        Status {
            now,
            answers,
            holds_spouts: mesh.deployment.spout_gate().is_held_here(),

            finished,
            all_finished: mesh.peers.have_all_finished(),
            // Read after those two, which a drain may have caused.
            drain_deadline: mesh.run.drain_deadline(),
            incarnation: mesh.peers.incarnation.load(SeqCst),
            tasks: tasks.collect(),
        }
    }

    fn encode(
        &mut self,
        outgoing: Outgoing,
        clock: PeerClock,
        bytes: &mut Vec<u8>,
    ) -> Result<(), String> {
        let cells = |Inlet(task, input), batch: Batch| {
            move |bytes: &mut Vec<u8>| {
                let sent_at = nanos(clock.convert(batch.sent_at) - Time::START);
                let inlet = Cell { low: task.get() as u64 | (input as u64) << 32, high: sent_at };
                let head = [inlet, Cell { low: batch.created_ms, high: 0 }];
                bytes.extend_from_slice(cell::as_bytes(&head));
                bytes.extend_from_slice(cell::as_bytes(batch.cells()));
            }
        };
        let encoder = &mut self.encoder;
        match outgoing {
            Outgoing::Rows(inlet, batch) => encoder.encode(Kind::Rows, bytes, cells(inlet, batch)),
            Outgoing::Acks(spout, batch) => {
                encoder.encode(Kind::Acks, bytes, cells(Inlet(spout, 0), batch))
            }
            Outgoing::State(state) => encoder.encode(Kind::State, bytes, |body| body.extend(state)),
            Outgoing::Control(mut message) => {
                message.convert_times(|time| clock.convert(time));
                encoder.encode(Kind::Control, bytes, |body| wire::encode(&message, body))
            }
        }
    }
}
