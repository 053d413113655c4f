//! Starting a child, and making sure that it and its descendants end.
//!
//! Each child joins a new process group, where a terminal's Ctrl-C does not reach it. The group's
//! leader is a guard: a shell that waits on a pipe which only this process holds, and kills the
//! group when that closes. So even `SIGKILL` leaves nothing behind. Linux's parent-death signal
//! would reach no grandchild, and would come when the thread that spawned the child ends.

use std::collections::BTreeMap;
use std::fs::{self, DirBuilder};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::DirBuilderExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use crate::multilang::ShellComponent;

/// It is told the child's pid, in case the child moves to a group of its own.
const GUARD: &str = r#"trap '' HUP INT TERM; read child; read never
kill -s KILL -- "-$child" "$child"; rm -rf -- "$1"; kill -s KILL 0"#;

pub(super) struct Process {
    child: Child,
    status: Option<ExitStatus>,
    group: Group,
}

struct Group {
    /// `None` on a system with no shell, where the child leads the group.
    guard: Option<Child>,
    pid_dir: PathBuf,
}

impl Process {
    /// Also gives the child's standard input, output and error.
    pub(super) fn spawn(
        shell: &ShellComponent,
        environment: &BTreeMap<String, String>,
    ) -> Result<(Self, [OwnedFd; 3]), String> {
        let (program, arguments) = shell.argv().split_first().ok_or("the command is empty")?;
        let mut command = Command::new(locate(program, shell.get_current_dir())?);
        command.args(arguments).envs(environment).envs(shell.get_envs());
        if let Some(directory) = shell.get_current_dir() {
            command.current_dir(directory);
        }
        let mut group = Group::new()?;
        command.process_group(group.guard.as_ref().map_or(0, |guard| guard.id() as i32));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().map_err(|error| explain(&error, &command))?;
        if let Some(guard) = group.guard.as_mut().and_then(|guard| guard.stdin.as_mut()) {
            let _ = writeln!(guard, "{}", child.id());
        }
        let pipes = (child.stdin.take(), child.stdout.take(), child.stderr.take());
        let (Some(input), Some(output), Some(errors)) = pipes else {
            unreachable!("all are piped")
        };
        Ok((Self { child, status: None, group }, [input.into(), output.into(), errors.into()]))
    }

    /// Where the protocol has the child leave a file named after its pid.
    pub(super) fn pid_dir(&self) -> &Path {
        &self.group.pid_dir
    }

    pub(super) fn exit_status(&mut self) -> Option<ExitStatus> {
        self.status = self.child.try_wait().ok().flatten();
        self.status
    }

    pub(super) fn signal(&self, signal: Signal) {
        let child = Pid::from_child(&self.child);
        for group in self.group.guard.iter().map(Pid::from_child).chain([child]) {
            let _ = kill_process_group(group, signal);
        }
        // Once it is reaped, its pid may be another's.
        if self.status.is_none() && signal == Signal::KILL {
            let _ = kill_process(child, signal);
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.signal(Signal::KILL);
        let _ = self.child.wait();
    }
}

impl Group {
    fn new() -> Result<Self, String> {
        let name = format!("squall-pids-{:016x}", RandomState::new().hash_one(0));
        let pid_dir = std::env::temp_dir().join(name);
        // The child may run in another directory.
        let pid_dir = std::path::absolute(&pid_dir).unwrap_or(pid_dir);
        let made = DirBuilder::new().mode(0o700).create(&pid_dir);
        made.map_err(|error| format!("cannot create {}: {error}", pid_dir.display()))?;
        let mut group = Self { guard: None, pid_dir };
        let mut guard = Command::new("/bin/sh");
        guard.args(["-c", GUARD, "squall-guard"]).arg(&group.pid_dir).process_group(0);
        guard.env_clear().env("PATH", "/bin:/usr/bin").current_dir("/");
        match guard.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn() {
            Ok(guard) => group.guard = Some(guard),
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(error) => return Err(format!("cannot start /bin/sh to guard it: {error}")),
        }
        Ok(group)
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        if let Some(guard) = &mut self.guard {
            let _ = guard.kill();
            let _ = guard.wait();
        }
        let _ = fs::remove_dir_all(&self.pid_dir);
    }
}

/// Systems differ on whether a relative path is taken from the child's directory, so it is made whole.
fn locate(program: &str, directory: Option<&Path>) -> Result<PathBuf, String> {
    match directory {
        Some(directory) if !directory.is_dir() => {
            Err(format!("its working directory, {}, is not a directory", directory.display()))
        }
        Some(directory) if program.contains('/') => {
            std::path::absolute(directory.join(program)).map_err(|error| error.to_string())
        }
        _ => Ok(program.into()),
    }
}

fn explain(error: &io::Error, command: &Command) -> String {
    let program = Path::new(command.get_program());
    let (name, directory) = (program.to_string_lossy(), command.get_current_dir());
    let is_here = directory.unwrap_or(Path::new(".")).join(program).is_file();
    match error.kind() {
        ErrorKind::NotFound if name.contains('/') && is_here => {
            format!(
                "{name} names an interpreter that does not exist, or its first line ends in CRLF"
            )
        }
        ErrorKind::NotFound if is_here => {
            format!("{name:?} is not on the PATH; write \"./{name}\"")
        }
        ErrorKind::NotFound if name.contains(' ') && command.get_args().len() == 0 => {
            format!("there is no program {name:?}; give the program and its arguments as a list")
        }
        ErrorKind::NotFound if name.contains('/') => format!("there is no file {name}"),
        ErrorKind::NotFound => format!("{name:?} is not on the PATH"),
        ErrorKind::PermissionDenied if is_here => {
            format!("{name} is not executable; run chmod +x on it, or name its interpreter first")
        }
        _ => error.to_string(),
    }
}
