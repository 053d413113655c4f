//! `squall run`.

mod report;
mod wait;

use std::path::{self, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use clap::Args;
use squall::{Config, LocalCluster};

use super::definition_options::DefinitionOptions;
use crate::definition::Loaded;
use crate::{CommandError, terminal};

#[derive(Args)]
pub struct Options {
    #[command(flatten)]
    definition: DefinitionOptions,

    /// Drain and stop after this many seconds, or a time such as 500ms or 5m
    #[arg(long = "for", value_name = "SECS", value_parser = time)]
    time_limit: Option<Duration>,

    /// Take checkpoints in this directory, or at s3://bucket/prefix, and resume from the last
    #[arg(long, value_name = "DIR")]
    checkpoint_dir: Option<PathBuf>,

    /// Print no summary after a clean run
    #[arg(long, short)]
    quiet: bool,
}

pub fn run(options: &Options) -> Result<ExitCode, CommandError> {
    let config = match &options.checkpoint_dir {
        Some(url) if url.to_string_lossy().contains("://") => Config::new().with_checkpoints(url),
        Some(directory) => Config::new().with_checkpoints(path::absolute(directory)?),
        None => Config::new(),
    };
    let Loaded { name, config, topology, folder, warnings, .. } =
        options.definition.load(config)?;
    let warnings = warnings.without_engine_warnings();
    if !warnings.is_empty() {
        terminal::note(format_args!("{warnings}\n"));
    }
    std::env::set_current_dir(&folder)
        .map_err(|error| format!("cannot work in {}: {error}", folder.display()))?;

    let (spec, cluster) = (topology.spec().clone(), LocalCluster::new()?);
    let waiter = wait::Waiter::new(options.time_limit, &config)?;
    let handle = cluster.submit(&name, config, topology)?;
    let (completion, cause) = waiter.wait(&handle)?;
    // Only a sink whose reader has left, as `head` does, stops a run from within.
    if cause == wait::Cause::EndOfInput && completion.ending() != squall::Ending::Completed {
        return Ok(ExitCode::SUCCESS);
    }
    let report = report::Report::new(&spec, &handle, completion, cause);
    if !(options.quiet && report.is_clean()) {
        terminal::note(&report);
    }
    Ok(report.exit_code())
}

fn time(text: &str) -> Result<Duration, &'static str> {
    squall_connectors::internal::parse_duration(text)
        .filter(|time| !time.is_zero())
        .ok_or("expected a number of seconds above zero, or a time such as 500ms or 5m")
}
