//! A ledger's totals as the figures that people read.

use std::collections::BTreeMap;

use squall::internal::{CustomMetric, Distribution, TaskLevels};
use squall::{ComponentInfo, ComponentKind, Grouping, StormTopology, TaskId, TopologyInfo};

use crate::answers::{
    Checkpoint, ComponentMetrics, Custom, Edge, Failures, Holder, Input, Measures, Metrics, Output,
    Spread, State, Tally, TaskMetrics,
};
use crate::bottleneck::{self, Evidence};
use crate::sampler::{Account, Ledger, Moment, Rising, Snapshot, Totals, has_detail};
use crate::{Window, wording};

/// A bolt that has had a tuple for this long is listed among the failures that may come.
const LONG_HELD_SECS: f64 = 1.0;

pub(crate) fn metrics(
    ledger: &Ledger,
    info: &TopologyInfo,
    window: Window,
    now: Moment,
) -> Metrics {
    use squall::WorkerStatus::{Restarting, Starting, Unplaced};
    let present = Figures::within(ledger, info, Window::NOW, now.secs);
    let evidence = Evidence {
        status: info.summary.status,
        silent_worker: ledger.silent_worker(now.secs),
        down_worker: info.workers.iter().find_map(|it| {
            let is_down = matches!(it.status, Unplaced | Starting | Restarting);
            Some((it.worker, it.message.as_deref().filter(|_| is_down)?))
        }),
        covered_secs: present.covered_secs,
        components: &present.components,
        edges: &edges(&info.spec, &present.components),
        causes: &ledger.causes.list(now.secs),
    };
    let bottleneck = bottleneck::find(&evidence);
    let states = present.components.iter().map(|it| bottleneck::state(it, &bottleneck, &evidence));
    let states = Vec::from_iter(states);
    let Figures { books, mut components, covered_secs } = match window {
        Window::NOW => present,
        other => Figures::within(ledger, info, other, now.secs),
    };
    components.iter_mut().zip(states).for_each(|(component, state)| component.state = state);
    Metrics {
        name: info.summary.name.clone(),
        id: info.summary.id.clone(),
        status: info.summary.status,
        time_ms: now.ms,
        covered_secs,
        topology: whole(&books, &components),
        bottleneck,
        edges: edges(&info.spec, &components),
        components,
        checkpoint: checkpoint(ledger, now),
        checkpoints: books.events.checkpoints,
        rollbacks: books.events.rollbacks,
        worker_restarts: books.events.worker_restarts,
    }
}

pub(crate) fn checkpoint(ledger: &Ledger, now: Moment) -> Option<Checkpoint> {
    let known = ledger.reports(now.secs).filter_map(|(_, report, _)| report.checkpoint.as_ref());
    known.max_by_key(|last| last.committed_ms).map(|last| Checkpoint {
        id: last.id,
        bytes: last.bytes,
        age_secs: now.ms.saturating_sub(last.committed_ms) as f64 / 1000.0,
        duration_secs: last.duration_secs,
    })
}

pub(crate) fn failures(ledger: &Ledger, now: Moment) -> Failures {
    let mut by_bolt = BTreeMap::<&str, (Measures, TaskId)>::new();
    for (_, task) in ledger.tasks(now.secs) {
        let (all, oldest) =
            by_bolt.entry(&task.component).or_insert((Measures::default(), task.task));
        if task.levels.oldest_held_secs > all.oldest_held_secs {
            *oldest = task.task;
        }
        add_levels(all, &with_levels(Measures::default(), &task.levels));
    }
    let holders = by_bolt.into_iter().map(|(bolt, (all, task))| {
        let (held, oldest_secs, summary) =
            (all.held, all.oldest_held_secs, wording::holder(bolt, &all));
        Holder { component: bolt.to_owned(), held, task, oldest_secs, summary }
    });
    let mut held = Vec::from_iter(holders.filter(|holder| holder.oldest_secs >= LONG_HELD_SECS));
    held.sort_by(|a, b| b.oldest_secs.total_cmp(&a.oldest_secs));
    Failures { time_ms: now.ms, causes: ledger.causes.list(now.secs), held }
}

struct Figures {
    books: Snapshot,
    components: Vec<ComponentMetrics>,
    covered_secs: f64,
}

