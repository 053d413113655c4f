//! Running topologies, and seeing what comes out.

use std::ops::Deref;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use squall::{Completion, Config, DEAD_LETTER_STREAM, GlobalStreamId, Grouping, LocalCluster};
use squall::{TopologyBuilder, TopologyHandle, Value, Values};
use squall_connectors::{Connect, KafkaSink, KafkaSource};

pub const LONG: Duration = Duration::from_secs(90);

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + LONG;
    while !holds() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        thread::sleep(Duration::from_millis(2));
    }
}

pub struct Run {
    handle: TopologyHandle,
    _cluster: LocalCluster,
}

impl Run {
    pub fn start(builder: TopologyBuilder, config: Config) -> Self {
        let cluster = LocalCluster::new().unwrap();
        let handle = cluster.submit("test", config, builder.create_topology().unwrap()).unwrap();
        Self { handle, _cluster: cluster }
    }

    pub fn end(&self) -> squall::Result<Completion> {
        self.wait_timeout(LONG).unwrap_or_else(|| panic!("it did not end: {:?}", self.errors()))
    }

    pub fn stop(&self) {
        self.kill(LONG).unwrap();
    }

    pub fn has_error(&self, component: &str, words: &str) -> bool {
        self.errors().iter().any(|it| it.component() == component && it.message().contains(words))
    }
}

impl Deref for Run {
    type Target = TopologyHandle;

    fn deref(&self) -> &TopologyHandle {
        &self.handle
    }
}

/// The tuples of a stream.
#[derive(Clone, Default)]
pub struct Seen(Arc<Mutex<Vec<Values>>>);

impl Seen {
    pub fn on(builder: &mut TopologyBuilder, stream: impl Into<GlobalStreamId>) -> Self {
        let (seen, stream) = (Self::default(), stream.into());
        let tuples = seen.0.clone();
        let id = format!("see {} {}", stream.component_id(), stream.stream_id());
        let note = move |tuple: &squall::Tuple, _: &mut squall::BasicOutputCollector| {
            tuples.lock().unwrap().push(tuple.values());
            Ok(())
        };
        builder.set_fn_bolt(id, note, 1).shuffle_grouping(stream);
        seen
    }

    pub fn letters_of(builder: &mut TopologyBuilder, component: &str) -> Self {
        Self::on(builder, (component, DEAD_LETTER_STREAM))
    }

    pub fn all(&self) -> Vec<Values> {
        self.0.lock().unwrap().clone()
    }

    pub fn len(&self) -> usize {
        self.0.lock().unwrap().len()
    }

    pub fn column(&self, index: usize) -> Vec<Value> {
        self.all().iter().map(|values| values[index].clone()).collect()
    }

    /// The errors of dead letters.
    pub fn reasons(&self) -> Vec<String> {
        self.column(3).iter().map(Value::to_string).collect()
    }

    /// The values of records, which are numbers, sorted.
    pub fn numbers(&self) -> Vec<i64> {
        let mut numbers =
            Vec::from_iter(self.column(6).iter().map(|it| it.to_string().parse().unwrap()));
        numbers.sort_unstable();
        numbers
    }
}

pub fn with_source(source: KafkaSource, tasks: usize) -> TopologyBuilder {
    let mut builder = TopologyBuilder::new();
    builder.set_source("in", source, tasks).unwrap();
    builder
}

pub fn watch(source: KafkaSource, tasks: usize) -> (Run, Seen) {
    let mut builder = with_source(source, tasks);
    let seen = Seen::on(&mut builder, "in");
    (Run::start(builder, Config::new()), seen)
}

pub fn read_to_end(source: KafkaSource, tasks: usize) -> squall::Result<Seen> {
    let (run, seen) = watch(source.until_end(true), tasks);
    run.end().map(|_| seen)
}

pub fn copy(
    source: KafkaSource,
    sink: KafkaSink,
    [readers, writers]: [usize; 2],
) -> TopologyBuilder {
    let mut builder = with_source(source, readers);
    builder.set_step("out", sink.value("value"), writers, "in", Grouping::Shuffle).unwrap();
    builder
}

pub fn range(numbers: std::ops::Range<i64>) -> Vec<i64> {
    numbers.collect()
}
