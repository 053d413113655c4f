//! Exactly-once state, by barriers.
//!
//! The [`Coordinator`] asks the spouts for a checkpoint. Each saves its state and sends a barrier
//! after its tuples. A bolt saves its state once the barrier has come on every input, so together
//! the snapshots are the state after exactly the tuples before the barriers. The coordinator
//! writes them as one record, and then every task hears that it is committed. After any failure,
//! all tasks start again from the last record.
//!
//! With several workers, the first has the coordinator and alone touches the store.

mod board;
mod coordinator;
mod participant;

pub(crate) use board::{Board, News};
pub(crate) use coordinator::Coordinator;
pub(crate) use participant::{Participant, Restored};
