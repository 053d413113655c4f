//! Squall beside its peers, on the same cores and input. `docs/peers.md` has the method, and
//! `xtask/peers` the peers' programs.

mod answer;
mod arena;
#[allow(dead_code, reason = "the contender uses the rest")]
#[path = "../../../peers/common/events.rs"]
mod events;
mod install;
mod measure;
mod peer;
mod probes;
mod process;
mod results;
mod rounds;
mod storm;
mod workload;

use std::fs;
use std::process::Command;
use std::time::Duration;

use arena::Arena;
use clap::{Args, ValueEnum};
use install::{Installed, Need};
use peer::Peer;
use results::ratios::Ratios;
use results::tables::Tables;
use squall::Failure;
use workload::Workload;

use super::text::Text;
use crate::integration::maven;

#[derive(Args)]
#[group(id = "beside-peers")]
#[command(next_help_heading = "Beside the peers")]
pub(super) struct Options {
    /// Compare Squall with Storm, Flink, timely and a loop, in place of the parts
    #[arg(long, conflicts_with_all = ["parts", "words"])]
    peers: bool,

    /// The workloads to run [default: all]
    #[arg(long, requires = "peers", value_delimiter = ',')]
    workloads: Vec<Workload>,

    /// Who runs them [default: all]
    #[arg(long, requires = "peers", value_delimiter = ',')]
    contenders: Vec<Peer>,

    /// How long each run is measured
    #[arg(long, requires = "peers", default_value = "3", value_parser = seconds)]
    seconds: Duration,

    /// The longest that a run warms up
    #[arg(long, requires = "peers", value_name = "SECONDS", default_value = "60", value_parser = seconds)]
    warm_up: Duration,

    /// The time within which workloads other than the word count get more rounds than one
    #[arg(long, requires = "peers", default_value_t = 12.0)]
    minutes: f64,

    /// Try the candidate settings on every workload, and not only on the word count
    #[arg(long, requires = "peers")]
    try_all: bool,

    /// A candidate of your own, as changes to the first that is built in; may be repeated
    #[arg(long, requires = "contenders", value_name = "WORDS", allow_hyphen_values = true)]
    setting: Vec<String>,

    /// Be the harness, inside its namespaces, with this installed
    #[arg(long, hide = true)]
    installed: Option<String>,
}

impl Options {
    pub(super) fn are_given(&self) -> bool {
        self.peers
    }

    fn workloads(&self) -> Vec<Workload> {
        chosen(&self.workloads)
    }

    fn peers(&self) -> Vec<Peer> {
        chosen(&self.contenders)
    }

    fn needs(&self) -> Vec<Need> {
        let mut needs = Vec::new();
        for peer in
            self.peers().into_iter().filter(|peer| self.workloads().iter().any(|it| peer.runs(*it)))
        {
            needs.extend_from_slice(match peer {
                Peer::Timely => &[Need::Timely],
                Peer::Flink => &[Need::Flink],
                Peer::JStorm => &[Need::JStorm],
                Peer::Storm => &[Need::StormDaemons, Need::StormWorker],
                Peer::Squall | Peer::OneThread | Peer::Loop => &[Need::Squall],
            });
        }
        needs.extend(self.workloads().contains(&Workload::Pystorm).then_some(Need::Python));
        needs
    }
}

pub(super) fn run(bench: &super::Options) -> Result<(), Failure> {
    let options = &bench.peers;

    let text = Text::load(bench.text.as_deref())?;
    let Some(installed) = &options.installed else {
        fs::create_dir_all(install::output())?;
        return run_isolated(&Installed::install(options.needs()));
    };
    let arena = Arena::new(options, serde_json::from_str(installed)?, &text)?;
    let (cores, versions) = (arena.cores, versions());
    let heading = format!("{cores} cores; {text}.\n{versions}.\n");
    println!("{heading}");
    let results = rounds::run(arena, options, bench.rounds);

    let mut ratios = Ratios::of(&results);
    if !bench.check {
        ratios.keep_measured();
    }
    let (report, output) = (format!("{heading}\n{}{ratios}", Tables(&results)), install::output());
    fs::write(output.join("results.md"), &report)?;
    if let Some(chart) = results::chart::svg(&results, cores) {
        fs::write(output.join("wordcount.svg"), chart)?;
    }
    print!("\nThese tables, the chart and the logs are in {}\n\n{report}", output.display());
    match (results.failures(), ratios.missed()) {
        (failed @ 1.., _) => Err(format!("{failed} contenders failed").into()),
        (_, missed @ 1..) if bench.check => Err(format!("{missed} targets were missed").into()),
        _ => Ok(()),
    }
}

/// Runs this command again with a network of its own, since Storm listens on every address, and with
/// processes of its own, which all end with it.
fn run_isolated(installed: &Installed) -> Result<(), Failure> {
    let unshare = |script| {
        let mut unshare = Command::new("unshare");
        unshare.args([
            "--map-root-user",
            "--net",
            "--uts",
            "--pid",
            "--kill-child",
            "--mount-proc",
        ]);
        unshare.args([
            "sh",
            "-c",
            &format!("PATH=$PATH:/usr/sbin; ip link set lo up && hostname localhost && {script}"),
            "sh",
        ]);
        unshare
    };
    if !unshare("true").status().is_ok_and(|status| status.success()) {
        return Err("--peers needs Linux, with unshare, ip and hostname, and either root or \
                    the right to make user namespaces"
            .into());
    }
    // The shell stays as the first process, which would ignore Ctrl-C.
    let mut harness = unshare(r#""$@"; exit $?"#);
    harness.arg(std::env::current_exe()?).args(std::env::args_os().skip(1));
    let status = harness.arg("--installed").arg(serde_json::to_string(installed)?).status()?;
    std::process::exit(status.code().unwrap_or(1))
}

fn versions() -> String {
    let first_line = |program: Option<std::path::PathBuf>| {
        let output = Command::new(program?).arg("--version").output().ok()?;
        let text = String::from_utf8(output.stdout).ok()?;
        Some(Vec::from_iter(text.split_whitespace().take(2)).join(" "))
    };
    let build = if cfg!(debug_assertions) { " (NOT OPTIMISED)" } else { "" };
    let versions = [
        Some(format!("Squall {}{build}", env!("CARGO_PKG_VERSION"))),
        install::timely_version().map(|version| format!("timely {version}")),
        first_line(Some("rustc".into())),
        Some(format!("Storm {}", install::STORM)),
        Some(format!("JStorm {}", install::JSTORM)),
        Some(format!("Flink {}", install::FLINK)),
        first_line(maven::java().ok()),
    ];
    Vec::from_iter(versions.into_iter().flatten()).join(", ")
}

/// In their own order, and all if none is named.
fn chosen<T: ValueEnum + PartialEq>(named: &[T]) -> Vec<T> {
    T::value_variants()
        .iter()
        .filter(|it| named.is_empty() || named.contains(it))
        .cloned()
        .collect()
}

/// As on the command line.
fn name_of(value: impl ValueEnum) -> String {
    value.to_possible_value().map(|it| it.get_name().to_owned()).unwrap_or_default()
}

fn seconds(text: &str) -> Result<Duration, String> {
    let seconds = text.parse().map_err(|_| "it is not a number")?;
    Duration::try_from_secs_f64(seconds).map_err(|error| error.to_string())
}
