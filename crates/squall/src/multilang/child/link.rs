//! The child's way to its host.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use parking_lot::{Condvar, Mutex};

use super::mirror::TaskNumbers;
use crate::component::Failure;
use crate::error::{Error, ErrorKind, Result};
use crate::multilang::protocol::{Handshake, write::Message};
use crate::runtime::Emission;
use crate::tuple::cell::Encoded;
use crate::tuple::{TaskId, Value};

const BUFFERED_BYTES: usize = 32 << 10;

pub(super) struct Link {
    output: Mutex<(File, Vec<u8>)>,
    pub(super) tasks: TaskNumbers,
    /// The host knows what Squall adds to the protocol.
    pub(super) is_squall: bool,
    /// The component is in a turn, at the end of which comes a flush.
    in_turn: AtomicBool,
    /// Held by the emit that waits for task ids, since answers do not say which emit they are for.
    asking: Mutex<()>,
    answer: Mutex<Answer>,
    answered: Condvar,
}

#[derive(Default)]
struct Answer {
    tasks: Option<Vec<TaskId>>,
    host_is_gone: bool,
}

impl Link {
    /// Takes standard output for itself, and answers the handshake.
    pub(super) fn open(handshake: &Handshake) -> io::Result<Arc<Self>> {
        let output = File::from(io::stdout().as_fd().try_clone_to_owned()?);
        rustix::stdio::dup2_stdout(io::stderr())?;
        let pid_file = Path::new(&handshake.pid_dir).join(std::process::id().to_string());
        File::create(&pid_file)
            .map_err(|error| io::Error::other(format!("{}: {error}", pid_file.display())))?;
        let link = Self {
            output: Mutex::new((output, Vec::new())),
            tasks: TaskNumbers::of(&handshake.context),
            is_squall: handshake.context.extensions >= 1,
            in_turn: AtomicBool::new(false),
            asking: Mutex::default(),
            answer: Mutex::default(),
            answered: Condvar::new(),
        };
        link.write(|out| Message::new(out).number("pid", std::process::id()).end());
        link.flush();
        Ok(Arc::new(link))
    }

    /// Blocks while the host does not read, which is how it holds the child back.
    pub(super) fn write<R>(&self, write: impl FnOnce(&mut Vec<u8>) -> R) -> R {
        let mut output = self.output.lock();
        let written = write(&mut output.1);
        let is_full = output.1.len() >= BUFFERED_BYTES;
        drop(output);
        if is_full {
            self.flush();
        }
        written
    }

    pub(super) fn flush(&self) {
        let (file, buffer) = &mut *self.output.lock();
        // A host that is gone has closed the input too, and that ends the child.
        let _ = file.write_all(buffer);
        buffer.clear();
        buffer.shrink_to(2 * BUFFERED_BYTES);
    }

    pub(super) fn begin_turn(&self) {
        self.in_turn.store(true, SeqCst);
    }

    pub(super) fn end_turn(&self) {
        self.in_turn.store(false, SeqCst);
        self.flush();
    }

    pub(super) fn report(&self, failure: &Failure) {
        self.write(|out| Message::command(out, "error").text("msg", &failure.to_string()).end());
        self.flush();
    }

    /// `lineage` is the member that ties the tuple to its trees: a key, and its JSON.
    pub(super) fn emit(
        &self,
        emission: &Emission,
        lineage: Option<(&str, &[u8])>,
    ) -> Result<Vec<TaskId>> {
        let unknown = |task| {
            Error::new(ErrorKind::InvalidEmit, format!("there is no task {task} to emit to"))
        };
        let direct =
            emission.direct.map(|task| self.tasks.to_host(task).ok_or_else(|| unknown(task)));
        let (direct, asking) =
            (direct.transpose()?, emission.wants_tasks.then(|| self.asking.lock()));
        let written = self.write(|out| {
            let mut message = Message::command(out, "emit").text("stream", emission.stream);
            if let Some((key, json)) = lineage {
                message = message.raw(key, json);
            }
            if let Some(task) = direct {
                message = message.number("task", task.get());
            }
            if asking.is_none() {
                message = message.raw("need_task_ids", b"false");
            }
            message
                .tuple(emission.fields.iter().zip(emission.values.iter().map(Encoded::view)))
                .try_end()
        });
        written.map_err(|why| {
            Error::new(ErrorKind::InvalidValue, format!("cannot send a tuple to the host: {why}"))
        })?;
        if asking.is_some() || !self.in_turn.load(SeqCst) {
            self.flush();
        }
        if asking.is_none() {
            return Ok(Vec::new());
        }
        let mut answer = self.answer.lock();
        self.answered
            .wait_while(&mut answer, |answer| answer.tasks.is_none() && !answer.host_is_gone);
        answer
            .tasks
            .take()
            .ok_or_else(|| Error::new(ErrorKind::Stopped, "the multilang host is gone"))
    }

    /// While this holds, the host's messages must be read whatever room there is for them.
    pub(super) fn awaits_task_ids(&self) -> bool {
        self.asking.is_locked() && self.answer.lock().tasks.is_none()
    }

    pub(super) fn on_task_ids(&self, tasks: &Value) {
        let tasks: Vec<TaskId> = tasks.to_serde().unwrap_or_default();
        self.answer.lock().tasks =
            Some(tasks.into_iter().filter_map(|task| self.tasks.to_own(task)).collect());
        self.answered.notify_all();
    }

    pub(super) fn on_hang_up(&self) {
        self.answer.lock().host_is_gone = true;
        self.answered.notify_all();
    }
}