impl Figures {
    fn within(ledger: &Ledger, info: &TopologyInfo, window: Window, now: f64) -> Self {
        let (books, nothing) = (ledger.within(window, now), Account::default());
        let mut components = BTreeMap::from_iter(info.components.iter().map(|info| {
            (info.id.as_str(), component(info, books.components.get(&*info.id).unwrap_or(&nothing)))
        }));
        // After a rebalance a task may be in two reports, and a state spout's is in all.
        let mut reports = Vec::from_iter(ledger.reports(now));
        reports.sort_by_key(|(_, report, is_fresh)| (*is_fresh, report.started_ms));
        let mut tasks = BTreeMap::new();
        for (worker, report, is_fresh) in reports {
            tasks.extend(report.tasks.iter().map(|task| (task.task, (worker, task, is_fresh))));
        }
        for (worker, task, is_fresh) in tasks.into_values() {
            let Some(component) = components.get_mut(&*task.component) else { continue };
            let account = books.tasks.get(&((*task.component).into(), task.task));
            let account = account.unwrap_or(&nothing);
            let mut measures = measures(account, has_detail(window));
            if is_fresh {
                measures = with_levels(measures, &task.levels);
                add_gauges(&mut component.custom, &task.custom);
                component.state = State::Idle;
            }
            let (inputs, outputs) = streams(account, has_detail(window));
            let (task, executor) = (task.task, task.executor);
            component.tasks.push(TaskMetrics { task, executor, worker, measures, inputs, outputs });
        }
        components.values_mut().for_each(sum_up_tasks);
        let covered_secs = books.components.values().map(Account::secs).fold(0.0, f64::max);
        Self { components: components.into_values().collect(), books, covered_secs }
    }
}

fn component(info: &ComponentInfo, account: &Account) -> ComponentMetrics {
    let counters = account.totals.counters.iter().map(|(name, count)| {
        (name.to_string(), Custom::Counter { count: *count, rate: account.rate(*count as f64) })
    });
    let histograms = account.totals.histograms.iter();
    let histograms = histograms
        .map(|(name, all)| (name.to_string(), Custom::Histogram { values: spread(all, true) }));
    let (inputs, outputs) = streams(account, true);
    ComponentMetrics {
        id: info.id.clone(),
        kind: info.kind,
        state: State::Unknown,
        measures: measures(account, true),
        inputs,
        outputs,
        custom: counters.chain(histograms).collect(),
        tasks: Vec::new(),
    }
}

fn measures(account: &Account, has_percentiles: bool) -> Measures {
    let totals = &account.totals;
    Measures {
        counts: totals.counts,
        rates: totals.counts.combine(&totals.counts, |count, _| account.rate(count as f64)),
        complete_latency: spread(&totals.complete(), has_percentiles),
        execute_latency: spread(&totals.execute(), has_percentiles),
        process_latency: spread(&totals.process(), has_percentiles),
        capacity: account.rate(totals.busy_secs).min(1.0),
        backpressure: account.rate(totals.backpressure_secs).min(1.0),
        ..Measures::default()
    }
}

fn spread(values: &Distribution, has_percentiles: bool) -> Option<Spread> {
    let [p50, p90, p99, max] =
        [0.5, 0.9, 0.99, 1.0].map(|share| values.quantile(share).filter(|_| has_percentiles));
    Some(Spread { count: values.count(), mean: values.mean()?, p50, p90, p99, max })
}

fn streams(account: &Account, has_percentiles: bool) -> (Vec<Input>, Vec<Output>) {
    let inputs = account.totals.inputs.iter().map(|((component, stream), taken)| Input {
        component: component.to_string(),
        stream: stream.to_string(),
        executed: taken.executed,
        acked: taken.acked,
        failed: taken.failed,
        rate: account.rate(taken.executed as f64),
        execute_latency: spread(&taken.execute, has_percentiles),
        process_latency: spread(&taken.process, has_percentiles),
    });
    let outputs = account.totals.outputs.iter().map(|(stream, sent)| {
        let trees = account.totals.trees.get(stream);
        Output {
            stream: stream.to_string(),
            emitted: sent.emitted,
            transferred: sent.transferred,
            acked: trees.map_or(0, |trees| trees.acked),
            failed: trees.map_or(0, |trees| trees.failed),
            rate: account.rate(sent.emitted as f64),
            complete_latency: trees.and_then(|trees| spread(&trees.complete, has_percentiles)),
        }
    });
    (inputs.collect(), outputs.collect())
}

