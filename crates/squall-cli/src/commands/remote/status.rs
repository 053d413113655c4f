//! `squall activate` and `squall deactivate`.

use clap::Args;
use squall::NimbusClient;

use super::answer;
use crate::CommandError;

#[derive(Args)]
pub struct Options {
    /// The topology
    name: String,

    /// Print its summary as JSON
    #[arg(long)]
    json: bool,
}

pub fn activate(nimbus: &NimbusClient, options: &Options) -> Result<(), CommandError> {
    nimbus.activate(&options.name)?;
    show(nimbus, options, "active")
}

pub fn deactivate(nimbus: &NimbusClient, options: &Options) -> Result<(), CommandError> {
    nimbus.deactivate(&options.name)?;
    show(nimbus, options, "inactive: its spouts pause, and its bolts go on")
}

fn show(
    nimbus: &NimbusClient,
    Options { name, json }: &Options,
    how: &str,
) -> Result<(), CommandError> {
    let summary = json.then(|| nimbus.topology_info(name)).transpose()?.map(|info| info.summary);
    answer(*json, &summary, &format!("{name} is {how}"))
}
