//! The latest errors of a component.

use std::collections::VecDeque;
use std::fmt;
use std::time::{Duration, SystemTime};

use crate::time::Time;
use crate::tuple::TaskId;

const KEPT: usize = 10;
const LOGGED_PER_PERIOD: u32 = 5;
const PERIOD: Duration = Duration::from_secs(10);

/// An error that a task reported, or a panic that it died of.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReportedError {
    component: String,
    task: TaskId,
    epoch_ms: u64,
    message: String,
}

impl ReportedError {
    pub(super) fn new(component: &str, task: TaskId, epoch_ms: u64, message: String) -> Self {
        Self { component: component.to_owned(), task, epoch_ms, message }
    }

    /// The component that had the error.
    pub fn component(&self) -> &str {
        &self.component
    }

    /// The task that had the error.
    pub fn task(&self) -> TaskId {
        self.task
    }

    /// When it happened.
    pub fn time(&self) -> SystemTime {
        SystemTime::UNIX_EPOCH + Duration::from_millis(self.epoch_ms)
    }

    /// The error and its sources.
    pub fn message(&self) -> &str {
        &self.message
    }
}

impl fmt::Display for ReportedError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} (task {}): {}", self.component, self.task, self.message)
    }
}

/// Keeps the latest errors, and rations how many are logged.
#[derive(Default)]
pub(super) struct ErrorLog {
    latest: VecDeque<ReportedError>,
    period_ends: Time,
    in_period: u32,
}

impl ErrorLog {
    /// If the error should be logged, gives what to add to its line.
    pub(super) fn record(&mut self, error: ReportedError, now: Time) -> Option<&'static str> {
        if self.latest.len() == KEPT {
            self.latest.pop_front();
        }
        self.latest.push_back(error);
        if now >= self.period_ends {
            (self.period_ends, self.in_period) = (now + PERIOD, 0);
        }
        self.in_period = self.in_period.saturating_add(1);
        match self.in_period {
            ..LOGGED_PER_PERIOD => Some(""),
            LOGGED_PER_PERIOD => Some(" (more errors within these 10 s are counted, not logged)"),
            _ => None,
        }
    }

    pub(super) fn latest(&self) -> VecDeque<ReportedError> {
        self.latest.clone()
    }
}
