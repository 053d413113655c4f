//! Writing a parcel in one transaction, with a marker that makes a second try do nothing.
//!
//! The marker is a group's offset, committed in the same transaction as the records. A writer
//! first claims the transactional id, which ends any open transaction and fences whoever had the
//! id, and only then reads the marker. If it is fenced in turn, its commit fails. So of any number
//! of writers that try one parcel, in any order, exactly one writes it.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode as Code};
use rdkafka::producer::{BaseProducer, DeliveryResult, Producer, ProducerContext};
use rdkafka::{ClientContext, Offset, TopicPartitionList};
use squall::Failure;

use super::Writing;
use super::limits::{Limits, is_rejection};
use super::parcel::Parcel;
use crate::kafka::client::{Connection, ErrorInbox, PATIENCE, call_aside, lock};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Delivery {
    /// It is written, and there was no marker at all.
    First,
    Next,
    AlreadyWritten,
}

pub(super) struct Writer {
    name: String,
    producer: Arc<BaseProducer<Reports>>,
    markers: BaseConsumer<ErrorInbox>,
    /// The marker, which only this writer can change. Unset until the id is claimed.
    marker: Option<Option<i64>>,
}

#[derive(Default)]
struct Reports {
    errors: ErrorInbox,
    first_failure: Mutex<Option<KafkaError>>,
}

impl ClientContext for Reports {
    fn error(&self, error: KafkaError, reason: &str) {
        self.errors.error(error, reason);
    }
}

impl ProducerContext for Reports {
    type DeliveryOpaque = ();

    fn delivery(&self, report: &DeliveryResult<'_>, (): ()) {
        if let Err((error, _)) = report {
            lock(&self.first_failure).get_or_insert_with(|| error.clone());
        }
    }
}

impl Writer {
    pub(super) fn new(writing: &Writing, limits: Limits, name: &str) -> Result<Self, Failure> {
        let unusable = |error| writing.connection.unusable(error);
        // Going back to the first addresses in an outage retires the marker's coordinator; see
        // `add_marker`. A writer that cannot get through is replaced, and the next starts from them.
        let mut producer = limits.producer(writing, &[("metadata.recovery.strategy", "none")]);
        producer.set("transactional.id", name);
        // As it reads only what is committed, it waits for a marker that is being committed.
        let markers = [("group.id", name), ("isolation.level", "read_committed")];
        let mut markers = writing.connection.config(&markers);
        markers.set("enable.auto.commit", "false");
        Ok(Self {
            name: name.to_owned(),
            producer: Arc::new(producer.create_with_context(Reports::default()).map_err(unusable)?),
            markers: markers.create_with_context(ErrorInbox::default()).map_err(unusable)?,
            marker: None,
        })
    }

    pub(super) fn name(&self) -> &str {
        &self.name
    }

    /// After an error, this writer must not be used again.
    pub(super) fn deliver(
        &mut self,
        parcel: &Parcel,
        connection: &Connection,
    ) -> Result<Delivery, Failure> {
        // The consumer's events would pile up, and the producer's old errors mislead.
        while self.markers.poll(Duration::ZERO).is_some() {}
        self.producer.poll(Duration::ZERO);
        self.producer.context().errors.take();
        self.transact(parcel).map_err(|error| {
            self.producer.poll(Duration::from_millis(10));
            let error = lock(&self.producer.context().first_failure).take().unwrap_or(error);
            let Parcel { checkpoint, topic, .. } = parcel;
            let what =
                format!("writing checkpoint {checkpoint} to {topic:?} as {:?}: {error}", self.name);
            let code = match &error {
                KafkaError::Transaction(error) => error.code(),
                other => other.rdkafka_error_code().unwrap_or(Code::Unknown),
            };
            if is_rejection(code) || is_lasting(code) {
                let advice = "the checkpoint keeps the records, so mend that and run again";
                return Failure::fatal(connection.describe(format_args!("{what}; {advice}")));
            }
            Failure::transient(connection.describe(self.producer.context().errors.explain(what)))
        })
    }

