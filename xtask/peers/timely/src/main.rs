//! The word count on timely dataflow. Each worker reads and splits lines itself, words are inline
//! strings, and counts go on at once without waiting for their time to close.

#[path = "../../common/job.rs"]
mod job;
#[allow(dead_code, reason = "this contender measures no latency")]
#[path = "../../common/probe.rs"]
mod probe;
#[path = "../../../src/bench/tally.rs"]
mod tally;

use std::hash::BuildHasher;

use compact_str::CompactString;
use foldhash::fast::FixedState;
use job::{Job, Outcome};
use probe::Gauge;
use tally::{Checksum, HashMapCount};
use timely::container::CapacityContainerBuilder;
use timely::dataflow::channels::pact::Exchange;
use timely::dataflow::operators::{Operator, Probe};
use timely::dataflow::{InputHandle, ProbeHandle};
use timely::worker::Worker;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

type Batches<T> = CapacityContainerBuilder<Vec<T>>;
type Count = (CompactString, i64);

fn main() -> Outcome<()> {
    let job = Job::new(&Vec::from_iter(std::env::args()));
    let (lines, step, ahead) = (job.lines()?, job.number("step")?, job.number("ahead")?);
    probe::connect(job.number("harness")?)?;
    let config = timely::Config::process(job.number("cores")?);
    timely::execute(config, move |worker| work(worker, lines, step, ahead))?.join();
    loop {
        std::thread::park();
    }
}

/// Sends `step` lines at each time. Timely's queues have no bound, so it stays within `ahead` times
/// of the sink.
fn work(worker: &mut Worker, lines: &[&str], step: usize, ahead: usize) {
    let mut words = InputHandle::<usize, Batches<CompactString>>::new();
    let progress = ProbeHandle::new();
    worker.dataflow(|scope| {
        let by_word = Exchange::new(|word: &CompactString| FixedState::default().hash_one(word));
        let (mut counts, mut checksum) = (HashMapCount::default(), Checksum::default());
        let sink = Gauge::of_sink();
        words
            .to_stream(scope)
            .unary::<Batches<Count>, _, _, _>(by_word, "count", |_, _| {
                move |input, output| {
                    input.for_each(|time, batch| {
                        output.session(&time).give_iterator(batch.drain(..).map(|word| {
                            let count = counts.count(&word);
                            (word, count)
                        }));
                    });
                }
            })
            .unary::<Batches<()>, _, _, _>(Exchange::new(|_: &Count| 0), "report", |_, _| {
                move |input, _| {
                    input.for_each(|_, batch| {
                        batch.drain(..).for_each(|(word, count)| checksum.add(&word, count));
                    });
                    sink.show([checksum.outputs, checksum.sum]);
                }
            })
            .probe_with(&progress);
    });

    let (source, mut lines, mut time) = (Gauge::of_source(), lines.iter().cycle(), 0);
    while !probe::is_stopped() {
        for line in lines.by_ref().take(step) {
            line.split_whitespace().for_each(|word| words.send(CompactString::new(word)));
        }
        time += 1;
        source.show([(time * step) as u64]);
        words.advance_to(time);
        worker.step();
        worker.step_while(|| progress.less_than(&time.saturating_sub(ahead)));
    }
}
