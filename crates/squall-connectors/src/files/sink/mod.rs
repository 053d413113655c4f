//! The sinks.
//!
//! An [`encoder`] makes text of each tuple. [`grouped`] holds tuples until their text is in a
//! [`stream`] or an [`appender`]'s file. Under checkpoints, files get their text through [`staging`].

mod appender;
mod encoder;
mod file_bolt;
mod grouped;
mod repair;
mod series;
mod settings;
mod staging;
mod stream;

pub use settings::{FileSink, StdoutSink};
