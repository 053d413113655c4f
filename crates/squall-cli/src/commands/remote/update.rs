//! `squall update`.

use std::time::Duration;

use clap::Args;
use squall::{NimbusClient, UpdateOptions};

use super::packing::PackageOptions;
use super::{answer, show_warnings, wait, while_saying};
use crate::CommandError;
use crate::display::counted;

#[derive(Args)]
#[command(
    mut_arg("name", |name| name.long(None).index(1).required(true).help("The topology")),
    mut_arg("file", |file| file.index(2)),
    mut_arg("args", |args| args.index(3)),
)]
pub struct Options {
    #[command(flatten)]
    package: PackageOptions,

    /// How long the old version may take to drain [default: its message timeout]
    #[arg(long, short, value_name = "SECS", value_parser = wait)]
    wait: Option<Duration>,

    /// How long the new version may take to start, before the old one is brought back [default: 120]
    #[arg(long, value_name = "SECS", value_parser = crate::commands::run::time)]
    timeout: Option<Duration>,

    /// Print its name, id and layout as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(nimbus: &NimbusClient, options: &Options) -> Result<(), CommandError> {
    let name = options.package.definition.name.as_deref().ok_or("no topology is named")?;
    let package = options.package.package()?;
    let mut update = UpdateOptions::new().with_config(options.package.config());
    update = options.wait.into_iter().fold(update, UpdateOptions::with_wait);
    update = options.timeout.into_iter().fold(update, UpdateOptions::with_start_timeout);
    let changed = while_saying("updating", || nimbus.update(name, &package, update))?;
    show_warnings(&changed);
    let workers = counted(changed.workers.len(), "worker");
    answer(options.json, &changed, &format!("{name} is updated, in {workers}"))
}
