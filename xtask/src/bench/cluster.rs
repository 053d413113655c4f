//! How soon tuples flow on a cluster: after a submit, and after a worker is killed.

use std::collections::BTreeSet;
use std::net::{Ipv4Addr, SocketAddr, UdpSocket};
use std::sync::Arc;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use squall::{BasicOutputCollector, Component, Config, Failure, KillOptions, Next, NimbusClient};
use squall::{Package, Spout, SpoutOutputCollector, State, SubmitOptions, TopologyBuilder, Tuple};
use squall_cluster::{ClusterOptions, NimbusServer};

use super::report::{Report, Target, percentile};
use super::{Options, scratch_directory};

const PATIENCE: Duration = Duration::from_secs(60);

pub(super) fn measure(options: &Options, report: &mut Report) -> Result<(), Failure> {
    let mut seconds = [Vec::new(), Vec::new(), Vec::new()];
    for round in 0..options.rounds as usize {
        for checkpoints in [false, true] {
            let [to_start, to_recover] = run_round(checkpoints, round % 2)?;
            seconds[0].push(to_start);
            seconds[1 + usize::from(checkpoints)].push(to_recover);
        }
    }
    let rows = [
        ("from submit to first tuple", 1.0),
        ("from a killed worker to flow, under acks", 2.0),
        ("the same under checkpoints", 2.0),
    ];
    for ((what, target), seconds) in rows.into_iter().zip(seconds) {
        report.add(format!("{what}, slowest, s"), percentile(seconds, 1.0), Target::AtMost(target));
    }
    Ok(())
}

/// On a new cluster, so that nothing is cached.
fn run_round(checkpoints: bool, victim: usize) -> Result<[f64; 2], Failure> {
    let (directory, pulses) = (scratch_directory()?, UdpSocket::bind((Ipv4Addr::LOCALHOST, 0))?);
    pulses.set_read_timeout(Some(PATIENCE))?;
    let next_pid = || -> Result<u32, Failure> {
        let mut pid = [0; 4];
        pulses.recv(&mut pid).map_err(|error| format!("no tuple has come: {error}"))?;
        Ok(u32::from_le_bytes(pid))
    };
    let mut cluster = ClusterOptions::new(directory.path());
    cluster.nimbus.listen.set_port(0);
    let server = NimbusServer::start_cluster(cluster).map_err(|error| error.to_string())?;
    let client = NimbusClient::new(server.url())?;
    while client.cluster_summary()?.supervisors.is_empty() {
        std::thread::sleep(Duration::from_millis(10));
    }

    let package =
        Package::this_executable(["bench", "--pulse-to", &pulses.local_addr()?.to_string()]);
    let config = Config::new().with("squall.checkpoints", checkpoints);
    let submitted_at = Instant::now();
    client.submit(&package, SubmitOptions::new().with_workers(2).with_config(config))?;
    next_pid()?;
    let to_start = submitted_at.elapsed();

    let workers = client.wait_until_running("pulse", PATIENCE)?.workers;
    let old: BTreeSet<u32> = workers.iter().filter_map(|worker| worker.pid).collect();
    let pid =
        workers.get(victim).and_then(|worker| worker.pid).ok_or("the worker has no process")?;
    kill(Pid::from_raw(pid as i32), Signal::SIGKILL)?;
    let killed_at = Instant::now();
    while old.contains(&next_pid()?) {
        if killed_at.elapsed() > PATIENCE {
            return Err("no tuple has reached a new worker".into());
        }
    }
    let to_recover = killed_at.elapsed();
    client.kill("pulse", KillOptions::new())?;
    Ok([to_start.as_secs_f64(), to_recover.as_secs_f64()])
}

/// Runs as a worker. Each tuple passes from one task to both workers, which say their process ids.
pub(super) fn pulse(listener: SocketAddr) -> Result<(), Failure> {
    let socket = Arc::new(UdpSocket::bind((Ipv4Addr::LOCALHOST, 0))?);
    let tell = move |_: &Tuple, _: &mut BasicOutputCollector| {
        socket.send_to(&std::process::id().to_le_bytes(), listener)?;
        Ok(())
    };
    let mut builder = TopologyBuilder::new();
    builder.set_spout("clock", || Clock(0), 1).output_fields(["tick"]);
    builder.set_fn_bolt("tell", tell, 2).all_grouping("clock");
    squall::run("pulse", Config::new(), builder.create_topology()?)?;
    Ok(())
}

struct Clock(i64);

impl Component for Clock {}

impl Spout for Clock {
    type MessageId = ();

    fn state(&mut self, state: &mut State) {
        state.value("tick", &mut self.0);
    }

    fn next_tuple(&mut self, out: &mut SpoutOutputCollector<()>) -> Result<Next, Failure> {
        self.0 += 1;
        out.emit((self.0,), ())?;
        Ok(Next::After(Duration::from_millis(2)))
    }
}
