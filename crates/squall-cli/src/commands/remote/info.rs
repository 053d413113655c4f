//! `squall info`.

use std::collections::BTreeMap;
use std::time::SystemTime;

use clap::Args;
use squall::{ComponentKind, Counts, ErrorInfo, NimbusClient, TaskGroup, TopologyInfo};

use super::answer;
use crate::CommandError;
use crate::commands::run::COLUMNS;
use crate::display::{Align, Table, counted, number, one_line, span};

const MOST_ERRORS: usize = 10;

#[derive(Args)]
pub struct Options {
    /// The topology
    name: String,

    /// Print all that is known as JSON, with the graph
    #[arg(long)]
    json: bool,
}

pub fn run(nimbus: &NimbusClient, options: &Options) -> Result<(), CommandError> {
    let info = nimbus.topology_info(&options.name)?;
    let sections = [heading, components, workers, config, problems].map(|section| section(&info));
    let sections = Vec::from_iter(sections.iter().map(|s| s.trim_end()).filter(|s| !s.is_empty()));
    answer(options.json, &info, &sections.join("\n\n"))
}

fn heading(TopologyInfo { summary, package, counts, .. }: &TopologyInfo) -> String {
    let (name, status, uptime) =
        (one_line(&summary.name), summary.status, span(summary.uptime_secs));
    let mut text =
        format!("{name} is {status}, up {uptime} (id {}, package {package:.12})", summary.id);
    let Counts { checkpoints, rollbacks, disconnections, .. } = *counts;
    let events =
        [("checkpoints", checkpoints), ("rollbacks", rollbacks), ("broken links", disconnections)];
    let happened = events.iter().filter(|(_, count)| *count > 0);
    let happened =
        Vec::from_iter(happened.map(|(what, count)| format!("{what}: {}", number(*count))));
    if !happened.is_empty() {
        text += &format!("\n{}", happened.join(", "));
    }
    text
}

fn components(info: &TopologyInfo) -> String {
    let mut rows = info.components.clone();
    rows.sort_by_key(|component| component.kind == ComponentKind::Bolt);
    let mut table = Table::of(&rows)
        .column("component", Align::Left, |component| component.id.clone())
        .column("kind", Align::Left, |component| match component.kind {
            ComponentKind::Spout => "spout".into(),
            ComponentKind::StateSpout => "state spout".into(),
            _ => "bolt".into(),
        })
        .column("tasks", Align::Right, |component| component.num_tasks.to_string());
    for (at, (title, of)) in COLUMNS.iter().enumerate() {
        if at < 2 || rows.iter().any(|component| of(&component.counts) > 0) {
            table = table.column(title, Align::Right, |component| number(of(&component.counts)));
        }
    }
    table.to_string()
}

fn workers(info: &TopologyInfo) -> String {
    Table::of(&info.workers)
        .column("worker", Align::Right, |worker| worker.worker.to_string())
        .column("status", Align::Left, |worker| worker.status.to_string())
        .column("slot", Align::Left, |worker| place(worker.node.as_deref(), worker.slot))
        .column("pid", Align::Right, |worker| {
            worker.pid.map(|pid| pid.to_string()).unwrap_or_default()
        })
        .column("uptime", Align::Right, |worker| {
            worker.pid.map(|_| span(worker.uptime_secs)).unwrap_or_default()
        })
        .column("restarts", Align::Right, |worker| number(worker.restarts))
        .column("tasks", Align::Left, |worker| tasks(&worker.components))
        .to_string()
}

fn config(info: &TopologyInfo) -> String {
    let rows = Vec::from_iter(info.config.iter());
    Table::of(&rows)
        .column("config", Align::Left, |(key, _)| (*key).to_owned())
        .column("value", Align::Left, |(_, value)| value.to_string())
        .to_string()
}

/// In full, with later lines indented.
fn problems(info: &TopologyInfo) -> String {
    let of_workers = info.workers.iter().filter_map(|worker| {
        Some(format!("worker {}: {}", worker.worker, worker.message.as_ref()?))
    });
    let skipped = info.errors.len().saturating_sub(MOST_ERRORS);
    let note =
        (skipped > 0).then(|| format!("({} with --json)", counted(skipped, "earlier error")));
    let mut all =
        Vec::from_iter(of_workers.chain(note).chain(info.errors[skipped..].iter().map(error)));
    let is_new = |chief: &&String| {
        let cause = chief.split_once(": ").map_or(chief.as_str(), |(_, cause)| cause);
        chief.starts_with("rolled back") || !all.iter().any(|shown| shown.contains(cause))
    };
    if let Some(chief) = info.summary.error_info.as_ref().filter(is_new) {
        all.insert(0, chief.clone());
    }
    let lines = all.iter().map(|text| format!("\n{}", text.trim_end().replace('\n', "\n    ")));
    if all.is_empty() {
        String::new()
    } else {
        format!("NOTES AND ERRORS{}", String::from_iter(lines))
    }
}

fn error(ErrorInfo { component, task, worker, time_ms, message, .. }: &ErrorInfo) -> String {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
    let age = span(now.saturating_sub(time_ms / 1000));
    format!("{age} ago, {component} (task {task}, worker {worker}): {message}")
}

/// Such as `db1-3f2a:6700`.
pub fn place(node: Option<&str>, slot: Option<u16>) -> String {
    match (node, slot) {
        (Some(node), Some(slot)) => format!("{node}:{slot}"),
        (node, _) => node.unwrap_or_default().to_owned(),
    }
}

/// Such as `count x2, words`.
pub fn tasks(components: &BTreeMap<String, TaskGroup>) -> String {
    let share = |(id, group): (&String, &TaskGroup)| match group.tasks.len() {
        1 => id.clone(),
        tasks => format!("{id} x{tasks}"),
    };
    match components.is_empty() {
        true => "none".to_owned(),
        false => Vec::from_iter(components.iter().map(share)).join(", "),
    }
}
