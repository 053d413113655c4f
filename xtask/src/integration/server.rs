//! Starting a server, and making sure that it stops.

use std::fs::{self, File};
use std::net::{Ipv4Addr, TcpListener};
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::time::{Duration, Instant};
use std::{env, io, thread};

use squall::Failure;

const START_TIME: Duration = Duration::from_secs(120);
const POLL: Duration = Duration::from_millis(50);

/// How to run one server. It must listen on loopback only.
pub(super) struct Server {
    pub(super) name: &'static str,
    pub(super) program: PathBuf,
    pub(super) arguments: Vec<String>,
    /// Names and contents, written to its working directory, which starts empty.
    pub(super) files: Vec<(&'static str, String)>,
    pub(super) is_ready: Box<dyn Fn() -> bool>,
    /// What tells the tests where it is.
    pub(super) variables: Vec<(&'static str, String)>,
    /// Tests inherit no variable that starts with this, so none leads them to a real account.
    pub(super) hidden_prefix: &'static str,
}

impl Server {
    pub(super) fn point_at(&self, tests: &mut Command) {
        for (name, _) in env::vars_os() {
            if name.to_string_lossy().starts_with(self.hidden_prefix) {
                tests.env_remove(name);
            }
        }
        tests.envs(self.variables.iter().cloned()).env("NO_PROXY", "127.0.0.1");
    }
}

/// Ports that are free on loopback. They lie below those that the system gives to clients, so they
/// stay free while a server is stopped.
pub(super) fn free_ports<const N: usize>() -> Result<[u16; N], Failure> {
    static ASKED: AtomicU32 = AtomicU32::new(0);
    // Apart from those of another suite, whose server may not have taken its own yet.
    let first = 20_000 + ((std::process::id() + ASKED.fetch_add(1, SeqCst)) % 500) as u16 * 20;
    let free =
        (first..32_000).filter(|port| TcpListener::bind((Ipv4Addr::LOCALHOST, *port)).is_ok());
    free.take(N).collect::<Vec<_>>().try_into().map_err(|_| "too few ports are free".into())
}

/// A child that is killed when this is dropped.
pub(super) struct Process(Child);

impl Process {
    pub(super) fn spawn(command: &mut Command) -> Result<Self, Failure> {
        let child = command.stdin(Stdio::null()).spawn();
        child
            .map(Self)
            .map_err(|e| format!("cannot run {}: {e}", command.get_program().display()).into())
    }

    pub(super) fn wait(
        mut self,
        limit: Duration,
        mut meanwhile: impl FnMut() -> io::Result<()>,
    ) -> Result<ExitStatus, Failure> {
        let deadline = Instant::now() + limit;
        while Instant::now() < deadline {
            if let Some(status) = self.0.try_wait()? {
                return Ok(status);
            }
            meanwhile()?;
            thread::sleep(POLL);
        }
        Err(format!("the tests did not end within {limit:?}").into())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

pub(super) struct Running<'a> {
    server: &'a Server,
    directory: PathBuf,
    process: Option<Process>,
}

impl<'a> Running<'a> {
    pub(super) fn start(server: &'a Server) -> Result<Self, Failure> {
        let directory = super::servers_directory().join(format!("{}-data", server.name));
        if directory.exists() {
            fs::remove_dir_all(&directory)?;
        }
        fs::create_dir_all(&directory)?;
        server.files.iter().try_for_each(|(name, text)| fs::write(directory.join(name), text))?;
        let mut running = Self { server, directory, process: None };
        running.restart()?;
        Ok(running)
    }

    pub(super) fn name(&self) -> &str {
        self.server.name
    }

    /// Kills it, as a crash would.
    pub(super) fn stop(&mut self) {
        self.process = None;
    }

    /// Starts it on the data that it has, and waits until it is ready.
    pub(super) fn restart(&mut self) -> Result<(), Failure> {
        self.stop();
        let log = File::options().create(true).append(true).open(self.log())?;
        let mut command = Command::new(&self.server.program);
        command.args(&self.server.arguments).current_dir(&self.directory);
        // It should find neither the developer's own settings nor their credentials.
        command.env_clear().env("HOME", &self.directory).env("TMPDIR", &self.directory);
        let mut process = Process::spawn(command.stdout(log.try_clone()?).stderr(log))?;
        let deadline = Instant::now() + START_TIME;
        while !(self.server.is_ready)() {
            if let Some(status) = process.0.try_wait()? {
                return Err(self.failure(&format!("ended as it started ({status})")));
            }
            if Instant::now() > deadline {
                return Err(self.failure(&format!("was not ready within {START_TIME:?}")));
            }
            thread::sleep(POLL);
        }
        self.process = Some(process);
        Ok(())
    }

    pub(super) fn failure(&self, what: &str) -> Failure {
        format!("{} {what}; its log is {}", self.name(), self.log().display()).into()
    }

    fn log(&self) -> PathBuf {
        self.directory.join("server.log")
    }
}
