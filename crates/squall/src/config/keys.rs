//! The configuration keys that the engine reads.

macro_rules! keys {
    ($($name:ident = $key:literal;)+) => {
        $(pub(super) const $name: &str = $key;)+
        pub(super) const ALL: &[&str] = &[$($key),+];
    };
}

keys! {
    MESSAGE_TIMEOUT = "topology.message.timeout.secs";
    ENABLE_TIMEOUTS = "topology.enable.message.timeouts";
    ACKER_EXECUTORS = "topology.acker.executors";
    MAX_SPOUT_PENDING = "topology.max.spout.pending";
    TICK_SECS = "topology.tick.tuple.freq.secs";
    TICK_MS = "topology.tick.tuple.freq.ms";
    TASKS = "topology.tasks";
    MAX_TASK_PARALLELISM = "topology.max.task.parallelism";
    DEBUG = "topology.debug";
    WORKERS = "topology.workers";
    QUEUE_BYTES = "squall.queue.bytes";
    CYCLE_BYTES = "squall.cycle.bytes";
    MAX_RESTARTS = "squall.max.restarts";
}
