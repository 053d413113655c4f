//! The order of the runs, and the trials that choose each contender's setting.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use squall::Failure;

use super::Options;
use super::arena::Arena;
use super::measure::Figures;
use super::peer::{self, Peer};
use super::results::{Entry, Results, describe};
use super::workload::Workload;

/// A setting counts as fast if it reaches this share of the fastest.
const FAST: f64 = 0.9;

/// How often the contenders without a JVM run in a round of the word count. They are close in speed, so
/// their ratios need many runs, within seconds of each other.
const NATIVE_LAPS: usize = 3;

struct Rounds<'a> {
    arena: Arena<'a>,
    options: &'a Options,
    began: Instant,
    /// Which candidate won each trial.
    winners: BTreeMap<(Workload, Peer), usize>,
    /// How long each contender's last run took.
    lengths: BTreeMap<(Workload, Peer), Duration>,
    results: Results,
}

/// Runs one round of everything and every round of the headline. The other rounds follow as far as
/// time allows.
pub(super) fn run(arena: Arena, options: &Options, rounds: u32) -> Results {
    let mut all = Rounds {
        arena,
        options,
        began: Instant::now(),
        winners: BTreeMap::new(),
        lengths: BTreeMap::new(),
        results: Results::default(),
    };
    let (headline, others): (Vec<_>, Vec<_>) =
        options.workloads().into_iter().partition(|it| it.is_headline());
    for _ in 0..rounds {
        for _ in 0..NATIVE_LAPS {
            headline.iter().for_each(|workload| all.round(*workload, |peer| !peer.is_java()));
        }
        headline.iter().for_each(|workload| all.round(*workload, Peer::is_java));
    }
    for round in 0..rounds {
        for workload in &others {
            if round == 0 || all.has_time_for(*workload) {
                all.round(*workload, |_| true);
            }
        }
    }
    all.results
}

impl Rounds<'_> {
    fn has_time_for(&self, workload: Workload) -> bool {
        let lengths = self.lengths.iter().filter(|((it, _), _)| *it == workload);
        let end = self.began.elapsed() + lengths.map(|(_, length)| length).sum::<Duration>();
        end.as_secs_f64() <= 60.0 * self.options.minutes
    }

    /// A contender that has failed runs no more.
    fn round(&mut self, workload: Workload, takes_part: impl Fn(Peer) -> bool) {
        for peer in
            self.options.peers().into_iter().filter(|it| it.runs(workload) && takes_part(*it))
        {
            let mut entry = self.results.entries.remove(&(workload, peer)).unwrap_or_default();
            if entry.failure.is_none() {
                let figures = match entry.runs.is_empty() {
                    true => self.first_run(workload, peer, &mut entry),
                    false => self.run(workload, peer, &entry.setting, ""),
                };
                match figures {
                    Ok(figures) => entry.runs.push(figures),
                    Err(error) => entry.failure = Some(error.to_string()),
                }
            }
            self.results.entries.insert((workload, peer), entry);
        }
    }

    fn first_run(
        &mut self,
        workload: Workload,
        peer: Peer,
        entry: &mut Entry,
    ) -> Result<Figures, Failure> {
        let mut candidates = self.candidates(workload, peer);
        let known =
            self.winners.get(&(peer.tried_on(workload), peer)).filter(|_| !self.options.try_all);
        if let Some(only) = known.copied().or((candidates.len() == 1).then_some(0)) {
            entry.setting = candidates.swap_remove(only);
            return self.run(workload, peer, &entry.setting, "");
        }

        let (mut trials, mut failure) = (Vec::new(), None);
        for (at, setting) in candidates.iter().enumerate() {
            if !candidates[..at].contains(setting) {
                match self.run(workload, peer, setting, &format!(", trying {}", setting.join(" ")))
                {
                    Ok(figures) => trials.push((at, figures)),
                    Err(error) => failure = Some(error),
                }
            }
        }
        // A peer may have a setting that does not suit it, but no run of Squall's may fail.
        let best = trials.iter().copied().max_by(|(_, a), (_, b)| a.score().total_cmp(&b.score()));
        let (winner, best) = match (best, failure) {
            (Some(best), None) => best,
            (Some(best), Some(_)) if peer.is_java() => best,
            (_, failure) => return Err(failure.unwrap_or_else(|| "it has no setting".into())),
        };
        let fast = trials.iter().filter(|(_, it)| it.score() >= FAST * best.score());
        entry.leanest_bytes = fast.map(|(_, it)| it.peak_bytes).reduce(f64::min);
        entry.setting = candidates.swap_remove(winner);
        self.winners.insert((workload, peer), winner);
        // The best of several runs flatters. To save time a JVM keeps it, but the others run again.
        if peer.is_java() { Ok(best) } else { self.run(workload, peer, &entry.setting, "") }
    }

    fn candidates(&self, workload: Workload, peer: Peer) -> Vec<Vec<String>> {
        let mut settings = peer.candidates(workload);
        if !self.options.setting.is_empty() {
            settings =
                self.options.setting.iter().map(|it| format!("{} {it}", settings[0])).collect();
        }
        settings.iter().map(|setting| peer::words(setting, self.arena.cores)).collect()
    }

    fn run(
        &mut self,
        workload: Workload,
        peer: Peer,
        setting: &[String],
        note: &str,
    ) -> Result<Figures, Failure> {
        let began = Instant::now();
        let figures = self.arena.run(workload, peer, setting);
        self.lengths.insert((workload, peer), began.elapsed());
        let outcome =
            figures.as_ref().map_or_else(|e| format!("FAILED: {e}"), |it| describe(workload, it));
        let seconds = self.began.elapsed().as_secs();
        println!(
            "[{}:{:02}] {}, {}{note}: {outcome}",
            seconds / 60,
            seconds % 60,
            workload.title(),
            peer.title()
        );
        figures
    }
}
