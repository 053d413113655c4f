//! Carries what a child prints to a sink, and remembers the end of it.

use std::io::{self, ErrorKind, Read};
use std::process::{Command, Stdio};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use parking_lot::Mutex;
use squall::internal::mask_text;

const TAIL_BYTES: usize = 4096;
const TAIL_LINES: usize = 20;
/// A descendant that left the process group may hold the pipe open for ever.
const LAST_WORDS_WAIT: Duration = Duration::from_millis(500);

pub(crate) const NO_LAST_WORDS: &str = "; it printed nothing";

/// Takes the bytes of a log.
pub type Sink = Arc<dyn Fn(&[u8]) + Send + Sync>;

pub(crate) struct Output {
    tail: Arc<Mutex<Vec<u8>>>,
    /// Nothing is sent: it disconnects when all has been read.
    ended: mpsc::Receiver<()>,
}

impl Output {
    /// Both streams share a pipe, which keeps their order. `on_end` is called once it has closed,
    /// for which `command` must be dropped too.
    pub(crate) fn capture(
        command: &mut Command,
        sink: Sink,
        on_end: impl FnOnce() + Send + 'static,
    ) -> io::Result<Self> {
        let (mut reader, writer) = io::pipe()?;
        command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
        let (tail, (end, ended)) = (Arc::new(Mutex::new(Vec::new())), mpsc::channel());
        let output = Self { tail: tail.clone(), ended };
        std::thread::Builder::new().name("squall-output".to_owned()).spawn(move || {
            let mut buffer = vec![0; 64 << 10];
            loop {
                let bytes = match reader.read(&mut buffer) {
                    Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                    Ok(0) | Err(_) => break,
                    Ok(read) => &buffer[..read],
                };
                sink(bytes);
                let mut tail = tail.lock();
                tail.extend_from_slice(bytes);
                let excess = tail.len().saturating_sub(TAIL_BYTES);
                tail.drain(..excess);
            }
            drop(end);
            on_end();
        })?;
        Ok(output)
    }

    /// The last lines, as words to follow a failure. Call it once the child has ended.
    pub(crate) fn last_words(&self) -> String {
        let _ = self.ended.recv_timeout(LAST_WORDS_WAIT);
        let text = mask_text(&String::from_utf8_lossy(&self.tail.lock()));
        let lines: Vec<_> = text.lines().filter(|line| !line.trim().is_empty()).collect();
        match &lines[lines.len().saturating_sub(TAIL_LINES)..] {
            [] => NO_LAST_WORDS.to_owned(),
            last => format!("; its last output was:\n  {}", last.join("\n  ")),
        }
    }
}
