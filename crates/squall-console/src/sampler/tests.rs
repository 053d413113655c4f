use std::sync::Arc;

use serde_json::json;
use squall::internal::{Report, WorkerMetrics};
use squall_cluster::launcher::WorkerState;

use super::{Account, Ledger, Moment};
use crate::Window;

const EPOCH_MS: u64 = 1_800_000_000_000;

fn at(second: u64) -> Moment {
    Moment { secs: second as f64, ms: EPOCH_MS + second * 1000 }
}

/// A process whose one task, of `component`, executes 100 tuples a second at 4 ms each: 75 of
/// one stream at 1 ms, and 25 of another at 13. It fails one each second, and has that as a dead letter.
fn worker(component: &str, task: i32, started_ms: u64, age: u64) -> WorkerState {
    let example = |n| json!({"time_ms": started_ms + n * 1000, "error": format!("no {n}")});
    let letter = |n| {
        json!({"sequence": n, "time_ms": started_ms + n * 1000, "component": component,
               "task": task, "stream": "dead_letter", "fields": ["n"], "values": [n]})
    };
    let latest = age.saturating_sub(2).max(1)..=age;
    let mut metrics: WorkerMetrics = serde_json::from_value(json!({
        "started_ms": started_ms,
        "elapsed_secs": age,
        "tasks": [{"component": component, "task": task, "executor": task, "levels": {"held": 1},
                   "totals": {"counts": {"executed": 100 * age}, "busy_secs": 0.4 * age as f64,
                              "inputs": [{"stream": "quick"}, {"stream": "slow"}]}}],
        "causes": [{"key": "k", "spout": "in", "kind": "failed", "component": component,
                    "count": age, "first_ms": started_ms,
                    "examples": Vec::from_iter(latest.clone().map(example))}],
        "dead_letters": Vec::from_iter(latest.clone().map(letter)),
        "tapped": Vec::from_iter(latest.map(letter)),
    }))
    .unwrap();
    metrics.tasks[0].totals.inputs[0].execute_latency.record(0.001, 75 * age);
    metrics.tasks[0].totals.inputs[1].execute_latency.record(0.013, 25 * age);
    let report = Report { metrics: Some(Arc::new(metrics)), ..Report::default() };
    WorkerState { report: Some(report), ..WorkerState::default() }
}

fn account(ledger: &Ledger, window: Window, second: u64) -> Account {
    ledger.within(window, second as f64).components["work"].clone()
}

fn rate(ledger: &Ledger, window: Window, second: u64) -> f64 {
    let account = account(ledger, window, second);
    account.rate(account.totals.counts.executed as f64)
}

#[test]
fn missed_and_repeated_reports_bend_no_rate_and_no_chart() {
    let mut ledger = Ledger::new(at(0));
    for second in 1..100 {
        ledger.sample(&[worker("work", 1, 0, second - (second - 1) % 3)], at(second));
        for window in [Window::NOW, Window::Last(60), Window::All] {
            assert_eq!(rate(&ledger, window, second), 100.0, "{window} at {second}");
        }
    }
    let points = ledger.charts.history(Some("work"), Window::Last(600), at(99)).points;
    assert_eq!(points.len(), 49);
    assert!(points.iter().all(|point| point.executed == 100.0), "{points:?}");
    assert_eq!(ledger.causes.list(99.0)[0].count, 97);
}

#[test]
fn totals_go_on_when_one_worker_of_two_restarts() {
    let (mut ledger, mut last) = (Ledger::new(at(0)), 0);
    for second in 1..=60 {
        let second_worker = match second {
            ..=20 => worker("work", 2, 0, second),
            21..=30 => WorkerState { failures: 1, ..WorkerState::default() },
            _ => WorkerState { failures: 1, ..worker("work", 2, 30_000, second - 30) },
        };
        ledger.sample(&[worker("work", 1, 0, second), second_worker], at(second));
        let executed = ledger.watched.components["work"].totals.counts.executed;
        assert!((100..=200).contains(&(executed - last)), "from {last} to {executed}");
        last = executed;
        let is_down = (25..=30).contains(&second);
        assert_eq!(ledger.silent_worker(second as f64), is_down.then_some(1));
        assert_eq!(ledger.tasks(second as f64).count(), if is_down { 1 } else { 2 });
    }
    assert_eq!((last, ledger.watched.events.worker_restarts), (11_000, 1));
    assert_eq!(rate(&ledger, Window::NOW, 60), 200.0);
    let causes = ledger.causes.list(60.0);
    assert_eq!((causes.len(), causes[0].count), (1, 110));
    assert_eq!(causes[0].summary, "work failed tuples from in: no 60");
    assert_eq!(ledger.dead_letters.after(0).tuples.len(), 110);
}

