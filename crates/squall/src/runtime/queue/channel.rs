//! One task's way to another, with the credit that bounds it.
//!
//! A sender whose channel is over its credit takes no more input until the receiver has read half
//! of it. That stops it between calls, which costs nothing. Only a single call that emits past the
//! cap has to wait inside `emit`.
//!
//! A channel between two workers exists in both. The receiver's twin is sent what arrives, and passes
//! its credit back.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use parking_lot::{Condvar, Mutex, MutexGuard};

use super::{AckMessage, Batch, Mailbox, Message, SpoutGate};
use crate::component::Watermark;
use crate::config::Settings;
use crate::runtime::markers::Marker;
use crate::runtime::scheduler::Fault;
use crate::runtime::transport::Inlet;
use crate::time::Time;
use crate::tuple::cell::CELL_BYTES;

/// What a channel carries, and so what happens when it is full.
pub(crate) enum Flow {
    /// Tuples. A full channel holds its sender back.
    Forward,
    /// Tuples that close a cycle, where holding the sender back could deadlock. They go ahead of
    /// other input, and a full channel holds the spouts back instead.
    Backward(Arc<SpoutGate>),
    /// Ack updates, which never wait: they are bounded by the tuples that cause them.
    Acks,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    pub(crate) credit_bytes: usize,
    pub(crate) cap_bytes: usize,
    pub(crate) page_cells: usize,
}

impl Limits {
    pub(crate) const ACKS: Self =
        Self { credit_bytes: usize::MAX, cap_bytes: usize::MAX, page_cells: 512 };

    /// The limits of each of a task's `fan_out` channels to one component. They shrink as the
    /// channels multiply, so that memory does not grow with the square of the parallelism.
    pub(crate) fn new(
        settings: &Settings,
        fan_out: usize,
        closes_cycle: bool,
        remote: bool,
    ) -> Self {
        // Each batch to another worker costs system calls, and its credit takes longer to return.
        let scale = if remote { 4 } else { 1 };
        let usual = scale * ((512 << 10) / fan_out).clamp(16 << 10, 256 << 10);
        let credit_bytes = settings.queue_bytes.unwrap_or(usual);
        let cap_bytes = if closes_cycle {
            settings.cycle_bytes / fan_out
        } else {
            credit_bytes.saturating_mul(4)
        };
        Self {
            credit_bytes,
            cap_bytes,
            page_cells: (credit_bytes / 8 / CELL_BYTES).clamp(4, scale * 2048),
        }
    }
}

pub(crate) struct Channel {
    sender: Arc<Mailbox>,
    receiver: Arc<Mailbox>,
    /// This channel's position among the receiver's inputs.
    input: usize,
    flow: Flow,
    limits: Limits,
    /// Changed only under the lock of `state`.
    queued_bytes: AtomicUsize,
    state: Mutex<State>,
    room: Condvar,
}

#[derive(Default)]
struct State {
    full: bool,
    /// No rows have followed the last flush marker.
    dry: bool,
    ended: bool,
    watermark: Option<Watermark>,
    sent_bytes: u64,
    /// Bytes read since a remote sender was last made to hear of it.
    untold_bytes: usize,
}

impl Channel {
    pub(crate) fn new(
        sender: Arc<Mailbox>,
        receiver: Arc<Mailbox>,
        input: usize,
        flow: Flow,
        limits: Limits,
    ) -> Arc<Self> {
        let (queued_bytes, state, room) = Default::default();
        Arc::new(Self { sender, receiver, input, flow, limits, queued_bytes, state, room })
    }

    pub(crate) fn sender(&self) -> &Mailbox {
        &self.sender
    }

    pub(crate) fn receiver(&self) -> &Mailbox {
        &self.receiver
    }

    pub(crate) fn limits(&self) -> Limits {
        self.limits
    }

    pub(crate) fn queued_bytes(&self) -> usize {
        self.queued_bytes.load(Ordering::Relaxed)
    }

    /// All bytes ever sent.
    pub(crate) fn sent_bytes(&self) -> u64 {
        self.state.lock().sent_bytes
    }

    pub(crate) fn closes_cycle(&self) -> bool {
        matches!(self.flow, Flow::Backward(_))
    }

    pub(crate) fn is_past_cap(&self) -> bool {
        self.queued_bytes() > self.limits.cap_bytes
    }

