//! `squall example wordcount`, run as a user runs it.

mod command;
mod counting;
mod encodings;
#[cfg(unix)]
mod pipes_and_signals;
mod refusals;
