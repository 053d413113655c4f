//! What a topic will refuse.
//!
//! A broker refuses whole batches, and a transaction cannot leave a record out once its checkpoint
//! is stored. So the sink learns the topic's rules as it starts, and applies them itself.

use std::pin::pin;
use std::task::{Context, Poll, Waker};
use std::thread;
use std::time::Duration;

use rdkafka::ClientConfig;
use rdkafka::admin::{AdminClient, AdminOptions, ResourceSpecifier};
use rdkafka::client::DefaultClientContext;
use rdkafka::error::RDKafkaErrorCode as Code;
use squall::{Failure, Tuple};

use super::Writing;
use super::encode::Record;
use crate::kafka::client::{PATIENCE, first_contact};

/// A broker's default, for a user who may not read the topic's settings.
const USUAL_RECORD_BYTES: usize = 1_048_588;

#[derive(Clone, Copy)]
pub(super) struct Limits {
    record_bytes: usize,
    needs_key: bool,
}

impl Limits {
    pub(super) fn fetch(writing: &Writing) -> Result<Self, Failure> {
        let Writing { connection, topic, .. } = writing;
        first_contact(connection, std::slice::from_ref(topic), true)?;
        let admin: AdminClient<DefaultClientContext> =
            connection.config(&[]).create().map_err(|error| connection.unusable(error))?;
        let (resource, options) =
            (ResourceSpecifier::Topic(topic), AdminOptions::new().request_timeout(Some(PATIENCE)));
        let described =
            wait_for(admin.describe_configs([&resource], &options)).map_err(|error| {
                let what = format!("cannot read the settings of {topic:?}: {error}");
                Failure::transient(connection.describe(what))
            })?;
        let setting =
            |name| described.iter().flatten().find_map(|it| it.get(name)?.value.as_deref());
        let of_topic = setting("max.message.bytes").and_then(|bytes| bytes.parse().ok());
        let of_user = connection.number("message.max.bytes").map(|bytes| bytes as usize);
        Ok(Self {
            record_bytes: of_topic.into_iter().chain(of_user).min().unwrap_or(USUAL_RECORD_BYTES),
            needs_key: setting("cleanup.policy").is_some_and(|policy| policy.contains("compact")),
        })
    }

    /// The tuple's record, or why it must be a dead letter.
    pub(super) fn admit(self, writing: &Writing, tuple: &Tuple) -> Result<Record, String> {
        let (record, topic) = (writing.encoder.encode(tuple)?, &writing.topic);
        match record.size() {
            size if size > self.record_bytes => Err(format!(
                "the record takes {size} bytes, and {topic:?} allows {} (max.message.bytes)",
                self.record_bytes
            )),
            _ if self.needs_key && record.key.is_none() => {
                Err(format!("the record has no key, which the compacted topic {topic:?} needs"))
            }
            _ => Ok(record),
        }
    }

    /// The settings of a producer whose batches the topic will take.
    pub(super) fn producer(
        self,
        writing: &Writing,
        more_defaults: &[(&str, &str)],
    ) -> ClientConfig {
        let batch_bytes = (self.record_bytes / 10 * 9).clamp(1, 1_000_000).to_string();
        let queue_kib = (self.record_bytes / 512).max(32 << 10).to_string();
        let defaults = [
            ("enable.idempotence", "true"),
            ("partitioner", "murmur2_random"),
            ("message.timeout.ms", "0"),
            ("batch.size", &batch_bytes),
            ("queue.buffering.max.kbytes", &queue_kib),
        ];
        let mut config = writing.connection.config(&[&defaults, more_defaults].concat());
        config.set("message.max.bytes", self.record_bytes.clamp(1000, 1_000_000_000).to_string());
        config
    }
}

/// Whether the broker has found fault with a record, or with another in its batch.
pub(super) fn is_rejection(code: Code) -> bool {
    matches!(
        code,
        Code::MessageSizeTooLarge
            | Code::MessageBatchTooLarge
            | Code::InvalidRecord
            | Code::InvalidDifferentRecord
            | Code::InvalidTimestamp
    )
}

/// librdkafka's own thread does the work, and ends it by the request's timeout.
fn wait_for<T>(answer: impl Future<Output = T>) -> T {
    let mut answer = pin!(answer);
    loop {
        match answer.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(answer) => return answer,
            Poll::Pending => thread::sleep(Duration::from_millis(5)),
        }
    }
}
