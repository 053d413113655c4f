//! A child's three pipes, and the thread that waits on them so that its task never has to.

use std::collections::VecDeque;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::process::ExitStatus;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{Errno, ioctl_fionbio, read, write};
use rustix::process::Signal;

use super::output::Output;
use super::process::Process;

const CHUNK: usize = 64 << 10;

/// While this much waits for the task, the child's writes block.
const MOST_RECEIVED: usize = 2 * CHUNK;

/// More than a pipe holds. Only a descendant that has left the group could write on for ever.
const MOST_LAST_CHUNKS: usize = 32;

/// A child flushes each message. Waking for each would cost more than reading it.
const GATHERING_TIME: Duration = Duration::from_micros(500);

/// A pipe's end usually tells of an exit, but not while a grandchild holds the pipe.
const EXIT_CHECK: Duration = Duration::from_millis(500);
const QUICK_EXIT_CHECK: Duration = Duration::from_millis(2);

/// How long a child that has closed a pipe gets to exit, so that its status can be told.
const EXIT_PATIENCE: Duration = Duration::from_secs(3);

#[derive(Clone, Copy, Debug)]
pub(super) enum End {
    Exited(ExitStatus),
    /// It closed the named pipe and ran on, so it was killed.
    Closed(&'static str),
    Stopped,
}

/// Dropping this kills the child and its group.
pub(super) struct Pipes {
    shared: Arc<Shared>,
    thread: Option<JoinHandle<()>>,
}

struct Shared {
    state: Mutex<State>,
    changed: Condvar,
    /// A byte written here makes the thread look at the state.
    bell: OwnedFd,
}

#[derive(Default)]
struct State {
    input: Option<Arc<OwnedFd>>,
    unsent: VecDeque<u8>,
    received: Vec<u8>,
    /// The child has work in hand, and waits for no answer.
    may_gather: bool,
    terminate_at: Option<Instant>,
    kill_at: Option<Instant>,
    end: Option<End>,
}

impl State {
    /// Writes what the pipe will take, and says whether that was anything.
    fn write_some(&mut self) -> bool {
        let before = self.unsent.len();
        while let Some(input) = self.input.as_ref().filter(|_| !self.unsent.is_empty()) {
            match write(input, self.unsent.as_slices().0) {
                Ok(written) => drop(self.unsent.drain(..written)),
                Err(Errno::AGAIN | Errno::INTR) => break,
                Err(_) => self.input = None,
            }
        }
        if self.input.is_none() || self.unsent.is_empty() {
            self.unsent.clear();
            self.unsent.shrink_to(MOST_RECEIVED);
        }
        self.unsent.len() < before
    }
}

impl Pipes {
    /// `wake` is called when there is more to receive, more room to send, or an end.
    pub(super) fn open(
        process: Process,
        [input, output, errors]: [OwnedFd; 3],
        text: Arc<Output>,
        wake: impl Fn() + Send + 'static,
    ) -> io::Result<Self> {
        let (rung, bell) = io::pipe()?;
        let (rung, bell) = (OwnedFd::from(rung), OwnedFd::from(bell));
        for pipe in [&input, &output, &errors, &rung, &bell] {
            ioctl_fionbio(pipe, true)?;
        }
        let state = Mutex::new(State { input: Some(Arc::new(input)), ..State::default() });
        let shared = Arc::new(Shared { state, changed: Condvar::new(), bell });
        let pump = Pump {
            shared: shared.clone(),
            output: Some(output),
            errors: Some(errors),
            rung,
            text,
            chunk: vec![0; CHUNK],
            wake: Box::new(wake),
        };
        let thread =
            thread::Builder::new().name("squall-child".into()).spawn(|| pump.run(process))?;
        Ok(Self { shared, thread: Some(thread) })
    }

    /// Gives the number of bytes that the child has yet to take.
    pub(super) fn send(&self, bytes: &[u8], may_gather: bool) -> usize {
        let mut state = self.shared.state.lock();
        state.may_gather = may_gather;
        let was_waiting = !state.unsent.is_empty();
        state.unsent.extend(bytes);
        if !was_waiting && !bytes.is_empty() {
            state.write_some();
            if !state.unsent.is_empty() || state.input.is_none() {
                self.ring();
            }
        }
        state.unsent.len()
    }

    /// Hands over what has come. After an end, nothing more will.
    pub(super) fn receive(&self, take: impl FnOnce(&[u8])) -> Option<End> {
        let mut state = self.shared.state.lock();
        if state.received.len() >= MOST_RECEIVED {
            self.ring();
        }
        take(&state.received);
        state.received.clear();
        state.end
    }

    /// Waits for something to receive, or an end.
    pub(super) fn wait(&self, longest: Duration) {
        let is_quiet = |state: &mut State| state.received.is_empty() && state.end.is_none();
        self.shared.changed.wait_while_for(&mut self.shared.state.lock(), is_quiet, longest);
    }

