//! One spout or bolt, with its streams, executors and errors.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use squall::internal::{ApiError, ErrorCode, LogRequest, hint, routes};
use squall::{ClusterSummary, ComponentKind, TaskId, TopologyInfo};

use super::Call;
use super::fields::{decimal, joined, mean_ms, uptime, window};
use super::stats::{Stats, component, measured};
use super::topology::{find, origin, place};
use crate::answers::{ComponentMetrics, Output, TaskMetrics};

pub(super) fn page(call: &Call) -> Result<Value, ApiError> {
    let ((cluster, info), id) = (find(call)?, call.segment("component"));
    let (topology, stats) = (&info.summary, Stats::of(call, &info.summary.name)?);
    let declared = info.components.iter().find(|it| it.id == id);
    let (declared, it) = declared.zip(component(&stats.asked, id)).ok_or_else(|| {
        let hint = hint(id, info.components.iter().map(|it| it.id.as_str()));
        let message = format!("{:?} has no component {id:?}; {hint}", topology.name);
        ApiError::new(ErrorCode::BadRequest, message)
    })?;
    let errors = info.errors.iter().rev().filter(|error| error.component == id).map(|error| {
        let origin = origin(&cluster, &info, Some(error), stats.asked.time_ms);
        joined([json!({"error": error.message}), origin])
    });
    let url = call.console.cluster().status().this.url;
    let common = json!({
        "id": id,
        "encodedId": routes::escape(id),
        "name": topology.name,
        "topologyId": topology.id,
        "topologyStatus": topology.status,
        "executors": declared.num_executors,
        "tasks": declared.num_tasks,
        "executorStats": executors(&cluster, &info, &stats, it, &url),
        "componentErrors": Value::from_iter(errors),
    });
    let of_kind = if it.kind == ComponentKind::Bolt { bolt(&stats, it) } else { spout(&stats, it) };
    Ok(joined([common, window(stats.window, "windowHint"), of_kind]))
}

fn spout(stats: &Stats, it: &ComponentMetrics) -> Value {
    let summary = by_window(stats, it).map(|(row, then)| {
        // Here alone Storm gives a latency as a number.
        joined([row, json!({"completeLatency": mean_ms(then.measures.complete_latency)})])
    });
    let outputs = it.outputs.iter().map(|output| {
        let trees = json!({
            "acked": output.acked,
            "failed": output.failed,
            "completeLatency": decimal(mean_ms(output.complete_latency)),
        });
        joined([emits(output), trees])
    });
    json!({
        "componentType": "spout",
        "spoutSummary": Value::from_iter(summary),
        "outputStats": Value::from_iter(outputs),
    })
}

fn bolt(stats: &Stats, it: &ComponentMetrics) -> Value {
    let inputs = it.inputs.iter().map(|input| {
        json!({
            "component": input.component,
            "stream": input.stream,
            "executed": input.executed,
            "acked": input.acked,
            "failed": input.failed,
            "executeLatency": decimal(mean_ms(input.execute_latency)),
            "processLatency": decimal(mean_ms(input.process_latency)),
        })
    });
    json!({
        "componentType": "bolt",
        "boltStats": Value::from_iter(by_window(stats, it).map(|(row, _)| row)),
        "inputStats": Value::from_iter(inputs),
        "outputStats": Value::from_iter(it.outputs.iter().map(emits)),
    })
}

/// A row for each window, with the figures that it was made from.
fn by_window<'a>(
    stats: &'a Stats,
    it: &'a ComponentMetrics,
) -> impl Iterator<Item = (Value, &'a ComponentMetrics)> {
    stats.by_window.iter().filter_map(|(span, metrics)| {
        let then = component(metrics, &it.id)?;
        let measures = measured(it.kind, &[&then.measures], stats.capacity(&it.id));
        Some((joined([window(*span, "windowPretty"), measures]), then))
    })
}

fn emits(output: &Output) -> Value {
    json!({"stream": output.stream, "emitted": output.emitted, "transferred": output.transferred})
}

fn executors(
    cluster: &ClusterSummary,
    info: &TopologyInfo,
    stats: &Stats,
    it: &ComponentMetrics,
    url: &str,
) -> Vec<Value> {
    let lately = stats.lately(&it.id).map(by_executor).unwrap_or_default();
    let rows = by_executor(it).into_iter().filter_map(|(first, tasks)| {
        let last = tasks.last()?;
        let worker = info.workers.get(last.worker)?;
        let (host, port) = place(cluster, worker);
        let log = LogRequest { worker: worker.worker, ..LogRequest::default() };
        let fields = json!({
            "id": format!("[{first}-{}]", last.task),
            "host": host,
            "port": port,
            "workerLogLink": format!("{url}{}", routes::logs(&info.summary.name, &log)),
        });
        let busy = lately.get(&first).into_iter().flatten().map(|task| task.measures.capacity);
        let capacity = busy.fold(0.0, |sum, share| sum + share);
        let measures = Vec::from_iter(tasks.iter().map(|task| &task.measures));
        Some(joined([fields, uptime(worker.uptime_secs), measured(it.kind, &measures, capacity)]))
    });
    rows.collect()
}

fn by_executor(component: &ComponentMetrics) -> BTreeMap<TaskId, Vec<&TaskMetrics>> {
    let mut executors = BTreeMap::<_, Vec<_>>::new();
    for task in &component.tasks {
        executors.entry(task.executor).or_default().push(task);
    }
    executors
}
