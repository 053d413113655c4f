//! From a spout's emit to the sink, for the acked word count at one line a millisecond.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use squall::TopologyBuilder;
use squall::{Component, Config, Failure, LocalCluster, Next, Spout, SpoutOutputCollector};

use super::report::{Report, Target, percentile};
use super::text::Text;
use super::wordcount::{self, Map};

const INTERVAL: Duration = Duration::from_millis(1);
const WARM_UP_LINES: usize = 500;
const LINES: usize = WARM_UP_LINES + 5000;

/// When each word's line was emitted, or when each output arrived.
type Stamps = Arc<Mutex<Vec<Instant>>>;

fn stamp(stamps: &Stamps, times: usize) -> Result<(), Failure> {
    let mut stamps = stamps.lock().map_err(|_| "a lock is poisoned")?;
    stamps.extend(std::iter::repeat_n(Instant::now(), times));
    Ok(())
}

/// Emits on a fixed schedule, so that a late line does not delay the next.
struct Paced {
    lines: std::vec::IntoIter<&'static str>,
    due: Option<Instant>,
    emitted: Stamps,
}

impl Component for Paced {}

impl Spout for Paced {
    type MessageId = ();

    fn next_tuple(&mut self, out: &mut SpoutOutputCollector<()>) -> Result<Next, Failure> {
        let Some(line) = self.lines.next() else { return Ok(Next::Done) };
        stamp(&self.emitted, line.split_whitespace().count())?;
        out.emit((line,), ())?;
        let due = self.due.insert(self.due.unwrap_or_else(Instant::now) + INTERVAL);
        Ok(Next::After(due.saturating_duration_since(Instant::now())))
    }
}

pub(super) fn measure(text: &Text, report: &mut Report) -> Result<(), Failure> {
    let with_words = text.lines.iter().copied().filter(|line| !line.trim().is_empty());
    let lines: Vec<_> = with_words.cycle().take(LINES).collect();
    let words = |lines: &[&str]| lines.iter().map(|l| l.split_whitespace().count()).sum::<usize>();
    let (all_words, warm_up_words) = (words(&lines), words(&lines[..WARM_UP_LINES]));
    // Touched beforehand, so that no page fault of the benchmark's own is measured.
    let [emitted, arrived] = [(); 2].map(|()| {
        let mut stamps = vec![Instant::now(); all_words];
        stamps.clear();
        Stamps::new(Mutex::new(stamps))
    });

    let mut builder = TopologyBuilder::new();
    let (at_spout, at_sink) = (emitted.clone(), arrived.clone());
    let spout =
        move || Paced { lines: lines.clone().into_iter(), due: None, emitted: at_spout.clone() };
    builder.set_spout("lines", spout, 1).output_fields(["line"]);
    wordcount::add_counting(&mut builder, Map::Keyed);
    builder.set_fn_bolt("report", move |_, _| stamp(&at_sink, 1), 1).global_grouping("count");
    LocalCluster::new()?.submit("latency", Config::new(), builder.create_topology()?)?.wait()?;

    let (Ok(emitted), Ok(arrived)) = (emitted.lock(), arrived.lock()) else {
        return Err("a lock is poisoned".into());
    };
    if arrived.len() != all_words {
        return Err(format!("{} of {all_words} words arrived", arrived.len()).into());
    }
    // The nth output belongs to the nth word's line, unless lines overlap, which takes 1 ms.
    let pairs = emitted.iter().zip(arrived.iter()).skip(warm_up_words);
    let micros = pairs.map(|(emitted, arrived)| (*arrived - *emitted).as_secs_f64() * 1e6);
    for (name, fraction, most) in [("p50", 0.5, 25.0), ("p99", 0.99, 100.0)] {
        let figure = percentile(micros.clone(), fraction);
        report.add(format!("emit to sink at 1 line/ms, {name}, µs"), figure, Target::AtMost(most));
    }
    Ok(())
}
