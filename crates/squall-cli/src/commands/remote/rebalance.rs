//! `squall rebalance`.

use std::time::Duration;

use clap::Args;
use squall::{Config, NimbusClient, RebalanceOptions};

use super::info::{place, tasks};
use super::{answer, show_warnings, wait, while_saying};
use crate::CommandError;
use crate::commands::definition_options::{pair, with_pairs};
use crate::display::{Align, Table, counted};

#[derive(Args)]
pub struct Options {
    /// The topology
    name: String,

    /// The number of workers
    #[arg(long, short = 'n', value_name = "N", alias = "num-workers")]
    workers: Option<usize>,

    /// The number of a component's executors, each with one task
    #[arg(long, short, value_name = "COMPONENT=N", value_parser = executors)]
    executor: Vec<(String, usize)>,

    /// Change a config key
    #[arg(long, short, value_name = "KEY=VALUE", value_parser = pair)]
    config: Vec<(String, String)>,

    /// How long the drain may take [default: the message timeout]
    #[arg(long, short, value_name = "SECS", value_parser = wait)]
    wait: Option<Duration>,

    /// Show the layout that would result, and change nothing
    #[arg(long)]
    dry_run: bool,

    /// Print the layout as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(nimbus: &NimbusClient, options: &Options) -> Result<(), CommandError> {
    let mut change =
        RebalanceOptions::new().with_config(with_pairs(Config::new(), &options.config));
    change = options.workers.into_iter().fold(change, RebalanceOptions::with_workers);
    change = options.wait.into_iter().fold(change, RebalanceOptions::with_wait);
    for (component, executors) in &options.executor {
        change = change.with_parallelism(component, *executors);
    }
    if options.dry_run {
        change = change.dry_run();
    }
    let name = &options.name;
    let changed = while_saying("rebalancing", || nimbus.rebalance(name, change))?;
    show_warnings(&changed);

    let rows = Vec::from_iter(changed.workers.iter().enumerate());
    let table = Table::of(&rows)
        .column("worker", Align::Right, |(number, _)| number.to_string())
        .column("slot", Align::Left, |(_, plan)| place(plan.node.as_deref(), plan.slot))
        .column("tasks", Align::Left, |(_, plan)| tasks(&plan.components));
    let workers = counted(rows.len(), "worker");
    let text = match options.dry_run {
        true => format!("{name} would have {workers}; nothing was changed\n\n{table}"),
        false => format!("{name} is rebalanced, in {workers}\n\n{table}"),
    };
    answer(options.json, &changed, &text)
}

fn executors(argument: &str) -> Result<(String, usize), &'static str> {
    let pair = argument.rsplit_once('=').and_then(|(id, n)| Some((id.to_owned(), n.parse().ok()?)));
    pair.ok_or("expected COMPONENT=N")
}
