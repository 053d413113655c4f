//! Measurements under Storm's names.

use serde_json::{Value, json};
use squall::ComponentKind;
use squall::internal::ApiError;

use super::Call;
use super::fields::{decimal, joined, mean_ms};
use crate::Window;
use crate::answers::{ComponentMetrics, Input, Measures, Metrics, Output, Spread, Tally};

/// Storm measures capacity over this one, whatever is asked for.
const CAPACITY_WINDOW: Window = Window::Last(600);
const WINDOWS: [Window; 4] =
    [CAPACITY_WINDOW, Window::Last(10_800), Window::Last(86_400), Window::All];

/// A topology's measurements in each window that a page shows.
pub(super) struct Stats {
    pub(super) window: Window,
    /// For `window`.
    pub(super) asked: Metrics,
    pub(super) by_window: Vec<(Window, Metrics)>,
}

impl Stats {
    pub(super) fn of(call: &Call, name: &str) -> Result<Self, ApiError> {
        let measure = |window| {
            let mut metrics = call.console.metrics(name, window)?;
            if !call.includes_system() {
                metrics.components.iter_mut().for_each(leave_out_system_streams);
            }
            Ok::<_, ApiError>((window, metrics))
        };
        let window = call.window()?;
        let by_window = WINDOWS.into_iter().map(measure).collect::<Result<Vec<_>, _>>()?;
        let asked = match by_window.iter().find(|(it, _)| *it == window) {
            Some((_, metrics)) => metrics.clone(),
            None => measure(window)?.1,
        };
        Ok(Self { window, asked, by_window })
    }

    /// The component in the window of capacity.
    pub(super) fn lately(&self, id: &str) -> Option<&ComponentMetrics> {
        let (_, metrics) = self.by_window.iter().find(|(window, _)| *window == CAPACITY_WINDOW)?;
        component(metrics, id)
    }

    pub(super) fn capacity(&self, id: &str) -> f64 {
        self.lately(id).map_or(0.0, |component| component.measures.capacity)
    }
}

pub(super) fn component<'a>(metrics: &'a Metrics, id: &str) -> Option<&'a ComponentMetrics> {
    metrics.components.iter().find(|component| component.id == id)
}

/// The counts, and the measures of a spout or a bolt, of `parts` taken as one.
pub(super) fn measured(kind: ComponentKind, parts: &[&Measures], capacity: f64) -> Value {
    let sum = |count: fn(&Tally<u64>) -> u64| {
        parts.iter().map(|part| count(&part.counts)).fold(0, u64::saturating_add)
    };
    let latency =
        |of: fn(&Measures) -> _| decimal(mean_ms(pooled(parts.iter().map(|part| of(part)))));
    let counts = json!({
        "emitted": sum(|it| it.emitted),
        "transferred": sum(|it| it.transferred),
        "acked": sum(|it| it.acked),
        "failed": sum(|it| it.failed),
    });
    let of_kind = match kind {
        ComponentKind::Bolt => json!({
            "executed": sum(|it| it.executed),
            "executeLatency": latency(|it| it.execute_latency),
            "processLatency": latency(|it| it.process_latency),
            "capacity": decimal(capacity),
        }),
        _ => json!({"completeLatency": latency(|it| it.complete_latency)}),
    };
    joined([counts, of_kind])
}

/// The count and the mean of several latencies taken as one. Storm shows no percentiles.
fn pooled(parts: impl Iterator<Item = Option<Spread>>) -> Option<Spread> {
    let (count, sum) = parts.flatten().fold((0_u64, 0.0), |(count, sum), part| {
        (count.saturating_add(part.count), sum + part.mean * part.count as f64)
    });
    (count > 0).then(|| Spread { count, mean: sum / count as f64, ..Spread::default() })
}

fn leave_out_system_streams(component: &mut ComponentMetrics) {
    let ComponentMetrics { measures, inputs, outputs, tasks, .. } = component;
    leave_out(measures, inputs, outputs);
    for task in tasks {
        leave_out(&mut task.measures, &mut task.inputs, &mut task.outputs);
    }
}

fn leave_out(measures: &mut Measures, inputs: &mut Vec<Input>, outputs: &mut Vec<Output>) {
    let (counts, is_system) = (&mut measures.counts, |stream: &str| stream.starts_with("__"));
    for input in inputs.extract_if(.., |input| is_system(&input.stream)) {
        counts.executed = counts.executed.saturating_sub(input.executed);
        counts.acked = counts.acked.saturating_sub(input.acked);
        counts.failed = counts.failed.saturating_sub(input.failed);
    }
    for output in outputs.extract_if(.., |output| is_system(&output.stream)) {
        counts.emitted = counts.emitted.saturating_sub(output.emitted);
        counts.transferred = counts.transferred.saturating_sub(output.transferred);
    }
    measures.execute_latency = pooled(inputs.iter().map(|input| input.execute_latency));
    measures.process_latency = pooled(inputs.iter().map(|input| input.process_latency));
}
