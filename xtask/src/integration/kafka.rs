//! One Kafka broker that is its own controller, with three listeners: plain, TLS that asks for a
//! certificate, and SASL over TLS.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::time::Duration;

use squall::Failure;

use super::maven;
use super::server::{Server, free_ports};

const ARTIFACTS: &[&str] =
    &["org.apache.kafka:kafka_2.13:4.3.1", "org.apache.logging.log4j:log4j-slf4j-impl:2.25.4"];
const USER: &str = "squall";
const PASSWORD: &str = "squall-test-secret";

pub(super) fn server() -> Result<Server, Failure> {
    let (java, class_path) = (maven::java()?, maven::class_path(ARTIFACTS)?);
    let ports @ [plain, tls, sasl, _] = free_ports::<4>()?;
    let address = |port| format!("127.0.0.1:{port}");
    let directory = super::servers_directory().join("kafka-data");
    let path = std::env::var("PATH")?;
    Ok(Server {
        name: "kafka",
        program: "/bin/sh".into(),
        arguments: vec!["start.sh".into(), path, java.display().to_string(), class_path],
        files: vec![("start.sh", script()), ("server.properties", properties(ports))],
        is_ready: Box::new(move || answers(plain).is_ok()),
        variables: vec![
            ("SQUALL_TEST_KAFKA", address(plain)),
            ("SQUALL_TEST_KAFKA_TLS", address(tls)),
            ("SQUALL_TEST_KAFKA_SASL", address(sasl)),
            ("SQUALL_TEST_KAFKA_USER", USER.into()),
            ("SQUALL_TEST_KAFKA_PASSWORD", PASSWORD.into()),
            // One certificate is the broker's, the client's and the authority's.
            ("SQUALL_TEST_KAFKA_CERTIFICATE", directory.join("cert.pem").display().to_string()),
            ("SQUALL_TEST_KAFKA_KEY", directory.join("key.pem").display().to_string()),
        ],
        hidden_prefix: "KAFKA_",
    })
}

/// The broker takes the shell's place, so that a kill reaches it.
fn script() -> String {
    format!(
        r#"set -e
export PATH="$1" CLASSPATH="$3"
quick="-Xmx1g -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -Dlog4j2.level=WARN"
if [ ! -d logs ]; then
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=squall \
        -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem
    cat key.pem cert.pem >both.pem
    "$2" $quick kafka.tools.StorageTool format -c server.properties -t c3F1YWxsLXRlc3Qta2Fmaw \
        --add-scram 'SCRAM-SHA-256=[name={USER},password={PASSWORD}]' \
        --add-scram 'SCRAM-SHA-512=[name={USER},password={PASSWORD}]'
fi
exec "$2" $quick -Djava.net.preferIPv4Stack=true kafka.Kafka server.properties
"#
    )
}

fn properties([plain, tls, sasl, controller]: [u16; 4]) -> String {
    let (jaas, security) = ("listener.name.sasl", "org.apache.kafka.common.security");
    format!(
        r#"process.roles=broker,controller
node.id=1
log.dirs=logs
controller.quorum.voters=1@127.0.0.1:{controller}
controller.listener.names=CONTROLLER
inter.broker.listener.name=PLAIN
listeners=PLAIN://127.0.0.1:{plain},TLS://127.0.0.1:{tls},SASL://127.0.0.1:{sasl},CONTROLLER://127.0.0.1:{controller}
listener.security.protocol.map=PLAIN:PLAINTEXT,TLS:SSL,SASL:SASL_SSL,CONTROLLER:PLAINTEXT
ssl.keystore.type=PEM
ssl.keystore.location=both.pem
ssl.truststore.type=PEM
ssl.truststore.location=cert.pem
listener.name.tls.ssl.client.auth=required
sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512
{jaas}.plain.sasl.jaas.config={security}.plain.PlainLoginModule required user_{USER}="{PASSWORD}";
{jaas}.scram-sha-256.sasl.jaas.config={security}.scram.ScramLoginModule required;
{jaas}.scram-sha-512.sasl.jaas.config={security}.scram.ScramLoginModule required;
offsets.topic.replication.factor=1
offsets.topic.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
transaction.state.log.num.partitions=1
group.initial.rebalance.delay.ms=0
# Tests give records times of their own, which retention would take for old.
log.retention.ms=-1
log.cleaner.backoff.ms=200
log.cleaner.dedupe.buffer.size=4194304
broker.heartbeat.interval.ms=250
broker.session.timeout.ms=4000
group.min.session.timeout.ms=1000
"#
    )
}

/// Asks for the broker's API versions, which it gives once it has caught up with its controller.
fn answers(port: u16) -> io::Result<()> {
    let mut stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port))?;
    stream.set_read_timeout(Some(Duration::from_secs(5)))?;
    stream.write_all(&[0, 0, 0, 10, 0, 18, 0, 0, 0, 0, 0, 1, 0, 0])?;
    stream.read_exact(&mut [0; 8])
}
