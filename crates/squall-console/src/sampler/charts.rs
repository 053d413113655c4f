//! The points of a topology's charts, in three degrees of fineness.

use std::collections::{BTreeMap, VecDeque};

use super::Moment;
use super::past::Account;
use super::totals::{Name, Rising, Totals};
use crate::Window;
use crate::answers::{History, Point};

/// Each tier's step, and how far back it goes, in seconds.
const TIERS: [(u64, u64); 3] = [(2, 600), (30, 10_800), (300, Window::LONGEST_SECS)];

#[derive(Default)]
pub(crate) struct Charts {
    began: Option<f64>,
    tiers: [Tier; TIERS.len()],
}

#[derive(Default)]
struct Tier {
    /// The number of the step that is under way, and the components' accounts at its start.
    step: u64,
    opening: BTreeMap<Name, Account>,
    topology: VecDeque<Point>,
    components: BTreeMap<Name, VecDeque<Point>>,
}

impl Charts {
    pub(super) fn extend(&mut self, components: &BTreeMap<Name, Account>, now: Moment) {
        if components.is_empty() {
            return;
        }
        let age = (now.secs - *self.began.get_or_insert(now.secs)).round() as u64;
        for (tier, (step_secs, span_secs)) in self.tiers.iter_mut().zip(TIERS) {
            if tier.step != age / step_secs {
                tier.step = age / step_secs;
                tier.close(components, now.ms, (span_secs / step_secs) as usize);
            }
        }
    }

    /// Of one component, or else of the topology.
    pub(crate) fn history(&self, component: Option<&str>, window: Window, now: Moment) -> History {
        let asked = if let Window::Last(secs) = window { secs } else { Window::LONGEST_SECS };
        let known = self.began.map_or(0, |began| (now.secs - began) as u64).min(asked);
        let at = TIERS.iter().position(|(_, span)| known <= *span).unwrap_or(TIERS.len() - 1);
        let tier = &self.tiers[at];
        let points = component.map_or(Some(&tier.topology), |id| tier.components.get(id));
        let points = points.into_iter().flatten().filter(|it| it.time_ms + asked * 1000 > now.ms);
        History { step_secs: TIERS[at].0, points: points.cloned().collect() }
    }
}

impl Tier {
    fn close(&mut self, components: &BTreeMap<Name, Account>, time_ms: u64, room: usize) {
        let push = |points: &mut VecDeque<Point>, point| {
            points.drain(..(points.len() + 1).saturating_sub(room));
            points.push_back(point);
        };
        let (mut whole, mut sum) = (Totals::default(), Point { time_ms, ..Point::default() });
        let mut is_known = false;
        self.components.retain(|id, _| components.contains_key(id));
        self.opening.retain(|id, _| components.contains_key(id));
        for (id, now) in components {
            let then = self.opening.insert(id.clone(), now.clone());
            let step = then.map_or(now.clone(), |then| Account {
                totals: now.totals.since(&then.totals),
                from: then.until,
                until: now.until,
            });
            let (points, totals) = (self.components.entry(id.clone()).or_default(), &step.totals);
            let (counts, execute) = (&totals.counts, totals.execute());
            let latency = if execute.is_empty() { totals.complete() } else { execute };
            let point = match points.back() {
                // No report came in this step, which does not mean that nothing was done.
                Some(last) if step.secs() <= 0.0 => Point { time_ms, ..last.clone() },
                None if step.secs() <= 0.0 => continue,
                _ => Point {
                    time_ms,
                    emitted: step.rate(counts.emitted as f64),
                    executed: step.rate(counts.executed as f64),
                    acked: step.rate(counts.acked as f64),
                    failed: step.rate(counts.failed as f64),
                    retries: step.rate(counts.retries as f64),
                    p50: latency.quantile(0.5),
                    p99: latency.quantile(0.99),
                },
            };
            let is_spout = now.totals.counts.executed == 0 && now.totals.inputs.iter().count() == 0;
            step.totals.add_to_whole(&mut whole, is_spout);
            sum.executed += point.executed;
            if is_spout {
                sum.emitted += point.emitted;
                sum.acked += point.acked;
                sum.failed += point.failed;
                sum.retries += point.retries;
            }
            is_known = true;
            push(points, point);
        }
        if is_known {
            let complete = whole.complete();
            let (p50, p99) = (complete.quantile(0.5), complete.quantile(0.99));
            push(&mut self.topology, Point { p50, p99, ..sum });
        }
    }
}
