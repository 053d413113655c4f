//! What the sink writes, and what it gives up on.

use std::collections::BTreeMap;

use rdkafka::Message;
use rdkafka::message::{Headers, OwnedMessage};
use squall::{Config, Feed, Grouping, TopologyBuilder, Value, Values, values};
use squall_connectors::{Connect, KafkaFormat, KafkaSink};

use crate::broker::{Topic, address};
use crate::runs::{Run, Seen, copy, range};

fn start(sink: KafkaSink, fields: &[&str]) -> (Run, Feed, Seen) {
    let mut builder = TopologyBuilder::new();
    let feed = builder.set_feed("in", fields.to_vec());
    builder.set_step("out", sink, 1, "in", Grouping::Shuffle).unwrap();
    let letters = Seen::letters_of(&mut builder, "out");
    (Run::start(builder, Config::new()), feed, letters)
}

/// Gives the reasons of the dead letters.
fn write(sink: KafkaSink, fields: &[&str], tuples: &[Values]) -> Vec<String> {
    let (run, feed, letters) = start(sink, fields);
    tuples.iter().for_each(|tuple| drop(feed.send(tuple).unwrap()));
    feed.close();
    assert_eq!(run.end().unwrap().counts().acked, tuples.len() as u64);
    letters.reasons()
}

fn texts(records: &[OwnedMessage]) -> Vec<[Option<&str>; 2]> {
    let text = |bytes| str::from_utf8(bytes).unwrap();
    records.iter().map(|record| [record.key().map(text), record.payload().map(text)]).collect()
}

#[test]
#[ignore = "needs Kafka"]
fn keys_values_headers_and_tombstones_come_from_fields() {
    let topic = Topic::new(1);
    let repeated = Value::List(vec!["x".into(), 2.into()]);
    let headers = BTreeMap::from([("a".to_owned(), repeated), ("b".to_owned(), Value::Null)]);
    let (fields, null) = (["k", "v", "h", "gone"], || Value::Null);
    let tuples = [values![7, "007", headers, false], values!["k", null(), null(), true]];
    for sink in [
        topic.sink().key("k").value("v").headers("h"),
        topic.sink().value("v").format(KafkaFormat::Json),
        topic.sink().fields(["v", "k"]).tombstone("gone"),
    ] {
        assert_eq!(write(sink, &fields, &tuples), [""; 0]);
    }
    write(topic.sink(), &["n", "empty"], &[values![1.0, ""]]);
    let records = topic.read();
    assert_eq!(
        texts(&records),
        [
            [Some("7"), Some("007")],
            [Some("k"), None],
            [None, Some(r#""007""#)],
            [None, None],
            [None, Some(r#"{"v":"007","k":7}"#)],
            [None, None],
            [None, Some(r#"{"n":1.0,"empty":""}"#)],
        ]
    );
    let headers = Vec::from_iter(records[0].headers().unwrap().iter().map(|it| (it.key, it.value)));
    assert_eq!(headers, [("a", Some(&b"x"[..])), ("a", Some(b"2")), ("b", None)]);
}

#[test]
#[ignore = "needs Kafka"]
fn a_record_that_the_topic_would_refuse_is_a_dead_letter_and_batches_fit_its_limit() {
    let topic = Topic::with(1, &[("max.message.bytes", "2000"), ("cleanup.policy", "compact")]);
    let mut tuples = Vec::from_iter((0..300).map(|n| values![n, format!("{n:100}")]));
    tuples.insert(100, values!["big", "9".repeat(2000)]);
    tuples.insert(200, values![Value::Null, "1"]);
    tuples.push(values![300, format!("{:1900}", 300)]);
    let reasons = write(topic.sink().key("k").value("v"), &["k", "v"], &tuples);
    assert!(
        matches!(&reasons[..], [big, keyless]
        if big.contains("allows 2000") && keyless.contains("has no key")),
        "{reasons:?}"
    );
    assert_eq!(topic.numbers(), range(0..301));
}

#[test]
#[ignore = "needs Kafka"]
fn of_a_batch_that_the_broker_rejects_only_the_bad_record_is_a_dead_letter() {
    let topic = Topic::new(1);
    let sink = topic.sink().value("v").properties([("linger.ms", "30")]);
    let (run, feed, letters) = start(sink, &["v"]);
    feed.send(("0",)).unwrap().wait().unwrap();
    topic.set("max.message.bytes", "2000");
    for number in 1..20 {
        feed.send((number.to_string(),)).unwrap();
        if number == 5 {
            feed.send(("9".repeat(3000),)).unwrap();
        }
    }
    feed.close();
    assert_eq!(run.end().unwrap().counts().acked, 21);
    assert!(matches!(&letters.reasons()[..], [only] if only.contains("too large")));
    assert_eq!(topic.numbers(), range(0..20));
}

#[test]
#[ignore = "needs Kafka"]
fn a_full_queue_holds_the_input_back_and_keeps_the_order() {
    let (from, to) = (Topic::new(1), Topic::new(1));
    from.send_numbers(0..3000);
    let sink = to.sink().properties([("queue.buffering.max.messages", "50")]);
    Run::start(copy(from.source().until_end(true), sink, [1, 1]), Config::new()).end().unwrap();
    assert_eq!(texts(&to.read()), texts(&from.read()));
    assert_eq!(from.committed(), 3000);
}

#[test]
#[ignore = "needs Kafka"]
fn a_missing_topic_that_may_not_be_created_ends_the_run_by_name() {
    let sink = KafkaSink::new(&address(), "nowhere");
    let (run, _feed, _) = start(sink.properties([("allow.auto.create.topics", "false")]), &["v"]);
    let error = run.end().unwrap_err().to_string();
    assert!(error.contains(r#"the topic "nowhere" does not exist"#), "{error}");
}
