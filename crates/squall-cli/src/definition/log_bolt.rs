//! Flux's `LogInfoBolt`.

use std::io::{self, Write};

use squall::{BasicBolt, BasicOutputCollector, Component, Failure, Tuple, Value};

/// Logs each tuple on standard error, with where it came from.
pub struct LogInfoBolt;

impl Component for LogInfoBolt {}

impl BasicBolt for LogInfoBolt {
    fn execute(&mut self, input: &Tuple, _: &mut BasicOutputCollector) -> Result<(), Failure> {
        if !input.is_tick() {
            let (source, task) = (input.source_component(), input.source_task());
            let values = Value::List(input.values().iter().cloned().collect());
            let line = format!(
                "source: {source}:{task}, stream: {}, {values}\n",
                input.source_stream_id()
            );
            // One write keeps the lines of several tasks apart. A log that is closed fails no tuple.
            let _ = io::stderr().write_all(line.as_bytes());
        }
        Ok(())
    }
}
