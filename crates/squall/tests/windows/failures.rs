//! How windows settle their tuples under acks.

use squall::testing::Simulation;
use squall::{Config, Failure, TopologyBuilder, Windows};

use crate::fixtures::{FIELDS, Ledger, ListIds, Script, ms};

#[test]
fn a_tuple_outlives_its_timeout_and_is_acked_after_its_last_window() -> Result<(), Failure> {
    let (mut builder, ledger) = (TopologyBuilder::new(), Ledger::default());
    let feed = builder.set_feed("events", FIELDS);
    let windows = Windows::sliding(ms(20_000), ms(10_000));
    builder.set_windowed_bolt("windows", windows, ListIds::default, 1).global_grouping("events");
    ledger.add_sink(&mut builder);
    let (mut sim, config) = (Simulation::new(1), Config::new().with_message_timeout(ms(1000)));
    let topology = sim.submit("long", config, builder.create_topology()?)?;
    feed.send((0, 0, 0))?;
    let progress = || (ledger.fired().len(), topology.counts().acked, topology.counts().failed);
    sim.run_for(ms(19_000));
    assert_eq!(progress(), (1, 0, 0));
    sim.run_for(ms(2000));
    assert_eq!(progress(), (2, 1, 0));
    Ok(())
}

#[test]
fn a_result_that_fails_downstream_fails_every_tuple_of_its_window() -> Result<(), Failure> {
    let (mut builder, mut sim) = (TopologyBuilder::new(), Simulation::new(1));
    Script::add(&mut builder, &[(0, 0); 3], 0);
    let windows = Windows::tumbling_count(3);
    builder.set_windowed_bolt("windows", windows, ListIds::default, 1).global_grouping("events");
    let mut first = true;
    builder
        .set_fn_bolt(
            "sink",
            move |_, _| if std::mem::take(&mut first) { Err("no".into()) } else { Ok(()) },
            1,
        )
        .global_grouping("windows");
    let topology = sim.submit("anchored", Config::new(), builder.create_topology()?)?;
    let counts = sim.run(&topology)?.counts();
    assert_eq!((counts.failed, counts.acked), (3, 3));
    Ok(())
}
