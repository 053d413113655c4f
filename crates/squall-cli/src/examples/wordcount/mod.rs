//! `squall example wordcount`.
//!
//! ```text
//! sentences -(shuffle)-> split -(fields: word)-> count -(global)-> report
//! ```

mod bolts;
mod divided;
mod input;
mod options;
mod spout;
mod table;

use std::process::ExitCode;
use std::sync::mpsc;

use squall::internal::is_worker;
use squall::{
    Completion, Config, Counts, Ending, KeyedMap, LocalCluster, Topology, TopologyBuilder,
    TopologyHandle,
};
use squall_console::LocalConsole;

use self::bolts::{Count, Report, Split};
use self::input::Input;
pub use self::options::Options;
use self::spout::{Progress, SentenceSpout};
use crate::exit_codes::INTERRUPTED;
use crate::{CommandError, terminal};
use squall_connectors::internal::Source;

const NAME: &str = "wordcount";
const SPOUT: &str = "sentences";

/// What the tasks in one process, or in all, hand over as they end.
#[derive(Default)]
struct Findings {
    totals: KeyedMap<u64>,
    progress: Option<Progress>,
}

pub fn run(options: &Options) -> Result<ExitCode, CommandError> {
    if is_worker() {
        return divided::serve(options);
    }
    let input = Input::check(options)?;
    let sources = input.sources.clone();
    // A progress line would overwrite what is being typed.
    let shows_progress = !sources.iter().any(Source::is_typed);
    let console = options.ui.start()?;
    let (completion, Findings { totals, progress }) = match options.workers {
        1 => count_here(options, input, shows_progress, console.as_ref())?,
        _ => divided::count(options, shows_progress, console.as_ref())?,
    };
    if let Some(console) = console {
        console.close(&completion);
    }
    if !completion.is_exact() {
        return Err(format!("the totals would be wrong, so none are printed ({completion})").into());
    }

    let Progress { lines, position } = progress.unwrap_or_default();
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

fn count_here(
    options: &Options,
    input: Input,
    shows_progress: bool,
    console: Option<&LocalConsole>,
) -> Result<(Completion, Findings), CommandError> {
    let ((topology, findings), cluster) = (topology(options, input)?, LocalCluster::new()?);
    let spec = topology.spec().clone();
    let handle = cluster.submit(NAME, config(options), topology)?;
    console.inspect(|console| console.show(&handle, &spec, &config(options)));
    Ok((wait(&handle, shows_progress)?, findings()))
}

/// The topology, and what to call once it has ended.
fn topology(
    options: &Options,
    input: Input,
) -> squall::Result<(Topology, impl FnOnce() -> Findings + use<>)> {
    let (stopped_at, progress) = mpsc::channel();
    let (totals, reported) = mpsc::channel();
    // Anything sent before the last is from tasks that were rolled back.
    let findings = move || Findings {
        totals: reported.try_iter().last().unwrap_or_default(),
        progress: progress.try_iter().last(),
    };
    let spout = move || SentenceSpout::new(input.clone(), stopped_at.clone());
    let tasks = usize::from(options.parallelism);

    let mut builder = TopologyBuilder::new();
    builder.set_spout(SPOUT, spout, 1);
    builder.set_basic_bolt("split", || Split, tasks).shuffle_grouping(SPOUT);
    builder.set_basic_bolt("count", Count::default, tasks).fields_grouping("split", ["word"]);
    builder
        .set_basic_bolt("report", move || Report::new(totals.clone()), 1)
        .global_grouping("count");
    Ok((builder.create_topology()?, findings))
}

fn config(options: &Options) -> Config {
    // A tuple goes astray only with a worker or a link, which is noticed. So a timeout could only
    // come from a pause, such as Ctrl-Z.
    let config = Config::new().without_message_timeouts();
    let interval = options.checkpoint_interval;
    if let Some(location) = &options.checkpoint_dir {
        return config.with_checkpoints(location).with_checkpoint_interval(interval);
    }
    // Counts die with their worker, so there is no use in going on.
    let config = if options.workers > 1 { config.with_max_restarts(0) } else { config };
    if options.no_ack { config.without_acking() } else { config }
}

fn wait(handle: &TopologyHandle, shows_progress: bool) -> Result<Completion, CommandError> {
    let outcome = if shows_progress {
        let status = || status(|id| handle.counts_of(id).unwrap_or_default());
        terminal::with_progress(status, || handle.wait_or_interrupt())
    } else {
        handle.wait_or_interrupt()
    };
    // The spout's errors are about the input, and are clearer without the name of its task.
    outcome.map_err(|error| match handle.errors().iter().find(|e| e.component() == SPOUT) {
        Some(about_input) => about_input.message().into(),
        None => error.into(),
    })
}

fn status(counts_of: impl Fn(&str) -> Counts) -> String {
    format!("{} lines, {} words", counts_of(SPOUT).emitted, counts_of("split").emitted)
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
