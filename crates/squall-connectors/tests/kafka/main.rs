//! The Kafka source and sink. All but `settings` need the broker of `cargo xtask integration kafka`.

mod broker;
mod exactly_once;
mod groups;
mod outages;
mod reading;
mod runs;
mod security;
mod settings;
mod writing;