    /// Closes the child's input. `SIGTERM` follows after `patience`, and `SIGKILL` after half as
    /// long again.
    pub(super) fn stop(&self, patience: Duration) {
        let (mut state, terminate_at) = (self.shared.state.lock(), Instant::now() + patience);
        state.input = None;
        (state.terminate_at, state.kill_at) =
            (Some(terminate_at), Some(terminate_at + patience / 2));
        self.ring();
    }

    /// Returns when the child is dead and all that it wrote has been read.
    pub(super) fn kill(&mut self) {
        self.stop(Duration::ZERO);
        let _ = self.thread.take().map(JoinHandle::join);
    }

    fn ring(&self) {
        let _ = write(&self.shared.bell, &[0]);
    }
}

impl Drop for Pipes {
    fn drop(&mut self) {
        self.kill();
    }
}

struct Pump {
    shared: Arc<Shared>,
    output: Option<OwnedFd>,
    errors: Option<OwnedFd>,
    rung: OwnedFd,
    text: Arc<Output>,
    chunk: Vec<u8>,
    wake: Box<dyn Fn() + Send>,
}

impl Pump {
    fn run(mut self, mut process: Process) {
        let end = self.until_end(&mut process);
        drop(process);
        for _ in 0..MOST_LAST_CHUNKS {
            if self.read_output() + self.read_errors() == 0 {
                break;
            }
        }
        self.text.end();
        self.shared.state.lock().end = Some(end);
        self.notify();
    }

    fn until_end(&mut self, process: &mut Process) -> End {
        let (mut checked_at, mut closed_at) = (Instant::now(), None);
        loop {
            let (now, mut state) = (Instant::now(), self.shared.state.lock());
            if state.kill_at.is_some_and(|at| at <= now) {
                return End::Stopped;
            }
            if state.terminate_at.take_if(|at| *at <= now).is_some() {
                process.signal(Signal::TERM);
            }
            let closed = state.input.is_none().then_some("input");
            let closed = self.output.is_none().then_some("output").or(closed);
            let interval = closed.map_or(EXIT_CHECK, |_| QUICK_EXIT_CHECK);
            if now - checked_at >= interval {
                checked_at = now;
                if let Some(status) = process.exit_status() {
                    return End::Exited(status);
                }
            }
            let has_room = state.received.len() < MOST_RECEIVED;
            if let Some(pipe) = closed.filter(|_| state.kill_at.is_none() && has_room) {
                if now - *closed_at.get_or_insert(now) > EXIT_PATIENCE {
                    return End::Closed(pipe);
                }
            } else {
                closed_at = None;
            }
            let input = state.input.clone().filter(|_| !state.unsent.is_empty());
            let may_gather = state.may_gather;
            drop(state);
            if (1..CHUNK / 4).contains(&self.move_bytes(input, has_room, interval)) && may_gather {
                thread::sleep(GATHERING_TIME);
            }
        }
    }

    /// Waits until a pipe is ready. Gives the number of bytes that came on the child's output.
    fn move_bytes(
        &mut self,
        input: Option<Arc<OwnedFd>>,
        has_room: bool,
        longest: Duration,
    ) -> usize {
        let watched = [
            (Some(&self.rung), PollFlags::IN),
            (input.as_deref(), PollFlags::OUT),
            (self.errors.as_ref(), PollFlags::IN),
            (self.output.as_ref().filter(|_| has_room), PollFlags::IN),
        ];
        let open = watched.iter().filter_map(|(pipe, flags)| Some(PollFd::new((*pipe)?, *flags)));
        let mut polled: smallvec::SmallVec<[PollFd; 4]> = open.collect();
        let _ = poll(&mut polled, Timespec::try_from(longest).ok().as_ref());
        let mut events = polled.into_iter().map(|pipe| !pipe.revents().is_empty());
        let [rung, input, errors, output] =
            watched.map(|(pipe, _)| pipe.and_then(|_| events.next()) == Some(true));
        drop(events);
        if rung {
            let _ = read(&self.rung, &mut self.chunk);
        }
        if input && self.shared.state.lock().write_some() {
            (self.wake)();
        }
        if errors {
            self.read_errors();
        }
        if output { self.read_output() } else { 0 }
    }

    fn read_errors(&mut self) -> usize {
        let bytes = read_some(&mut self.errors, &mut self.chunk);
        self.text.on_errors(bytes);
        bytes.len()
    }

    fn read_output(&mut self) -> usize {
        let length = read_some(&mut self.output, &mut self.chunk).len();
        let mut state = self.shared.state.lock();
        let is_news = state.received.is_empty() && length > 0;
        state.received.extend_from_slice(&self.chunk[..length]);
        drop(state);
        if is_news {
            self.notify();
        }
        length
    }

    fn notify(&self) {
        self.shared.changed.notify_all();
        (self.wake)();
    }
}

/// Forgets the pipe at its end.
fn read_some<'a>(pipe: &mut Option<impl AsFd>, chunk: &'a mut [u8]) -> &'a [u8] {
    match pipe.as_ref().map(|pipe| read(pipe, &mut *chunk)) {
        Some(Ok(length @ 1..)) => return &chunk[..length],
        Some(Err(Errno::AGAIN | Errno::INTR)) => {}
        _ => *pipe = None,
    }
    &[]
}
