//! Asking the brokers about partitions and offsets.

use std::time::{Duration, SystemTime};

use rdkafka::consumer::Consumer;
use rdkafka::error::KafkaResult;
use rdkafka::{Offset, TopicPartitionList};
use squall::TopologyContext;

use super::KafkaStart;
use super::ledger::{Partition, Positions};
use super::rebalance::GroupConsumer;
use crate::kafka::client::{PATIENCE, partition_count};

/// A task's partitions, when the group does not deal them out.
#[derive(Clone, Copy)]
pub(super) struct Share {
    index: usize,
    tasks: usize,
}

impl Share {
    pub(super) fn of(context: &TopologyContext) -> Self {
        Self { index: context.task_index(), tasks: context.task_count() }
    }

    /// It depends on no other partition, so none moves when more are added. Topics begin at
    /// different tasks, or small ones would all fall to the first.
    pub(super) fn has(self, topic: &str, partition: i32) -> bool {
        let first = topic.bytes().map(usize::from).sum::<usize>();
        (first + partition.unsigned_abs() as usize) % self.tasks == self.index
    }
}

#[derive(Clone, Copy)]
pub(super) struct Offsets<'a> {
    pub(super) consumer: &'a GroupConsumer,
    pub(super) topics: &'a [String],
}

impl Offsets<'_> {
    pub(super) fn partition(self, topic: &str, number: i32) -> Option<Partition> {
        Some(Partition { topic: self.topics.iter().position(|it| it == topic)?, number })
    }

    pub(super) fn partitions_in(self, list: &TopicPartitionList) -> Vec<Partition> {
        list.elements().iter().filter_map(|it| self.partition(it.topic(), it.partition())).collect()
    }

    pub(super) fn list(
        self,
        offsets: impl IntoIterator<Item = (Partition, Offset)>,
    ) -> KafkaResult<TopicPartitionList> {
        let mut list = TopicPartitionList::new();
        for (at, offset) in offsets {
            list.add_partition(&self.topics[at.topic], at.number).set_offset(offset)?;
        }
        Ok(list)
    }

    pub(super) fn partitions_of(self, topic: usize) -> KafkaResult<Vec<Partition>> {
        let count = partition_count(self.consumer.client(), &self.topics[topic], PATIENCE)?;
        Ok((0..count).map(|number| Partition { topic, number }).collect())
    }

    /// The group's offsets, for those of `partitions` that have one.
    pub(super) fn committed(self, partitions: &[Partition]) -> KafkaResult<Positions> {
        self.ask(partitions, Offset::Invalid, |list| {
            self.consumer.committed_offsets(list, PATIENCE)
        })
    }

    /// The offset of the oldest record of each partition.
    pub(super) fn beginnings(self, partitions: &[Partition]) -> KafkaResult<Positions> {
        self.look_up(partitions, Offset::Beginning)
    }

    /// Where each partition ends, or its first open transaction begins.
    pub(super) fn ends(self, partitions: &[Partition]) -> KafkaResult<Positions> {
        self.ends_within(partitions, PATIENCE)
    }

    pub(super) fn ends_within(
        self,
        partitions: &[Partition],
        patience: Duration,
    ) -> KafkaResult<Positions> {
        self.ask(partitions, Offset::End, |list| self.consumer.offsets_for_times(list, patience))
    }

    /// How far the consumer has read, including what it passed over, such as markers.
    pub(super) fn read_so_far(self) -> KafkaResult<Positions> {
        self.positions_in(&self.consumer.position()?)
    }

    /// Turns `start` into offsets, for the topics that the group has never read.
    pub(super) fn seeds(self, start: &KafkaStart) -> KafkaResult<Positions> {
        let mut seeds = Positions::new();
        for topic in (0..self.topics.len()).filter(|_| *start != KafkaStart::Earliest) {
            let partitions = self.partitions_of(topic)?;
            if self.committed(&partitions)?.is_empty() {
                seeds.extend(self.resolve(start, &partitions)?);
            }
        }
        Ok(seeds)
    }

    pub(super) fn are_in_range(self, positions: &Positions) -> KafkaResult<bool> {
        let partitions = Vec::from_iter(positions.keys().copied());
        let (first, last) = (self.beginnings(&partitions)?, self.ends(&partitions)?);
        Ok(positions.iter().all(|(at, it)| first.get(at) <= Some(it) && Some(it) <= last.get(at)))
    }

    fn resolve(self, start: &KafkaStart, partitions: &[Partition]) -> KafkaResult<Positions> {
        match *start {
            KafkaStart::Earliest => self.beginnings(partitions),
            KafkaStart::Latest => self.ends(partitions),
            KafkaStart::Offset(offset) => {
                let offset = i64::try_from(offset).unwrap_or(i64::MAX);
                Ok(partitions.iter().map(|at| (*at, offset)).collect())
            }
            KafkaStart::Time(time) => {
                let since = time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
                let millis = i64::try_from(since.as_millis()).unwrap_or(i64::MAX);
                // The ends first, so that a record that comes between the two is not passed over.
                let mut offsets = self.ends(partitions)?;
                offsets.extend(self.look_up(partitions, Offset::Offset(millis))?);
                Ok(offsets)
            }
        }
    }

    fn look_up(self, partitions: &[Partition], time: Offset) -> KafkaResult<Positions> {
        self.ask(partitions, time, |list| self.consumer.offsets_for_times(list, PATIENCE))
    }

    fn ask(
        self,
        partitions: &[Partition],
        argument: Offset,
        request: impl FnOnce(TopicPartitionList) -> KafkaResult<TopicPartitionList>,
    ) -> KafkaResult<Positions> {
        if partitions.is_empty() {
            return Ok(Positions::new());
        }
        self.positions_in(&request(self.list(partitions.iter().map(|at| (*at, argument)))?)?)
    }

    fn positions_in(self, list: &TopicPartitionList) -> KafkaResult<Positions> {
        let mut positions = Positions::new();
        for element in list.elements() {
            element.error()?;
            let partition = self.partition(element.topic(), element.partition());
            if let (Some(partition), Offset::Offset(offset)) = (partition, element.offset()) {
                positions.insert(partition, offset);
            }
        }
        Ok(positions)
    }
}
