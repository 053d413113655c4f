//! Timers and watermarks as a plain bolt sees them.

use std::sync::mpsc::{Sender, channel};

use squall::testing::Simulation;
use squall::*;

use crate::fixtures::{FIELDS, ms};

/// Sets a timer on each clock for each tuple, twice, and cancels a third.
struct Alarms(Sender<String>);

impl Component for Alarms {}

impl Bolt for Alarms {
    fn execute(&mut self, input: Input<'_>, out: &mut OutputCollector) -> Result<(), Failure> {
        let (key, time) = (input.value("key")?, input.get::<i64>("time")?);
        for time in [time, time, time + 1] {
            out.set_timer(key, TimeDomain::Event, time)?;
        }
        out.cancel_timer(key, TimeDomain::Event, time + 1);
        out.set_timer(key, TimeDomain::Processing, out.processing_time() + 1000)?;
        out.ack(input);
        Ok(())
    }

    fn on_timer(&mut self, timer: &Timer, _: &mut OutputCollector) -> Result<(), Failure> {
        Ok(self.0.send(format!("{:?} {}", timer.domain(), timer.key()))?)
    }

    fn on_watermark(&mut self, mark: Watermark, _: &mut OutputCollector) -> Result<(), Failure> {
        Ok(self.0.send(format!("{:?}", mark.time()))?)
    }

    fn finish(&mut self, _: &mut OutputCollector) -> Result<(), Failure> {
        Ok(self.0.send("finish".to_owned())?)
    }
}

#[test]
fn timers_fire_once_by_their_own_clocks_and_event_timers_before_finish() -> Result<(), Failure> {
    let (mut builder, mut sim) = (TopologyBuilder::new(), Simulation::new(1));
    let watermarks = Watermarks::from_field("time").max_lag(ms(5));
    let feed = builder.set_feed_with("events", FIELDS, |spout| spout.watermarks(watermarks));
    let (sender, calls) = channel();
    builder.set_bolt("alarms", move || Alarms(sender.clone()), 1).global_grouping("events");
    let topology = sim.submit("timers", Config::new(), builder.create_topology()?)?;
    let heard = || calls.try_iter().collect::<Vec<_>>();

    feed.send(("a", 10, 0))?;
    sim.run_for(ms(600));
    assert_eq!(heard(), ["Some(5)"]);
    feed.send(("b", 20, 1))?;
    sim.run_for(ms(600));
    assert_eq!(heard(), ["Event a", "Some(15)", "Processing a"]);
    feed.close();
    sim.run(&topology)?;
    assert_eq!(heard(), ["Event b", "finish"]);
    Ok(())
}
