//! Kafka as a bolt: [`pipelined`] under acks, and [`transactional`] under checkpoints.

mod encode;
mod flight;
mod limits;
mod parcel;
mod pipelined;
mod transactional;
mod writer;

use std::sync::Arc;
use std::time::Duration;

use encode::Encoder;
use pipelined::Pipelined;
use serde::Deserialize;
use squall::{Bolt, BoltDeclarer, Component, Failure, Fields, Input, OutputCollector, State};
use squall::{TopologyBuilder, TopologyContext};
use transactional::Transactional;

use super::client::{Connection, Properties, Words, check_topic, connection_settings};
use super::{KafkaFormat, KafkaSasl, KafkaTls};
use crate::{SetupError, Step};

/// How often a task with no input looks after the records that it has sent.
const TICK: Duration = Duration::from_millis(500);

const RESERVED: &[(&str, &str)] = &[
    ("enable.idempotence", "the sink is always idempotent"),
    ("acks", "a tuple is acked once every replica in sync has its record"),
    ("request.required.acks", "a tuple is acked once every replica in sync has its record"),
    ("delivery.report.only.error", "tuples are acked by delivery reports"),
    ("transactional.id", "set `transaction_prefix`"),
    ("group.id", "set `transaction_prefix`"),
    ("isolation.level", "the sink must not see its own aborted commits"),
];

/// Writes tuples to a Kafka topic, at least once, or exactly once under checkpoints.
///
/// By default a record has no key, and its value is a JSON object of all the tuple's fields. A
/// tuple that the topic cannot take becomes a dead letter, and an outage is waited out.
///
/// ```
/// use squall::{Grouping, TopologyBuilder};
/// use squall_connectors::{Connect, KafkaSink, KafkaSource};
///
/// let mut builder = TopologyBuilder::new();
/// builder.set_source("in", KafkaSource::new("localhost:9092", ["orders"]), 2)?;
/// let copy = KafkaSink::new("localhost:9092", "copy").key("key").value("value").headers("headers");
/// builder.set_step("out", copy, 2, "in", Grouping::Fields(["partition"].into()))?;
/// # Ok::<(), squall_connectors::SetupError>(())
/// ```
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[must_use]
pub struct KafkaSink {
    brokers: Words,
    topic: String,
    key: Option<String>,
    value: Option<String>,
    fields: Option<Vec<String>>,
    headers: Option<String>,
    tombstone: Option<String>,
    format: Option<KafkaFormat>,
    #[serde(default)]
    key_format: KafkaFormat,
    transactions: Option<bool>,
    transaction_prefix: Option<String>,
    buffer_bytes: Option<usize>,
    #[serde(default, deserialize_with = "super::client::tls_or_flag")]
    tls: Option<KafkaTls>,
    sasl: Option<KafkaSasl>,
    #[serde(default)]
    properties: Properties,
}

/// Checked settings, which all tasks share.
struct Writing {
    connection: Connection,
    topic: String,
    encoder: Encoder,
    transaction_prefix: Option<String>,
    buffer_bytes: usize,
}

impl KafkaSink {
    /// Writes to `topic` at `brokers`, which is `host:port`, or several with commas.
    pub fn new(brokers: &str, topic: impl Into<String>) -> Self {
        Self {
            brokers: Words::of([brokers]),
            topic: topic.into(),
            key: None,
            value: None,
            fields: None,
            headers: None,
            tombstone: None,
            format: None,
            key_format: KafkaFormat::default(),
            transactions: None,
            transaction_prefix: None,
            buffer_bytes: None,
            tls: None,
            sasl: None,
            properties: Properties::default(),
        }
    }

    /// The field that is the record's key. It picks the partition that Java's producer would.
    pub fn key(self, field: impl Into<String>) -> Self {
        Self { key: Some(field.into()), ..self }
    }

    /// The field that is the record's value. Null makes a tombstone.
    pub fn value(self, field: impl Into<String>) -> Self {
        Self { value: Some(field.into()), ..self }
    }

    /// Makes the value a JSON object of these fields only.
    pub fn fields(self, fields: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { fields: Some(fields.into_iter().map(Into::into).collect()), ..self }
    }

