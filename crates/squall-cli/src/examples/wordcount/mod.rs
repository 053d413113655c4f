//! `squall example wordcount`.
//!
//! ```text
//! sentences -(shuffle)-> split -(fields: word)-> count -(global)-> report
//! ```

mod bolts;
mod input;
mod options;
mod spout;
mod table;

use std::process::ExitCode;
use std::sync::mpsc::{self, Sender};
use std::time::Duration;

use squall::{
    Completion, Config, Ending, KeyedMap, LocalCluster, Topology, TopologyBuilder, TopologyHandle,
};

use self::bolts::{Count, Report, Split};
use self::input::Input;
pub use self::options::Options;
use self::spout::{Progress, SentenceSpout};
use crate::{CommandError, terminal};
use squall_connectors::text::Source;

const NAME: &str = "wordcount";
const SPOUT: &str = "sentences";

/// What a shell reports for a command that Ctrl-C has ended.
const INTERRUPTED: u8 = 130;

pub fn run(options: &Options) -> Result<ExitCode, CommandError> {
    let input = Input::check(options)?;
    let sources = input.sources.clone();

    let (send_progress, progress) = mpsc::channel();
    let (send_totals, totals) = mpsc::channel();
    let topology = topology(options, input, send_progress, send_totals)?;
    let cluster = LocalCluster::new()?;
    let handle = cluster.submit(NAME, config(options), topology)?;
    let completion = wait(&handle, sources.iter().any(Source::is_typed))?;
    if !completion.is_exact() {
        return Err(format!("the totals would be wrong, so none are printed ({completion})").into());
    }

    // Anything sent earlier is from tasks that were rolled back.
    let totals = totals.try_iter().last().unwrap_or_default();
    let Progress { lines, position } = progress.try_iter().last().unwrap_or_default();
    terminal::print(|out| table::write(out, &totals, options.most_rows()))?;
    let interrupted = completion.ending() == Ending::Drained;
    if interrupted {
        let (line, source) = (position.line_number(), &sources[position.source]);
        let next = if options.checkpoint_dir.is_some() { "; run it again to resume" } else { "" };
        terminal::note(format_args!(
            "interrupted: counted as far as line {line} of {source}{next}"
        ));
    }
    terminal::note(summary(lines, &completion, &totals, options));
    if options.files.is_empty() {
        terminal::note("these were built-in sentences; name a file, or - for standard input");
    }
    Ok(if interrupted { INTERRUPTED.into() } else { ExitCode::SUCCESS })
}

fn topology(
    options: &Options,
    input: Input,
    stopped_at: Sender<Progress>,
    totals: Sender<KeyedMap<u64>>,
) -> squall::Result<Topology> {
    let spout = move || SentenceSpout::new(input.clone(), stopped_at.clone());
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
    let interval = Duration::from_millis(options.checkpoint_interval.into());
    match &options.checkpoint_dir {
        Some(location) => config.with_checkpoints(location).with_checkpoint_interval(interval),
        None if options.no_ack => config.without_acking(),
        None => config,
    }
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
    lines: u64,
    completion: &Completion,
    totals: &KeyedMap<u64>,
    options: &Options,
) -> String {
    let distinct = totals.len();
    let words: u64 = totals.iter().map(|(_, count)| count).sum();
    let tracking = match options.no_ack {
        _ if options.checkpoint_dir.is_some() => {
            format!("checkpoints: {}", completion.counts().checkpoints)
        }
        true => "acking off".to_owned(),
        false => format!("{} acked", completion.counts().acked),
    };
    let elapsed = completion.elapsed();
    format!("words: {words} ({distinct} distinct), lines: {lines} ({tracking}), in {elapsed:.2?}")
}