    pub(crate) fn send(&self, batch: Batch) {
        let driver = self.sender.executor().driver();
        let dropped = self.receiver.link().is_none() && driver.injects(Fault::Drop);
        match self.flow {
            Flow::Acks if dropped => return,
            Flow::Acks => return self.receiver.post_ack(AckMessage::Batch(batch)),
            _ => {}
        }
        let mut state = self.state.lock();
        state.dry = false;
        state.watermark.iter_mut().for_each(|watermark| watermark.idle = false);
        state.sent_bytes += batch.bytes() as u64;
        let queued = self.queued_bytes() + batch.bytes();
        self.queued_bytes.store(queued, Ordering::Relaxed);
        if queued > self.limits.credit_bytes && !std::mem::replace(&mut state.full, true) {
            match &self.flow {
                Flow::Backward(spouts) => spouts.hold(),
                _ => self.sender.output_filled(),
            }
        }
        let input = self.input;
        let message = if dropped {
            Message::Gap { input, lost: batch }
        } else {
            Message::Rows { input, batch }
        };
        self.receiver.put(message, self.closes_cycle());
        drop(state);
        self.receiver.executor().wake_to_receive();
    }

    /// Sends a marker after the rows sent so far. Markers need no credit. A flush is left out if
    /// no rows have followed the last one.
    pub(crate) fn send_marker(&self, marker: Marker) {
        let mut state = self.state.lock();
        match marker {
            Marker::Flush if std::mem::replace(&mut state.dry, true) => return,
            Marker::End => state.ended = true,
            Marker::Watermark(watermark) => state.watermark = Some(watermark),
            _ => {}
        }
        self.receiver.put(Message::Marker { input: self.input, marker }, false);
        drop(state);
        self.receiver.wake();
    }

    /// Sends again the markers that still hold, for a receiver that may have missed them.
    pub(crate) fn restate_markers(&self) {
        let state = self.state.lock();
        let watermark = state.watermark.map(Marker::Watermark);
        let markers =
            [watermark, state.dry.then_some(Marker::Flush), state.ended.then_some(Marker::End)];
        for marker in markers.into_iter().flatten() {
            self.receiver.put(Message::Marker { input: self.input, marker }, false);
        }
    }

    /// Counts bytes that the sender's forerunner sent as sent and read.
    pub(crate) fn inherit(&self, bytes: u64) {
        self.state.lock().sent_bytes += bytes;
    }

    /// Counts what a remote sender has written, and has not come, as sent and read. Then tells it
    /// its credit again.
    pub(crate) fn write_off_up_to(&self, written: u64, now: Time) {
        let mut state = self.state.lock();
        let bytes = written.saturating_sub(state.sent_bytes);
        if bytes > 0 {
            state.sent_bytes = written;
            self.receiver.put(Message::Missed { input: self.input, bytes, noticed_at: now }, false);
        }
        self.tell_credit(&mut state, true);
        drop(state);
        self.receiver.wake();
    }

    fn tell_credit(&self, state: &mut State, pressing: bool) {
        if let Some(link) = self.sender.link().filter(|_| state.sent_bytes > 0) {
            let bytes_read = state.sent_bytes - self.queued_bytes() as u64;
            link.give_credit(Inlet(self.receiver.task(), self.input), bytes_read, pressing);
            state.untold_bytes *= usize::from(!pressing);
        }
    }

    /// Gives back the credit for bytes that the receiver has read.
    pub(crate) fn repay(&self, bytes: usize) {
        self.repay_in(self.state.lock(), bytes);
    }

    /// As [`repay`](Self::repay), given all that a remote receiver has ever read.
    pub(crate) fn repay_up_to(&self, bytes_read: u64) {
        let state = self.state.lock();
        let unread = state.sent_bytes.saturating_sub(bytes_read);
        self.repay_in(state, (self.queued_bytes() as u64).saturating_sub(unread) as usize);
    }

    fn repay_in(&self, mut state: MutexGuard<State>, bytes: usize) {
        let queued = self.queued_bytes() - bytes;
        self.queued_bytes.store(queued, Ordering::Relaxed);
        if self.sender.link().is_some() {
            // A sender resumes at half its credit, so it is never left waiting for less than this.
            state.untold_bytes += bytes;
            let pressing = state.untold_bytes > self.limits.credit_bytes / 4;
            self.tell_credit(&mut state, pressing);
        }
        if queued <= self.limits.credit_bytes / 2 && std::mem::take(&mut state.full) {
            drop(state);
            self.room.notify_all();
            match &self.flow {
                Flow::Backward(spouts) => spouts.release(),
                _ => self.sender.output_drained(),
            }
        }
    }

    /// Blocks until the channel is no longer full, or its receiver is gone.
    pub(crate) fn wait_for_room(&self) {
        const RECHECK_RECEIVER: Duration = Duration::from_millis(50);
        if !self.sender.executor().driver().prepare_to_block() {
            return;
        }
        let mut state = self.state.lock();
        // A receiver that is aligning may be waiting for another task of the sender's executor.
        while state.full && !self.receiver.is_closed() && !self.receiver.is_aligning() {
            self.room.wait_for(&mut state, RECHECK_RECEIVER);
        }
    }
}
