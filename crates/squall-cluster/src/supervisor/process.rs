//! One run of a package's program.

use std::io::{self, ErrorKind};
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use squall::internal::WorkerProcess;

use crate::child::{Group, Output, Sink};
use crate::package::loader_of;

const STATIC_BUILD: &str = "build it statically, with `cargo build --release --target";

/// Dropping it kills the program and all that it started.
pub(super) struct Process {
    group: Group,
    pub(super) worker: WorkerProcess,
    output: Output,
}

impl Process {
    /// `on_end` is called when its output closes, which is a sign that it has exited.
    pub(super) fn spawn(
        mut command: Command,
        sink: Sink,
        on_end: impl FnOnce() + Send + 'static,
    ) -> Result<Self, String> {
        let unstarted = |error| format!("cannot start a process: {error}");
        let mut group = Group::around(&mut command).map_err(unstarted)?;
        let output = Output::capture(&mut command, sink, on_end).map_err(unstarted)?;
        let mut worker = spawn_when_free(&mut command)
            .map_err(|error| explain(Path::new(command.get_program()), &error))?;
        group.admit(worker.child());
        Ok(Self { group, worker, output })
    }

    pub(super) fn terminate(&mut self) {
        // Once it is reaped, its pid may be another's.
        if let Ok(None) = self.worker.child().try_wait() {
            let _ = kill_process(Pid::from_child(self.worker.child()), Signal::TERM);
        }
    }

    pub(super) fn kill(&mut self) {
        self.group.kill();
        let _ = self.worker.child().kill();
    }

    /// Ends it, and gives its last output as words to follow a failure.
    pub(super) fn last_words(mut self) -> String {
        self.kill();
        let words = self.output.last_words();
        match words.contains("GLIBC_") || words.contains("error while loading shared libraries") {
            true => {
                format!("{words}\nthis machine lacks a library that it was built for; {}", advice())
            }
            false => words,
        }
    }
}

/// A file that was just written is busy until the children of other threads have come to `exec`.
fn spawn_when_free(command: &mut Command) -> io::Result<WorkerProcess> {
    for _ in 0..100 {
        match WorkerProcess::spawn(command) {
            Err(error) if error.kind() == ErrorKind::ExecutableFileBusy => {}
            outcome => return outcome,
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    WorkerProcess::spawn(command)
}

fn explain(program: &Path, error: &io::Error) -> String {
    let name = program.file_name().unwrap_or_default().display();
    match (error.kind(), loader_of(program)) {
        (ErrorKind::NotFound, Some(loader)) if loader.contains("/ld-") => {
            format!("{name} needs the loader {loader}, which this machine lacks; {}", advice())
        }
        (ErrorKind::NotFound, Some(interpreter)) => {
            format!("{name} needs the interpreter {interpreter}, which this machine lacks")
        }
        (ErrorKind::PermissionDenied, _) => {
            format!("cannot start {}: {error}; is it on a disk mounted noexec?", program.display())
        }
        _ => format!("cannot start {}: {error}", program.display()),
    }
}

fn advice() -> String {
    format!("{STATIC_BUILD} {}`", crate::package::Platform::here().rust_target())
}
