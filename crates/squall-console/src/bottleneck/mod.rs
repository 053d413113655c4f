//! Names what limits a topology, from its figures of the last seconds. It is a pure function.
//!
//! Time spent waiting for room is no part of a task's capacity, so a bolt that is only held back by a
//! slower one never looks busy. Each sentence states what was measured.

mod slow_bolt;
#[cfg(test)]
mod tests;

use squall::internal::Stall;
use squall::{ComponentKind, FailKind, TopologyStatus};

use crate::answers::{Bottleneck, BottleneckKind as Kind, Cause, ComponentMetrics, Edge, State};
use crate::wording::{self, duration, percent};

/// The capacity from which a component may be the limit.
const BUSY: f64 = 0.8;
/// The share of time under backpressure from which a component counts as held back.
const HELD_BACK: f64 = 0.5;
/// A call that has lasted this long, or a tuple held so long, is not just slow.
const STALL_SECS: f64 = 5.0;
/// A spout's task that emits this many a second is taken to be working, and not waiting for input.
const FLAT_OUT: f64 = 50_000.0;
const LEAST_SECS: f64 = 2.5;
const LEAST_FAILURES: u64 = 5;

/// What a finding rests on.
pub(crate) struct Evidence<'a> {
    pub(crate) status: TopologyStatus,
    pub(crate) silent_worker: Option<usize>,
    /// The first worker that does not run, with what it waits for or why it is down.
    pub(crate) down_worker: Option<(usize, &'a str)>,
    pub(crate) covered_secs: f64,
    pub(crate) components: &'a [ComponentMetrics],
    pub(crate) edges: &'a [Edge],
    pub(crate) causes: &'a [Cause],
}

pub(crate) fn find(evidence: &Evidence<'_>) -> Bottleneck {
    // Replays load every bolt, so when most trees fail, that comes before any slowness.
    let (acked, failed) = (evidence.of_spouts(acked), evidence.of_spouts(failed));
    not_to_be_judged(evidence)
        .or_else(|| stuck_in_a_call(evidence))
        .or_else(|| failing(evidence).filter(|_| failed > acked))
        .or_else(|| slow_bolt::find(evidence))
        .or_else(|| holding_up_the_spouts(evidence))
        .or_else(|| failing(evidence))
        .or_else(|| spouts_wait(evidence))
        .unwrap_or_else(|| bolts_keep_up(evidence))
}

/// One component's state. It comes as `Unknown` if none of its tasks is heard from.
pub(crate) fn state(it: &ComponentMetrics, found: &Bottleneck, evidence: &Evidence<'_>) -> State {
    let counts = it.measures.counts;
    match (found.component.as_ref() == Some(&it.id)).then_some(found.kind) {
        _ if evidence.status == TopologyStatus::Completed => State::Idle,
        _ if it.state == State::Unknown => State::Unknown,
        Some(Kind::SlowBolt | Kind::HotTask | Kind::SlowSpout) => State::Bottleneck,
        Some(Kind::Stalled) => State::Stalled,
        _ if evidence.times_out_at(&it.id) => State::Stalled,
        _ if counts.restarts > 0 || (is_bolt(it) && counts.failed > 0) => State::Failing,
        _ if it.measures.backpressure >= HELD_BACK => State::HeldBack,
        _ if traffic(it) > 0.0 => State::Flowing,
        _ => State::Idle,
    }
}

impl<'a> Evidence<'a> {
    fn bolts(&self) -> impl Iterator<Item = &'a ComponentMetrics> + use<'a> {
        self.components.iter().filter(|it| is_bolt(it))
    }

    fn spouts(&self) -> impl Iterator<Item = &'a ComponentMetrics> + use<'a> {
        self.components.iter().filter(|it| it.kind == ComponentKind::Spout)
    }

    fn of_spouts(&self, figure: impl Fn(&ComponentMetrics) -> f64) -> f64 {
        self.spouts().map(figure).sum()
    }

    fn held_back_spout(&self) -> Option<&'a ComponentMetrics> {
        most(self.spouts(), |it| it.measures.backpressure)
            .filter(|spout| spout.measures.backpressure >= HELD_BACK)
    }

    /// Whether tuples have lately timed out in this bolt's hands.
    fn times_out_at(&self, bolt: &str) -> bool {
        self.causes.iter().any(|cause| {
            (cause.kind, cause.component.as_deref()) == (FailKind::TimedOut, Some(bolt))
                && matches!(cause.stall, Some(Stall::Held | Stall::Executing))
                && cause.recent > 0
        })
    }
}