pub(crate) fn with_levels(measures: Measures, levels: &TaskLevels) -> Measures {
    let &TaskLevels { queued_bytes, queue_wait_secs, pending, lag, .. } = levels;
    let &TaskLevels { held, oldest_held_secs, overdue, .. } = levels;
    let measures = Measures { held, oldest_held_secs, overdue, ..measures };
    Measures { queued_bytes, queue_wait_secs, pending, lag, ..measures }
}

pub(crate) fn add_levels(all: &mut Measures, part: &Measures) {
    all.queued_bytes.add(&part.queued_bytes);
    all.pending.add(&part.pending);
    all.held.add(&part.held);
    all.overdue.add(&part.overdue);
    all.queue_wait_secs = all.queue_wait_secs.max(part.queue_wait_secs);
    all.oldest_held_secs = all.oldest_held_secs.max(part.oldest_held_secs);
    all.lag = all.lag.into_iter().chain(part.lag).reduce(u64::saturating_add);
}

fn add_gauges(all: &mut BTreeMap<String, Custom>, of_task: &BTreeMap<String, CustomMetric>) {
    for (name, metric) in of_task {
        if let CustomMetric::Gauge(level) = metric
            && let Custom::Gauge { value } =
                all.entry(name.clone()).or_insert(Custom::Gauge { value: 0.0 })
        {
            *value = (*value + level).clamp(f64::MIN, f64::MAX);
        }
    }
}

fn sum_up_tasks(component: &mut ComponentMetrics) {
    let (all, mut by_executor) = (&mut component.measures, BTreeMap::<TaskId, f64>::new());
    all.backpressure = 0.0;
    for task in &component.tasks {
        add_levels(all, &task.measures);
        all.backpressure += task.measures.backpressure / component.tasks.len() as f64;
        *by_executor.entry(task.executor).or_default() += task.measures.capacity;
    }
    all.capacity = by_executor.into_values().fold(0.0, f64::max).min(1.0);
}

fn whole(books: &Snapshot, components: &[ComponentMetrics]) -> Measures {
    let (mut all, mut totals) = (Measures::default(), Totals::default());
    for ComponentMetrics { id, kind, measures, .. } in components {
        let is_spout = *kind != ComponentKind::Bolt;
        books.components.get(&**id).inspect(|it| it.totals.add_to_whole(&mut totals, is_spout));
        let of_bolt = Tally { emitted: 0.0, acked: 0.0, failed: 0.0, ..measures.rates };
        let rates = if is_spout { &measures.rates } else { &of_bolt };
        all.rates = all.rates.combine(rates, |sum, rate| sum + rate);
        all.capacity = all.capacity.max(measures.capacity);
        all.backpressure = all.backpressure.max(measures.backpressure);
        add_levels(&mut all, measures);
    }
    Measures { counts: totals.counts, complete_latency: spread(&totals.complete(), true), ..all }
}

fn edges(spec: &StormTopology, components: &[ComponentMetrics]) -> Vec<Edge> {
    let mut edges = Vec::new();
    for (bolt, common) in components.iter().filter_map(|it| Some((it, spec.common(&it.id)?))) {
        for (stream, grouping) in common.inputs() {
            let (from, stream) = (stream.component_id(), stream.stream_id());
            let taken = bolt.inputs.iter().find(|it| it.component == from && it.stream == stream);
            edges.push(Edge {
                from: from.to_owned(),
                stream: stream.to_owned(),
                to: bolt.id.clone(),
                grouping: wording::label(grouping),
                fields: match grouping {
                    Grouping::Fields(key) | Grouping::PartialKey(key) => {
                        key.iter().map(ToString::to_string).collect()
                    }
                    _ => Vec::new(),
                },
                count: taken.map_or(0, |taken| taken.executed),
                rate: taken.map_or(0.0, |taken| taken.rate),
            });
        }
    }
    edges
}

impl<N: Copy> Tally<N> {
    /// Field by field.
    fn combine<M>(&self, other: &Self, with: impl Fn(N, N) -> M) -> Tally<M> {
        macro_rules! each {
            ($($field:ident)+) => { Tally { $($field: with(self.$field, other.$field)),+ } };
        }
        each!(emitted transferred executed acked failed lost retries dead_letters late errors restarts)
    }
}
