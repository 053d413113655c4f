//! Time as a bolt sees it: its timers, and the watermark that comes in and goes out.

use std::sync::Arc;

use super::RunningBolt;
use crate::component::{Failure, Watermark};
use crate::runtime::TaskCore;
use crate::runtime::markers::WatermarkMerge;
use crate::runtime::task::watermark_outlet::WatermarkOutlet;
use crate::state::TimeDomain;
use crate::time::Time;

pub(super) struct Clock {
    core: Arc<TaskCore>,
    merge: WatermarkMerge,
    /// The last watermark that the bolt has dealt with in full.
    announced: Watermark,
    outlet: WatermarkOutlet,
}

impl RunningBolt {
    /// Fires the earliest timer if it is due at `now`, and says whether it did.
    pub(super) fn fire_timer(&mut self, domain: TimeDomain, now: i64) -> Result<bool, Failure> {
        let Some(timer) = self.out.timers.take_due(domain, now) else { return Ok(false) };
        let fired = self.bolt.on_timer(&timer, &mut self.out);
        fired.map(|()| true).inspect_err(|_| self.out.timers.put_back(timer))
    }
}

impl Clock {
    pub(super) fn new(core: Arc<TaskCore>) -> Self {
        let merge = WatermarkMerge::new(core.inputs_with_watermarks());
        Self { core, merge, announced: Watermark::default(), outlet: WatermarkOutlet::default() }
    }

    pub(super) fn merge(&mut self) -> &mut WatermarkMerge {
        &mut self.merge
    }

    /// A new instance has to be told the watermark again.
    pub(super) fn on_start(&mut self) {
        self.announced = Watermark::default();
    }

    /// Makes the next call that time has made due, and says whether there was one.
    pub(super) fn call_next(
        &mut self,
        running: &mut RunningBolt,
        now: Time,
    ) -> Result<bool, Failure> {
        let watermark = self.merge.get();
        running.out.watermark = watermark;
        if let Some(time) = watermark.time
            && running.fire_timer(TimeDomain::Event, time)?
        {
            return Ok(true);
        }
        if watermark != self.announced {
            running.bolt.on_watermark(watermark, &mut running.out)?;
            self.announced = watermark;
            return Ok(true);
        }
        running.fire_timer(TimeDomain::Processing, self.core.run().processing_time(now))
    }

    pub(super) fn next_timer(&self, running: &mut RunningBolt) -> Time {
        let earliest = running.out.timers.earliest(TimeDomain::Processing);
        earliest.map_or(Time::NEVER, |millis| self.core.run().time_of(millis))
    }

    /// Flushes, and sends the watermark after the rows. Gives the time at which to do so again.
    pub(super) fn flush(&mut self, running: &mut RunningBolt, has_work: bool) -> Time {
        let out = &mut running.out;
        if out.emitter.emitted_since_flush() > 0 {
            self.outlet.on_rows_sent();
        }
        out.flush();
        let inherited = match out.held_watermark {
            Some(held) => Watermark { time: held.time.min(self.announced.time), idle: false },
            None => self.announced,
        };
        self.outlet.send(&self.core, &mut out.emitter, inherited, has_work)
    }
}
