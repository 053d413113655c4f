//! The harness's end of the protocol in `peers/common/probe.rs`.

use std::io::{BufRead, BufReader, ErrorKind, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::time::{Duration, Instant};

use serde::Deserialize;
use squall::Failure;

use super::answer;
use super::process::Group;
use crate::bench::tally::Checksum;

const PATIENCE: Duration = Duration::from_secs(300);

/// The connections of one run's processes, which exit when these close.
pub(super) struct Probes {
    listener: TcpListener,
    lines: Vec<BufReader<TcpStream>>,
    pub(super) pids: Vec<u32>,
}

/// Of all the processes.
#[derive(Default, Deserialize)]
pub(super) struct Reading {
    pid: u32,
    sources: Vec<[u64; 3]>,
    sinks: Vec<[u64; 3]>,
    pub(super) delays: Vec<f64>,
}

impl Reading {
    pub(super) fn emitted(&self) -> Vec<u64> {
        self.sources.iter().map(|[emitted, ..]| *emitted).collect()
    }

    pub(super) fn unacked(&self) -> u64 {
        self.sources.iter().map(|[emitted, acked, _]| emitted.abs_diff(*acked)).sum()
    }

    pub(super) fn checksum(&self) -> Checksum {
        answer::total(self.sinks.iter().map(|[outputs, sum, _]| (*outputs, *sum)))
    }

    pub(super) fn checkpoints(&self) -> u64 {
        self.sinks.iter().map(|[.., checkpoints]| *checkpoints).max().unwrap_or(0)
    }
}

impl Probes {
    pub(super) fn listen() -> Result<Self, Failure> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        listener.set_nonblocking(true)?;
        Ok(Self { listener, lines: Vec::new(), pids: Vec::new() })
    }

    pub(super) fn port(&self) -> Result<u16, Failure> {
        Ok(self.listener.local_addr()?.port())
    }

    /// Waits for `processes` of those that `starter` starts.
    pub(super) fn accept(&mut self, processes: usize, starter: &mut Group) -> Result<(), Failure> {
        let deadline = Instant::now() + PATIENCE;
        while self.lines.len() < processes {
            match self.listener.accept() {
                Ok((stream, _)) => {
                    stream.set_nodelay(true)?;
                    stream.set_read_timeout(Some(PATIENCE))?;
                    let mut line = BufReader::new(stream);
                    self.pids.push(ask(&mut line, "read")?.pid);
                    self.lines.push(line);
                }
                Err(error) if error.kind() != ErrorKind::WouldBlock => return Err(error.into()),
                Err(_) if Instant::now() > deadline => {
                    return Err(format!("it did not start within {PATIENCE:?}").into());
                }
                Err(_) => {
                    starter.check_alive()?;
                    std::thread::sleep(Duration::from_millis(20));
                }
            }
        }
        Ok(())
    }

    pub(super) fn ask(&mut self, order: &str) -> Result<Reading, Failure> {
        let mut all = Reading::default();
        for line in &mut self.lines {
            let one = ask(line, order)?;
            all.sources.extend(one.sources);
            all.sinks.extend(one.sinks);
            all.delays.extend(one.delays);
        }
        Ok(all)
    }
}

fn ask(line: &mut BufReader<TcpStream>, order: &str) -> Result<Reading, Failure> {
    let mut answer = String::new();
    let sent = line.get_mut().write_all(format!("{order}\n").as_bytes());
    match sent.and_then(|()| line.read_line(&mut answer)) {
        Ok(1..) => Ok(serde_json::from_str(&answer)?),
        _ => Err("one of its processes ended, or does not answer".into()),
    }
}
