//! Who takes part, in which workloads, and with which settings.
//!
//! A setting is words: `key=value` for the program, or for the engine if the key has a dot, and
//! flags for the JVM. Of two with one key, the later holds.

use clap::ValueEnum;

use super::workload::Workload;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub(super) enum Peer {
    Squall,
    Timely,
    /// Squall with a pool of one thread
    OneThread,
    /// The hand-written loop
    Loop,
    Flink,
    Storm,
    #[value(name = "jstorm")]
    JStorm,
}

/// Storm has more threads than there are cores, so most of these sleep at once when they must wait.
const STORM: [&str; 5] = [
    "topology.producer.batch.size=1000 topology.executor.receive.buffer.size=8192 \
     -Xmx128m -Xmn64m",
    "topology.producer.batch.size=1000 topology.executor.receive.buffer.size=8192 \
     -Xmx256m -Xmn160m",
    "topology.producer.batch.size=100 topology.executor.receive.buffer.size=2048 \
     topology.bolt.wait.progressive.level2.count=1000 \
     topology.backpressure.wait.progressive.level2.count=1000 -Xmx128m -Xmn64m",
    "topology.producer.batch.size=1000 topology.executor.receive.buffer.size=32768 \
     -Xms1g -Xmx1g -Xmn768m",
    "tasks=CORES topology.producer.batch.size=500 topology.executor.receive.buffer.size=8192 \
     -Xms768m -Xmx768m -Xmn512m",
];

const FLINK: [&str; 3] = [
    "sources=CORES tasks=CORES -Xmx512m",
    "sources=1 tasks=1 -Xmx512m",
    "sources=CORES tasks=CORES taskmanager.memory.segment-size=256kb -Xmx1g -Xms1g",
];

/// No batches, and short naps in place of sleeps of a millisecond.
const STORM_AT_ONCE: &str = "topology.producer.batch.size=1 \
     topology.spout.wait.progressive.level2.count=1000000 \
     topology.bolt.wait.progressive.level2.count=1000000 -Xmx256m";

