//! `squall run`.

mod report;
mod wait;

use std::path::{self, Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::Duration;

use clap::Args;
use squall::internal::{Fleet, is_worker};
use squall::{Completion, Config, LocalCluster};
use squall_console::LocalConsole;

use self::report::Report;
pub use self::report::{COLUMNS, losses};
use self::wait::{Cause, Waiter};
use super::definition_options::DefinitionOptions;
use super::file_kind::FileKind;
use super::ui_options::UiOptions;
use crate::definition::{Destination, Loaded};
use crate::{CommandError, terminal, workers};

#[derive(Args)]
#[command(mut_arg("file", |file| file.help(FileKind::HELP)))]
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

    /// Divide the tasks among this many processes, and restart any that dies
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = workers::count())]
    workers: u16,

    /// A supervisor says so: the file is in its package cache
    #[arg(long, hide = true)]
    packaged: bool,

    /// For an executable: its arguments
    #[arg(index = 2, last = true)]
    args: Vec<String>,

    #[command(flatten)]
    ui: UiOptions,
}

pub fn run(options: &Options) -> Result<ExitCode, CommandError> {
    let config = match &options.checkpoint_dir {
        Some(url) if url.to_string_lossy().contains("://") => Config::new().with_checkpoints(url),
        Some(directory) => Config::new().with_checkpoints(path::absolute(directory)?),
        None => Config::new(),
    };
    if is_worker() {
        let destination =
            if options.packaged { Destination::Cluster } else { Destination::LocalWorker };
        return workers::serve(|| {
            let Loaded { name, config, topology, folder, .. } =
                options.definition.load_for(destination, config)?;
            enter(&folder)?;
            Ok((name, config, topology))
        })
        .map(|ended| if ended.is_some() { ExitCode::SUCCESS } else { ExitCode::FAILURE });
    }
    let kind = FileKind::of(&options.definition.file)?;
    kind.check_takes(&options.args)?;
    let report = match kind {
        FileKind::Executable => run_executable(options, config)?,
        FileKind::Yaml | FileKind::Streamparse => run_definition(options, config)?,
    };
    if report.has_lost_its_reader() {
        return Ok(ExitCode::SUCCESS);
    }
    if !(options.quiet && report.is_clean()) {
        terminal::note(&report);
    }
    Ok(report.exit_code())
}

fn run_definition(options: &Options, config: Config) -> Result<Report, CommandError> {
    let Loaded { name, config, topology, folder, warnings, .. } =
        options.definition.load(config)?;
    let warnings = warnings.without_engine_warnings();
    if !warnings.is_empty() {
        terminal::note(format_args!("{warnings}\n"));
    }
    if options.workers > 1 {
        return run_fleet(options, workers::of_this_command(options.workers)?);
    }
    let console = options.ui.start()?;
    enter(&folder)?;

    let (spec, cluster) = (topology.spec().clone(), LocalCluster::new()?);
    let waiter = Waiter::new(options.time_limit, &config)?;
    let handle = cluster.submit(&name, config.clone(), topology)?;
    console.iter().for_each(|console| console.show(&handle, &spec, &config));
    let (completion, cause) = close(console, waiter.wait(&handle)?);
    Ok(Report::new(&name, &spec, |id| handle.counts_of(id).unwrap_or_default(), completion, cause))
}

fn run_executable(options: &Options, config: Config) -> Result<Report, CommandError> {
    let definition = &options.definition;
    definition.check_flags_suit(FileKind::Executable)?;
    // A bare name would be looked for on the PATH.
    let mut command = Command::new(Path::new(".").join(&definition.file));
    command.args(&options.args);
    let mut fleet = Fleet::new(command, options.workers.into(), definition.config_over(config))?;
    definition.name.iter().for_each(|name| fleet.set_name(name));
    run_fleet(options, fleet)
}

fn run_fleet(options: &Options, mut fleet: Fleet) -> Result<Report, CommandError> {
    let waiter = Waiter::new(options.time_limit, &Config::new())?;
    let console = options.ui.start()?;
    let tend = |fleet: &mut Fleet| console.iter().for_each(|console| console.tend(fleet));
    let ended = waiter.wait_for_fleet(&mut fleet, tend)?;
    let (completion, cause) = close(console, ended);
    let description = fleet.description().ok_or("it was stopped before any worker had started")?;
    Ok(Report::new(fleet.name(), &description.spec, |id| fleet.counts_of(id), completion, cause))
}

/// A kill through the console ends a run as `SIGTERM` does.
fn close(
    console: Option<LocalConsole>,
    (completion, cause): (Completion, Cause),
) -> (Completion, Cause) {
    let was_killed = console.is_some_and(|console| console.close(&completion));
    (completion, if was_killed && cause != Cause::Interrupted { Cause::Terminated } else { cause })
}

fn enter(folder: &Path) -> Result<(), String> {
    std::env::set_current_dir(folder)
        .map_err(|error| format!("cannot work in {}: {error}", folder.display()))
}

pub fn time(text: &str) -> Result<Duration, &'static str> {
    squall_connectors::internal::parse_duration(text)
        .filter(|time| !time.is_zero())
        .ok_or("expected a number of seconds above zero, or a time such as 500ms or 5m")
}
