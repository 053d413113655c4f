//! Two contenders: Squall, and the hand-written loop.

#[path = "../../common/events.rs"]
mod events;
#[path = "../../common/job.rs"]
mod job;
#[path = "../../common/probe.rs"]
mod probe;
mod sinks;
mod spouts;
#[path = "../../../src/bench/tally.rs"]
mod tally;
#[allow(dead_code, reason = "the benchmark uses the rest")]
#[path = "../../../src/bench/text.rs"]
mod text;
mod topologies;
#[allow(dead_code, reason = "the benchmark uses the rest")]
#[path = "../../../src/bench/wordcount.rs"]
mod wordcount;

use std::process::Command;

use job::Job;
use probe::Gauge;
use squall::internal::Fleet;
use squall::{Config, LocalCluster};
use tally::{Checksum, HashMapCount};

/// Runs until the harness hangs up.
fn main() -> job::Outcome<()> {
    let job = &Job::new(&Vec::from_iter(std::env::args()));
    let (workers, is_worker) = (job.number("workers")?, job.text("launched").is_ok());
    if workers > 1 && !is_worker {
        let mut worker = Command::new(std::env::current_exe()?);
        worker.args(std::env::args_os().skip(1)).arg("launched=1");
        let completion = Fleet::new(worker, workers, Config::new())?.wait(None, |_| ())?;
        return Err(format!("the workers ended: {completion}").into());
    }
    probe::connect(job.number("harness")?)?;
    if job.text("contender")? == "loop" {
        plain_loop(job.lines()?);
    }
    let (config, topology) = topologies::of(job)?;
    let completion = if is_worker {
        squall::run("bench", config, topology)?
    } else {
        LocalCluster::with_threads(job.number("threads")?)?
            .submit("bench", config, topology)?
            .wait()?
    };
    Err(format!("the topology ended: {completion}").into())
}

fn plain_loop(lines: &[&str]) -> ! {
    let (source, sink) = (Gauge::of_source(), Gauge::of_sink());
    let (mut counts, mut checksum) = (HashMapCount::default(), Checksum::default());
    for (line, emitted) in lines.iter().cycle().zip(1..).take_while(|_| !probe::is_stopped()) {
        for word in line.split_whitespace() {
            checksum.add(word, counts.count(word));
        }
        source.show([emitted]);
        sink.show([checksum.outputs, checksum.sum]);
    }
    loop {
        std::thread::park();
    }
}
