//! What only rises, in a form that can be added across tasks and subtracted across time.

use std::sync::Arc;

use squall::internal::{CustomMetric, Distribution, TaskMetrics};

use crate::answers::Tally;

/// Shared, since each snapshot has every name again.
pub(crate) type Name = Arc<str>;

/// Updates can bring new streams and metrics for ever.
const MOST_KEYS: usize = 1024;

/// Something that only rises.
pub(crate) trait Rising: Clone + Default {
    fn add(&mut self, more: &Self);

    /// What has been added since it was as `earlier`.
    fn since(&self, earlier: &Self) -> Self;
}

impl Rising for u64 {
    fn add(&mut self, more: &Self) {
        *self = self.saturating_add(*more);
    }

    fn since(&self, earlier: &Self) -> Self {
        self.saturating_sub(*earlier)
    }
}

impl Rising for f64 {
    fn add(&mut self, more: &Self) {
        *self = (*self + more).min(f64::MAX);
    }

    fn since(&self, earlier: &Self) -> Self {
        (self - earlier).max(0.0)
    }
}

impl Rising for Distribution {
    fn add(&mut self, more: &Self) {
        self.merge(more);
    }

    fn since(&self, earlier: &Self) -> Self {
        self.since(earlier)
    }
}

macro_rules! rising_by_field {
    ($($type:ty { $($field:ident),+ })+) => {$(
        impl Rising for $type {
            fn add(&mut self, more: &Self) {
                $(Rising::add(&mut self.$field, &more.$field);)+
            }

            fn since(&self, earlier: &Self) -> Self {
                Self { $($field: Rising::since(&self.$field, &earlier.$field)),+ }
            }
        }
    )+};
}

rising_by_field! {
    Tally<u64> {
        emitted, transferred, executed, acked, failed, lost, retries, dead_letters, late, errors,
        restarts
    }
    Taken { executed, acked, failed, execute, process }
    Sent { emitted, transferred }
    Trees { acked, failed, complete }
    Events { checkpoints, rollbacks, worker_restarts }
    Totals { counts, busy_secs, backpressure_secs, inputs, outputs, trees, counters, histograms }
}

/// A sorted list, since a map of one or two entries would be mostly empty room.
#[derive(Clone, Debug)]
pub(crate) struct Keyed<K, V>(Box<[(K, V)]>);

impl<K, V> Default for Keyed<K, V> {
    fn default() -> Self {
        Self(Box::default())
    }
}

impl<K: Clone + Ord, V: Rising> Keyed<K, V> {
    pub(crate) fn iter(&self) -> impl Iterator<Item = &(K, V)> {
        self.0.iter()
    }

    pub(crate) fn get(&self, key: &K) -> Option<&V> {
        self.position(key).ok().map(|at| &self.0[at].1)
    }

    pub(crate) fn add_to(&mut self, key: &K, more: &V) {
        match self.position(key) {
            Ok(at) => self.0[at].1.add(more),
            Err(at) if self.0.len() < MOST_KEYS => {
                let mut entries = std::mem::take(&mut self.0).into_vec();
                entries.reserve_exact(1);
                entries.insert(at, (key.clone(), more.clone()));
                self.0 = entries.into();
            }
            Err(_) => {}
        }
    }

    fn merged(&self, latency: fn(&V) -> &Distribution) -> Distribution {
        let mut all = Distribution::default();
        self.iter().for_each(|(_, each)| all.merge(latency(each)));
        all
    }

    fn less(&self, earlier: &Self, since: impl Fn(&V, &V) -> V) -> Self {
        let added = |(key, now): &(K, V)| {
            (key.clone(), earlier.get(key).map_or_else(|| now.clone(), |then| since(now, then)))
        };
        Self(self.iter().map(added).collect())
    }

    fn position(&self, key: &K) -> Result<usize, usize> {
        self.0.binary_search_by(|(known, _)| known.cmp(key))
    }
}

impl<K: Clone + Ord, V: Rising> Rising for Keyed<K, V> {
    fn add(&mut self, more: &Self) {
        more.iter().for_each(|(key, more)| self.add_to(key, more));
    }

    fn since(&self, earlier: &Self) -> Self {
        self.less(earlier, V::since)
    }
}

/// From one stream.
#[derive(Clone, Debug, Default)]
pub(crate) struct Taken {
    pub(crate) executed: u64,
    pub(crate) acked: u64,
    pub(crate) failed: u64,
    pub(crate) execute: Distribution,
    pub(crate) process: Distribution,
}

/// On one stream.
#[derive(Clone, Debug, Default)]
pub(crate) struct Sent {
    pub(crate) emitted: u64,
    pub(crate) transferred: u64,
}

/// A spout's, on one stream.
#[derive(Clone, Debug, Default)]
pub(crate) struct Trees {
    pub(crate) acked: u64,
    pub(crate) failed: u64,
    pub(crate) complete: Distribution,
}

