//! Children start or say why not, and none is left behind.

use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};
use squall::{Config, ShellComponent, TopologyBuilder};

use crate::fixtures::{CHILDREN, Chain, assert_has, command, eventually, scripted, this_test_as};

/// Emits the pids of the child and of a grandchild that is deaf to `SIGTERM`, and the pid folder.
const FAMILY: &str = "import signal; signal.signal(signal.SIGTERM, signal.SIG_IGN)
grandchild = os.fork() or time.sleep(600)
emit(f'{os.getpid()} {grandchild} {handshake[\"pidDir\"]}')";

/// An orphan can stay a zombie where the first process reaps none.
fn is_running(pid: &str) -> bool {
    let state =
        std::fs::read_to_string(format!("/proc/{pid}/stat")).map(|stat| !stat.contains(") Z"));
    let by_ps = || Command::new("ps").args(["-p", pid]).output().unwrap().status.success();
    if cfg!(target_os = "linux") { state.unwrap_or(false) } else { by_ps() }
}

fn family(line: &str) -> [&str; 3] {
    line.trim().splitn(3, ' ').collect::<Vec<_>>().try_into().unwrap()
}

#[track_caller]
fn assert_alive(line: &str) {
    let [child, grandchild, pid_dir] = family(line);
    assert!(is_running(child) && is_running(grandchild) && Path::new(pid_dir).join(child).exists());
}

#[track_caller]
fn assert_ends(line: &str) {
    let [child, grandchild, pid_dir] = family(line);
    eventually("all are gone", || {
        !is_running(child) && !is_running(grandchild) && !Path::new(pid_dir).exists()
    });
}

#[test]
fn a_command_that_cannot_start_says_why() {
    let here = |argv: &[&str]| ShellComponent::new(argv.iter().copied()).current_dir(CHILDREN);
    let cases = [
        (here(&["squall-no-such-program"]), "\"squall-no-such-program\" is not on the PATH"),
        (here(&["scripted.py"]), "write \"./scripted.py\""),
        (here(&["./scripted.py"]), "scripted.py is not executable"),
        (here(&["python3 scripted.py"]), "give the program and its arguments as a list"),
        (here(&["sh"]).current_dir("/no/such/place"), "/no/such/place, is not a directory"),
        (scripted("bolt", "import not_installed"), "No module named 'not_installed'"),
        (here(&["true"]), "exited with status 0 before it answered the handshake"),
    ];
    for (child, why) in cases {
        assert_has(Chain::new(Config::new(), child, &["x"], 1).outcome().unwrap_err(), why);
    }
    let impatient = Config::new().with("supervisor.worker.start.timeout.secs", 0.2);
    let error = Chain::new(impatient, here(&["sleep", "600"]), &["x"], 1).outcome().unwrap_err();
    assert_has(error, "did not answer the handshake within 200ms");

    let mut builder = TopologyBuilder::new();
    builder.set_shell_spout("empty", here(&[]), 1);
    assert_has(builder.create_topology().unwrap_err(), "\"empty\" has an empty command");
}

#[test]
fn a_child_that_keeps_dying_ends_the_run_with_its_traceback() {
    let chain = Chain::scripted(
        Config::new().with_max_restarts(2),
        "def run_bolt(): raise OSError('no database')",
    );
    let error = chain.outcome().unwrap_err();
    assert_has(&error, "died again after 2 restarts");
    assert_has(&error, "OSError: no database");
}

#[test]
fn a_family_ends_with_its_run_however_that_ends() {
    let endings: [fn(&Chain); 3] = [
        |chain| drop(chain.close()),
        |chain| drop(chain.run("sys.exit(1)").unwrap_err()),
        |chain| {
            chain.run("send(command='ack', id=current['id']); time.sleep(600)").unwrap();
            assert_eq!(chain.kill(Duration::ZERO).unwrap().abandoned_tasks(), []);
        },
    ];
    for end in endings {
        let chain = Chain::scripted(Config::new(), "");
        chain.run(FAMILY).unwrap();
        let line = chain.sink.firsts()[0].to_string();
        assert_alive(&line);
        end(&chain);
        assert_ends(&line);
    }
}

/// Another process, in a group of its own as under a terminal, that hosts a child.
struct Host(Child);

impl Host {
    /// Gives the lines that the host's sink prints.
    fn start(setup: &str, codes: &[&str]) -> (Self, impl Iterator<Item = String> + use<>) {
        let host = this_test_as(|| {
            let mut builder = TopologyBuilder::new();
            let feed = builder.set_feed("feed", ["code"]);
            builder
                .set_shell_bolt("child", scripted("bolt", setup), 1)
                .output_fields(["x"])
                .shuffle_grouping("feed");
            let print = |input: &squall::Tuple, _: &mut squall::BasicOutputCollector| {
                input
                    .iter()
                    .filter(|_| !input.is_tick())
                    .for_each(|value| println!("\ngot {}", value.to_value()));
                Ok(())
            };
            builder.set_fn_bolt("print", print, 1).shuffle_grouping("child");
            codes.iter().try_for_each(|code| feed.send((code,)).map(drop))?;
            let config = Config::new().with_tick_interval(Duration::from_secs(3600));
            squall::run("host", config, builder.create_topology()?).map(drop)
        });
        let mut host = command(&host).process_group(0).stdout(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(host.stdout.take().unwrap()).lines().map(Result::unwrap);
        (Self(host), lines.filter_map(|line| Some(line.strip_prefix("got ")?.to_owned())))
    }

    fn signal_group(&self, signal: Signal) {
        kill_process_group(Pid::from_child(&self.0), signal).unwrap();
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[test]
fn a_family_ends_when_its_host_is_killed() {
    let (host, mut lines) = Host::start("", &[&format!("{FAMILY}; time.sleep(600)")]);
    let line = lines.next().unwrap();
    assert_alive(&line);
    host.signal_group(Signal::KILL);
    assert_ends(&line);
}

#[test]
fn so_does_one_that_moved_to_a_session_of_its_own() {
    let (host, mut lines) = Host::start("os.setsid()", &[&format!("{FAMILY}; time.sleep(600)")]);
    let line = lines.next().unwrap();
    assert_alive(&line);
    host.signal_group(Signal::KILL);
    assert_ends(&line);
}

#[test]
fn ctrl_c_spares_the_child_until_it_has_flushed() {
    let (mut host, mut lines) =
        Host::start("on_tick = release", &["hold()", "hold(); emit('ready')"]);
    assert_eq!(lines.next().unwrap(), "ready");
    host.signal_group(Signal::INT);
    assert_eq!(Vec::from_iter(lines), ["2"]);
    assert!(host.0.wait().unwrap().success());
}
