//! The events of the window workload, by number. Every window has the same keys and amounts.

pub(crate) const WINDOW_MILLIS: u64 = 1000;
pub(crate) const PER_WINDOW: u64 = 50_000;
const KEYS: u64 = 1000;

pub(crate) fn key(event: u64) -> u64 {
    event * 7919 % KEYS
}

/// Never on a boundary, where engines differ about the window.
pub(crate) fn time(event: u64) -> u64 {
    event / PER_WINDOW * WINDOW_MILLIS + 1 + event % PER_WINDOW * (WINDOW_MILLIS - 1) / PER_WINDOW
}

pub(crate) fn amount(event: u64) -> u64 {
    event % PER_WINDOW % 97
}

/// After a window's first event for each key, when every task can close the window before.
pub(crate) fn may_stop_before(event: u64) -> bool {
    event % PER_WINDOW >= KEYS
}
