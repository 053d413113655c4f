//! What a topology's author implements, and what the engine hands to those implementations.

mod anchors;
#[cfg(feature = "tokio")]
mod async_bolt;
mod basic_bolt;
mod batch_bolt;
mod batch_spout;
mod bolt;
mod collector;
mod context;
mod declarer;
mod factory;
mod fail_reason;
mod failure;
mod feed;
mod hooks;
mod input;
mod retries;
mod spout;
mod state_spout;
mod watermark;

pub use anchors::{Anchors, Unanchored};
#[cfg(feature = "tokio")]
pub use async_bolt::{AsyncBolt, AsyncOutputCollector};
pub use basic_bolt::BasicBolt;
pub(crate) use basic_bolt::{AutoAck, FnBolt};
pub use batch_bolt::BatchBolt;
pub(crate) use batch_bolt::PerBatch;
pub(crate) use batch_spout::Transactions;
pub use batch_spout::{BatchSpout, NextBatch};
pub use bolt::Bolt;
pub use collector::{
    BasicOutputCollector, BatchOutputCollector, CollectorHandle, OutputCollector,
    SpoutOutputCollector,
};
pub use context::TopologyContext;
pub use declarer::OutputFieldsDeclarer;
pub use factory::Factory;
pub(crate) use factory::{SharedFactory, share};
pub use fail_reason::{FailKind, FailReason};
pub use failure::Failure;
pub(crate) use feed::FeedOutlet;
pub use feed::{Feed, Receipt};
pub(crate) use hooks::{Hooks, SpoutHooks};
pub(crate) use input::Duty;
pub use input::{HeldTuple, Input, Settle};
pub(crate) use retries::DEAD_LETTER_FIELDS;
pub use retries::{DEAD_LETTER_STREAM, Retries};
pub use spout::{AckHandler, Next, Spout};
pub use state_spout::StateSpout;
pub use watermark::{Watermark, Watermarks};

use crate::config::Config;

/// What a spout or bolt says about itself before any instance exists.
///
/// Both functions are optional, and the [`TopologyBuilder`](crate::TopologyBuilder) can state or
/// override what they say.
pub trait Component {
    /// Declares the streams that this component emits, and the names of their values.
    fn declare_output_fields(_declarer: &mut OutputFieldsDeclarer)
    where
        Self: Sized,
    {
    }

    /// Configuration for this component alone, such as a tick interval.
    fn configuration() -> Config
    where
        Self: Sized,
    {
        Config::new()
    }
}
