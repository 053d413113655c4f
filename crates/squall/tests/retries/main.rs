//! Retries and dead letters: a ledger under faults, and a test for each promise.

mod giving_up;
mod ledger;
mod promises;
