//! What a worker has, or would have, and how it stands.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::SystemTime;

use super::protocol::{ComponentReport, ErrorReport, Report, Stage};
use crate::config::Config;
use crate::error::Result;
use crate::local::TopologyHandle;
use crate::metrics::report::{CustomMetric, TaskMetrics, WorkerMetrics};
use crate::runtime::{Network, ReportedError, Run};
use crate::topology::StormTopology;
use crate::topology::plan::{ComponentPlan, Plan};

const MAX_ERROR_BYTES: usize = 4000;
const MOST_ERRORS: usize = 200;
/// Well within what the line to a launcher may hold.
const MOST_TASK_BYTES: usize = 8 << 20;

/// For each of `workers` workers, the tasks that it would have of each component. It is an error if
/// they would refuse the configuration or the parallelism.
pub fn preview_tasks(
    spec: &StormTopology,
    config: &Config,
    parallelism: &BTreeMap<String, usize>,
    workers: usize,
) -> Result<Vec<BTreeMap<String, ComponentReport>>> {
    let mut spec = spec.clone();
    spec.set_parallelism(parallelism)?;
    let mut plan = Plan::new("preview", config, spec, &[])?;
    plan.place_on(&vec![0; workers.max(1)]);
    Ok((0..workers).map(|worker| components_in(&plan, worker)).collect())
}

fn components_in(plan: &Plan, worker: usize) -> BTreeMap<String, ComponentReport> {
    let share = |component: &ComponentPlan| {
        let executors = component.executors.iter().map(|range| &component.tasks[range.clone()]);
        let here = executors.filter(|tasks| {
            component.is_state_spout || plan.placement.worker_of(tasks[0]) == worker
        });
        let (executors, tasks) = (here.clone().count(), here.flatten().copied().collect());
        (component.id.clone(), ComponentReport { tasks, executors, ..ComponentReport::default() })
    };
    plan.components.iter().map(share).filter(|(_, share)| share.executors > 0).collect()
}

pub(super) fn stage_of(run: &Run, network: Option<&Network>) -> (Stage, Option<String>) {
    match (run.absent_peer(), run.awaited()) {
        _ if run.is_draining() => (Stage::Draining, None),
        (Some(peer), _) => {
            let obstacle = network.and_then(Network::obstacle).map(|why| format!(" ({why})"));
            let awaited = format!("a link to worker {peer}{}", obstacle.unwrap_or_default());
            (Stage::Connecting, Some(awaited))
        }
        (None, Some(_)) if !run.was_ever_active() => (Stage::Inactive, Some("activation".into())),
        (None, Some(awaited)) => (Stage::Starting, Some(awaited)),
        (None, None) => (Stage::Running, None),
    }
}

pub(super) fn of(run: &Run, (stage, waiting_for): (Stage, Option<String>)) -> Report {
    let mut components = components_in(run.plan(), run.site().map_or(0, |site| site.worker));
    for (id, component) in &mut components {
        component.counts =
            run.plan().position_of(id).map(|at| run.counts_of(at)).unwrap_or_default();
    }
    let errors = run.errors();
    let latest = errors[errors.len().saturating_sub(MOST_ERRORS)..].iter();
    let errors = latest.map(|reported| error(run, reported)).collect();
    let metrics = Some(Arc::new(bounded(run.metrics())));
    Report { stage, waiting_for, components, counts: run.counts(), errors, metrics }
}

/// Leaves out the last tasks of a worker that has many thousands.
fn bounded(mut metrics: WorkerMetrics) -> WorkerMetrics {
    let mut bytes = 0;
    metrics.tasks.retain(|task| {
        bytes += rough_size(task);
        bytes <= MOST_TASK_BYTES
    });
    metrics
}

fn rough_size(task: &TaskMetrics) -> usize {
    let totals = &task.totals;
    let own = task.custom.values().filter_map(|metric| match metric {
        CustomMetric::Histogram(values) => Some(values),
        _ => None,
    });
    let inputs = totals.inputs.iter().flat_map(|it| [&it.execute_latency, &it.process_latency]);
    let spreads = own.chain(inputs).chain(totals.outputs.iter().map(|it| &it.complete_latency));
    let buckets: usize = spreads.map(|spread| spread.buckets().count()).sum();
    500 + 250 * (totals.inputs.len() + totals.outputs.len() + task.custom.len()) + 16 * buckets
}

/// What each worker of a topology in this process would tell a launcher now.
pub fn reports_of(topology: &TopologyHandle) -> Vec<Report> {
    topology.submission().runs().iter().map(|run| of(run, stage_of(run, None))).collect()
}

/// Samples the tuples of these components of a topology in this process, until the next call or
/// rebalance.
pub fn set_taps(topology: &TopologyHandle, components: &[String]) {
    topology.submission().runs().iter().for_each(|run| run.set_taps(components));
}

fn error(run: &Run, error: &ReportedError) -> ErrorReport {
    let (message, time) = (error.message(), error.time().duration_since(SystemTime::UNIX_EPOCH));
    ErrorReport {
        component: error.component().to_owned(),
        task: error.task(),
        time_ms: time.unwrap_or_default().as_millis() as u64,
        message: run.meters().redactor.text(message, MAX_ERROR_BYTES),
    }
}
