//! `/metrics`.
//!
//! Counters are what this master has watched. They rise through workers' restarts, and start from zero
//! under a new master, which is the one kind of fall that Prometheus reads rightly.

mod exposition;
#[cfg(test)]
mod listings;

use std::collections::BTreeMap;

use squall::internal::CustomMetric;
use squall::{ClusterSummary, TopologySummary};

use self::exposition::{Exposition, Family, Labels};
use crate::answers::Measures;
use crate::sampler::{Ledger, Moment, Totals, Trees};
use crate::{Console, Window, figures};

pub(crate) const CONTENT_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";

/// A standby gives only what it is, so that a sum over all Nimbuses counts nothing twice.
pub(crate) fn scrape(console: &Console) -> String {
    let (mut out, none, summary) =
        (Exposition::default(), Labels::default(), console.cluster().summary());
    let version = none.with("version", console.cluster().status().this.version);
    out.gauge(("build_info", "Squall's version."), &version, 1);
    let is_master = u8::from(summary.is_ok());
    out.gauge(("nimbus_master", "Whether this Nimbus is the master."), &none, is_master);
    if let Ok(summary) = summary {
        cluster(&mut out, &summary);
        for summary in &summary.topologies {
            console.read(summary, |ledger, now| topology(&mut out, summary, ledger, now));
        }
    }
    out.into_text()
}

fn cluster(out: &mut Exposition, ClusterSummary { nimbus, topologies, .. }: &ClusterSummary) {
    for (family, value) in [
        (("nimbus_standbys", "Nimbuses that stand by."), nimbus.nimbus_standbys.len()),
        (("supervisors", "Live supervisors."), nimbus.supervisor_num),
        (("slots", "Slots on live supervisors."), nimbus.total_port_num),
        (("slots_used", "Slots that topologies hold."), nimbus.used_port_num),
        (("topologies", "Topologies, of any status."), topologies.len()),
    ] {
        out.gauge(family, &Labels::default(), value);
    }
}

fn topology(out: &mut Exposition, summary: &TopologySummary, ledger: &Ledger, now: Moment) {
    let labels = Labels::default().with("topology", &summary.name);
    let status = labels.with("status", summary.status.to_string().to_lowercase());
    out.gauge(("topology_status", "1, with the topology's status as a label."), &status, 1);
    out.gauge(("workers", "Workers that are placed."), &labels, summary.num_workers);
    let reporting = ledger.reports(now.secs).filter(|(_, _, is_fresh)| *is_fresh).count();
    out.gauge(("workers_reporting", "Workers that have lately reported."), &labels, reporting);
    let events = &ledger.watched.events;
    out.counter(("worker_restarts_total", "Deaths of workers."), &labels, events.worker_restarts);
    let last = figures::checkpoint(ledger, now);
    // A topology can roll back again and again before it commits anything.
    if last.is_some() || events.rollbacks > 0 {
        out.counter(("checkpoints_total", "Checkpoints committed."), &labels, events.checkpoints);
        out.counter(("rollbacks_total", "Returns to a checkpoint."), &labels, events.rollbacks);
    }
    if let Some(last) = last {
        for (family, value) in [
            (("checkpoint_size_bytes", "The last checkpoint's size."), last.bytes as f64),
            (("checkpoint_age_seconds", "The time since it was committed."), last.age_secs),
            (
                ("checkpoint_duration_seconds", "From its barrier to its commit."),
                last.duration_secs,
            ),
        ] {
            out.gauge(family, &labels, value);
        }
    }
    for ((bolt, kind), count) in ledger.causes.counts.iter() {
        let labels = labels.with("component", bolt).with("kind", kind);
        out.counter(
            ("failure_causes_total", "Failures, by the bolt that was found at fault."),
            &labels,
            count,
        );
    }
    let recent = ledger.within(Window::Last(60), now.secs);
    for (id, account) in &ledger.watched.components {
        let (labels, totals) = (labels.with("component", id), &account.totals);
        component(out, &labels, totals);
        for (name, all) in totals.histograms.iter() {
            let recent = recent.components.get(id).and_then(|it| it.totals.histograms.get(name));
            let family = ("user_values", "A component's own histogram; quantiles are of a minute.");
            out.summary(family, &labels.with("name", name), all, recent);
        }
    }
    for ((id, task), account) in &ledger.watched.tasks {
        let (labels, totals) = (labels.with("component", id).with("task", task), &account.totals);
        let family = ("task_busy_seconds_total", "The time that a task was at work.");
        out.counter(family, &labels, totals.busy_secs);
        let family = ("task_executed_total", "A task's calls to execute.");
        out.counter(family, &labels, totals.counts.executed);
    }
    levels(out, &labels, ledger, now);
}

