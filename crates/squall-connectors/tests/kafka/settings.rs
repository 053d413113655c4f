//! Settings as a file gives them. Nothing here connects.

use serde_json::{Value, from_value, json};
use squall::{Grouping, TopologyBuilder};
use squall_connectors::{Connect, KafkaSink, KafkaSource, KafkaStart};

fn with_basics(mut settings: Value) -> Value {
    for (key, usual) in [("brokers", "127.0.0.1:9"), ("topic", "t")] {
        settings.as_object_mut().unwrap().entry(key).or_insert(usual.into());
    }
    settings
}

fn source(settings: Value) -> Result<Vec<String>, String> {
    let source: KafkaSource = from_value(with_basics(settings)).map_err(|it| it.to_string())?;
    let mut builder = TopologyBuilder::new();
    builder.set_source("in", source, 1).map_err(|it| it.to_string())?;
    Ok(builder.stream_fields(&"in".into()).unwrap().clone().into())
}

fn sink(settings: Value) -> Result<(), String> {
    let sink: KafkaSink = from_value(with_basics(settings)).map_err(|it| it.to_string())?;
    let mut builder = TopologyBuilder::new();
    let _feed = builder.set_feed("in", ["a", "b"]);
    builder.set_step("out", sink, 1, "in", Grouping::Shuffle).map(drop).map_err(|it| it.to_string())
}

#[test]
fn the_fields_are_the_records_and_then_the_values() {
    let record = "topic partition offset timestamp key headers";
    assert_eq!(source(json!({"tls": true})).unwrap().join(" "), format!("{record} value"));
    let named = source(json!({"fields": ["n", "key"], "properties": {"fetch.min.bytes": 9}}));
    assert_eq!(named.unwrap().join(" "), format!("{record} tombstone n"));
}

#[test]
fn a_start_is_a_word_an_offset_or_a_time() {
    let noon = std::time::UNIX_EPOCH + std::time::Duration::from_secs(12 * 3600);
    for (given, start) in [
        (json!("latest"), KafkaStart::Latest),
        (json!({"offset": 7}), KafkaStart::Offset(7)),
        (json!({"time": "1970-01-01T13:00:00+01:00"}), KafkaStart::Time(noon)),
        (json!({"time": 43_200_000}), KafkaStart::Time(noon)),
    ] {
        assert_eq!(from_value::<KafkaStart>(given).unwrap(), start);
    }
}

#[test]
fn each_mistake_is_refused_with_its_cause() {
    for (outcome, cause) in [
        (source(json!({"brokers": []})).err(), "brokers: name at least one"),
        (source(json!({"topic": "a b"})).err(), "not a topic's name"),
        (source(json!({"gruop": "g"})).err(), "unknown field `gruop`"),
        (source(json!({"start": "newest"})).err(), "earliest, latest"),
        (source(json!({"start": {"time": "2025-03-01T00:00"}})).err(), "a time with a zone"),
        (source(json!({"fields": ["a"], "format": "text"})).err(), "only the format `json`"),
        (source(json!({"fields": ["a", "a"]})).err(), "named twice"),
        (source(json!({"tls": {"key_file": "k"}})).err(), "go together"),
        (source(json!({"properties": {"enable.auto.commit": true}})).err(), "cannot be set"),
        (source(json!({"properties": {"fetch.mni.bytes": 1}})).err(), "fetch.mni.bytes"),
        (source(json!({"properties": {"fetch.min.bytes": "x"}})).err(), "fetch.min.bytes"),
        (sink(json!({"key": "c"})).err(), "key: "),
        (sink(json!({"value": "a", "fields": ["b"]})).err(), "either"),
        (sink(json!({"format": "text"})).err(), "name one as `value`"),
        (sink(json!({"properties": {"topic.acks": 0}})).err(), "cannot be set"),
    ] {
        assert!(outcome.as_ref().is_some_and(|it| it.contains(cause)), "{cause}: {outcome:?}");
    }
}

#[test]
fn no_secret_is_shown() {
    let settings = with_basics(json!({
        "sasl": {"mechanism": "SCRAM-SHA-256", "username": "me", "password": "s3cret"},
        "tls": {"certificate_file": "c", "key_file": "k", "key_password": "s3cret"},
        "properties": {"ssl.keystore.password": "s3cret"},
    }));
    let numeric = json!({"sasl": {"mechanism": "plain", "username": "me", "password": 53_353}});
    for shown in [
        format!("{:?}", from_value::<KafkaSource>(settings.clone()).unwrap()),
        format!("{:?}", from_value::<KafkaSink>(settings).unwrap()),
        source(json!({"properties": {"sasl.pasword": "s3cret"}})).unwrap_err(),
        source(json!({"brokers": "me:s3cret@127.0.0.1:9"})).unwrap_err(),
        source(numeric).unwrap_err(),
    ] {
        assert!(!shown.contains("s3cret") && !shown.contains("53353"), "{shown}");
    }
}
