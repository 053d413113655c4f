//! `squall logs`.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::time::Duration;

use clap::Args;
use squall::{ErrorKind, NimbusClient};

use crate::display::{escaped, escaped_json};
use crate::{CommandError, terminal};

const POLL: Duration = Duration::from_millis(250);
/// How many workers' logs to look for, when nothing says how many there were.
const MOST_WORKERS: usize = 1024;
/// A longer line is shown in parts.
const MAX_LINE_BYTES: usize = 1 << 20;

#[derive(Args)]
pub struct Options {
    /// The topology
    name: String,

    /// Only this worker's, from 0 [default: all, each line after its worker's number]
    #[arg(long, short, value_name = "N")]
    worker: Option<usize>,

    /// How many of each worker's last lines to print
    #[arg(long, short = 'n', value_name = "N", default_value_t = 100)]
    lines: usize,

    /// Print new lines as they come, until Ctrl-C or the topology is gone
    #[arg(long, short)]
    follow: bool,

    /// Print each line as a JSON object with "worker" and "line"
    #[arg(long)]
    json: bool,
}

/// How far one worker's log has been shown.
#[derive(Default)]
struct Tail {
    cursor: Option<String>,
    /// A line whose end has yet to come.
    unended: String,
}

pub fn run(nimbus: &NimbusClient, options: &Options) -> Result<(), CommandError> {
    match show(nimbus, options) {
        Err(error)
            if error.downcast_ref().map(io::Error::kind) == Some(io::ErrorKind::BrokenPipe) =>
        {
            Ok(())
        }
        outcome => outcome,
    }
}

fn show(nimbus: &NimbusClient, options: &Options) -> Result<(), CommandError> {
    let (name, mut tails) = (&options.name, BTreeMap::<usize, Tail>::new());
    let mut workers = match nimbus.topology_info(name) {
        Err(gone) if gone.kind() == ErrorKind::NoSuchTopology => {
            let is_found = show_what_is_left(nimbus, options, &mut tails)?;
            return if is_found { Ok(()) } else { Err(gone.into()) };
        }
        info => info?.workers.len(),
    };
    let mut last_trouble = None;
    if let Some(worker) = options.worker.filter(|worker| *worker >= workers) {
        return Err(format!("{name:?} has no worker {worker}; it has {workers}, from 0").into());
    }
    loop {
        // One worker that cannot be reached must not hide the others.
        let (mut trouble, mut is_idle) = (None, true);
        for worker in options.worker.map_or(0..workers, |only| only..only + 1) {
            match tails.entry(worker).or_default().read(nimbus, worker, options) {
                Ok(text) => {
                    is_idle &= text.is_empty();
                    print(&text, worker, options.worker.is_none() && workers > 1, options.json)?;
                }
                Err(error) => trouble = Some(error),
            }
        }
        if !options.follow {
            return trouble.map_or(Ok(()), |error| Err(error.into()));
        }
        if is_idle {
            std::thread::sleep(POLL);
        }
        // A rebalance changes the workers.
        match nimbus.topology_info(name) {
            Ok(info) => workers = info.workers.len(),
            Err(error) if error.kind() == ErrorKind::NoSuchTopology => {
                if !show_what_is_left(nimbus, options, &mut tails)? {
                    terminal::note(format_args!("{} is gone", escaped(name)));
                }
                return Ok(());
            }
            Err(error) if error.kind() == ErrorKind::Unavailable => trouble = Some(error),
            Err(error) => return Err(error.into()),
        }
        let trouble = trouble.map(|error| escaped(&error.to_string()));
        if let Some(news) = trouble.as_ref().filter(|_| trouble != last_trouble) {
            terminal::note(format_args!("warning: {news}; trying again"));
        }
        last_trouble = trouble;
    }
}

/// Shows the logs of a topology that is gone, or what is new in them. False if there are none.
fn show_what_is_left(
    nimbus: &NimbusClient,
    options: &Options,
    tails: &mut BTreeMap<usize, Tail>,
) -> Result<bool, CommandError> {
    let mut texts = Vec::new();
    // A follower wants nothing of the workers that were gone before it came.
    let most = if tails.is_empty() { MOST_WORKERS } else { tails.len() };
    for worker in options.worker.map_or(0..=most - 1, |only| only..=only) {
        let tail = tails.entry(worker).or_default();
        match tail.read(nimbus, worker, options) {
            Ok(text) => texts.push((worker, text + &tail.unended)),
            Err(error) if error.kind() == ErrorKind::NoSuchTopology => break,
            Err(error) => return Err(error.into()),
        }
    }
    for (worker, text) in &texts {
        print(text, *worker, texts.len() > 1, options.json)?;
    }
    if !texts.is_empty() {
        terminal::note(format_args!("{} is gone", escaped(&options.name)));
    }
    Ok(!texts.is_empty())
}

impl Tail {
    /// The lines that are new.
    fn read(
        &mut self,
        nimbus: &NimbusClient,
        worker: usize,
        options: &Options,
    ) -> squall::Result<String> {
        let chunk = match &self.cursor {
            None => nimbus.logs(&options.name, worker, options.lines)?,
            Some(cursor) => nimbus.logs_since(&options.name, worker, cursor)?,
        };
        self.cursor = Some(chunk.cursor);
        let mut text = std::mem::take(&mut self.unended) + &chunk.text;
        let end = text.rfind('\n').map_or(0, |at| at + 1);
        if options.follow && text.len() - end <= MAX_LINE_BYTES {
            self.unended = text.split_off(end);
        }
        Ok(text)
    }
}

fn print(text: &str, worker: usize, is_labelled: bool, as_json: bool) -> io::Result<()> {
    let mut out = io::BufWriter::new(io::stdout().lock());
    for line in text.lines() {
        if as_json {
            let json = serde_json::json!({"worker": worker, "line": line});
            writeln!(out, "{}", escaped_json(&json.to_string()))?;
        } else if is_labelled {
            writeln!(out, "[{worker}] {}", escaped(line))?;
        } else {
            writeln!(out, "{}", escaped(line))?;
        }
    }
    out.flush()
}
