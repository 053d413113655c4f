//! Each metric's name, type and labels, for `cargo xtask api`.

use std::sync::Arc;

use serde_json::json;
use squall::TopologySummary;
use squall::internal::{Blank, Distribution};

use super::{Exposition, scrape, topology};
use crate::sampler::{Ledger, Moment};
use crate::{Console, listings};

/// Of a topology that has something to show in every family.
fn of_a_topology() -> String {
    let mut times = Distribution::default();
    times.record(0.5, 1);
    let task = json!({
        "component": "c", "task": 1, "executor": 1, "levels": {"lag": 1},
        "totals": {
            "inputs": [{
                "component": "c", "stream": "s", "executed": 1,
                "execute_latency": times, "process_latency": times,
            }],
            "outputs": [{"stream": "s", "emitted": 1, "complete_latency": times}],
        },
        "custom": {"a": {"counter": 1}, "b": {"gauge": 1.0}, "c": {"histogram": times}},
    });
    let cause = json!({
        "key": "k", "kind": "failed", "component": "c", "count": 1, "first_ms": 0, "examples": [{}],
    });
    let metrics = json!({"elapsed_secs": 1, "tasks": [task], "causes": [cause], "checkpoint": {}});
    let worker = serde_json::from_value(json!({"report": {"metrics": metrics}})).unwrap();
    let (now, mut out) = (Moment { secs: 1.0, ms: 1000 }, Exposition::default());
    let mut ledger = Ledger::new(now);
    ledger.sample(&[worker], now);
    topology(&mut out, &TopologySummary::blank(), &ledger, now);
    out.into_text()
}

#[test]
#[ignore = "not a test: `cargo xtask api` runs it"]
fn metrics() {
    let data = tempfile::tempdir().unwrap();
    let server = listings::nimbus(data.path());
    let text =
        scrape(&Console::start(Arc::new(server.nimbus().clone())).unwrap()) + &of_a_topology();
    let mut lines = Vec::new();
    for family in text.split("# TYPE ").skip(1) {
        let mut rows = family.lines();
        let (name_and_type, sample) = (rows.next().unwrap(), rows.next().unwrap());
        let labels = sample.split(['{', ',']).filter_map(|part| Some(part.split_once('=')?.0));
        lines.push(name_and_type.to_owned());
        lines.extend(labels.map(|label| format!("{name_and_type}, by {label}")));
    }
    listings::write("prometheus.txt", lines);
}