impl Bottleneck {
    fn new(kind: Kind, summary: impl Into<String>) -> Self {
        Self { kind, component: None, task: None, summary: summary.into(), advice: None }
    }

    fn at(component: &ComponentMetrics, kind: Kind, summary: String, advice: &str) -> Self {
        let (component, advice) = (Some(component.id.clone()), Some(advice.to_owned()));
        Self { component, advice, ..Self::new(kind, summary) }
    }
}

fn not_to_be_judged(evidence: &Evidence<'_>) -> Option<Bottleneck> {
    let (kind, summary) = match (evidence.status, evidence.silent_worker) {
        (TopologyStatus::Inactive, _) => (Kind::Idle, "The topology is inactive.".into()),
        (TopologyStatus::Completed, _) => (Kind::Idle, "The topology has completed.".into()),
        (TopologyStatus::Rebalancing, _) => {
            (Kind::Unknown, "Its workers are being replaced.".into())
        }
        (TopologyStatus::Killed, _) => (Kind::Unknown, "The topology is being killed.".into()),
        _ if let Some((worker, why)) = evidence.down_worker => {
            let why = why.lines().next().unwrap_or_default();
            (Kind::Unknown, format!("Worker {worker} is not running: {why:.300}"))
        }
        (_, Some(worker)) if evidence.covered_secs > 0.0 => {
            (Kind::Unknown, format!("Worker {worker} is not reporting, so the limit is not known."))
        }
        _ if evidence.covered_secs < LEAST_SECS => {
            (Kind::Unknown, "Too little has been measured yet.".into())
        }
        _ => return None,
    };
    Some(Bottleneck::new(kind, summary))
}

fn stuck_in_a_call(evidence: &Evidence<'_>) -> Option<Bottleneck> {
    let tasks = evidence.bolts().flat_map(|bolt| bolt.tasks.iter().map(move |task| (bolt, task)));
    let stuck = tasks.filter(|(_, task)| {
        let it = &task.measures;
        it.capacity >= BUSY && it.counts.executed == 0 && it.oldest_held_secs >= STALL_SECS
    });
    let (bolt, task) = most(stuck, |(_, task)| task.measures.oldest_held_secs)?;
    let time = duration(task.measures.oldest_held_secs);
    let summary =
        format!("{} is stuck: its task {} has had one tuple for {time}.", bolt.id, task.task);
    let advice = "Find what the call waits for, and give that a timeout.";
    Some(Bottleneck {
        task: Some(task.task),
        ..Bottleneck::at(bolt, Kind::Stalled, summary, advice)
    })
}

fn failing(evidence: &Evidence<'_>) -> Option<Bottleneck> {
    let share = |bolt: &ComponentMetrics| failed(bolt) / traffic(bolt).max(failed(bolt));
    let often = evidence.bolts().filter(|bolt| bolt.measures.counts.failed >= LEAST_FAILURES);
    let bolt = most(often.filter(|bolt| share(bolt) >= 0.5), |bolt| failed(bolt))?;
    let summary = format!("{} fails {} of its tuples.", bolt.id, percent(share(bolt)));
    Some(Bottleneck::at(bolt, Kind::Failing, summary, "The failures give its errors."))
}

/// Holding tuples is what windows and batches do. It is a fault only if it stops the flow.
fn holding_up_the_spouts(evidence: &Evidence<'_>) -> Option<Bottleneck> {
    let pending = evidence.of_spouts(|spout| spout.measures.pending as f64);
    let holders = evidence.bolts().filter(|bolt| {
        let (it, times_out) = (&bolt.measures, evidence.times_out_at(&bolt.id));
        // No spout waits for the tuples of trees that have timed out, however many pile up.
        let fills_the_limit = evidence.held_back_spout().is_some()
            && it.held.saturating_sub(it.overdue) as f64 >= (pending / 2.0).max(1.0)
            && (times_out || it.oldest_held_secs >= STALL_SECS);
        fills_the_limit || (times_out && it.held > 0 && evidence.of_spouts(acked) == 0.0)
    });
    let bolt = most(holders, |bolt| bolt.measures.held as f64)?;
    let holds = wording::holder(&bolt.id, &bolt.measures);
    let advice = "Have it ack or fail every tuple. If it is meant to hold them, as a window is, \
                  raise topology.max.spout.pending and topology.message.timeout.secs.";
    Some(Bottleneck::at(
        bolt,
        Kind::Stalled,
        format!("{holds} The spouts wait for {}.", bolt.id),
        advice,
    ))
}

