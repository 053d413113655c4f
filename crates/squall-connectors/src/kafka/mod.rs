//! Kafka in and out, through librdkafka.

mod client;
mod format;
mod sink;
mod source;

pub use client::{KafkaSasl, KafkaTls};
pub use format::KafkaFormat;
pub use sink::KafkaSink;
pub use source::{KafkaSource, KafkaStart};
