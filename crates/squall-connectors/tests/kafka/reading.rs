//! What the source emits, where it starts, and what it commits.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use rdkafka::Message;
use rdkafka::message::{Header, OwnedHeaders};
use rdkafka::producer::{BaseProducer, Producer};
use squall::{Bolt, Component, Config, Failure, HeldTuple, Input, OutputCollector, Value, values};
use squall_connectors::{KafkaFormat, KafkaSource, KafkaStart};

use crate::broker::{Topic, address, client, flush};
use crate::runs::{LONG, Run, Seen, eventually, range, read_to_end, watch, with_source};

#[test]
#[ignore = "needs Kafka"]
fn lag_grows_with_the_topic_while_a_bolt_is_stuck_and_then_falls_to_nothing() {
    let (topic, gate) = (Topic::new(1), Arc::new(Mutex::new(())));
    let (mut builder, closed, waits) =
        (with_source(topic.source(), 1), gate.lock().unwrap(), gate.clone());
    topic.send_numbers(0..6000);
    builder
        .set_fn_bolt("stuck", move |_, _| waits.lock().map(drop).or(Ok(())), 1)
        .shuffle_grouping("in");
    let config = Config::new().without_message_timeouts().with_max_spout_pending(10);
    let run = Run::start(builder, config);
    let lag =
        || squall::internal::reports_of(&run)[0].metrics.as_ref().unwrap().tasks[0].levels.lag;
    eventually("it is behind", || lag() == Some(6000));
    // Long enough for the consumer to be paused, after which its polls find nothing.
    std::thread::sleep(Duration::from_secs(4));
    topic.send_numbers(0..500);
    eventually("it is further behind", || lag() == Some(6500));
    drop(closed);
    eventually("it has caught up", || lag() == Some(0));
}

#[test]
#[ignore = "needs Kafka"]
fn keys_headers_tombstones_and_empty_values_arrive_as_they_were_sent() {
    let topic = Topic::new(1);
    let headers = [("a", Some(&b"1"[..])), ("a", Some(b"\xff")), ("b", None)];
    let headers = (headers.into_iter())
        .fold(OwnedHeaders::new(), |all, (key, value)| all.insert(Header { key, value }));
    topic.send([
        topic.record().timestamp(5).key(b"k").payload("é".as_bytes()).headers(headers),
        topic.record().timestamp(6).key(b"gone"),
        topic.record().timestamp(7).payload(b""),
    ]);
    let repeated = Value::List(vec!["1".into(), vec![255_u8].into()]);
    let headers = BTreeMap::from([("a".to_owned(), repeated), ("b".to_owned(), Value::Null)]);
    let (name, none) = (&topic.name, BTreeMap::new);
    assert_eq!(
        read_to_end(topic.source(), 1).unwrap().all(),
        [
            values![name, 0, 0, 5, "k", headers, "é"],
            values![name, 0, 1, 6, "gone", none(), Value::Null],
            values![name, 0, 2, 7, Value::Null, none(), ""],
        ]
    );
    let bytes = read_to_end(topic.source().group("bytes").format(KafkaFormat::Bytes), 1).unwrap();
    assert_eq!(bytes.column(6)[0], Value::from("é".as_bytes()));
}

