//! Batches and transactions: a ledger over random graphs, and a test for each promise.

mod batch_bolts;
mod fixtures;
mod ledger;
mod ordering;
mod random_graphs;
mod transactions;
