//! What a running topology shows of itself: measures, the causes of failures, and sampled tuples.
//!
//! A worker's [`Meters`] outlive restarts and rollbacks. Tasks write to them once for a turn or a
//! run of tuples, and any thread can read them into a [`report`].

mod activity;
mod causes;
mod custom;
mod histogram;
mod meters;
mod paces;
mod ration;
mod redactor;
pub(crate) mod report;
mod samples;
mod task;

pub(crate) use activity::Activity;
pub(crate) use causes::{KEPT_EXAMPLES, Likeness, Scene};
pub use custom::{Counter, Gauge, Histogram};
pub use histogram::Distribution;
pub(crate) use meters::Meters;
pub use meters::set_measuring;
pub(crate) use paces::Paces;
pub(crate) use ration::Ration;
pub(crate) use task::TaskMeter;
