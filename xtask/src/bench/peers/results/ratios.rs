//! Squall against the others, beside the targets.

use std::fmt;

use clap::ValueEnum;

use super::{Entry, Results, median, rounded};
use crate::bench::peers::measure::Figures;
use crate::bench::peers::peer::Peer;
use crate::bench::peers::workload::Workload;

/// Each row has its name, its ratio if that was measured, and the least that it should be.
pub(in crate::bench::peers) struct Ratios(Vec<(String, Option<f64>, f64)>);

impl Ratios {
    pub(in crate::bench::peers) fn of(results: &Results) -> Self {
        use Workload::{Acked, Latency, Unacked};
        let entry = |key| results.entries.get(&key).filter(|it: &&Entry| it.failure.is_none());
        // The median of the rounds' ratios, since the machine's speed drifts between rounds.
        let against = |ours, theirs, figure: &dyn Fn(&Figures) -> f64| {
            let (ours, theirs) = (&entry((ours, Peer::Squall))?.runs, &entry(theirs)?.runs);
            // Squall may have several runs to each of a JVM's.
            let pairs = ours.chunks(ours.len().checked_div(theirs.len())?.max(1)).zip(theirs);
            let ratio = |(ours, theirs): (&[Figures], _)| {
                median(ours.iter().map(figure).collect()) / figure(theirs)
            };
            Some(median(pairs.map(ratio).collect()))
        };
        let speed = |ours, theirs| against(ours, theirs, &|run| run.rate);
        let memory = || {
            let (storm, peak) = (entry((Acked, Peer::Storm))?, |run: &Figures| run.peak_bytes);
            let least = storm.median(peak)?.min(storm.leanest_bytes.unwrap_or(f64::MAX));
            Some(least / entry((Acked, Peer::Squall))?.median(peak)?)
        };

        let mut rows = Vec::new();
        for workload in Workload::value_variants().iter().copied() {
            for peer in [Peer::Storm, Peer::Flink].into_iter().filter(|it| it.runs(workload)) {
                let name = format!("{}, against {}", workload.title(), peer.title());
                match (workload, peer) {
                    (Acked, Peer::Storm) | (Unacked, Peer::Flink) => {}
                    (Latency, _) => rows.extend([(0, "p50"), (1, "p99")].map(|(at, which)| {
                        let haste =
                            |run: &Figures| run.delays.map_or(f64::NAN, |all| 1.0 / all[at]);
                        let ratio = against(workload, (workload, peer), &haste);
                        (
                            format!("{}'s {which} latency, against Squall's", peer.title()),
                            ratio,
                            1.0,
                        )
                    })),
                    _ => rows.push((name, speed(workload, (workload, peer)), 1.0)),
                }
            }
        }
        let headline = [
            ("against Storm, both acked", speed(Acked, (Acked, Peer::Storm)), 10.0),
            ("against Flink", speed(Unacked, (Unacked, Peer::Flink)), 3.0),
            ("against timely", speed(Unacked, (Unacked, Peer::Timely)), 1.1),
            ("against the hand-written loop", speed(Unacked, (Unacked, Peer::Loop)), 0.7),
            ("acked against unacked", speed(Acked, (Unacked, Peer::Squall)), 0.75),
            ("all threads against one", speed(Unacked, (Unacked, Peer::OneThread)), 1.7),
            ("Storm's memory against Squall's", memory(), 20.0),
        ];
        rows.extend(
            headline.map(|(name, ratio, least)| (format!("Word count, {name}"), ratio, least)),
        );
        Self(rows)
    }

    pub(in crate::bench::peers) fn keep_measured(&mut self) {
        self.0.retain(|(_, ratio, _)| ratio.is_some());
    }

    /// A ratio that was not measured is missed.
    pub(in crate::bench::peers) fn missed(&self) -> usize {
        self.0.iter().filter(|(_, ratio, least)| !ratio.is_some_and(|it| it >= *least)).count()
    }
}

impl fmt::Display for Ratios {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.0.is_empty() {
            writeln!(f, "| Ratio | Figure | Target |\n|---|---|---|")?;
        }
        for (name, ratio, least) in &self.0 {
            let verdict = if ratio.is_some_and(|it| it >= *least) { "" } else { ": missed" };
            let ratio = ratio.map_or("not measured".into(), rounded);
            writeln!(f, "| {name} | {ratio} | at least {least}{verdict} |")?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn with_storm_at(rates: &[f64], failure: Option<&str>) -> String {
        let run = |&rate: &f64| Figures {
            rate,
            cores: 2.0,
            peak_bytes: 1e6,
            delays: None,
            warm_up: Duration::ZERO,
            was_warm: true,
        };
        let entry =
            |rates: &[f64]| Entry { runs: rates.iter().map(run).collect(), ..Entry::default() };
        let storm = Entry { failure: failure.map(str::to_owned), ..entry(rates) };
        let entries =
            [(Peer::Squall, entry(&[90.0, 100.0, 300.0, 1.0, 100.0, 110.0])), (Peer::Storm, storm)];
        let entries = entries.map(|(peer, entry)| ((Workload::Acked, peer), entry)).into();
        let table = Ratios::of(&Results { entries }).to_string();
        table.lines().find(|line| line.contains("both acked")).unwrap().to_owned()
    }

    #[test]
    fn a_ratio_that_is_low_or_of_a_failed_contender_is_missed() {
        assert!(with_storm_at(&[5.0, 10.0], None).ends_with("| 15.0 | at least 10 |"));
        assert!(with_storm_at(&[20.0, 20.0], None).ends_with("| 5.00 | at least 10: missed |"));
        assert!(
            with_storm_at(&[5.0], Some("lost")).ends_with("| not measured | at least 10: missed |")
        );
    }
}
