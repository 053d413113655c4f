//! Windows, watermarks and timers, in simulation.

mod event_time;
mod failures;
mod fixtures;
mod model;
mod refusals;
mod timers;
