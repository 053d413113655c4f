//! `squall kill`.

use std::time::Duration;

use clap::Args;
use squall::{KillOptions, NimbusClient};

use super::{answer, wait, while_saying};
use crate::CommandError;

#[derive(Args)]
pub struct Options {
    /// The topology
    name: String,

    /// How long the drain may take; it returns as soon as that is done [default: the message timeout]
    #[arg(long, short, value_name = "SECS", value_parser = wait)]
    wait: Option<Duration>,

    /// Print whether it drained, and its last counts, as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(nimbus: &NimbusClient, options: &Options) -> Result<(), CommandError> {
    let kill = options.wait.into_iter().fold(KillOptions::new(), KillOptions::with_wait);
    let killed = while_saying("draining", || nimbus.kill(&options.name, kill))?;
    let how = if killed.drained { "drained" } else { "cut short before it had drained" };
    answer(options.json, &killed, &format!("{} is gone, {how}", options.name))
}