    /// The field that holds the headers, as a map. A list in it repeats the header.
    pub fn headers(self, field: impl Into<String>) -> Self {
        Self { headers: Some(field.into()), ..self }
    }

    /// The field that, when true, makes the record a tombstone.
    pub fn tombstone(self, field: impl Into<String>) -> Self {
        Self { tombstone: Some(field.into()), ..self }
    }

    /// How to write the [`value`](Self::value). The default is text.
    pub fn format(self, format: KafkaFormat) -> Self {
        Self { format: Some(format), ..self }
    }

    /// How to write the [`key`](Self::key). The default is text.
    pub fn key_format(self, key_format: KafkaFormat) -> Self {
        Self { key_format, ..self }
    }

    /// Whether to write in transactions, which is the default under checkpoints and needs them.
    /// Without, records go out at once, and a rollback repeats them.
    pub fn transactions(self, transactions: bool) -> Self {
        Self { transactions: Some(transactions), ..self }
    }

    /// How the sink's transactional ids and groups begin, for access rules to match. The default
    /// is the topology's name, a dot and the component's id.
    pub fn transaction_prefix(self, prefix: impl Into<String>) -> Self {
        Self { transaction_prefix: Some(prefix.into()), ..self }
    }

    /// The most output that a task keeps for one transaction. The default is 256 MiB.
    pub fn buffer_bytes(self, bytes: usize) -> Self {
        Self { buffer_bytes: Some(bytes), ..self }
    }

    connection_settings!();
}

impl Step for KafkaSink {
    fn declare<'b>(
        self,
        builder: &'b mut TopologyBuilder,
        id: &str,
        parallelism: usize,
        input: &Fields,
    ) -> Result<BoltDeclarer<'b>, SetupError> {
        let (connection, encoder) = (self.connection(RESERVED)?, Encoder::new(&self, input)?);
        check_topic("topic", &self.topic)?;
        let buffer_bytes = self.buffer_bytes.unwrap_or(256 << 20);
        if buffer_bytes < 1 << 20 {
            return Err(SetupError::in_setting("buffer_bytes", "it must be 1048576 or more"));
        }
        let Self { topic, transaction_prefix, transactions, .. } = self;
        let writing =
            Arc::new(Writing { connection, topic, encoder, transaction_prefix, buffer_bytes });
        let make = move |context: &TopologyContext| {
            let checkpoints = context.checkpoint_epoch().is_some();
            match transactions.unwrap_or(checkpoints) {
                false => Pipelined::open(writing.clone(), context).map(KafkaBolt::Pipelined),
                true if checkpoints => {
                    Transactional::open(writing.clone(), context).map(KafkaBolt::Transactional)
                }
                true => Err(Failure::fatal("transactions need checkpoints, which are off")),
            }
        };
        Ok(builder.set_bolt(id, make, parallelism).tick_every(TICK).dead_letters())
    }
}

enum KafkaBolt {
    Pipelined(Pipelined),
    Transactional(Transactional),
}

impl Component for KafkaBolt {}

impl Bolt for KafkaBolt {
    fn execute(&mut self, input: Input<'_>, out: &mut OutputCollector) -> Result<(), Failure> {
        match self {
            Self::Pipelined(sink) => sink.take(input, out),
            Self::Transactional(sink) => sink.take(input, out),
        }
    }

    fn state(&mut self, state: &mut State) {
        if let Self::Transactional(sink) = self {
            sink.state(state);
        }
    }

    fn prepare_commit(&mut self, id: u64, out: &mut OutputCollector) -> Result<(), Failure> {
        match self {
            Self::Pipelined(sink) => sink.drain(out),
            Self::Transactional(sink) => {
                sink.seal(id);
                Ok(())
            }
        }
    }

    fn commit(&mut self, _: u64) -> Result<(), Failure> {
        if let Self::Transactional(sink) = self { sink.write_sealed() } else { Ok(()) }
    }

    fn finish(&mut self, out: &mut OutputCollector) -> Result<(), Failure> {
        if let Self::Pipelined(sink) = self { sink.drain(out) } else { Ok(()) }
    }
}
