//! The configuration keys that the engine reads.

macro_rules! keys {
    ($($name:ident = $key:literal;)+) => {
        $(pub(super) const $name: &str = $key;)+
        /// Every key.
        pub const ALL: &[&str] = &[$($key),+];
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
    ENVIRONMENT = "topology.environment";
    SUBPROCESS_TIMEOUT = "topology.subprocess.timeout.secs";
    WORKER_TIMEOUT = "supervisor.worker.timeout.secs";
    WORKER_START_TIMEOUT = "supervisor.worker.start.timeout.secs";
    WORKER_SHUTDOWN_SLEEP = "supervisor.worker.shutdown.sleep.secs";
    SHELL_MAX_PENDING = "topology.shellbolt.max.pending";
    STRICT_TURNS = "squall.multilang.strict.turns";
    QUEUE_BYTES = "squall.queue.bytes";
    CYCLE_BYTES = "squall.cycle.bytes";
    MAX_RESTARTS = "squall.max.restarts";
    STATE_LOCATION = "squall.state.location";
    CHECKPOINTS = "squall.checkpoints";
    CHECKPOINT_INTERVAL_MS = "topology.state.checkpoint.interval.ms";
    CHECKPOINT_FALLBACK = "squall.checkpoint.fallback";
    DROP_STATE = "squall.checkpoint.drop.state";
    TRANSACTION_RETRIES = "squall.transaction.retries";
    RETRY_LIMIT = "squall.retry.limit";
    RETRY_FIRST_WAIT_MS = "squall.retry.first.wait.ms";
    RETRY_LONGEST_WAIT_MS = "squall.retry.longest.wait.ms";
    RETRY_AS_DEFAULT = "squall.retry.as.default";
    WATERMARK_FIELD = "squall.watermark.field";
    WATERMARK_LAG_MS = "topology.bolts.tuple.timestamp.max.lag.ms";
    WATERMARK_SKIP_UNFIT = "squall.watermark.skip.unfit";
    WATERMARK_IDLE_MS = "squall.watermark.idle.ms";
}
