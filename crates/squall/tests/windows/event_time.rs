//! Idle inputs, late tuples, extreme times, and windows after windows.

use squall::testing::{Simulation, for_each_seed};
use squall::{Completion, Config, Failure, TopologyBuilder, TopologyHandle, Watermarks, Windows};

use squall::{Component, Next, Spout, SpoutOutputCollector, TopologyContext};

use crate::fixtures::{Event, FIELDS, Ledger, ListIds, Script, ms};

fn tens() -> Windows {
    Windows::tumbling(ms(10)).event_time("time")
}

#[test]
fn windows_close_after_the_idle_time_with_one_input_silent_and_with_all() -> Result<(), Failure> {
    let (mut builder, ledger) = (TopologyBuilder::new(), Ledger::default());
    let [busy, _silent] = ["busy", "silent"].map(|id| {
        let watermarks = Watermarks::from_field("time").idle_after(ms(1000));
        builder.set_feed_with(id, FIELDS, |spout| spout.watermarks(watermarks))
    });
    let bolt = builder.set_windowed_bolt("windows", tens(), ListIds::default, 1);
    bolt.global_grouping("busy").global_grouping("silent").tick_every(ms(100));
    ledger.add_sink(&mut builder);
    let mut sim = Simulation::new(1);
    sim.submit("idle", Config::new(), builder.create_topology()?)?;

    sim.run_for(ms(500));
    busy.send((0, 5, 0))?;
    busy.send((0, 12, 1))?;
    sim.run_for(ms(400));
    assert_eq!(ledger.brief(), [], "the silent input still counts");
    sim.run_for(ms(300));
    assert_eq!(ledger.brief(), [(0, vec![0], false)]);
    sim.run_for(ms(500));
    assert_eq!(ledger.brief(), [(0, vec![0], false), (10, vec![1], true)]);
    busy.send((0, 15, 2))?;
    busy.send((0, 20, 3))?;
    sim.run_for(ms(100));
    assert_eq!(ledger.brief()[2..], [(10, vec![2], false)], "the window opens again");
    Ok(())
}

/// A task of a source that reads one partition, or none, and then waits.
struct Partition(Vec<i64>);

impl Component for Partition {}

impl Spout for Partition {
    type MessageId = ();

    fn next_tuple(&mut self, out: &mut SpoutOutputCollector<()>) -> Result<Next, Failure> {
        self.0.drain(..).try_for_each(|time| out.emit((0, time, time), ()))?;
        Ok(Next::Wait)
    }
}

#[test]
fn windows_close_after_the_idle_time_with_more_source_tasks_than_partitions() -> Result<(), Failure>
{
    let (mut builder, ledger) = (TopologyBuilder::new(), Ledger::default());
    let partition = |task: &TopologyContext| {
        Ok(Partition(if task.task_index() == 0 { vec![5, 12] } else { vec![] }))
    };
    let watermarks = Watermarks::from_field("time").idle_after(ms(1000));
    builder.set_spout("events", partition, 3).output_fields(FIELDS).watermarks(watermarks);
    builder
        .set_fn_bolt("pass", |input, out| Ok(out.emit(input)?), 2)
        .output_fields(FIELDS)
        .shuffle_grouping("events");
    builder.set_windowed_bolt("windows", tens(), ListIds::default, 1).global_grouping("pass");
    ledger.add_sink(&mut builder);
    let mut sim = Simulation::new(1);
    sim.submit("idle", Config::new(), builder.create_topology()?)?;

    sim.run_for(ms(900));
    assert_eq!(ledger.brief(), []);
    sim.run_for(ms(200));
    assert_eq!(ledger.brief(), [(0, vec![5], false), (10, vec![12], true)]);
    Ok(())
}

fn run(windows: Windows, events: &[Event], late: bool) -> (Ledger, Completion, TopologyHandle) {
    let (mut builder, ledger) = (TopologyBuilder::new(), Ledger::default());
    Script::add(&mut builder, events, 0);
    builder.set_windowed_bolt("windows", windows, ListIds::default, 1).global_grouping("events");
    let sink = ledger.add_sink(&mut builder);
    if late {
        sink.global_grouping(("windows", "late"));
    }
    let mut sim = Simulation::new(1);
    let topology = sim.submit("run", Config::new(), builder.create_topology().unwrap()).unwrap();
    (ledger, sim.run(&topology).unwrap(), topology)
}

#[test]
fn a_tuple_older_than_the_watermark_reaches_the_late_stream_once_and_is_acked() {
    let (ledger, done, _) = run(tens().late_stream("late"), &[(0, 15), (0, 14), (0, 15)], true);
    assert_eq!((ledger.late(), ledger.brief()), (vec![1], vec![(10, vec![0, 2], true)]));
    let counts = done.counts();
    assert_eq!((counts.acked, counts.failed, counts.late, counts.errors), (3, 0, 1, 0));
}

#[test]
fn a_late_tuple_that_nothing_takes_is_counted_and_reported() {
    for windows in [tens(), tens().late_stream("late")] {
        let (_, done, topology) = run(windows, &[(0, 15), (0, 3)], false);
        assert_eq!((done.counts().acked, done.counts().late, done.is_exact()), (2, 1, false));
        assert!(topology.errors()[0].message().contains("12 ms behind"));
    }
}

#[test]
fn the_first_and_last_of_all_times_have_windows() {
    for windows in [tens(), Windows::session(ms(10)).event_time("time")] {
        let (ledger, ..) = run(windows, &[(0, i64::MIN), (0, -1), (0, i64::MAX)], false);
        let ids: Vec<_> = ledger.fired().into_iter().map(|window| window.ids).collect();
        assert_eq!(ids, [[0], [1], [2]]);
    }
}

#[test]
fn results_are_not_late_in_the_next_window() {
    for_each_seed(50, |sim| {
        let (mut builder, ledger) = (TopologyBuilder::new(), Ledger::default());
        Script::add(&mut builder, &Vec::from_iter((0..60).map(|time| (time % 5, time))), 0);
        builder
            .set_windowed_bolt("first", tens().per_key(["key"]), || ListIds::flaky(17), 3)
            .fields_grouping("events", ["key"]);
        let thirties = Windows::tumbling(ms(30)).event_time("time");
        builder
            .set_windowed_bolt("windows", thirties, ListIds::default, 1)
            .global_grouping("first");
        ledger.add_sink(&mut builder);
        let topology = sim.submit("chain", Config::new(), builder.create_topology()?)?;
        assert_eq!(sim.run(&topology)?.counts().late, 0);
        assert_eq!(ledger.brief(), [(0, vec![2; 15], false), (30, vec![2; 15], true)]);
        Ok(())
    });
}
