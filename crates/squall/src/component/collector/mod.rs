//! The collectors, through which components emit and settle tuples.

mod basic;
mod batch;
mod bolt;
mod handle;
mod spout;

pub use basic::BasicOutputCollector;
pub use batch::BatchOutputCollector;
pub use bolt::OutputCollector;
pub use handle::CollectorHandle;
pub use spout::SpoutOutputCollector;
