//! A place for one worker, which it keeps running.
//!
//! The [`machine`] decides, and the [`driver`] does it, on a thread for each slot.

mod driver;
mod history;
mod machine;
mod port;
#[cfg(test)]
mod tests;

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{self, SyncSender};
use std::thread::JoinHandle;

use parking_lot::Mutex;
use squall::internal::Assignment;

use self::driver::{Driver, Input};
use self::machine::Event;
use super::Workshop;
use crate::launcher::{WantedWorker, WorkerState};
use crate::{StartError, Wake};

/// Where a slot is.
#[derive(Clone, Debug)]
pub struct SlotOptions {
    /// The [`Node::id`](crate::launcher::Node::id).
    pub node: String,
    /// The name or address that peers reach its worker by.
    pub host: String,
    /// What its worker listens on. Port 0 takes a free one.
    pub listen: SocketAddr,
    /// Where it remembers its worker.
    pub file: PathBuf,
}

/// A place for one worker. Dropping it stops the worker gracefully, and waits for that.
///
/// It starts nothing before [`want`](Self::want) or [`resume`](Self::resume).
pub struct WorkerSlot {
    inputs: SyncSender<Input>,
    status: Arc<Mutex<Status>>,
    thread: Option<JoinHandle<()>>,
}

#[derive(Clone, Default)]
struct Status {
    worker: Option<WorkerState>,
    /// Its worker's, while that has a process which reports.
    crew: Option<Crew>,
    obstacle: Option<String>,
}

/// The workers that run together.
#[derive(Clone, PartialEq)]
struct Crew {
    topology: String,
    layout: u64,
    size: usize,
}

impl Crew {
    fn of(Assignment { id, layout, peers, .. }: &Assignment) -> Self {
        Self { topology: id.clone(), layout: *layout, size: peers.len() }
    }
}

/// Closes slots. A worker that leaves its peers cannot have its bolts finish, so a topology whose
/// workers are all in these slots is drained instead.
pub(super) fn close_together(slots: &[&WorkerSlot]) {
    let crews = Vec::from_iter(slots.iter().map(|slot| slot.status.lock().crew.clone()));
    let is_whole = |crew: &Crew| {
        crew.size > 1 && crews.iter().flatten().filter(|other| *other == crew).count() == crew.size
    };
    // A drain spreads from worker to worker, so every slot must expect it before any orders it.
    let (receipt, receipts) = mpsc::sync_channel(0);
    for (slot, crew) in slots.iter().zip(&crews) {
        if crew.as_ref().is_some_and(is_whole) {
            slot.tell(Event::PeersAreClosing);
            let _ = slot.inputs.send(Input::Receipt(receipt.clone()));
        }
    }
    drop(receipt);
    let _ = receipts.recv();
    slots.iter().for_each(|slot| slot.close());
}

impl WorkerSlot {
    /// `wake` is called when the slot changes in more than its counts.
    pub fn open(
        options: SlotOptions,
        workshop: Arc<Workshop>,
        wake: Wake,
    ) -> Result<Self, StartError> {
        let ((inputs, received), status) =
            (mpsc::sync_channel(64), Arc::<Mutex<Status>>::default());
        let driver = Driver::new(options, workshop, inputs.clone(), status.clone(), wake);
        let thread = super::spawn("squall-slot", move || driver.run(&received))?;
        Ok(Self { inputs, status, thread: Some(thread) })
    }

    /// Says what should run here. Any other worker is stopped first.
    pub fn want(&self, worker: Option<WantedWorker>) {
        self.tell(Event::Ordered(worker.map(Box::new)));
    }

    /// Runs the worker that it remembers, if any.
    pub fn resume(&self) {
        self.tell(Event::Resumed);
    }

    /// How the wanted worker stands.
    pub fn state(&self) -> Option<WorkerState> {
        self.status.lock().worker.clone()
    }

    /// What keeps any worker from running here, such as a port that stays taken.
    pub fn obstacle(&self) -> Option<String> {
        self.status.lock().obstacle.clone()
    }

    /// Sends the worker SIGTERM, and starts no other. It stays remembered. This does not wait.
    pub fn close(&self) {
        self.tell(Event::Closing);
    }

    /// Whether it has been closed, and its process is gone.
    pub fn is_closed(&self) -> bool {
        self.thread.as_ref().is_none_or(JoinHandle::is_finished)
    }

    fn tell(&self, event: Event) {
        let _ = self.inputs.send(Input::Event(event));
    }
}

impl Drop for WorkerSlot {
    fn drop(&mut self) {
        self.close();
        self.thread.take().map(JoinHandle::join);
    }
}
