//! Files and the standard streams, in real topologies.

mod crashes;
mod fixtures;
mod following;
mod reading;
mod resuming;
mod round_trips;
mod settings;
mod streams;
mod writing;
