//! `squall example wordcount`.
//!
//! ```text
//! sentences -(shuffle)-> split -(fields: word)-> count -(global)-> report
//! ```

mod bolts;
mod options;
mod spout;
mod table;

use std::sync::mpsc::{self, Sender};

use squall::{
    Completion, Config, Ending, KeyedMap, LocalCluster, Topology, TopologyBuilder, TopologyContext,
    TopologyHandle,
};

use self::bolts::{Count, Report, Split};
pub use self::options::Options;
use self::spout::SentenceSpout;
use crate::text::{Lines, Position, Source};
use crate::{CommandError, terminal};

const SPOUT: &str = "sentences";

pub fn run(options: &Options) -> Result<(), CommandError> {
    let sources = options.sources();
    sources.iter().try_for_each(Source::check)?;

    let (send_position, position) = mpsc::channel();
    let (send_totals, totals) = mpsc::channel();
    let topology = topology(options, send_position, send_totals)?;
    let cluster = LocalCluster::new()?;
    let handle = cluster.submit("wordcount", config(options), topology)?;
    let completion = wait(&handle, sources.iter().any(Source::is_typed))?;
    if !completion.is_exact() {
        return Err(format!("the totals would be wrong, so none are printed ({completion})").into());
    }

    let totals = totals.try_recv().unwrap_or_default();
    terminal::print(|out| table::write(out, &totals, options.most_rows()))?;
    if completion.ending() == Ending::Drained {
        let position = position.try_recv().unwrap_or_default();
        let (line, source) = (position.line_number(), &sources[position.source]);
        terminal::note(format_args!("interrupted: counted as far as line {line} of {source}"));
    }
    terminal::note(summary(&handle, &completion, &totals, options));
    if options.files.is_empty() {
        terminal::note("these were built-in sentences; name a file, or - for standard input");
    }
    Ok(())
}

fn topology(
    options: &Options,
    stopped_at: Sender<Position>,
    totals: Sender<KeyedMap<u64>>,
) -> squall::Result<Topology> {
    let (sources, encoding) = (options.sources(), options.encoding);
    let spout = move |context: &TopologyContext| {
        let lines = Lines::start(sources.clone(), encoding, Position::default(), context.waker())?;
        Ok(SentenceSpout::new(lines, stopped_at.clone()))
    };
    let tasks = usize::from(options.parallelism);

    let mut builder = TopologyBuilder::new();
    builder.set_spout(SPOUT, spout, 1);
    builder.set_basic_bolt("split", || Split, tasks).shuffle_grouping(SPOUT);
    builder.set_basic_bolt("count", Count::default, tasks).fields_grouping("split", ["word"]);
    builder
        .set_basic_bolt("report", move || Report::new(totals.clone()), 1)
        .global_grouping("count");
    builder.create_topology()
}

fn config(options: &Options) -> Config {
    // No tuple can go astray within one process, so a timeout could only come from a pause, such
    // as Ctrl-Z.
    let config = Config::new().without_message_timeouts();
    if options.no_ack { config.without_acking() } else { config }
}

fn wait(handle: &TopologyHandle, is_typed: bool) -> Result<Completion, CommandError> {
    let outcome = if is_typed {
        // A progress line would overwrite what is being typed.
        handle.wait_or_interrupt()
    } else {
        let status =
            || format!("{} lines, {} words", emitted(handle, SPOUT), emitted(handle, "split"));
        terminal::with_progress(status, || handle.wait_or_interrupt())
    };
    // The spout's errors are about the input, and are clearer without the name of its task.
    outcome.map_err(|error| match handle.errors().iter().find(|e| e.component() == SPOUT) {
        Some(about_input) => about_input.message().into(),
        None => error.into(),
    })
}

fn emitted(handle: &TopologyHandle, component: &str) -> u64 {
    handle.counts_of(component).map_or(0, |counts| counts.emitted)
}

fn summary(
    handle: &TopologyHandle,
    completion: &Completion,
    totals: &KeyedMap<u64>,
    options: &Options,
) -> String {
    let (lines, distinct) = (emitted(handle, SPOUT), totals.len());
    let words: u64 = totals.iter().map(|(_, count)| count).sum();
    let tracking = match options.no_ack {
        true => "acking off".to_owned(),
        false => format!("{} acked", completion.counts().acked),
    };
    let elapsed = completion.elapsed();
    format!("words: {words} ({distinct} distinct), lines: {lines} ({tracking}), in {elapsed:.2?}")
}
