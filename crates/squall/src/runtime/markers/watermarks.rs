//! Making watermarks where tuples get their times, and merging those of a task's inputs.

use crate::component::{Watermark, Watermarks};

use crate::time::Time;

/// A state machine: the times of a task's tuples go in, and its watermarks come out.
#[derive(Debug)]
pub(crate) struct WatermarkSource {
    settings: Watermarks,
    latest: Option<i64>,
    active: bool,
    last_active_at: Time,
}

impl WatermarkSource {
    pub(crate) fn new(settings: Watermarks, now: Time) -> Self {
        Self { settings, latest: None, active: false, last_active_at: now }
    }

    #[inline]
    pub(crate) fn on_tuple(&mut self, time: i64) {
        self.latest = self.latest.max(Some(time));
        self.active = true;
    }

    /// The watermark now, and when it will turn idle. A task that is `held_back` is not idle,
    /// however long it emits nothing.
    pub(crate) fn poll(&mut self, now: Time, held_back: bool) -> (Watermark, Time) {
        if std::mem::take(&mut self.active) || held_back {
            self.last_active_at = now;
        }
        let lag = i64::try_from(self.settings.max_lag.as_millis()).unwrap_or(i64::MAX);
        let idle_at =
            self.settings.idle_after.map_or(Time::NEVER, |wait| self.last_active_at + wait);
        let idle = now >= idle_at;
        let time = self.latest.map(|latest| latest.saturating_sub(lag));
        (Watermark { time, idle }, if idle { Time::NEVER } else { idle_at })
    }
}

/// A state machine: each input's watermarks go in, and the task's comes out. That is the least of
/// those of the inputs that are neither idle nor dry, and it never falls.
#[derive(Debug)]
pub(crate) struct WatermarkMerge {
    /// `None` for an input with no source of watermarks upstream.
    inputs: Vec<Option<Input>>,
    merged: Watermark,
}

#[derive(Clone, Copy, Debug, Default)]
struct Input {
    watermark: Watermark,
    dry: bool,
}

impl WatermarkMerge {
    pub(crate) fn new(carries_watermarks: impl Iterator<Item = bool>) -> Self {
        let inputs = carries_watermarks.map(|carries| carries.then(Input::default)).collect();
        Self { inputs, merged: Watermark::default() }
    }

    pub(crate) fn get(&self) -> Watermark {
        self.merged
    }

    pub(crate) fn resume_from(&mut self, time: Option<i64>) {
        self.merged.time = self.merged.time.max(time);
    }

    pub(crate) fn on_watermark(&mut self, input: usize, watermark: Watermark) {
        self.change(input, |input| input.watermark = watermark);
    }

    pub(crate) fn on_dry(&mut self, input: usize) {
        self.change(input, |input| input.dry = true);
    }

    /// Rows show that an input counts again, ahead of the watermark that will say so.
    pub(crate) fn on_rows(&mut self, input: usize) {
        if matches!(self.inputs.get(input), Some(Some(input)) if input.dry || input.watermark.idle)
        {
            self.change(input, |input| (input.dry, input.watermark.idle) = (false, false));
        }
    }

    fn change(&mut self, input: usize, change: impl FnOnce(&mut Input)) {
        let Some(Some(input)) = self.inputs.get_mut(input) else { return };
        change(input);
        let all = self.inputs.iter().flatten();
        let counting = all.clone().filter(|input| !input.dry && !input.watermark.idle);
        let least = counting.map(|input| input.watermark.time).min();
        let time =
            least.unwrap_or_else(|| all.clone().filter_map(|input| input.watermark.time).max());
        let idle = least.is_none() && all.into_iter().any(|input| !input.dry);
        self.merged = Watermark { time: time.max(self.merged.time), idle };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(time: i64) -> Watermark {
        Watermark { time: Some(time), idle: false }
    }

    #[test]
    fn the_slowest_input_sets_the_watermark_until_it_is_idle() {
        let mut merge = WatermarkMerge::new([true, true, false].into_iter());
        merge.on_watermark(0, at(50));
        assert_eq!(merge.get(), Watermark::default(), "one input has said nothing yet");
        merge.on_watermark(1, at(20));
        assert_eq!(merge.get(), at(20));
        merge.on_watermark(1, Watermark { idle: true, ..at(20) });
        assert_eq!(merge.get(), at(50));
        merge.on_watermark(0, Watermark { idle: true, ..at(50) });
        assert_eq!(merge.get(), Watermark { idle: true, ..at(50) });
        merge.on_rows(1);
        assert_eq!(merge.get(), at(50), "it never falls");
    }
}
