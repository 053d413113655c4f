//! What a checkpoint each second costs in throughput.

use std::time::Duration;

use squall::{Completion, Config, Failure, LocalCluster};

use super::Options;
use super::report::{Report, Target, percentile};
use super::text::Text;
use super::wordcount::{self, Checksum, Map};

const KEYS: u64 = 100_000;
const RUN_TIME: Duration = Duration::from_secs(5);

pub(super) fn measure(options: &Options, report: &mut Report) -> Result<(), Failure> {
    let (text, unacked) = (Text::of_distinct_words(KEYS), Config::new().without_acking());
    let trial_words = 100 * KEYS;
    let (trial, _) = run(&text, text.lines_for(trial_words), unacked.clone())?;
    let words = trial_words as f64 * RUN_TIME.div_duration_f64(trial.elapsed());
    let lines = text.lines_for(words as u64);
    let expected = wordcount::plain_loop(&text, lines);
    let checked = |config| match run(&text, lines, config)? {
        (completion, checksum) if checksum == expected => Ok::<_, Failure>(completion),
        (_, checksum) => Err(format!("a run gave {checksum:?}, and the loop {expected:?}").into()),
    };

    let (mut costs, mut rates) = (Vec::new(), Vec::new());
    for round in 0..options.rounds {
        let directory = super::scratch_directory()?;
        let mut configs = [unacked.clone(), Config::new().with_checkpoints(&directory)];
        // They take turns at going first, so that a drift in the machine's speed favours neither.
        configs.rotate_left(round as usize % 2);
        let mut runs = configs.map(checked);
        runs.rotate_left(round as usize % 2);
        let [without, with] = runs;
        let (without, with) = (without?, with?);
        // One is always taken at the end.
        let periodic = with.counts().checkpoints.saturating_sub(1);
        if periodic == 0 {
            return Err(format!("a run took no checkpoint before its last: {with}").into());
        }
        costs.push(100.0 * (1.0 - without.elapsed().div_duration_f64(with.elapsed())));
        rates.push(with.counts().checkpoints as f64 / with.elapsed().as_secs_f64());
    }
    let cost = percentile(costs, 0.5);
    report.add("checkpoints of 100,000 keys, % of throughput lost", cost, Target::AtMost(10.0));
    report.add("checkpoints taken per second", percentile(rates, 0.5), Target::None);
    Ok(())
}

fn run(text: &Text, lines: usize, config: Config) -> Result<(Completion, Checksum), Failure> {
    let mut builder = wordcount::counting(text, lines, Map::Keyed);
    let result = wordcount::add_sink(&mut builder);
    let completion =
        LocalCluster::new()?.submit("bench", config, builder.create_topology()?)?.wait()?;
    if !completion.is_exact() || completion.counts().rollbacks > 0 {
        return Err(format!("a run was disturbed: {completion}").into());
    }
    Ok((completion, *result.lock().map_err(|_| "the result's lock is poisoned")?))
}
