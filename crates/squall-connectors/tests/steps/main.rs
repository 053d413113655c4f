//! The small steps and the HTTP sink, each in a topology.

mod aggregates;
mod checkpoints;
mod event_time;
mod expressions;
mod fixtures;
#[cfg(feature = "http")]
mod http;
mod rankings;
mod times;
mod transforms;