impl Peer {
    pub(super) fn title(self) -> &'static str {
        match self {
            Self::Squall => "Squall",
            Self::OneThread => "Squall, one thread",
            Self::Loop => "Hand-written loop",
            Self::Timely => "timely",
            Self::Flink => "Flink",
            Self::Storm => "Storm",
            Self::JStorm => "JStorm",
        }
    }

    pub(super) fn is_java(self) -> bool {
        matches!(self, Self::Flink | Self::Storm | Self::JStorm)
    }

    pub(super) fn has_acks(self) -> bool {
        matches!(self, Self::Squall | Self::OneThread | Self::Storm | Self::JStorm)
    }

    pub(super) fn runs(self, workload: Workload) -> bool {
        match self {
            Self::Squall | Self::Storm => true,
            Self::JStorm => workload == Workload::Acked,
            Self::Flink => self.lacks(workload).is_none(),
            Self::OneThread | Self::Loop | Self::Timely => workload == Workload::Unacked,
        }
    }

    /// What the engine has no counterpart of.
    pub(super) fn lacks(self, workload: Workload) -> Option<&'static str> {
        match (self, workload) {
            (Self::Flink, Workload::Acked) => Some("has no acks"),
            (Self::Flink, Workload::Pystorm) => Some("has no multilang"),
            _ => None,
        }
    }

    /// The workload whose trial chooses among the candidates, since a JVM's trials are long.
    pub(super) fn tried_on(self, workload: Workload) -> Workload {
        match self {
            _ if workload == Workload::Latency => workload,
            Self::Storm => Workload::Acked,
            Self::Flink => Workload::Unacked,
            _ => workload,
        }
    }

    /// The settings to choose from, with `CORES` for the number of cores.
    pub(super) fn candidates(self, workload: Workload) -> Vec<String> {
        use Workload::{Acked, Json, Latency, Null, Pystorm, Window, Workers};
        let choices: &[&str] = match (self, workload) {
            (Self::Squall, Null | Workers) => &["sources=CORES"],
            (Self::Squall | Self::OneThread, _) => &["sources=1"],
            (Self::Loop, _) => &[""],
            (Self::Timely, _) => &["step=100 ahead=8", "step=500 ahead=2", "step=2000 ahead=2"],
            (Self::Flink, Latency) => &[
                "tasks=1 execution.buffer-timeout.interval=0ms -Xmx512m",
                "tasks=1 execution.buffer-timeout.interval=1ms -Xmx512m",
            ],
            (Self::Flink, _) => &FLINK,
            (Self::Storm, Latency) => &[STORM_AT_ONCE],
            (Self::Storm, _) => &STORM,
            (Self::JStorm, _) => &["task.msg.batch.size=50", "task.msg.batch.size=500"],
        };
        let before = match self {
            Self::Storm => {
                "sources=1 tasks=1 topology.batch.flush.interval.millis=5 \
                 topology.bolt.wait.progressive.level2.count=0 \
                 topology.backpressure.wait.progressive.level2.count=0 -XX:+UseParallelGC"
            }
            Self::Flink => "sources=1 -XX:+UseParallelGC",
            Self::JStorm => {
                "sources=1 tasks=1 topology.acker.executors=1 topology.max.spout.pending=20000 \
                 topology.enable.metrics=false spout.delay.run=0 -XX:+UseParallelGC -Xmx512m"
            }
            Self::OneThread => "threads=1",
            _ => "",
        };
        let after = match (self, workload) {
            (Self::Flink, Null | Json | Workers) => "sources=CORES tasks=CORES",
            (Self::Flink, Window) => "sources=1",
            (Self::Storm, Json) => "tasks=CORES",
            (Self::Storm, Null) => "sources=CORES tasks=CORES",
            // Storm never flushes a producer's batch of tuples that came over the network.
            (Self::Storm, Workers) => {
                "sources=CORES tasks=CORES topology.producer.batch.size=1 \
                 topology.transfer.batch.size=500 \
                 topology.transfer.buffer.size=8192 -Xmx1g"
            }
            // A stateful bolt acks at each checkpoint, so frequent ones free the spout sooner. The
            // queues hold all that is pending, since a full one can strand a checkpoint in a batch.
            (Self::Storm, Window) => {
                "topology.state.checkpoint.interval.ms=100 topology.max.spout.pending=250000 \
                 topology.executor.receive.buffer.size=1048576 -Xmx1g"
            }
            // A shell bolt emits on a thread of its own, whose batches Storm does not flush.
            (Self::Storm, Pystorm) => {
                "topology.producer.batch.size=1 topology.max.spout.pending=2000"
            }
            (Self::Storm, Acked | Latency) => "topology.max.spout.pending=20000",
            _ => "",
        };
        choices.iter().map(|choice| format!("{before} {choice} {after}")).collect()
    }
}

/// The setting's words, with one for each key.
pub(super) fn words(setting: &str, cores: usize) -> Vec<String> {
    let key = |word: &str| match word.split_once('=') {
        Some((key, _)) => key.to_owned(),
        None if word.starts_with("-XX:+Use") && word.ends_with("GC") => "collector".to_owned(),
        None if word.starts_with("-Xm") => word.chars().take(4).collect(),
        None => word.to_owned(),
    };
    let mut words: Vec<String> = Vec::new();
    for word in setting.split_whitespace() {
        words.retain(|earlier| key(earlier) != key(word));
        words.push(word.replace("CORES", &cores.to_string()));
    }
    words
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_later_word_holds() {
        let setting = "tasks=1 -Xms1g -Xmx1g -XX:+UseParallelGC tasks=CORES -Xmx2g -XX:+UseG1GC";
        assert_eq!(super::words(setting, 4), ["-Xms1g", "tasks=4", "-Xmx2g", "-XX:+UseG1GC"]);
    }
}
