//! Executors that wait for a time. Each has at most one timer.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use super::Executor;
use crate::time::Time;

#[derive(Default)]
pub(crate) struct Timers(BTreeMap<(Time, u64), Weak<Executor>>);

impl Timers {
    pub(crate) fn set(&mut self, executor: &Arc<Executor>, at: Time) {
        self.0.remove(&(executor.timer.get(), executor.serial));
        executor.timer.set(at);
        self.0.insert((at, executor.serial), Arc::downgrade(executor));
    }

    pub(crate) fn earliest(&self) -> Time {
        self.0.first_key_value().map_or(Time::NEVER, |((at, _), _)| *at)
    }

    /// Removes the timers that are due. The caller wakes their executors.
    pub(crate) fn take_due(&mut self, now: Time) -> Vec<Arc<Executor>> {
        let due = self.0.extract_if(..=(now, u64::MAX), |_, _| true);
        let executors = due.filter_map(|(_, executor)| executor.upgrade());
        executors.inspect(|executor| executor.timer.set(Time::NEVER)).collect()
    }
}