/// What happens to a topology as a whole.
#[derive(Clone, Debug, Default)]
pub(crate) struct Events {
    pub(crate) checkpoints: u64,
    pub(crate) rollbacks: u64,
    pub(crate) worker_restarts: u64,
}

/// Of a task, or of several.
#[derive(Clone, Debug, Default)]
pub(crate) struct Totals {
    pub(crate) counts: Tally<u64>,
    pub(crate) busy_secs: f64,
    pub(crate) backpressure_secs: f64,
    /// By component and stream.
    pub(crate) inputs: Keyed<(Name, Name), Taken>,
    pub(crate) outputs: Keyed<Name, Sent>,
    /// Only of the streams that have had any, so that a bolt's outputs take no room for them.
    pub(crate) trees: Keyed<Name, Trees>,
    pub(crate) counters: Keyed<Name, u64>,
    pub(crate) histograms: Keyed<Name, Distribution>,
}

impl Totals {
    pub(crate) fn of(task: &TaskMetrics) -> Self {
        let (given, counts) = (&task.totals, task.totals.counts);
        let mut totals = Self {
            counts: Tally {
                emitted: counts.emitted,
                transferred: 0,
                executed: counts.executed,
                acked: counts.acked,
                failed: counts.failed,
                lost: counts.lost,
                retries: counts.retries,
                dead_letters: counts.dead_letters,
                late: counts.late,
                errors: counts.errors,
                restarts: counts.restarts,
            },
            busy_secs: given.busy_secs,
            backpressure_secs: given.backpressure_secs,
            ..Self::default()
        };
        for input in &given.inputs {
            let taken = Taken {
                executed: input.executed,
                acked: input.acked,
                failed: input.failed,
                execute: input.execute_latency.clone(),
                process: input.process_latency.clone(),
            };
            totals.inputs.add_to(&((*input.component).into(), (*input.stream).into()), &taken);
            totals.counts.acked.add(&input.acked);
            totals.counts.failed.add(&input.failed);
        }
        for output in &given.outputs {
            let sent = Sent { emitted: output.emitted, transferred: output.transferred };
            let (stream, complete) = (Name::from(&*output.stream), output.complete_latency.clone());
            totals.outputs.add_to(&stream, &sent);
            if output.acked > 0 || output.failed > 0 || !complete.is_empty() {
                let trees = Trees { acked: output.acked, failed: output.failed, complete };
                totals.trees.add_to(&stream, &trees);
            }
            totals.counts.transferred.add(&output.transferred);
        }
        for (name, metric) in &task.custom {
            match metric {
                CustomMetric::Counter(count) => totals.counters.add_to(&(**name).into(), count),
                CustomMetric::Histogram(all) => totals.histograms.add_to(&(**name).into(), all),
                CustomMetric::Gauge(_) => {}
            }
        }
        totals
    }

    /// Adds this to a whole topology's, whose emits, acks and failures are its spouts'.
    pub(crate) fn add_to_whole(&self, whole: &mut Self, is_spout: bool) {
        let of_bolt = Tally { emitted: 0, acked: 0, failed: 0, ..self.counts };
        whole.counts.add(if is_spout { &self.counts } else { &of_bolt });
        whole.trees.add(&self.trees);
    }

    pub(crate) fn execute(&self) -> Distribution {
        self.inputs.merged(|taken| &taken.execute)
    }

    pub(crate) fn process(&self) -> Distribution {
        self.inputs.merged(|taken| &taken.process)
    }

    pub(crate) fn complete(&self) -> Distribution {
        self.trees.merged(|trees| &trees.complete)
    }

    /// Keeps only the count and the mean of each latency, which take little room.
    pub(crate) fn forget_percentiles(&mut self) {
        let inputs =
            self.inputs.0.iter_mut().flat_map(|(_, it)| [&mut it.execute, &mut it.process]);
        for latency in inputs.chain(self.trees.0.iter_mut().map(|(_, it)| &mut it.complete)) {
            let all = std::mem::take(latency);
            latency.record(all.mean().unwrap_or(0.0), all.count());
        }
    }

    /// As [`since`](Rising::since), where `earlier` may have forgotten its percentiles. The result has.
    pub(crate) fn coarsely_since(&self, earlier: &Self) -> Self {
        let added = |now: &Distribution, then: &Distribution| {
            let (mut added, count) = (Distribution::default(), now.count().since(&then.count()));
            added.record(now.sum().since(&then.sum()) / count as f64, count);
            added
        };
        let inputs = self.inputs.less(&earlier.inputs, |now, then| Taken {
            execute: added(&now.execute, &then.execute),
            process: added(&now.process, &then.process),
            ..now.since(then)
        });
        let trees = self.trees.less(&earlier.trees, |now, then| Trees {
            complete: added(&now.complete, &then.complete),
            ..now.since(then)
        });
        Self { inputs, trees, ..self.since(earlier) }
    }
}
