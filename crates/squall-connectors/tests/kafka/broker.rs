//! The broker, as a client that shares no code with the connectors sees it.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::task::{Context, Poll, Waker};
use std::time::Duration;
use std::{env, process, thread};

use rdkafka::admin::{AdminClient, AdminOptions, AlterConfig, NewPartitions, NewTopic};
use rdkafka::admin::{ResourceSpecifier, TopicReplication};
use rdkafka::client::DefaultClientContext;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::KafkaError;
use rdkafka::message::OwnedMessage;
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use rdkafka::{ClientConfig, Message, Offset, TopicPartitionList};
use squall_connectors::{KafkaSink, KafkaSource};

use crate::runs::{LONG, eventually};

pub fn variable(name: &str) -> String {
    env::var(name).expect("run this with `cargo xtask integration kafka`")
}

pub fn address() -> String {
    variable("SQUALL_TEST_KAFKA")
}

pub fn client() -> ClientConfig {
    let mut config = ClientConfig::new();
    config.set("bootstrap.servers", address()).set("fetch.wait.max.ms", "20");
    config
}

fn admin() -> AdminClient<DefaultClientContext> {
    client().create().unwrap()
}

fn block_on<T>(future: impl Future<Output = T>) -> T {
    let mut future = std::pin::pin!(future);
    loop {
        if let Poll::Ready(done) = future.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            return done;
        }
        thread::sleep(Duration::from_millis(5));
    }
}

pub fn flush(producer: &BaseProducer) {
    eventually("records are delivered", || {
        producer.poll(Duration::ZERO);
        producer.in_flight_count() == 0
    });
}

/// A new topic. Its sources use a group of the same name.
pub struct Topic {
    pub name: String,
    partitions: i32,
    producer: BaseProducer,
    observer: BaseConsumer,
}

impl Topic {
    pub fn new(partitions: i32) -> Self {
        Self::with(partitions, &[])
    }

    pub fn with(partitions: i32, settings: &[(&str, &str)]) -> Self {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let name = format!("t{}-{}", process::id(), COUNT.fetch_add(1, SeqCst));
        let mut topic = NewTopic::new(&name, partitions, TopicReplication::Fixed(1));
        topic.config = settings.to_vec();
        block_on(admin().create_topics([&topic], &AdminOptions::new())).unwrap().remove(0).unwrap();
        let producer = client().set("linger.ms", "1").create().unwrap();
        let observer = client().set("group.id", &name).create().unwrap();
        let topic = Self { name, partitions, producer, observer };
        topic.wait_for_leaders();
        topic
    }

    fn wait_for_leaders(&self) {
        eventually("the partitions have leaders", || {
            (0..self.partitions)
                .all(|at| self.observer.fetch_watermarks(&self.name, at, LONG).is_ok())
        });
    }

    pub fn source(&self) -> KafkaSource {
        // Closing waits for the fetch that is under way.
        KafkaSource::new(&address(), [&self.name]).group(&self.name).properties([
            ("fetch.wait.max.ms", "50"),
            ("heartbeat.interval.ms", "200"),
            ("topic.metadata.refresh.interval.ms", "500"),
        ])
    }

    pub fn sink(&self) -> KafkaSink {
        KafkaSink::new(&address(), &self.name)
    }

    pub fn grow_to(&mut self, partitions: i32) {
        let more = NewPartitions::new(&self.name, partitions as usize);
        block_on(admin().create_partitions([&more], &AdminOptions::new()))
            .unwrap()
            .remove(0)
            .unwrap();
        self.partitions = partitions;
        eventually("the new partitions are known", || {
            let metadata = self.producer.client().fetch_metadata(Some(&self.name), LONG).unwrap();
            metadata.topics()[0].partitions().len() == partitions as usize
        });
        self.producer = client().create().unwrap();
        self.observer = client().set("group.id", &self.name).create().unwrap();
    }

    pub fn set(&self, name: &str, value: &str) {
        let (admin, topic, options) =
            (admin(), ResourceSpecifier::Topic(&self.name), AdminOptions::new());
        let change = AlterConfig::new(topic).set(name, value);
        block_on(admin.alter_configs([&change], &options)).unwrap().remove(0).unwrap();
        eventually("the broker has the setting", || {
            let now =
                block_on(admin.describe_configs([&topic], &options)).unwrap().remove(0).unwrap();
            now.get(name).unwrap().value.as_deref() == Some(value)
        });
    }