#[test]
fn a_new_master_counts_the_past_in_all_time_alone() {
    let mut ledger = Ledger::new(at(0));
    for second in 1..=21 {
        let late =
            if second < 4 { WorkerState::default() } else { worker("work", 2, 0, 900 + second) };
        ledger.sample(&[worker("work", 1, 0, 900 + second), late], at(second));
    }
    assert_eq!(ledger.watched.components["work"].totals.counts.executed, 2000 + 1700);
    assert_eq!(account(&ledger, Window::Last(600), 21).totals.counts.executed, 3700);
    assert_eq!(account(&ledger, Window::All, 21).totals.counts.executed, 2 * 92_100);
    assert_eq!((rate(&ledger, Window::NOW, 21), rate(&ledger, Window::All, 21)), (200.0, 200.0));
    let cause = &ledger.causes.list(21.0)[0];
    assert_eq!((cause.count, cause.recent), (2 * 921, 37));
}

#[test]
fn a_rebalance_keeps_a_component_s_totals_and_forgets_its_old_tasks() {
    let mut ledger = Ledger::new(at(0));
    for second in 1..=10 {
        let workers = [1, 2].map(|task| worker("work", task, 0, second));
        ledger.sample(&[&workers[..], &[worker("gone", 3, 0, second)]].concat(), at(second));
    }
    for second in 11..=100 {
        ledger.sample(&[worker("work", 3, 10_000, second - 10)], at(second));
    }
    assert_eq!(account(&ledger, Window::All, 100).totals.counts.executed, 2000 + 9000);
    let tasks = Vec::from_iter(ledger.within(Window::Last(600), 100.0).tasks);
    assert_eq!((tasks.len(), tasks[0].1.totals.counts.executed), (1, 9000));
    assert_eq!(ledger.watched.components.len(), 1);
}

#[test]
fn a_long_window_has_exact_counts_and_true_means() {
    let mut ledger = Ledger::new(at(0));
    (1..=1500).for_each(|second| ledger.sample(&[worker("work", 1, 0, second)], at(second)));
    let books = ledger.within(Window::Last(600), 1500.0);
    for account in [&books.components["work"], books.tasks.values().next().unwrap()] {
        assert!((550.0..=650.0).contains(&account.secs()), "{}", account.secs());
        assert_eq!(account.totals.counts.executed, 100 * account.secs() as u64);
        assert_eq!(account.totals.execute().count(), account.totals.counts.executed);
        assert!((account.totals.execute().mean().unwrap() - 0.004).abs() < 1e-9);
        let means = account.totals.inputs.iter().map(|(_, it)| it.execute.mean().unwrap());
        assert_eq!(Vec::from_iter(means.map(|secs| (secs * 1e6).round())), [1000.0, 13_000.0]);
    }
    let steps = |secs| {
        let history = ledger.charts.history(None, Window::Last(secs), at(1500));
        (history.step_secs, history.points.len())
    };
    assert_eq!([steps(60), steps(600), steps(86_400)], [(2, 30), (2, 300), (30, 49)]);
    assert_eq!(ledger.dead_letters.after(0).tuples.len(), 200);
}

#[test]
fn rates_fall_to_zero_when_a_worker_goes_silent() {
    let mut ledger = Ledger::new(at(0));
    (1..=40).for_each(|second| ledger.sample(&[worker("work", 1, 0, second.min(20))], at(second)));
    assert_eq!(rate(&ledger, Window::NOW, 40), 0.0);
    let points = ledger.charts.history(None, Window::All, at(40)).points;
    assert_eq!(points.last().unwrap().executed, 0.0);
}

#[test]
fn a_tap_gives_each_tuple_once_and_closes_when_nobody_reads_it() {
    let (mut ledger, mut cursor, mut seen) = (Ledger::new(at(0)), 0, Vec::new());
    for second in 1..=6 {
        let tuples = ledger.taps.read("work", cursor, second as f64);
        seen.extend(tuples.tuples.iter().map(|tuple| tuple.values[0].as_u64().unwrap()));
        cursor = tuples.cursor;
        ledger.sample(&[worker("work", 1, 0, second), worker("other", 2, 0, second)], at(second));
    }
    assert_eq!(seen, [1, 2, 3, 4, 5]);
    assert_eq!((ledger.taps.open(15.0), ledger.taps.open(16.0)), (vec!["work".into()], vec![]));
}
