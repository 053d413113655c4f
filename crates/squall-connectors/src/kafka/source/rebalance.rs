//! The group's changes of assignment.
//!
//! Answering one takes requests that can fail, so the callback only notes it. The group waits
//! until the fetcher has answered.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use rdkafka::consumer::{BaseConsumer, Consumer, ConsumerContext, RebalanceProtocol};
use rdkafka::error::{KafkaError, KafkaResult};
use rdkafka::types::RDKafkaRespErr;
use rdkafka::{ClientContext, TopicPartitionList};

use crate::kafka::client::{ErrorInbox, lock};

pub(super) type GroupConsumer = BaseConsumer<Events>;

#[derive(Clone)]
pub(super) struct Change {
    pub(super) is_gain: bool,
    pub(super) partitions: TopicPartitionList,
}

impl Change {
    pub(super) fn answer(&self, consumer: &GroupConsumer) -> KafkaResult<()> {
        match (consumer.rebalance_protocol(), self.is_gain) {
            (RebalanceProtocol::Eager, true) => consumer.assign(&self.partitions),
            (RebalanceProtocol::Eager, false) => consumer.unassign(),
            (_, true) => consumer.incremental_assign(&self.partitions),
            (_, false) => consumer.incremental_unassign(&self.partitions),
        }
    }
}

#[derive(Default)]
pub(super) struct Events {
    pub(super) errors: ErrorInbox,
    pub(super) changes: Mutex<VecDeque<Change>>,
    leaving: AtomicBool,
}

/// Answers every change from now on as it comes, without which closing would never end.
pub(super) fn prepare_to_leave(consumer: &GroupConsumer) {
    consumer.context().leaving.store(true, SeqCst);
    for change in std::mem::take(&mut *lock(&consumer.context().changes)) {
        let _ = change.answer(consumer);
    }
}

impl ClientContext for Events {
    fn error(&self, error: KafkaError, reason: &str) {
        self.errors.error(error, reason);
    }
}

impl ConsumerContext for Events {
    fn rebalance(
        &self,
        consumer: &GroupConsumer,
        kind: RDKafkaRespErr,
        list: &mut TopicPartitionList,
    ) {
        let is_gain = kind == RDKafkaRespErr::RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS;
        let change = Change { is_gain, partitions: list.clone() };
        if self.leaving.load(SeqCst) {
            let _ = change.answer(consumer);
        } else {
            lock(&self.changes).push_back(change);
        }
    }
}
