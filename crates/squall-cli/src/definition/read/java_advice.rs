//! What to use in place of a Java class.

use super::flux_objects::{LOG_BOLT, SHELL_BOLT, SHELL_SPOUT};
use crate::definition::model::Role;
use crate::suggest::nearest;

pub const WORKER_HOOK: &str = "a worker hook is a Java class, and Squall runs no Java; do its work \
                               where a spout or bolt starts and stops";
pub const TOPOLOGY_SOURCE: &str = "a topology source is a Java class, and Squall runs no Java; list \
                                   the spouts and bolts here, or build them in Rust (squall new DIR \
                                   --lang rust)";

const KAFKA_SPOUT: &str = "use a spout with \"kafka: {brokers: ..., topics: ..., group: ...}\"";
const KAFKA_BOLT: &str = "use a bolt with \"kafka: {brokers: ..., topic: ...}\"";
const FILES_SPOUT: &str = "use a spout with \"files: PATTERN\", on a folder that is mounted";
const FILES_BOLT: &str =
    "use a bolt with \"files: {path: ...}\", which writes rolling files to a mounted folder";
const AGGREGATE: &str = "use a bolt with \"aggregate:\", which counts and sums by key and window";
const CLIENT: &str = "use a bolt with \"command: [python3, store.py]\" and that system's own client, \
                      or \"http:\" if it has an HTTP API";

/// By the name without its package.
const CLASSES: &[(&[&str], &str)] = &[
    (&["KafkaSpout", "KafkaTridentSpoutOpaque", "KafkaTridentSpoutTransactional"], KAFKA_SPOUT),
    (&["KafkaBolt"], KAFKA_BOLT),
    (&["HdfsSpout"], FILES_SPOUT),
    (&["HdfsBolt", "SequenceFileBolt", "AvroGenericRecordBolt", "HiveBolt"], FILES_BOLT),
    (
        &["TestWordSpout", "RandomSentenceSpout", "FeederSpout"],
        "use a spout with \"stdin:\" or \"files: PATTERN\"",
    ),
    (
        &[
            "TestWordCounter",
            "WordCountBolt",
            "WordCounter",
            "RollingCountBolt",
            "SlidingWindowSumBolt",
        ],
        AGGREGATE,
    ),
    (&["IntermediateRankingsBolt", "TotalRankingsBolt"], "use a bolt with \"top:\""),
    (&["SplitSentence", "SplitSentenceBolt"], "use a bolt with \"split:\""),
    (&["PrinterBolt", "TestPrintBolt"], "use a bolt with \"stdout:\""),
    (&["EsIndexBolt", "SolrUpdateBolt", "OpenTsdbBolt"], "use a bolt with \"http:\""),
    (
        &["JoinBolt"],
        "write the join as a program, with \"command:\", or as a windowed bolt in Rust",
    ),
];

/// By a part of the package, for the objects that configure a connector as well.
const PACKAGES: &[(&[&str], &str)] = &[
    (&["kafka"], "its settings go under \"kafka:\" in a spout or a bolt"),
    (&["hdfs", "hive"], "its settings go under \"files:\" in a spout or a bolt"),
    (&["jdbc", "redis", "hbase", "cassandra", "mongodb"], CLIENT),
];

pub fn for_component(class: &str, role: Role) -> String {
    let ours = [SHELL_SPOUT, SHELL_BOLT, LOG_BOLT];
    let slip = nearest(simple_name(class), ours.map(simple_name));
    if let Some(meant) = ours.iter().find(|known| Some(simple_name(known)) == slip) {
        return format!("there is no class {class:?}; did you mean {meant:?}?");
    }
    let general = match role {
        Role::Spout => {
            "use a built-in spout such as \"kafka:\" or \"files:\", or a multilang program with \"command:\""
        }
        Role::Bolt => {
            "use a built-in bolt such as \"filter:\" or \"compute:\", or a multilang program with \"command:\""
        }
    };
    refusal(class, known(class).unwrap_or(general))
}

pub fn for_object(class: &str) -> String {
    refusal(
        class,
        known(class)
            .unwrap_or("remove it, and give its settings to the spout or bolt that used it"),
    )
}

pub fn for_grouping(class: &str) -> String {
    refusal(class, "use FIELDS or PartialKeyGrouping, or DIRECT to let the sender choose the task")
}

fn refusal(class: &str, advice: &str) -> String {
    format!("{class} is a Java class, and Squall runs no Java; {advice}")
}

fn known(class: &str) -> Option<&'static str> {
    let by_name = CLASSES.iter().find(|(names, _)| names.contains(&simple_name(class)));
    let by_package =
        || PACKAGES.iter().find(|(names, _)| class.split('.').any(|part| names.contains(&part)));
    by_name.or_else(by_package).map(|(_, advice)| *advice)
}

fn simple_name(class: &str) -> &str {
    class.rsplit(['.', '$']).next().unwrap_or(class)
}
