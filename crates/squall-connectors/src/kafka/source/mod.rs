//! Kafka as a spout.
//!
//! Each task has a thread, the [`fetcher`], which keeps its place in the group however long the
//! spout is held back. It hands decoded records to the [`spout`] through the [`tray`], where the
//! [`ledger`] knows how far each partition is settled.

mod decode;
mod fetcher;
mod ledger;
mod offsets;
mod rebalance;
mod spout;
mod start;
mod tray;

use std::sync::Arc;

use decode::Decoder;
use serde::Deserialize;
use spout::KafkaSpout;
use squall::{Retries, SpoutDeclarer, TopologyBuilder, TopologyContext};
pub use start::KafkaStart;

use super::client::{Connection, Properties, Words, check_topic, connection_settings};
use super::{KafkaFormat, KafkaSasl, KafkaTls};
use crate::{SetupError, Source};

const RESERVED: &[(&str, &str)] = &[
    ("group.id", "set `group`"),
    ("enable.auto.commit", "offsets are committed as records settle"),
    ("auto.commit.enable", "offsets are committed as records settle"),
    ("enable.auto.offset.store", "offsets are committed as records settle"),
    ("enable.partition.eof", "set `until_end`"),
];

/// Reads Kafka topics, at least once, or exactly once under checkpoints.
///
/// A record becomes the fields `topic`, `partition`, `offset`, `timestamp`, `key`, `headers` and
/// `value`. The committed offset never passes a record that is not settled, and a record that
/// cannot be decoded becomes a dead letter.
///
/// ```
/// use squall_connectors::{Connect, KafkaSource, KafkaStart};
///
/// let orders = KafkaSource::new("localhost:9092", ["orders"])
///     .start(KafkaStart::Latest)
///     .fields(["item", "cents"]);
/// squall::TopologyBuilder::new().set_source("orders", orders, 4)?;
/// # Ok::<(), squall_connectors::SetupError>(())
/// ```
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[must_use]
pub struct KafkaSource {
    brokers: Words,
    #[serde(alias = "topic")]
    topics: Words,
    group: Option<String>,
    #[serde(default)]
    start: KafkaStart,
    #[serde(default)]
    until_end: bool,
    format: Option<KafkaFormat>,
    #[serde(default)]
    key_format: KafkaFormat,
    fields: Option<Vec<String>>,
    #[serde(default, deserialize_with = "super::client::tls_or_flag")]
    tls: Option<KafkaTls>,
    sasl: Option<KafkaSasl>,
    #[serde(default)]
    properties: Properties,
}

/// Checked settings, which all tasks share.
struct Reading {
    connection: Connection,
    topics: Vec<String>,
    group: Option<String>,
    start: KafkaStart,
    until_end: bool,
    decoder: Decoder,
}

impl KafkaSource {
    /// Reads `topics` from `brokers`, which is `host:port`, or several with commas.
    pub fn new(brokers: &str, topics: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        Self {
            brokers: Words::of([brokers]),
            topics: Words::of(topics),
            group: None,
            start: KafkaStart::default(),
            until_end: false,
            format: None,
            key_format: KafkaFormat::default(),
            fields: None,
            tls: None,
            sasl: None,
            properties: Properties::default(),
        }
    }

    /// The consumer group. The default is the topology's name, a dot and the component's id.
    pub fn group(self, group: impl Into<String>) -> Self {
        Self { group: Some(group.into()), ..self }
    }

    /// Where to begin in a topic for which the group has no offset.
    pub fn start(self, start: KafkaStart) -> Self {
        Self { start, ..self }
    }

    /// Whether to be done at the offsets where the partitions end when the task starts.
    pub fn until_end(self, until_end: bool) -> Self {
        Self { until_end, ..self }
    }

    /// What values hold. The default is text, or JSON with [`fields`](Self::fields).
    pub fn format(self, format: KafkaFormat) -> Self {
        Self { format: Some(format), ..self }
    }

    /// What keys hold. The default is text.
    pub fn key_format(self, key_format: KafkaFormat) -> Self {
        Self { key_format, ..self }
    }

    /// In place of `value`, emits `tombstone` and these members of a JSON object. One that is
    /// missing is null, and one that is named as a field of the record replaces that field.
    pub fn fields(self, fields: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { fields: Some(fields.into_iter().map(Into::into).collect()), ..self }
    }

    connection_settings!();
}

impl Source for KafkaSource {
    fn declare<'b>(
        self,
        builder: &'b mut TopologyBuilder,
        id: &str,
        parallelism: usize,
    ) -> Result<SpoutDeclarer<'b>, SetupError> {
        let connection = self.connection(RESERVED)?;
        if self.topics.0.is_empty() {
            return Err(SetupError::in_setting("topics", "name at least one"));
        }
        self.topics.0.iter().try_for_each(|topic| check_topic("topics", topic))?;
        if self.group.as_ref().is_some_and(|group| group.is_empty() || group.contains('\0')) {
            return Err(SetupError::in_setting("group", "it is empty or holds a NUL character"));
        }
        let decoder = Decoder::new(self.key_format, self.format, self.fields)?;
        let fields = decoder.fields();
        let Self { topics: Words(topics), group, start, until_end, .. } = self;
        let reading = Arc::new(Reading { connection, topics, group, start, until_end, decoder });
        let make = move |context: &TopologyContext| Ok(KafkaSpout::new(reading.clone(), context));
        let spout = builder.set_spout(id, make, parallelism);
        Ok(spout.output_fields(fields).retries(Retries::up_to(3).as_default()))
    }
}
