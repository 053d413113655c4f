//! `squall list`.

use clap::Args;
use squall::{ClusterSummary, NimbusClient};

use super::answer;
use crate::CommandError;
use crate::display::{Align, Table, counted, one_line, shortened, span};

/// `squall info` has the rest.
const MOST_PROBLEM_CHARACTERS: usize = 72;

#[derive(Args)]
pub struct Options {
    /// Print the cluster, its supervisors and its topologies as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(nimbus: &NimbusClient, options: &Options) -> Result<(), CommandError> {
    let cluster = nimbus.cluster_summary()?;
    let lines = [topologies(&cluster), slots(&cluster)].into_iter().chain(nimbuses(&cluster));
    answer(options.json, &cluster, &Vec::from_iter(lines).join("\n"))
}

/// Nothing, if the master is alone.
fn nimbuses(ClusterSummary { nimbus, .. }: &ClusterSummary) -> Option<String> {
    let standbys = Vec::from_iter(nimbus.nimbus_standbys.iter().map(|it| it.host.as_str()));
    let master = &nimbus.nimbus_master.host;
    (!standbys.is_empty())
        .then(|| format!("the master is {master}; standing by: {}", standbys.join(", ")))
}

fn topologies(cluster: &ClusterSummary) -> String {
    if cluster.topologies.is_empty() {
        return "there are no topologies; send one with `squall submit PATH`".to_owned();
    }
    Table::of(&cluster.topologies)
        .column("name", Align::Left, |topology| topology.name.clone())
        .column("status", Align::Left, |topology| topology.status.to_string())
        .column("uptime", Align::Right, |topology| span(topology.uptime_secs))
        .column("workers", Align::Right, |topology| topology.num_workers.to_string())
        .column("tasks", Align::Right, |topology| topology.num_tasks.to_string())
        .column("latest problem", Align::Left, |topology| {
            shortened(topology.error_info.as_deref().unwrap_or_default(), MOST_PROBLEM_CHARACTERS)
        })
        .to_string()
}

fn slots(ClusterSummary { nimbus, supervisors, .. }: &ClusterSummary) -> String {
    if supervisors.is_empty() {
        return "there are no supervisors; start one with `squall supervisor`".to_owned();
    }
    let (slots, all) =
        (counted(nimbus.total_port_num, "slot"), counted(supervisors.len(), "supervisor"));
    let mut text = format!("{} of {slots} in use, on {all}", nimbus.used_port_num);
    for supervisor in supervisors {
        if let Some(problem) = &supervisor.error_message {
            text += &format!("\nsupervisor {}: {}", supervisor.supervisor_id, one_line(problem));
        }
    }
    text
}
