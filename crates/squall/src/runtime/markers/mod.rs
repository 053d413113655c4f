//! Signals that travel along every channel, in order with its tuples.
//!
//! A spout that has nothing more to emit sends [`Marker::Flush`]. A bolt whose inputs are all dry
//! calls `finish` and passes the marker on, so bolts finish in graph order. New tuples, such as
//! replays, make a channel flow again, and the same happens anew. Once a spout's trees have all
//! settled it sends [`Marker::End`], which spreads the same way and is final.
//!
//! Markers cannot go round a cycle, since each member would wait for the others. There, the
//! [`quiescence`] count stands in for them.
//!
//! The same path carries [checkpoint barriers](alignment), [`watermarks`] and the
//! [ends of batches](batch_ends), each with a state machine that merges a task's inputs.

mod alignment;
mod batch_ends;
mod inflow;
mod quiescence;
mod watermarks;

pub(crate) use alignment::Alignment;
pub(crate) use batch_ends::{Arrival, BatchEnd, BatchEnds, Expected};
pub(crate) use inflow::Inflow;
pub(crate) use quiescence::{CycleMessage, Order, Quiescence, Report, channel_weight};
pub(crate) use watermarks::{WatermarkMerge, WatermarkSource};

use serde::{Deserialize, Serialize};

use crate::component::Watermark;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Marker {
    /// The sender has nothing more for now.
    Flush,
    /// The sender will never have more.
    End,
    /// The sender has saved its state for this checkpoint.
    Barrier(u64),
    Watermark(#[serde(with = "WatermarkParts")] Watermark),
    /// The sender has finished a batch.
    BatchEnd(Box<BatchEnd>),
}

/// Keeps serde out of the public type's promises.
#[derive(Serialize, Deserialize)]
#[serde(remote = "Watermark")]
struct WatermarkParts {
    time: Option<i64>,
    idle: bool,
}
