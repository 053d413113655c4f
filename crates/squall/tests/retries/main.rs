//! Retries and dead letters: a ledger under faults, and a test for each promise.

mod ledger;
mod promises;