#[test]
#[ignore = "needs Kafka"]
fn what_cannot_be_decoded_is_a_dead_letter_with_its_position_and_is_committed() {
    let topic = Topic::new(1);
    let values: [&[u8]; 4] = [br#"{"n": 1, "timestamp": "noon"}"#, b"{oops", b"[1]", b"{}"];
    topic.send(values.map(|value| topic.record().payload(value)));
    topic.send([topic.record().key(b"\xff").payload(b"{}"), topic.record().key(b"gone")]);
    let mut builder = with_source(topic.source().fields(["n", "timestamp"]).until_end(true), 1);
    let (seen, letters) = (Seen::on(&mut builder, "in"), Seen::letters_of(&mut builder, "in"));
    Run::start(builder, Config::new()).end().unwrap();

    assert_eq!(seen.column(3), ["noon".into(), Value::Null, Value::Null]);
    assert_eq!(seen.column(6), [false, false, true].map(Value::from));
    assert_eq!(seen.column(7), [1.into(), Value::Null, Value::Null]);
    let causes = [(1, "not valid JSON"), (2, "not an object"), (4, "its key: not UTF-8")];
    assert_eq!(letters.len(), causes.len());
    for (reason, (offset, cause)) in letters.reasons().iter().zip(causes) {
        let place = format!("topic {:?}, partition 0, offset {offset}: ", topic.name);
        assert!(reason.starts_with(&place) && reason.contains(cause), "{reason}");
    }
    assert!(letters.column(1)[0].to_string().contains("{oops"));
    assert_eq!(topic.committed(), 6);
}

#[test]
#[ignore = "needs Kafka"]
fn every_compression_is_read() {
    let topic = Topic::new(1);
    for (number, codec) in ["gzip", "snappy", "lz4", "zstd"].into_iter().enumerate() {
        let producer: BaseProducer = client().set("compression.type", codec).create().unwrap();
        let text = format!("{number:0>500}");
        producer.send(topic.record().payload(text.as_bytes())).map_err(|it| it.0).unwrap();
        flush(&producer);
    }
    assert_eq!(read_to_end(topic.source(), 1).unwrap().numbers(), range(0..4));
}

#[test]
#[ignore = "needs Kafka"]
fn more_tasks_than_partitions_read_two_topics_once_and_a_rerun_reads_only_what_is_new() {
    let (first, second) = (Topic::new(2), Topic::new(1));
    let both = || KafkaSource::new(&address(), [&first.name, &second.name]).group(&first.name);
    first.send_numbers(0..9000);
    assert_eq!(read_to_end(both(), 4).unwrap().numbers(), range(0..9000));
    first.send_numbers(9000..9010);
    second.send_numbers(9010..9020);
    assert_eq!(read_to_end(both(), 1).unwrap().numbers(), range(9000..9020));
}

#[test]
#[ignore = "needs Kafka"]
fn the_start_is_an_offset_a_time_or_the_latest_and_the_groups_offset_comes_first() {
    let topic = Topic::new(1);
    let texts = Vec::from_iter((0..5).map(|n| (n, n.to_string())));
    topic.send(
        texts.iter().map(|(n, it)| topic.record().timestamp(1000 * (n + 1)).payload(it.as_bytes())),
    );
    let read =
        |group, start| read_to_end(topic.source().group(group).start(start), 1).unwrap().numbers();
    let time = |ms| KafkaStart::Time(SystemTime::UNIX_EPOCH + Duration::from_millis(ms));
    assert_eq!(read("by offset", KafkaStart::Offset(3)), [3, 4]);
    assert_eq!(read("by time", time(2500)), [2, 3, 4]);
    assert_eq!(read("too late", time(9000)), range(0..0));
    assert_eq!(read("latest", KafkaStart::Latest), range(0..0));
    topic.send_numbers(5..7);
    assert_eq!(read("latest", KafkaStart::Latest), [5, 6]);
}

#[test]
#[ignore = "needs Kafka"]
fn an_offset_that_is_out_of_range_ends_the_run_and_says_how_to_go_on() {
    let topic = Topic::new(1);
    topic.send_numbers(0..3);
    let error = read_to_end(topic.source().start(KafkaStart::Offset(50)), 1).err().unwrap();
    assert!(error.to_string().contains("offset 50 is out of range in partition 0"), "{error}");
    assert_eq!(read_to_end(topic.source(), 1).unwrap().numbers(), range(0..3));

    topic.send_numbers(3..10);
    topic.delete_before(6);
    let error = watch(topic.source(), 1).0.end().unwrap_err().to_string();
    assert!(
        error.contains("offset 3 is out of range") && error.contains("from 6 to 10"),
        "{error}"
    );
    let reset = topic.source().properties([("auto.offset.reset", "earliest")]);
    assert_eq!(read_to_end(reset, 1).unwrap().numbers(), range(6..10));
}

#[test]
#[ignore = "needs Kafka"]
fn a_missing_topic_ends_the_run_by_name() {
    let error = read_to_end(KafkaSource::new(&address(), ["nonesuch"]), 1).err().unwrap();
    assert!(error.to_string().contains(r#"the topic "nonesuch" does not exist"#), "{error}");
}

#[test]
#[ignore = "needs Kafka"]
fn aborted_and_open_transactions_are_not_read_and_markers_are_committed_past() {
    let topic = Topic::new(1);
    let producer: BaseProducer = client().set("transactional.id", &topic.name).create().unwrap();
    producer.init_transactions(LONG).unwrap();
    let begin_with = |value: &[u8]| {
        producer.begin_transaction().unwrap();
        producer.send(topic.record().payload(value)).map_err(|it| it.0).unwrap();
        flush(&producer);
    };
    begin_with(b"0");
    producer.commit_transaction(LONG).unwrap();
    begin_with(b"1");
    producer.abort_transaction(LONG).unwrap();
    begin_with(b"2");
    assert_eq!(read_to_end(topic.source(), 1).unwrap().numbers(), [0]);
    assert_eq!(topic.committed(), 4);

    let (run, seen) = watch(topic.source(), 1);
    producer.commit_transaction(LONG).unwrap();
    eventually("the last marker is committed", || topic.committed() == 6);
    run.stop();
    assert_eq!(seen.numbers(), [2]);
}

/// Hands each tuple to the test to settle.
struct Holder(Arc<Mutex<Vec<(HeldTuple, squall::CollectorHandle)>>>);

impl Component for Holder {}

impl Bolt for Holder {
    fn execute(&mut self, input: Input<'_>, out: &mut OutputCollector) -> Result<(), Failure> {
        self.0.lock().unwrap().push((input.hold(), out.handle()));
        Ok(())
    }
}

#[test]
#[ignore = "needs Kafka"]
fn the_commit_waits_for_a_failed_record_that_is_compacted_away_and_then_passes_the_gaps() {
    let compact =
        [("cleanup.policy", "compact"), ("min.cleanable.dirty.ratio", "0"), ("segment.ms", "1")];
    let topic = Topic::with(1, &compact);
    // Only a later record closes a segment, and only a closed segment is compacted.
    let send = |batches: [&str; 2]| {
        for keys in batches.map(|keys| keys.as_bytes().chunks(1)) {
            std::thread::sleep(Duration::from_millis(20));
            topic.send(keys.map(|key| topic.record().key(key).payload(b"0")));
        }
    };
    let offsets = || Vec::from_iter(topic.read().iter().map(Message::offset));
    send(["abccccdddd", "e"]);
    eventually("the log is compacted", || offsets() == [0, 1, 5, 9, 10]);

    let held = Arc::new(Mutex::new(Vec::new()));
    let (mut builder, for_bolt) = (with_source(topic.source(), 1), held.clone());
    builder.set_bolt("hold", move || Holder(for_bolt.clone()), 1).shuffle_grouping("in");
    let run =
        Run::start(builder, Config::new().without_message_timeouts().with_max_spout_pending(10));
    let take = |offset: i64| {
        let place = || {
            held.lock().unwrap().iter().position(|it| it.0.get::<i64>("offset").unwrap() == offset)
        };
        eventually("the record comes", || place().is_some());
        let place = place().unwrap();
        held.lock().unwrap().remove(place)
    };
    let ack = |(tuple, out): (HeldTuple, squall::CollectorHandle)| out.ack(tuple);
    [9, 0].into_iter().for_each(|offset| ack(take(offset)));
    eventually("the first is committed", || topic.committed() == 1);
    ack(take(1));
    eventually("the commit reaches the unsettled record", || topic.committed() == 5);

    send(["c", "f"]);
    eventually("it is compacted away", || offsets() == [0, 1, 9, 10, 11, 12]);
    let (tuple, out) = take(5);
    out.fail(tuple, "once");
    let replay = take(5);
    assert_eq!(topic.committed(), 5);
    ack(replay);
    eventually("the commit passes the gap", || topic.committed() == 10);

    // The record at 10 is in hand as the topology stops.
    let last = take(10);
    run.kill(Duration::from_millis(200)).unwrap();
    drop((last, run));
    assert_eq!(read_to_end(topic.source(), 1).unwrap().column(2), [10, 11, 12].map(Value::from));
}

#[test]
#[ignore = "needs Kafka"]
fn a_source_that_is_held_back_keeps_its_partitions_and_skips_nothing() {
    let topic = Topic::new(2);
    topic.send_numbers(0..30_000);
    let hasty = [("max.poll.interval.ms", "3000"), ("session.timeout.ms", "3000")];
    let mut builder = with_source(topic.source().properties(hasty), 1);
    let seen = Seen::on(&mut builder, "in");
    let (open, waiting) = (Arc::new(AtomicBool::new(false)), Arc::new(AtomicUsize::new(0)));
    let (is_open, came) = (open.clone(), waiting.clone());
    let gate = move |_: &squall::Tuple, _: &mut squall::BasicOutputCollector| {
        came.fetch_add(1, SeqCst);
        eventually("the gate opens", || is_open.load(SeqCst));
        Ok(())
    };
    builder.set_fn_bolt("gate", gate, 1).shuffle_grouping("in");
    let run =
        Run::start(builder, Config::new().without_message_timeouts().with_max_spout_pending(100));
    eventually("a record comes", || waiting.load(SeqCst) > 0);
    std::thread::sleep(Duration::from_secs(4));
    open.store(true, SeqCst);
    eventually("all is committed", || topic.committed() == 30_000);
    assert_eq!(seen.numbers(), range(0..30_000));
    assert!(!run.has_error("in", "poll"), "{:?}", run.errors());
}
