//! A task's first question to the brokers, which tells a mistake from an outage.

use std::thread;
use std::time::{Duration, Instant};

use rdkafka::ClientContext;
use rdkafka::client::Client;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode as Code};
use squall::Failure;

use super::{Connection, ErrorInbox};

/// How long one request may take before it counts as an outage.
pub(in crate::kafka) const PATIENCE: Duration = Duration::from_secs(10);

/// A topic that was just created takes a moment to reach every broker.
const TOPIC_DELAY: Duration = Duration::from_secs(2);

/// Makes sure that the brokers let us in and have the topics. A wrong password, certificate or
/// topic is fatal, and anything else transient.
pub(in crate::kafka) fn first_contact(
    connection: &Connection,
    topics: &[String],
    create_topics: bool,
) -> Result<(), Failure> {
    let create = ("allow.auto.create.topics", if create_topics { "true" } else { "false" });
    let probe: BaseConsumer<ErrorInbox> = connection
        .config(&[create])
        .create_with_context(ErrorInbox::default())
        .map_err(|error| connection.unusable(error))?;
    topics.iter().try_for_each(|topic| find(connection, &probe, topic))
}

fn find(
    connection: &Connection,
    probe: &BaseConsumer<ErrorInbox>,
    topic: &str,
) -> Result<(), Failure> {
    let (mut wait, mut missing_since, mut troubles) = (PATIENCE / 16, None, Vec::new());
    loop {
        let Err(error) = partition_count(probe.client(), topic, wait) else { return Ok(()) };
        let fatal = |why: String| Err(Failure::fatal(connection.describe(why)));
        match error.rdkafka_error_code() {
            Some(Code::UnknownTopicOrPartition | Code::UnknownTopic) => {
                if missing_since.get_or_insert_with(Instant::now).elapsed() > TOPIC_DELAY {
                    return fatal(format!("the topic {topic:?} does not exist"));
                }
                thread::sleep(TOPIC_DELAY / 10);
                continue;
            }
            Some(Code::TopicAuthorizationFailed) => {
                return fatal(format!("this user may not use the topic {topic:?}"));
            }
            _ => {}
        }
        for _ in 0..100 {
            probe.poll(Duration::ZERO);
        }
        troubles.extend(probe.context().take());
        if let Some(refusal) = troubles.iter().find(|trouble| trouble.is_refusal()) {
            return fatal(refusal.reason.clone());
        }
        // One broker of several may be down while another is slow, so the first wait is not final.
        if wait >= PATIENCE || !troubles.is_empty() && wait >= PATIENCE / 8 {
            let why = troubles.last().map_or(error.to_string(), |trouble| trouble.reason.clone());
            return Err(Failure::transient(connection.describe(why)));
        }
        wait *= 2;
    }
}

pub(in crate::kafka) fn partition_count<C: ClientContext>(
    client: &Client<C>,
    topic: &str,
    wait: Duration,
) -> KafkaResult<i32> {
    let metadata = client.fetch_metadata(Some(topic), wait)?;
    let found = metadata.topics().iter().find(|found| found.name() == topic);
    match found.map(|found| (found.error(), found.partitions().len())) {
        Some((Some(error), _)) => Err(KafkaError::MetadataFetch(error.into())),
        Some((None, count @ 1..)) => Ok(count as i32),
        _ => Err(KafkaError::MetadataFetch(Code::UnknownTopicOrPartition)),
    }
}
