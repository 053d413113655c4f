//! The processor time of a topology of 500 executors that has no input.

use std::time::{Duration, Instant};

use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use squall::TopologyBuilder;
use squall::{Component, Config, Failure, LocalCluster, Next, Spout, SpoutOutputCollector};

use super::report::{Report, Target};

/// Asks to be polled, which is the costlier way to be idle.
struct Silent;

impl Component for Silent {}

impl Spout for Silent {
    type MessageId = ();

    fn next_tuple(&mut self, _: &mut SpoutOutputCollector<()>) -> Result<Next, Failure> {
        Ok(Next::Idle)
    }
}

pub(super) fn measure(report: &mut Report) -> Result<(), Failure> {
    let mut builder = TopologyBuilder::new();
    builder.set_spout("silent", || Silent, 100).output_fields(["x"]);
    builder.set_fn_bolt("pass", |_, _| Ok(()), 200).output_fields(["x"]).shuffle_grouping("silent");
    builder.set_fn_bolt("sink", |_, _| Ok(()), 200).fields_grouping("pass", ["x"]);
    let cluster = LocalCluster::new()?;
    let topology = cluster.submit("idle", Config::new(), builder.create_topology()?)?;
    report.add("500 idle executors, 100 of them polled, % of a core", load()?, Target::AtMost(1.0));
    topology.deactivate()?;
    report.add("the same, deactivated, % of a core", load()?, Target::AtMost(1.0));
    Ok(cluster.shutdown()?)
}

fn load() -> Result<f64, Failure> {
    let micros_used = || -> Result<i64, Failure> {
        let usage = getrusage(UsageWho::RUSAGE_SELF)?;
        Ok((usage.user_time() + usage.system_time()).num_microseconds())
    };
    std::thread::sleep(Duration::from_secs(1));
    let (began, before) = (Instant::now(), micros_used()?);
    std::thread::sleep(Duration::from_secs(4));
    Ok(100.0 * (micros_used()? - before) as f64 / began.elapsed().as_micros() as f64)
}