    pub fn delete_before(&self, offset: i64) {
        let mut list = TopicPartitionList::new();
        list.add_partition_offset(&self.name, 0, Offset::Offset(offset)).unwrap();
        block_on(admin().delete_records(&list, &AdminOptions::new())).unwrap();
    }

    pub fn record(&self) -> BaseRecord<'_, [u8], [u8]> {
        BaseRecord::to(&self.name).partition(0)
    }

    pub fn send<'a>(&self, records: impl IntoIterator<Item = BaseRecord<'a, [u8], [u8]>>) {
        records
            .into_iter()
            .for_each(|record| self.producer.send(record).map_err(|it| it.0).unwrap());
        flush(&self.producer);
    }

    /// Sends each number as text, to the partitions in turn.
    pub fn send_numbers(&self, numbers: std::ops::Range<i64>) {
        let texts = Vec::from_iter(numbers.map(|n| (n as i32 % self.partitions, n.to_string())));
        self.send(
            texts.iter().map(|(at, text)| self.record().partition(*at).payload(text.as_bytes())),
        );
    }

    /// The sum of the group's offsets.
    pub fn committed(&self) -> i64 {
        let mut list = TopicPartitionList::new();
        list.add_partition_range(&self.name, 0, self.partitions - 1);
        let list = self.observer.committed_offsets(list, LONG).unwrap();
        list.elements().iter().map(|it| it.offset().to_raw().unwrap().max(0)).sum()
    }

    pub fn reader(&self, isolation: &str) -> BaseConsumer {
        let mut config = client();
        config.set("group.id", "reader").set("enable.auto.commit", "false");
        config
            .set("isolation.level", isolation)
            .set("enable.partition.eof", "true")
            .create()
            .unwrap()
    }

    /// The sum of the partitions' ends, as `reader` may see them.
    pub fn end(&self, reader: &BaseConsumer) -> i64 {
        (0..self.partitions)
            .map(|at| reader.fetch_watermarks(&self.name, at, LONG).unwrap().1)
            .sum()
    }

    pub fn read_as(&self, isolation: &str) -> Vec<OwnedMessage> {
        let (reader, mut list) = (self.reader(isolation), TopicPartitionList::new());
        list.add_partition_range(&self.name, 0, self.partitions - 1);
        list.set_all_offsets(Offset::Beginning).unwrap();
        reader.assign(&list).unwrap();
        let (mut records, mut ended) = (Vec::new(), std::collections::BTreeSet::new());
        while ended.len() < self.partitions as usize {
            match reader.poll(LONG).expect("the partitions end") {
                Ok(record) => records.push(record.detach()),
                Err(KafkaError::PartitionEOF(partition)) => drop(ended.insert(partition)),
                Err(error) => panic!("{error}"),
            }
        }
        records
    }

    pub fn read(&self) -> Vec<OwnedMessage> {
        self.read_as("read_committed")
    }

    /// The committed values, which are numbers, sorted.
    pub fn numbers(&self) -> Vec<i64> {
        let number = |it: &OwnedMessage| it.payload_view::<str>()?.ok()?.trim().parse().ok();
        let mut numbers = Vec::from_iter(self.read().iter().map(|record| number(record).unwrap()));
        numbers.sort_unstable();
        numbers
    }
}

/// The broker is dead while this lives.
pub struct Outage(());

impl Outage {
    pub fn begin() -> Self {
        order("stop");
        Self(())
    }
}

impl Drop for Outage {
    fn drop(&mut self) {
        order("start");
    }
}

fn order(verb: &str) {
    let mut control = TcpStream::connect(variable("SQUALL_TEST_CONTROL")).unwrap();
    control.set_read_timeout(Some(Duration::from_secs(180))).unwrap();
    writeln!(control, "{verb} kafka").unwrap();
    let mut answer = String::new();
    control.read_to_string(&mut answer).unwrap();
    assert_eq!(answer, "ok");
}