fn component(out: &mut Exposition, labels: &Labels, totals: &Totals) {
    let counts = &totals.counts;
    for (family, count) in [
        (("lost_total", "Untracked tuples that a bolt failed or died on."), counts.lost),
        (("retries_total", "Tuples that the engine emitted again."), counts.retries),
        (("dead_letters_total", "Tuples that the engine gave up on."), counts.dead_letters),
        (("late_total", "Tuples that came to a window behind the watermark."), counts.late),
        (("errors_total", "Errors reported."), counts.errors),
        (("restarts_total", "Restarts of tasks."), counts.restarts),
    ] {
        out.counter(family, labels, count);
    }
    let family = ("backpressure_seconds_total", "The time that tasks were held back.");
    out.counter(family, labels, totals.backpressure_secs);
    streams(out, labels, totals);
    for (name, count) in totals.counters.iter() {
        let labels = labels.with("name", name);
        out.counter(("user_events_total", "A component's own counter."), &labels, count);
    }
}

fn streams(out: &mut Exposition, labels: &Labels, totals: &Totals) {
    for ((source, stream), taken) in totals.inputs.iter() {
        let labels = labels.with("source", source).with("stream", stream);
        out.counter(("executed_total", "Calls to execute."), &labels, taken.executed);
        out.counter(("acked_total", "Tuples that a bolt acked."), &labels, taken.acked);
        out.counter(("failed_total", "Tuples that a bolt failed."), &labels, taken.failed);
        let family = ("execute_latency_seconds", "A bolt's time in execute.");
        out.latency(family, &labels, &taken.execute);
        let family = ("process_latency_seconds", "From a bolt's execute to its ack.");
        out.latency(family, &labels, &taken.process);
    }
    // A spout's counters are there from zero, so that a rate shows its first failure.
    let nothing_yet = totals.inputs.iter().next().is_none().then(Trees::default);
    for (stream, sent) in totals.outputs.iter() {
        let labels = labels.with("stream", stream);
        out.counter(("emitted_total", "Tuples emitted."), &labels, sent.emitted);
        out.counter(("transferred_total", "Copies sent to tasks."), &labels, sent.transferred);
        let Some(trees) = totals.trees.get(stream).or(nothing_yet.as_ref()) else { continue };
        out.counter(
            ("trees_acked_total", "A spout's trees that were acked."),
            &labels,
            trees.acked,
        );
        out.counter(("trees_failed_total", "A spout's trees that failed."), &labels, trees.failed);
        let family = ("complete_latency_seconds", "From a spout's emit to its tree's ack.");
        out.latency(family, &labels, &trees.complete);
    }
}

fn levels(out: &mut Exposition, labels: &Labels, ledger: &Ledger, now: Moment) {
    let mut components = BTreeMap::<&str, (Measures, BTreeMap<&str, f64>)>::new();
    for (_, task) in ledger.tasks(now.secs) {
        let (all, gauges) = components.entry(&task.component).or_default();
        figures::add_levels(all, &figures::with_levels(Measures::default(), &task.levels));
        for (name, metric) in &task.custom {
            if let CustomMetric::Gauge(level) = metric {
                *gauges.entry(name).or_default() += level;
            }
        }
    }
    for (id, (all, gauges)) in components {
        let labels = labels.with("component", id);
        let levels: [(Family, _); 6] = [
            (("queued_bytes", "The tuples that wait."), Some(all.queued_bytes as f64)),
            (("queue_wait_seconds", "How long the oldest has."), Some(all.queue_wait_secs)),
            (("pending", "A spout's open trees."), Some(all.pending as f64)),
            (("held", "Tuples that a bolt holds with no verdict."), Some(all.held as f64)),
            (
                ("oldest_held_seconds", "How long it has had the oldest."),
                Some(all.oldest_held_secs),
            ),
            (
                ("source_lag", "How far a spout is behind its source: records, or bytes of files."),
                all.lag.map(|it| it as f64),
            ),
        ];
        for (family, level) in levels {
            level.into_iter().for_each(|level| out.gauge(family, &labels, level));
        }
        for (name, level) in gauges {
            let family = ("user_level", "A component's own gauge, summed over its tasks.");
            out.gauge(family, &labels.with("name", name), level);
        }
    }
}

#[cfg(test)]
mod tests {
    use squall::internal::Blank;

    use super::*;

    #[test]
    fn rollbacks_show_before_the_first_checkpoint() {
        let (mut out, now) = (Exposition::default(), Moment { secs: 0.0, ms: 0 });
        let mut ledger = Ledger::new(now);
        ledger.watched.events.rollbacks = 3;
        topology(&mut out, &TopologySummary::blank(), &ledger, now);
        assert!(out.into_text().contains("squall_rollbacks_total{topology=\"\"} 3\n"));
    }
}
