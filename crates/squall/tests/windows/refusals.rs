//! Windows that cannot work are refused, with the fix.

use std::time::Duration;

use squall::testing::Simulation;
use squall::*;

use crate::fixtures::{FIELDS, ms};

struct NoMerge;

impl Component for NoMerge {}

impl WindowedBolt for NoMerge {
    type Accumulator = ();

    fn add(&mut self, _: &mut (), _: &Tuple) -> Result<(), Failure> {
        Ok(())
    }

    fn emit(&mut self, _: &Window, _: &(), _: &mut WindowOutputCollector) -> Result<(), Failure> {
        Ok(())
    }
}

fn build(windows: Windows) -> Result<Topology> {
    let mut builder = TopologyBuilder::new();
    builder.set_feed("events", FIELDS).close();
    builder.set_windowed_bolt("windows", windows, || NoMerge, 2).shuffle_grouping("events");
    builder.create_topology()
}

#[test]
fn windows_that_make_no_sense_are_refused_at_build() {
    for (windows, why) in [
        (Windows::tumbling(ms(0)), "length is zero"),
        (Windows::sliding_count(5, 0), "slide is zero"),
        (Windows::session(Duration::from_micros(1500)), "whole number of milliseconds"),
        (Windows::tumbling(Duration::from_secs(u64::MAX)), "does not fit"),
        (Windows::sliding(ms(1), ms(2)), "the length comes first"),
        (Windows::sliding(ms(10_001), ms(1)), "lengthen the slide"),
        (Windows::tumbling_count(2).event_time("time"), "remove event_time"),
        (Windows::tumbling(ms(1)).late_stream("late"), "add event_time"),
    ] {
        let error = build(windows).unwrap_err().to_string();
        assert!(error.contains(why), "{error}");
    }
}

#[test]
fn windows_that_lack_what_they_need_do_not_start() {
    for (windows, why) in [
        (Windows::session(ms(1)), "implement WindowedBolt::merge"),
        (Windows::tumbling(ms(1)).event_time("time"), "Watermarks::from_field(\"time\")"),
        (Windows::tumbling(ms(1)).event_time("tiem"), "the field \"tiem\""),
        (Windows::tumbling(ms(1)).per_key(["key"]), "fields_grouping"),
    ] {
        let mut sim = Simulation::new(1);
        let topology = sim.submit("refused", Config::new(), build(windows).unwrap()).unwrap();
        let error = sim.run(&topology).unwrap_err().to_string();
        assert!(error.contains(why), "{error}");
    }
}