/// A spout is held back, though no bolt is busy.
fn spouts_wait(evidence: &Evidence<'_>) -> Option<Bottleneck> {
    let spout = evidence.held_back_spout()?;
    let waits = format!("{} waits {} of the time", spout.id, percent(spout.measures.backpressure));
    let work = |it: &ComponentMetrics| it.tasks.iter().map(|task| task.measures.capacity).sum();
    let all_work: f64 = evidence.components.iter().map(work).sum();
    if let Some(busiest) = most(evidence.components.iter(), |it| work(it))
        && all_work >= BUSY
    {
        let share = percent(work(busiest) / all_work);
        let summary = format!(
            "No one component is the limit: {waits}, and the work is spread, with {share} of it in {}.",
            busiest.id
        );
        let advice = "If the processors are fully used, add workers on other machines. If not, \
                      raise topology.max.spout.pending.";
        let found = Bottleneck::new(Kind::Spread, summary);
        return Some(Bottleneck { advice: Some(advice.to_owned()), ..found });
    }
    Some(match spout.measures.pending {
        0 => Bottleneck::new(Kind::Unknown, format!("{waits}, though no bolt is busy.")),
        open => {
            let summary = format!("{waits} with {open} pending, though no bolt is busy.");
            Bottleneck::at(spout, Kind::PendingLimit, summary, "Raise topology.max.spout.pending.")
        }
    })
}

fn bolts_keep_up(evidence: &Evidence<'_>) -> Bottleneck {
    if evidence.components.iter().all(|it| traffic(it) == 0.0) {
        return Bottleneck::new(Kind::Idle, "No tuples are flowing: the spouts emit nothing.");
    }
    let busy = evidence.spouts().filter(|it| traffic(it) > 0.0 && it.measures.capacity >= BUSY);
    if let Some(spout) = most(busy, |it| it.measures.capacity) {
        let (id, busy) = (&spout.id, percent(spout.measures.capacity));
        // One that blocks until there is input looks just as busy, so that alone proves nothing.
        let proof = match spout.measures.lag {
            Some(lag @ 1..) => Some(format!("its lag is {lag} (records, or bytes of files)")),
            None if traffic(spout) >= FLAT_OUT * spout.tasks.len() as f64 => {
                Some(format!("emits {:.0} tuples a second", traffic(spout)))
            }
            _ => None,
        };
        let Some(proof) = proof else {
            let summary = format!(
                "The bolts keep up. {id} sets the pace: {busy} of its time goes to reading its \
                 source or waiting for it."
            );
            return Bottleneck::new(Kind::None, summary);
        };
        let summary = format!(
            "{id} is the bottleneck: it is busy {busy} of the time and {proof}, and the bolts keep up."
        );
        let advice = "Raise its parallelism, if its source can be divided.";
        return Bottleneck::at(spout, Kind::SlowSpout, summary, advice);
    }
    let busiest = most(evidence.bolts(), |it| it.measures.capacity);
    let busiest = busiest.filter(|it| it.measures.capacity >= 0.01).map(|bolt| {
        format!(" The busiest is {}, at {}.", bolt.id, percent(bolt.measures.capacity))
    });
    let summary = "There is no bottleneck: the bolts keep up with the spouts.".to_owned();
    Bottleneck::new(Kind::None, summary + &busiest.unwrap_or_default())
}

fn is_bolt(component: &ComponentMetrics) -> bool {
    component.kind == ComponentKind::Bolt
}

fn acked(component: &ComponentMetrics) -> f64 {
    component.measures.rates.acked
}

fn failed(component: &ComponentMetrics) -> f64 {
    component.measures.rates.failed
}

/// The tuples that a spout emits or a bolt takes in a second, ticks left out.
fn traffic(component: &ComponentMetrics) -> f64 {
    let inputs = component.inputs.iter().filter(|it| it.component != squall::SYSTEM_COMPONENT);
    if is_bolt(component) {
        inputs.map(|it| it.rate).sum()
    } else {
        component.measures.rates.emitted
    }
}

fn most<T>(all: impl Iterator<Item = T>, figure: impl Fn(&T) -> f64) -> Option<T> {
    all.max_by(|a, b| figure(a).total_cmp(&figure(b)))
}
