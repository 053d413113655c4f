//! The time to restore a million keys.

use std::path::Path;
use std::sync::mpsc::{self, Sender};
use std::time::{Duration, Instant};

use squall::{BasicBolt, BasicOutputCollector, Component, Config, Failure, KeyedMap, LocalCluster};
use squall::{State, TopologyBuilder, TopologyContext, Tuple};

use super::report::{Report, Target, percentile};
use super::text::Text;
use super::{Options, wordcount};

const KEYS: u64 = 1_000_000;

pub(super) fn measure(options: &Options, report: &mut Report) -> Result<(), Failure> {
    let (text, directory) = (Text::of_distinct_words(KEYS), super::scratch_directory()?);
    let width = std::thread::available_parallelism()?.get();
    run(&text, directory.path(), width, 0)?;
    let (mut same, mut changed) = (Vec::new(), Vec::new());
    // Each run ends with a checkpoint at its own parallelism, which the next one restores.
    for round in 0..options.rounds as usize {
        same.push(run(&text, directory.path(), width + round % 2, KEYS)?.as_secs_f64());
        changed.push(run(&text, directory.path(), width + 1 - round % 2, KEYS)?.as_secs_f64());
    }
    for (how, times) in [("same", same), ("changed", changed)] {
        let what = format!("recovering a million keys, {how} parallelism, s");
        report.add(what, percentile(times, 0.5), Target::AtMost(2.0));
    }
    Ok(())
}

/// Runs to the end, and gives the time from submission until every task had its state.
fn run(text: &Text, directory: &Path, tasks: usize, saved_keys: u64) -> Result<Duration, Failure> {
    let (prepared, reports) = mpsc::channel();
    let mut builder = TopologyBuilder::new();
    wordcount::add_lines(&mut builder, text, text.lines.len());
    wordcount::add_split(&mut builder, tasks);
    let count = move || Count { counts: KeyedMap::new(), prepared: prepared.clone() };
    builder.set_basic_bolt("count", count, tasks).fields_grouping("split", ["word"]);
    let (cluster, topology) = (LocalCluster::new()?, builder.create_topology()?);

    let began = Instant::now();
    cluster.submit("bench", Config::new().with_checkpoints(directory), topology)?.wait()?;
    let (times, keys): (Vec<Instant>, Vec<u64>) = reports.try_iter().unzip();
    match times.iter().max() {
        Some(last) if keys.len() == tasks && keys.iter().sum::<u64>() == saved_keys => {
            Ok(*last - began)
        }
        _ => Err(format!("{tasks} tasks restored {keys:?} of {saved_keys} keys").into()),
    }
}

struct Count {
    counts: KeyedMap<u64>,
    /// Hears when the state was restored, and how many keys had the right count.
    prepared: Sender<(Instant, u64)>,
}

impl Component for Count {}

impl BasicBolt for Count {
    fn state(&mut self, state: &mut State) {
        state.keyed("counts", &mut self.counts);
    }

    fn prepare(&mut self, _: &TopologyContext) -> Result<(), Failure> {
        let now = Instant::now();
        let right = self.counts.iter().filter(|(_, count)| **count == 1).count();
        Ok(self.prepared.send((now, right as u64))?)
    }

    fn execute(&mut self, input: &Tuple, _: &mut BasicOutputCollector) -> Result<(), Failure> {
        *self.counts.get_or_default(input.value("word")?) += 1;
        Ok(())
    }
}
