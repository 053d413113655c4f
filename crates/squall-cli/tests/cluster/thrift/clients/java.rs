//! The classes behind the `storm` command, and JStorm's generated client.

use std::process::Command;

use rustix::process::Signal;
use squall::TopologyStatus;

use super::provided;
use crate::fixture::{Cluster, Outcome, Process, until};

const WORDS: &str = "name: words
config: {shop.currency: EUR, db.password: hunter2}
spouts: [{id: lines, files: {path: $HERE/in.txt, follow: true}}]
bolts:
  - {id: split, from: lines, grouping: local_first, split: {into: word}, parallelism: 2}
  - {id: print, from: split, grouping: {fields: [word]}, stdout: json_lines}";

fn cluster_with_words() -> Cluster {
    let cluster = Cluster::start(&["--slots", "5"]);
    cluster.folder.write("job/words.yaml", WORDS);
    cluster.folder.write("in.txt", "the wind backs\n");
    cluster.run(&["submit", "job/words.yaml"]).expect(0, &[]);
    cluster
}

fn java(cluster: &Cluster, class_path: &str) -> Command {
    let mut java = Command::new(provided("SQUALL_TEST_JAVA"));
    java.args(["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", &provided(class_path)]);
    java.current_dir(cluster.folder.path(""));
    java
}

#[test]
#[ignore = "needs Java, and Storm's jars"]
fn storms_commands_list_deactivate_activate_rebalance_and_kill() {
    let mut cluster = cluster_with_words();
    let address = cluster.announced("thrift");
    let port = address.strip_prefix("127.0.0.1:").unwrap();
    let storm = |class: &str, arguments: &[&str]| -> Outcome {
        let mut java = java(&cluster, "SQUALL_TEST_STORM");
        java.arg(format!("-Dstorm.options=nimbus.seeds=[\"127.0.0.1\"],nimbus.thrift.port={port}"));
        Process::start(java.arg(format!("org.apache.storm.command.{class}")).args(arguments))
            .finish()
    };
    let id = cluster.info("words").summary.id;
    let list = storm("ListTopologies", &[]).expect(0, &[&id]).stdout;
    let row = list.lines().find(|line| line.starts_with("words ")).unwrap();
    assert_eq!(Vec::from_iter(row.split_whitespace().take(4)), ["words", "ACTIVE", "4", "1"]);

    storm("Deactivate", &["words"]).expect(0, &[]);
    assert_eq!(cluster.info("words").summary.status, TopologyStatus::Inactive);
    storm("Activate", &["words"]).expect(0, &[]);
    assert_eq!(cluster.info("words").summary.status, TopologyStatus::Active);

    storm("Rebalance", &["words", "-e", "spilt=3"])
        .expect(1, &["InvalidTopologyException", "spilt"]);
    let change =
        ["words", "-w", "100", "-n", "2", "-e", "split=3", "-t", r#"{"shop.currency": "NOK"}"#];
    storm("Rebalance", &change).expect(0, &[]);
    let info = cluster.until("words", |info| info.summary.status == TopologyStatus::Active);
    assert_eq!((info.workers.len(), info.summary.num_executors), (2, 5));
    assert_eq!(info.config.get("shop.currency"), Some(&"NOK".into()));

    storm("KillTopology", &["words", "-w", "100"]).expect(0, &[]);
    until(|| cluster.client().topology_info("words").err().ok_or("it is listed".to_owned()));
    storm("Activate", &["words"]).expect(1, &["NotAliveException"]);
    cluster.stop(Signal::TERM).expect(0, &[]);
}

#[test]
#[ignore = "needs a JDK, and JStorm's jar"]
fn jstorms_client_reads_the_summaries_and_the_topology() {
    let mut cluster = cluster_with_words();
    let (address, id) = (cluster.announced("jstorm"), cluster.info("words").summary.id);
    cluster.folder.write("ReadJStorm.java", include_str!("ReadJStorm.java"));
    let mut java = java(&cluster, "SQUALL_TEST_JSTORM");
    java.args(["ReadJStorm.java", address.strip_prefix("127.0.0.1:").unwrap(), "words"]);
    let version = env!("CARGO_PKG_VERSION");
    let read = Process::start(&mut java).finish().expect(
        0,
        &[
            "nimbusMaster:NimbusStat(host:127.0.0.1, uptimeSecs:",
            "nimbusSlaves:[], supervisorNum:1, totalPortNum:5, usedPortNum:1, freePortNum:4",
            &format!("numWorkers:5, numUsedWorkers:1, version:{version}"),
            &format!("TopologySummary(id:{id}, name:words, status:ACTIVE, uptimeSecs:"),
            "numTasks:4, numWorkers:1)",
            "squall.state.location",
            r#""shop.currency":"EUR""#,
            "GlobalStreamId(componentId:lines, streamId:default)=<Grouping localFirst:NullStruct()>",
            "GlobalStreamId(componentId:split, streamId:default)=<Grouping fields:[word]>",
            "word], direct:false)}, parallelism_hint:2, json_conf:{",
            "state_spouts:{}",
            "ComponentSummary(name:split, parallel:2, type:bolt, taskIds:[3, 4], errors:[])",
            "status:ACTIVE, host:",
            "NotAliveException(msg:",
            "TApplicationException: Squall has no killTopology here",
        ],
    );
    assert!(!read.stdout.contains("hunter2"));
    cluster.stop(Signal::TERM).expect(0, &[]);
}
