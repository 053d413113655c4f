//! `squall submit`.

use std::process::ExitCode;
use std::time::Duration;

use clap::Args;
use squall::{ErrorKind, NimbusClient, SubmitOptions, TopologyInfo, TopologyStatus};

use super::packing::PackageOptions;
use super::{answer, show_warnings, wait, while_saying};
use crate::commands::run::losses;
use crate::display::{counted, escaped};
use crate::exit_codes::INCOMPLETE;
use crate::{CommandError, terminal};

#[derive(Args)]
pub struct Options {
    #[command(flatten)]
    package: PackageOptions,

    /// Divide the tasks among this many workers [default: topology.workers, or 1]
    #[arg(long, short = 'n', value_name = "N")]
    workers: Option<usize>,

    /// Start no component before `squall activate`
    #[arg(long)]
    inactive: bool,

    /// How long to wait for it to run; 0 does not wait
    #[arg(long, value_name = "SECS", default_value = "120", value_parser = wait)]
    timeout: Duration,

    /// Print its name, id and layout as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(nimbus: &NimbusClient, options: &Options) -> Result<ExitCode, CommandError> {
    let package = options.package.package()?;
    let mut submit = SubmitOptions::new().with_config(options.package.config());
    submit = options.package.definition.name.iter().fold(submit, SubmitOptions::with_name);
    submit = options.workers.into_iter().fold(submit, SubmitOptions::with_workers);
    if options.inactive {
        submit = submit.inactive();
    }
    let changed = while_saying("submitting", || nimbus.submit(&package, submit))?;
    show_warnings(&changed);

    let (name, workers) = (&changed.name, counted(changed.workers.len(), "worker"));
    if options.timeout.is_zero() {
        answer(options.json, &changed, &format!("{name} is submitted, with {workers}"))?;
        return Ok(ExitCode::SUCCESS);
    }
    let running = while_saying("starting", || nimbus.wait_until_running(name, options.timeout));
    let info = running.map_err(|error| explain(name, error))?;
    let summary = &info.summary;
    let size = format!("{} in {workers}", counted(summary.num_tasks, "task"));
    let text = match summary.status {
        TopologyStatus::Completed => format!("{name} has run, and completed: {size}"),
        TopologyStatus::Inactive => format!("{name} waits for `squall activate {name}`: {size}"),
        _ => format!("{name} is running: {size}"),
    };
    answer(options.json, &changed, &text)?;
    Ok(if summary.status == TopologyStatus::Completed { judge(&info) } else { ExitCode::SUCCESS })
}

/// Tells of records that went missing from a job, as `squall run` does.
fn judge(info: &TopologyInfo) -> ExitCode {
    let all = info.components.iter().flat_map(|c| losses(&info.spec, &c.id, &c.counts));
    let all = Vec::from_iter(all);
    all.iter().for_each(|loss| terminal::note(format_args!("error: {}", escaped(loss))));
    if all.is_empty() { ExitCode::SUCCESS } else { INCOMPLETE.into() }
}

fn explain(name: &str, error: squall::Error) -> CommandError {
    match error.kind() {
        ErrorKind::TaskFailed | ErrorKind::TimedOut => format!(
            "{error}\nit is submitted, and the cluster goes on trying; see `squall logs {name}`, or \
             remove it with `squall kill {name}`"
        )
        .into(),
        _ => error.into(),
    }
}
