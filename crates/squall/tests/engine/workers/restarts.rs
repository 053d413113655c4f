//! A worker that joins a topology which is under way.

use squall::testing::Simulation;
use squall::{Component, Config, Ending, Failure, Feed, LocalCluster, Next, StateSpout};
use squall::{TableWriter, TopologyBuilder, TopologyContext, TopologyHandle, TopologyStatus};

use crate::fixtures::{Holder, Latch, Outcome, eventually, ms};

/// A feed in worker 0, and in worker 1 a sink that cannot start while `broken` says so.
fn start(
    simulation: &mut Simulation,
    broken: impl Fn() -> bool + Send + Sync + 'static,
) -> squall::Result<(Feed, TopologyHandle)> {
    struct Empty;
    impl Component for Empty {}
    impl StateSpout for Empty {
        fn next_rows(&mut self, _: &mut TableWriter) -> Result<Next, Failure> {
            Ok(Next::Done)
        }
    }
    let mut builder = TopologyBuilder::new();
    let feed = builder.set_feed("feed", ["n"]);
    builder.set_state_spout("table", || Empty).output_fields(["value"]);
    let make = Holder::holding().factory();
    let sink = move |_: &TopologyContext| match broken() {
        true => Err(Failure::transient("not yet")),
        false => Ok(make()),
    };
    builder.set_bolt("sink", sink, 1).shuffle_grouping("feed").subscribe_state("table");
    simulation.set_workers(2);
    let topology = simulation.submit("t", Config::new(), builder.create_topology()?)?;
    simulation.run_for(ms(1000));
    Ok((feed, topology))
}

#[test]
fn it_loads_a_table_that_its_peers_have_finished_with() -> Outcome {
    let mut simulation = Simulation::new(1);
    let (feed, topology) = start(&mut simulation, || false)?;
    simulation.crash_worker(&topology, 1);
    simulation.run_for(ms(1000));
    feed.send((1,))?;
    simulation.run_for(ms(1000));
    assert_eq!(topology.counts().executed, 1);
    Ok(())
}

#[test]
fn it_starts_its_tasks_although_the_topology_is_deactivated() -> Outcome {
    let mut simulation = Simulation::new(1);
    let (is_broken, broken) = Latch::pair();
    let (_feed, topology) = start(&mut simulation, move || broken.is_open())?;
    topology.deactivate()?;
    simulation.crash_worker(&topology, 1);
    is_broken.open();
    simulation.run_for(ms(1000));
    let tried = topology.errors().iter().any(|error| error.message().contains("not yet"));
    assert!(tried, "its tasks were never started");
    assert_eq!(simulation.kill(&topology, ms(5000))?.ending(), Ending::CutShort);
    Ok(())
}

#[test]
fn a_fatal_failure_in_one_worker_ends_all_though_nobody_waits() -> Outcome {
    let mut builder = TopologyBuilder::new();
    let feed = builder.set_feed("feed", ["n"]);
    builder.set_fn_bolt("sink", |_, _| Err(Failure::fatal("no")), 1).shuffle_grouping("feed");
    let cluster = LocalCluster::new()?.with_workers(2);
    let topology = cluster.submit("t", Config::new(), builder.create_topology()?)?;
    feed.send((1,))?;
    eventually(|| topology.status() == TopologyStatus::Failed);
    Ok(())
}
