//! The peak resident memory of a whole process that runs the acked word count, text included.

use std::process::Command;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use clap::ValueEnum;
use squall::{Config, Failure, LocalCluster};

use super::Options;
use super::report::{Report, Target};
use super::text::Text;
use super::throughput::run_topology;
use super::wordcount::{self, Map};

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(super) enum Case {
    Plain,
    TenTimesTheInput,
    StalledSink,
}

pub(super) fn measure(options: &Options, report: &mut Report) -> Result<(), Failure> {
    for case in Case::value_variants().iter().filter_map(Case::to_possible_value) {
        let mut child = Command::new(std::env::current_exe()?);
        child.args(["bench", "--memory-case", case.get_name()]).args(options.workload());
        let output = child.output()?;
        if !output.status.success() {
            return Err(String::from_utf8_lossy(&output.stderr).into_owned().into());
        }
        let bytes: f64 = std::str::from_utf8(&output.stdout)?.trim().parse()?;
        let what = format!("peak resident memory, {}, MB", case.get_name().replace('-', " "));
        report.add(what, bytes / 1e6, Target::AtMost(25.0));
    }
    Ok(())
}

pub(super) fn run_case(case: Case, text: &Text, words: u64) -> Result<(), Failure> {
    let lines = text.lines_for(if case == Case::TenTimesTheInput { 10 * words } else { words });
    if case == Case::StalledSink {
        stall(text, lines)?;
    } else {
        run_topology(text, lines, Map::Keyed, true)?;
    }
    println!("{}", peak_resident_bytes()?);
    Ok(())
}

/// Lets the flow reach full speed, and then stops the sink for three seconds.
fn stall(text: &Text, lines: usize) -> Result<(), Failure> {
    let (mut builder, stalled) =
        (wordcount::counting(text, lines, Map::Keyed), Arc::new(OnceLock::new()));
    let (mut seen, in_sink) = (0, stalled.clone());
    builder
        .set_fn_bolt(
            "report",
            move |_, _| {
                seen += 1;
                if seen == lines {
                    in_sink.get_or_init(|| std::thread::sleep(Duration::from_secs(3)));
                }
                Ok(())
            },
            1,
        )
        .global_grouping("count");
    LocalCluster::new()?.submit("stall", Config::new(), builder.create_topology()?)?.wait()?;
    stalled.get().copied().ok_or_else(|| "the text has too few words for the sink to stall".into())
}

/// From the kernel's own record. `getrusage` would include the parent's peak before `exec`.
fn peak_resident_bytes() -> Result<u64, Failure> {
    let status = std::fs::read_to_string("/proc/self/status")
        .map_err(|error| format!("measuring memory needs Linux's /proc: {error}"))?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).ok_or("no VmHWM")?;
    Ok(line.trim().trim_end_matches(" kB").parse::<u64>()? * 1024)
}
