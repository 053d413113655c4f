//! What becomes of a tuple that is older than the watermark.

use crate::component::{DEAD_LETTER_STREAM, Input, OutputCollector};
use crate::error::Result;
use crate::runtime::TaskCore;
use crate::tuple::ValueRef;

/// The fields of a late stream. A bolt's inputs may differ in theirs, so the values go as a list.
pub(super) const FIELDS: [&str; 3] = ["key", "time", "values"];

pub(super) struct Late {
    /// `None` also if nothing subscribes to it.
    stream: Option<String>,
    makes_dead_letters: bool,
    dropped: u64,
}

impl Late {
    pub(super) fn new(stream: Option<&str>, task: &TaskCore) -> Self {
        let taken = task.component().streams.iter().filter(|s| !s.subscribers.is_empty());
        let stream = taken.map(|s| s.id.stream_id()).find(|name| Some(*name) == stream);
        let makes_dead_letters =
            task.component().streams.iter().any(|s| s.id.stream_id() == DEAD_LETTER_STREAM);
        Self { stream: stream.map(str::to_owned), makes_dead_letters, dropped: 0 }
    }

    /// Passes a late tuple on or reports it. The caller acks it.
    #[cold]
    pub(super) fn take(
        &mut self,
        input: &Input<'_>,
        key: ValueRef,
        time: i64,
        out: &mut OutputCollector,
    ) -> Result<()> {
        match &self.stream {
            Some(stream) => {
                out.emit_to(stream, input, (key, time, input.iter().collect::<Vec<_>>()))?;
            }
            None if self.makes_dead_letters => {
                let why = format!(
                    "too late for its window: its time, {time}, is {} ms further behind the latest \
                     than max_lag allows; raise max_lag, or bring the input in order of time",
                    behind(time, out)
                );
                out.dead_letter(input, why)?;
            }
            None => self.report_dropped(time, out),
        }
        out.emitter.task().counters().late.add(1);
        Ok(())
    }

    /// Reports grow rarer, so that a flood of late tuples does not bury other errors.
    fn report_dropped(&mut self, time: i64, out: &mut OutputCollector) {
        self.dropped += 1;
        if self.dropped.is_power_of_two() {
            let behind = behind(time, out);
            out.report_error(format!(
                "dropped a late tuple ({} so far): its time, {time}, is {behind} ms behind the \
                 watermark; raise Watermarks::max_lag, or subscribe to a Windows::late_stream",
                self.dropped
            ));
        }
    }
}

fn behind(time: i64, out: &OutputCollector) -> u64 {
    out.watermark().time().map_or(0, |watermark| watermark.abs_diff(time))
}
