//! `squall example wordcount`, run as a user runs it.

mod checkpoints;
mod command;
mod counting;
mod encodings;
#[cfg(unix)]
mod kills;
#[cfg(unix)]
mod pipes_and_signals;
mod refusals;
