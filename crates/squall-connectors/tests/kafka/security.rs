//! TLS and SASL.

use squall::Config;
use squall_connectors::{KafkaSasl, KafkaSink, KafkaSource, KafkaTls};

use crate::broker::{Topic, variable};
use crate::runs::{Run, copy, range, read_to_end};

fn trust() -> KafkaTls {
    KafkaTls::new().ca_file(variable("SQUALL_TEST_KAFKA_CERTIFICATE"))
}

#[test]
#[ignore = "needs Kafka"]
fn records_pass_with_a_certificate_and_with_each_kind_of_password() {
    let (from, to) = (Topic::new(1), Topic::new(1));
    let (user, password) =
        (variable("SQUALL_TEST_KAFKA_USER"), variable("SQUALL_TEST_KAFKA_PASSWORD"));
    let (tls, sasl) = (variable("SQUALL_TEST_KAFKA_TLS"), variable("SQUALL_TEST_KAFKA_SASL"));
    let identity = trust()
        .certificate_file(variable("SQUALL_TEST_KAFKA_CERTIFICATE"))
        .key_file(variable("SQUALL_TEST_KAFKA_KEY"));
    let (source, sink) = (KafkaSource::new(&sasl, [&from.name]), KafkaSink::new(&sasl, &to.name));
    let pairs = [
        (
            KafkaSource::new(&tls, [&from.name]).tls(identity),
            sink.clone().tls(trust()).sasl(KafkaSasl::plain(&user, &password)),
        ),
        (
            source.tls(trust()).sasl(KafkaSasl::scram_sha_256(&user, &password)),
            sink.tls(trust()).sasl(KafkaSasl::scram_sha_512(&user, &password)),
        ),
    ];
    for (number, (source, sink)) in (0..).zip(pairs) {
        from.send_numbers(number..number + 1);
        Run::start(copy(source.until_end(true), sink, [1, 1]), Config::new()).end().unwrap();
    }
    assert_eq!(to.numbers(), range(0..2));
}

#[test]
#[ignore = "needs Kafka"]
fn a_wrong_password_or_certificate_ends_the_run_with_the_cause_and_no_secret() {
    let (topic, user) = (Topic::new(1), variable("SQUALL_TEST_KAFKA_USER"));
    let source = KafkaSource::new(&variable("SQUALL_TEST_KAFKA_SASL"), [&topic.name]);
    let with = |tls, sasl| source.clone().tls(tls).sasl(sasl);
    let plain = KafkaSasl::plain(&user, "hunter2");
    for (source, cause) in [
        (with(trust(), plain.clone()), "Invalid username or password"),
        (with(trust(), KafkaSasl::scram_sha_512(&user, "hunter2")), "invalid credentials"),
        (with(KafkaTls::new(), plain.clone()), "certificate verify failed"),
        (with(KafkaTls::new().ca_file("/no/such/file"), plain), "ssl.ca.location"),
    ] {
        let error = read_to_end(source, 1).err().unwrap().to_string();
        assert!(error.contains(cause) && !error.contains("hunter2"), "{error}");
    }
}
