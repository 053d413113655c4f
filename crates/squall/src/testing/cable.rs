//! The simulated connection between two workers. It carries the bytes that TCP would, in pieces of
//! any size, and now and then breaks or damages them.

use std::collections::VecDeque;
use std::sync::Arc;
use std::task::{Wake, Waker};
use std::time::Duration;

use super::world::World;
use crate::local::Submission;
use crate::runtime::{
    Driver, Executor, Fault, Handshake, Mesh, Progress, Receiver, Sender, Task, Turn,
};
use crate::time::Time;

const REDIAL: Duration = Duration::from_millis(3);

pub(super) struct Cable {
    world: Arc<World>,
    submission: Arc<Submission>,
    workers: [usize; 2],
    waker: Waker,
    /// Each end notices by itself that the connection is over.
    ends: [Option<(Sender, Receiver)>; 2],
    /// What each end has sent, and the other has yet to get.
    under_way: [VecDeque<u8>; 2],
    cut: bool,
}

struct WakeExecutor(Arc<Executor>);

impl Wake for WakeExecutor {
    fn wake(self: Arc<Self>) {
        self.0.wake();
    }
}

impl Cable {
    /// Joins each worker of the submission to each other.
    pub(super) fn lay_all(world: &Arc<World>, submission: &Arc<Submission>) {
        let count = submission.runs().len();
        for workers in (0..count).flat_map(|second| (0..second).map(move |first| [first, second])) {
            let executor = Executor::new(world.clone());
            executor.start(vec![Box::new(Self {
                world: world.clone(),
                submission: submission.clone(),
                workers,
                waker: Arc::new(WakeExecutor(executor.clone())).into(),
                ends: [None, None],
                under_way: Default::default(),
                cut: false,
            })]);
        }
    }

    fn connect(&mut self) -> Option<()> {
        let runs = self.submission.runs();
        let meshes: [Arc<Mesh>; 2] = [runs[self.workers[0]].mesh()?, runs[self.workers[1]].mesh()?];
        let mut handshakes = meshes.map(Handshake::new);
        let greetings = [0, 1].map(|end| handshakes[end].greet(self.workers[1 - end]));
        for (end, mut handshake) in handshakes.into_iter().enumerate() {
            let theirs =
                handshake.read_greeting(&mut &greetings[1 - end].as_ref().ok()?[..]).ok()?;
            self.ends[end] = handshake.admit(&theirs, self.waker.clone()).ok();
        }
        (self.under_way, self.cut) = Default::default();
        Some(())
    }

    /// Moves some bytes from one end towards the other. Gives the time to do so again.
    fn carry(&mut self, from: usize) -> Time {
        let (mut bytes, mut again_at) = (Vec::new(), Time::NEVER);
        if let Some((sender, _)) = &mut self.ends[from] {
            match sender.fill(&mut bytes) {
                Some(due_at) if bytes.is_empty() => again_at = due_at,
                Some(_) => again_at = Time::START,
                None => self.ends[from] = None,
            }
        }
        let (sender_is_gone, under_way) = (self.ends[from].is_none(), &mut self.under_way[from]);
        if !bytes.is_empty() && self.world.injects(Fault::Disconnect) {
            let at = self.world.below(2 * bytes.len() as u64) as usize;
            match bytes.get_mut(at) {
                Some(byte) => *byte ^= 1 << self.world.below(8),
                None => self.cut = true,
            }
        }
        under_way.extend(bytes);
        if self.cut {
            under_way.clear();
        }
        let Some((_, receiver)) = &mut self.ends[1 - from] else {
            under_way.clear();
            return again_at;
        };
        if under_way.is_empty() && (self.cut || sender_is_gone) {
            if self.world.below(4) == 0 {
                receiver.close("broken by the simulation");
            }
            return Time::START;
        }
        let size = self.world.below(2 * under_way.len() as u64 + 1);
        let mut piece = std::io::Read::take(&mut *under_way, size);
        while receiver.read_from(&mut piece).is_ok_and(|read| read > 0) && receiver.deliver() {}
        if under_way.is_empty() { again_at } else { Time::START }
    }
}

impl Task for Cable {
    fn turn(&mut self, turn: &mut Turn) -> Progress {
        if self.submission.wait(Duration::ZERO).is_some() {
            return Progress::Done;
        }
        if self.ends.iter().all(Option::is_none) {
            self.connect();
        }
        match self.carry(0).min(self.carry(1)) {
            _ if self.ends.iter().all(Option::is_none) => Progress::IdleUntil(turn.now + REDIAL),
            again_at if again_at <= turn.now => Progress::Again,
            again_at => Progress::IdleUntil(again_at),
        }
    }
}
