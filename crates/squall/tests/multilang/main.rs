//! Spouts and bolts in child processes, and Rust components as children.

mod bolts;
mod clients;
mod fixtures;
mod flushing;
mod misbehaviour;
mod poison;
mod processes;
mod served;
mod spouts;
mod transcripts;
