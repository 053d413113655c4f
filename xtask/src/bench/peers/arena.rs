//! Starts a contender, has it measured, and ends it.

use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, Stdio};

use squall::Failure;

use super::install::{self, Installed, Need};
use super::measure::{Figures, measure};
use super::peer::Peer;
use super::probes::Probes;
use super::process::Group;
use super::workload::{Input, RATE, Workload};
use super::{Options, name_of, storm};
use crate::bench::text::Text;
use crate::bench::{multilang, scratch_directory};
use crate::integration::maven;

pub(super) struct Arena<'a> {
    options: &'a Options,
    installed: Installed,
    pub(super) cores: usize,
    text: Input,
    records: Input,
    storm: Option<storm::Cluster>,
}

impl<'a> Arena<'a> {
    pub(super) fn new(
        options: &'a Options,
        installed: Installed,
        text: &Text,
    ) -> Result<Self, Failure> {
        let cores = std::thread::available_parallelism()?.get();
        let (text, records) = (Input::of_text(text), Input::of_records());
        Ok(Self { options, installed, cores, text, records, storm: None })
    }

    pub(super) fn run(
        &mut self,
        workload: Workload,
        peer: Peer,
        setting: &[String],
    ) -> Result<Figures, Failure> {
        let (scratch, mut probes) = (scratch_directory()?, Probes::listen()?);
        let mut job = self.job(workload, peer, scratch.path(), &probes)?;
        job.extend_from_slice(setting);
        let input = if workload == Workload::Json { &self.records } else { &self.text };
        fs::write(scratch.path().join("input"), &input.file)?;

        if peer == Peer::Storm {
            let mut cluster =
                self.storm.take().map_or_else(|| storm::Cluster::start(&self.installed), Ok)?;
            cluster.submit(&job)?;
            let accepted = probes.accept(workload.workers(), &mut cluster.daemons);
            let figures =
                accepted.and_then(|()| measure(&mut probes, (workload, peer), input, self.options));
            let figures = match figures {
                Ok(figures) => figures,
                Err(error) => {
                    let logs = cluster.abandon(&name_of(workload))?;
                    return Err(format!("{error}; see {}", logs.display()).into());
                }
            };
            cluster.kill(&probes.pids)?;
            self.storm = Some(cluster);
            return Ok(figures);
        }
        let log = install::output().join(format!("{}-{}.log", name_of(peer), name_of(workload)));
        let mut command = self.command(peer, setting, scratch.path())?;
        command.args(job).stdin(Stdio::null()).stdout(File::create(log.with_extension("out"))?);
        let mut group = Group::spawn(&mut command, &log)?;
        probes.accept(workload.workers(), &mut group)?;
        measure(&mut probes, (workload, peer), input, self.options)
            .map_err(|error| format!("{error}; see {}", log.display()).into())
    }

    fn job(
        &self,
        workload: Workload,
        peer: Peer,
        scratch: &Path,
        probes: &Probes,
    ) -> Result<Vec<String>, Failure> {
        let mut job = vec![
            format!("contender={}", name_of(peer)),
            format!("workload={}", name_of(workload)),
            format!("harness={}", probes.port()?),
            format!("scratch={}", scratch.display()),
            format!("input={}", scratch.join("input").display()),
            format!("acked={}", u8::from(workload.is_acked())),
            format!("workers={}", workload.workers()),
            format!("cores={}", self.cores),
            format!("threads={}", self.cores),
            format!("rate={RATE}"),
        ];
        if workload == Workload::Pystorm {
            job.push(format!("python={}", self.installed.get(Need::Python)?));
            job.push(format!("script={}", multilang::SCRIPT));
        }
        Ok(job)
    }

    fn command(&self, peer: Peer, setting: &[String], scratch: &Path) -> Result<Command, Failure> {
        let java = |need, class| {
            let mut java = Command::new(maven::java()?);
            java.args(setting.iter().filter(|word| word.starts_with('-')));
            java.arg(format!("-Djava.io.tmpdir={}", scratch.display())).current_dir(scratch);
            java.args(["-XX:-UsePerfData", "-cp", self.installed.get(need)?, class]);
            Ok(java)
        };
        match peer {
            Peer::Timely => Ok(Command::new(self.installed.get(Need::Timely)?)),
            Peer::Flink => java(Need::Flink, "FlinkCluster"),
            Peer::JStorm => java(Need::JStorm, "JStormCluster"),
            _ => Ok(Command::new(self.installed.get(Need::Squall)?)),
        }
    }
}
