//! References to secrets, and what is shown of configuration.

use std::sync::mpsc;

use serde_json::json;
use squall::{Component, Config, Failure, LocalCluster, TopologyContext, Tuple};

use crate::fixtures::*;

struct Quiet;

impl Component for Quiet {}

impl squall::BasicBolt for Quiet {
    fn execute(&mut self, _: &Tuple, _: &mut squall::BasicOutputCollector) -> Result<(), Failure> {
        Ok(())
    }
}

fn from_json(json: serde_json::Value) -> Config {
    serde_json::from_value(json).unwrap()
}

#[test]
fn components_see_secrets_and_descriptions_keep_references() {
    let file = format!("{}/secret-{}", env!("CARGO_TARGET_TMPDIR"), std::process::id());
    std::fs::write(&file, "open sesame\n").unwrap();
    let (sender, seen) = mpsc::channel();
    let (mut builder, _) = Numbers::new(0..1).topology();
    let factory = move |context: &TopologyContext| {
        sender.send(context.config().clone()).unwrap();
        Ok::<_, Failure>(Quiet)
    };
    let own = json!({"db": {"logins": [{"secret_file": file}]}});
    builder
        .set_basic_bolt("b", factory, 1)
        .shuffle_grouping("numbers")
        .config(from_json(own.clone()));
    let topology = builder.create_topology().unwrap();
    assert_eq!(topology.spec().common("b").unwrap().config(), &from_json(own));

    let config = Config::new().with_secret_from_env("a", "PATH").with_secret_from_file("b", &file);
    let cluster = LocalCluster::new().unwrap();
    let _running = cluster.submit("test", config, topology).unwrap();
    let seen: Config = seen.recv_timeout(DEADLINE).unwrap();
    std::fs::remove_file(file).unwrap();

    let path = std::env::var("PATH").unwrap();
    let wanted = json!({"a": path, "b": "open sesame", "db": {"logins": ["open sesame"]}});
    assert_eq!(serde_json::to_value(&seen).unwrap(), wanted);
    let shown = format!("{seen:?} {}", seen.get_as::<u16>("b").unwrap_err());
    assert!(!shown.contains("sesame") && !shown.contains(&path), "{shown}");
}

#[test]
fn each_missing_secret_is_one_problem_that_names_its_key_and_place() {
    let config = Config::new()
        .with_secret_from_env("db.password", "SQUALL_TEST_NOT_SET")
        .with_secret_from_file("api", "no/such/file")
        .with_secret_from_file("folder", ".");
    let (mut builder, _) = Numbers::new(0..1).topology();
    builder.set_bolt("hoard", Holder::holding().factory(), 1).shuffle_grouping("numbers");
    let topology = builder.create_topology().unwrap();
    let error = LocalCluster::new().unwrap().submit("test", config, topology).unwrap_err();
    assert_eq!(error.problems().len(), 3);
    assert_mentions(error, &["db.password", "SQUALL_TEST_NOT_SET", "no/such/file", "plain file"]);
}

#[test]
fn secrets_are_masked_by_name_and_within_text() {
    let config = from_json(json!({
        "db.Password": 1234,
        "kafka": {"sasl.jaas.config": "x", "sinks": [{"accessKey": "x", "AWS_SECRET_ID": "x"}]},
        "credentials": {"user": "x", "from": {"secret_env": "NAME"}},
        "urls": ["pg://me:p@ss@db:5432/a", "amqp://me:a/b@mq", "https://h/?a=1&api_key=x&b=2"],
        "dsn": "host=db password='a b' user=me;Pwd=x;",
    }));
    let masked = json!({
        "db.Password": "******",
        "kafka": {
            "sasl.jaas.config": "******",
            "sinks": [{"accessKey": "******", "AWS_SECRET_ID": "******"}],
        },
        "credentials": {"user": "******", "from": {"secret_env": "NAME"}},
        "urls": ["pg://me:******@db:5432/a", "amqp://me:******@mq", "https://h/?a=1&api_key=******&b=2"],
        "dsn": "host=db password=****** user=me;Pwd=******;",
    });
    assert_eq!(serde_json::to_value(config.masked()).unwrap(), masked);
    assert_eq!(format!("{config:?}"), format!("{:?}", from_json(masked)));
}

#[test]
fn ordinary_values_are_not_masked() {
    let config = from_json(json!({
        "key.field": "id", "monkey": "é=ü", "bypass": 1, "use.token": true, "pin": "tokenizers==0.2",
        "urls": ["https://h:8080/@me", "http://[::1]:80/a@b", "ssh://git@h:22/a", "://", "a://:"],
    }));
    assert_eq!(config.masked(), config);
}
