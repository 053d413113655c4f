//! A process group that cannot outlive this process.
//!
//! Its leader is a guard: a shell that waits on a pipe which only this process holds, and kills the
//! group when that closes. So even `SIGKILL` leaves no orphan, however stuck. The guard also keeps
//! the group's id from being used again.

use std::io::{self, ErrorKind};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process_group};

/// A healthy worker stops by itself when its launcher is gone, and is given a second to.
const GUARD: &str = "trap '' HUP INT TERM; read never; sleep 1; kill -s KILL 0";

/// Dropping it kills every member.
pub(crate) struct Group {
    /// `None` on a system with no shell, where the first member leads.
    guard: Option<Child>,
    id: Option<Pid>,
}

impl Group {
    /// A new group, which `command` will start in. Tell it with [`admit`](Self::admit).
    pub(crate) fn around(command: &mut Command) -> io::Result<Self> {
        let mut guard = Command::new("/bin/sh");
        guard.args(["-c", GUARD, "squall-guard"]).process_group(0);
        guard.env_clear().env("PATH", "/bin:/usr/bin").current_dir("/");
        let guard =
            match guard.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn() {
                Err(error) if error.kind() == ErrorKind::NotFound => None,
                other => Some(other?),
            };
        command.process_group(guard.as_ref().map_or(0, |guard| guard.id() as i32));
        Ok(Self { id: guard.as_ref().map(Pid::from_child), guard })
    }

    pub(crate) fn admit(&mut self, child: &Child) {
        self.id.get_or_insert(Pid::from_child(child));
    }

    pub(crate) fn kill(&mut self) {
        if let Some(id) = self.id.take() {
            let _ = kill_process_group(id, Signal::KILL);
        }
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.kill();
        if let Some(guard) = &mut self.guard {
            let _ = guard.wait();
        }
    }
}