    fn transact(&mut self, parcel: &Parcel) -> KafkaResult<Delivery> {
        let number = i64::try_from(parcel.checkpoint).unwrap_or(i64::MAX);
        let marker = match self.marker {
            Some(marker) => marker,
            None => self.claim(&parcel.topic)?,
        };
        self.marker = Some(marker);
        if marker >= Some(number) {
            return Ok(Delivery::AlreadyWritten);
        }
        self.producer.begin_transaction()?;
        for record in parcel.records.iter() {
            let record = record.ok_or(KafkaError::MessageProduction(Code::BadMessage))?;
            while let Err((error, _)) = self.producer.send(record.to(&parcel.topic, ())) {
                let flying = self.producer.in_flight_count();
                if error.rdkafka_error_code() != Some(Code::QueueFull) || flying == 0 {
                    return Err(error);
                }
                self.wait_for(flying / 10 * 9)?;
            }
        }
        self.add_marker(&parcel.topic, number)?;
        self.wait_for(0)?;
        self.producer.commit_transaction(PATIENCE)?;
        self.marker = Some(Some(number));
        Ok(if marker.is_none() { Delivery::First } else { Delivery::Next })
    }

    /// librdkafka ignores this call's timeout while it waits for a coordinator that it has retired,
    /// and wakes only when some connection opens or closes. So the call has a thread that can be left
    /// behind. That never commits, and the next writer fences it.
    fn add_marker(&self, topic: &str, number: i64) -> KafkaResult<()> {
        let mut list = TopicPartitionList::new();
        list.add_partition_offset(topic, 0, Offset::Offset(number))?;
        let group = self.markers.group_metadata().ok_or(KafkaError::Global(Code::UnknownGroup))?;
        let producer = self.producer.clone();
        let call = move || producer.send_offsets_to_transaction(&list, &group, PATIENCE);
        let answered = call_aside("kafka-marker", call)
            .map_err(|_| KafkaError::Global(Code::CriticalSystemResource))?;
        // A little longer, so that librdkafka's own reason comes first if it has one.
        let outcome = answered.recv_timeout(PATIENCE + Duration::from_secs(1));
        outcome.unwrap_or(Err(KafkaError::Global(Code::WaitingForCoordinator)))
    }

    /// Fences the id's earlier holders, and gives the marker that they left.
    fn claim(&self, topic: &str) -> KafkaResult<Option<i64>> {
        self.producer.init_transactions(PATIENCE)?;
        let mut list = TopicPartitionList::new();
        list.add_partition(topic, 0);
        let list = self.markers.committed_offsets(list, PATIENCE)?;
        let found = list.find_partition(topic, 0).ok_or(KafkaError::OffsetFetch(Code::NoEnt))?;
        found.error()?;
        Ok(if let Offset::Offset(marker) = found.offset() { Some(marker) } else { None })
    }

    /// Waits until at most `most` records are unanswered, for as long as answers keep coming.
    fn wait_for(&self, most: i32) -> KafkaResult<()> {
        let (mut least, mut deadline) = (i32::MAX, Instant::now());
        loop {
            if let Some(error) = lock(&self.producer.context().first_failure).clone() {
                return Err(error);
            }
            match self.producer.in_flight_count() {
                flying if flying <= most => return Ok(()),
                flying if flying < least => (least, deadline) = (flying, Instant::now() + PATIENCE),
                _ if Instant::now() > deadline => {
                    return Err(KafkaError::Flush(Code::OperationTimedOut));
                }
                _ => {}
            }
            self.producer.poll(Duration::from_millis(2));
        }
    }
}

/// Whether someone must change something before a retry can succeed.
fn is_lasting(code: Code) -> bool {
    matches!(
        code,
        Code::TransactionalIdAuthorizationFailed
            | Code::GroupAuthorizationFailed
            | Code::TopicAuthorizationFailed
            | Code::InvalidTransactionTimeout
            | Code::UnsupportedFeature
            | Code::BadMessage
    )
}
