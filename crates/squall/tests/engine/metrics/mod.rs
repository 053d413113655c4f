//! What a running topology reports of itself.

mod causes;
mod custom;
mod logs;
mod streams;
mod taps;
mod totals;

use squall::TopologyHandle;
use squall::internal::{TaskMetrics, WorkerMetrics, reports_of};

/// The reports of all workers as one, after the journey that they make to a launcher.
fn metrics(topology: &TopologyHandle) -> WorkerMetrics {
    let mut all = WorkerMetrics::default();
    for report in reports_of(topology) {
        let text = serde_json::to_string(&report.metrics).unwrap();
        let one: WorkerMetrics = serde_json::from_str(&text).unwrap();
        all.tasks.extend(one.tasks);
        all.causes.extend(one.causes);
        all.tapped.extend(one.tapped);
        all.dead_letters.extend(one.dead_letters);
        all.checkpoint = all.checkpoint.or(one.checkpoint);
    }
    all
}

/// The only task of a component.
fn task(topology: &TopologyHandle, component: &str) -> TaskMetrics {
    metrics(topology).tasks.into_iter().find(|task| task.component == component).unwrap()
}
