//! Joins what several workers print, so that no line of one is cut by another's.
//!
//! A pipe keeps only small writes whole, and a file none that the system cuts short. So each worker
//! gets a pipe of its own, and a thread passes on whole lines.

use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::AsFd;
use std::process::ExitStatus;
use std::sync::{Arc, OnceLock};
use std::thread::JoinHandle;

use parking_lot::Mutex;
use rustix::event::{PollFd, PollFlags, Timespec, poll};

/// A longer line is passed on in parts.
const MAX_LINE_BYTES: usize = 2 * crate::tuple::MAX_TUPLE_BYTES;
/// How much is read after the worker's end, which is more than a pipe holds.
const MAX_LATE_BYTES: usize = 2 << 20;
const POLL: Timespec = Timespec { tv_sec: 0, tv_nsec: 100_000_000 };

/// Set once the worker has ended. A process that it started may keep its pipe open for longer.
pub(super) type Exit = Arc<OnceLock<ExitStatus>>;

/// One stream that all workers write to.
#[derive(Clone)]
pub(super) struct Relay {
    stream: Arc<Mutex<dyn Write + Send>>,
    failure: Arc<OnceLock<io::Error>>,
}

impl Relay {
    pub(super) fn to(stream: impl Write + Send + 'static) -> Self {
        Self { stream: Arc::new(Mutex::new(stream)), failure: Arc::default() }
    }

    /// Why the stream cannot be written. The workers' pipes are then closed too.
    pub(super) fn failure(&self) -> Option<&io::Error> {
        self.failure.get()
    }

    pub(super) fn start(
        &self,
        pipe: impl Read + AsFd + Send + 'static,
        exit: Exit,
    ) -> io::Result<JoinHandle<()>> {
        let relay = self.clone();
        std::thread::Builder::new().name("squall-relay".into()).spawn(move || {
            if let Err(error) = relay.pass_on(pipe, &exit) {
                let _ = relay.failure.set(error);
            }
        })
    }

    fn pass_on(&self, mut pipe: impl Read + AsFd, exit: &Exit) -> io::Result<()> {
        let (mut unended, mut chunk, mut late) = (Vec::new(), vec![0; 64 << 10], 0);
        while late < MAX_LATE_BYTES {
            let has_ended = exit.get().is_some();
            let read = match poll(&mut [PollFd::new(&pipe, PollFlags::IN)], Some(&POLL)) {
                Ok(0) if has_ended => break,
                Ok(0) | Err(rustix::io::Errno::INTR) => continue,
                _ => match pipe.read(&mut chunk) {
                    Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                    Ok(0) | Err(_) => break,
                    Ok(count) => &chunk[..count],
                },
            };
            late += if has_ended { read.len() } else { 0 };
            let line_end = memchr::memrchr(b'\n', read).map(|at| unended.len() + at + 1);
            unended.extend_from_slice(read);
            if let Some(end) =
                line_end.or((unended.len() > MAX_LINE_BYTES).then_some(unended.len()))
            {
                self.write(&unended[..end])?;
                unended.drain(..end);
            }
        }
        // What a killed worker had half written is no record, and is written again by its successor.
        if !unended.is_empty() && exit.wait().code().is_some() {
            unended.push(b'\n');
            self.write(&unended)?;
        }
        Ok(())
    }

    fn write(&self, lines: &[u8]) -> io::Result<()> {
        let mut stream = self.stream.lock();
        stream.write_all(lines).and_then(|()| stream.flush())
    }
}
