//! An async bolt made of a closure, a source that can replay, and a sink that remembers.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use squall::testing::Simulation;
use squall::{AsyncBolt, AsyncOutputCollector, BoltDeclarer, Completion, Component, Config};
use squall::{FailReason, Failure, Fields, Next, OutputFieldsDeclarer, Spout};
use squall::{SpoutOutputCollector, State, TopologyBuilder, Tuple};

pub const MS: Duration = Duration::from_millis(1);
pub const SECOND: Duration = Duration::from_secs(1);
pub const KEYS: i64 = 5;

/// A list that components add to and a test reads.
pub struct Log<T>(Arc<Mutex<Vec<T>>>);

impl<T: Clone> Log<T> {
    pub fn new() -> Self {
        Self(Arc::default())
    }

    pub fn push(&self, entry: T) {
        self.0.lock().unwrap().push(entry);
    }

    pub fn replace(&self, entries: Vec<T>) {
        *self.0.lock().unwrap() = entries;
    }

    pub fn all(&self) -> Vec<T> {
        self.0.lock().unwrap().clone()
    }

    pub fn sorted(&self) -> Vec<T>
    where
        T: Ord,
    {
        let mut all = self.all();
        all.sort();
        all
    }
}

impl<T> Clone for Log<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

/// Emits `(key, n)` for each `n` below `end`, one every `pace`. It does not replay by itself.
#[derive(Clone)]
pub struct Numbers {
    next: i64,
    end: i64,
    pace: Duration,
    pub failures: Log<(i64, FailReason)>,
}

impl Numbers {
    pub fn below(end: i64) -> Self {
        Self { next: 0, end, pace: Duration::ZERO, failures: Log::new() }
    }

    pub fn every(self, pace: Duration) -> Self {
        Self { pace, ..self }
    }

    pub fn factory(&self) -> impl Fn() -> Self + Send + Sync + use<> {
        let this = self.clone();
        move || this.clone()
    }
}

impl Component for Numbers {
    fn declare_output_fields(declarer: &mut OutputFieldsDeclarer) {
        declarer.declare(["key", "n"]);
    }
}

impl Spout for Numbers {
    type MessageId = i64;

    fn next_tuple(&mut self, out: &mut SpoutOutputCollector<i64>) -> Result<Next, Failure> {
        if self.next == self.end {
            return Ok(Next::Done);
        }
        out.emit((self.next % KEYS, self.next), self.next)?;
        self.next += 1;
        Ok(if self.pace.is_zero() { Next::More } else { Next::After(self.pace) })
    }

    fn fail(&mut self, n: i64, reason: &FailReason) -> Result<(), Failure> {
        self.failures.push((n, reason.clone()));
        Ok(())
    }

    fn state(&mut self, state: &mut State) {
        state.value("next", &mut self.next);
    }
}

type Answer = dyn Fn(i64, Duration) -> Result<(), Failure> + Send + Sync;

/// Passes its input on, waits for `latency(n)`, and returns `answer(n, time since the start)`.
#[derive(Clone)]
pub struct Service {
    pub latency: fn(i64) -> Duration,
    pub answer: Arc<Answer>,
    pub concurrency: usize,
    pub ordered_by: Option<&'static str>,
    pub timeout: Option<Duration>,
    pub in_flight: Arc<AtomicUsize>,
    pub most_in_flight: Arc<AtomicUsize>,
    pub attempts: Log<i64>,
}

/// The wall clock at the start of every simulation.
const START_MS: i64 = 1_893_456_000_000;

impl Service {
    pub fn taking(latency: fn(i64) -> Duration) -> Self {
        Self {
            latency,
            answer: Arc::new(|_, _| Ok(())),
            concurrency: 8,
            ordered_by: None,
            timeout: None,
            in_flight: Arc::default(),
            most_in_flight: Arc::default(),
            attempts: Log::new(),
        }
    }

    pub fn answering(
        self,
        answer: impl Fn(i64, Duration) -> Result<(), Failure> + Send + Sync + 'static,
    ) -> Self {
        Self { answer: Arc::new(answer), ..self }
    }

    pub fn down_during(self, outage: std::ops::Range<Duration>) -> Self {
        self.answering(move |_, now| match outage.contains(&now) {
            true => Err(Failure::transient("the service is down")),
            false => Ok(()),
        })
    }

    pub fn in_key_order(self) -> Self {
        Self { ordered_by: Some("key"), ..self }
    }

    /// Adds it as "service", after "numbers".
    pub fn add_to<'a>(&self, builder: &'a mut TopologyBuilder, tasks: usize) -> BoltDeclarer<'a> {
        let this = self.clone();
        builder
            .set_async_bolt("service", move || this.clone(), tasks)
            .fields_grouping("numbers", ["key"])
    }
}

/// Up to 40 ms, in no order.
pub fn scattered(n: i64) -> Duration {
    MS * (n * 7919 % 41) as u32
}

impl Component for Service {
    fn declare_output_fields(declarer: &mut OutputFieldsDeclarer) {
        declarer.declare(["key", "n"]);
    }
}

impl AsyncBolt for Service {
    async fn execute(&self, input: &Tuple, out: &mut AsyncOutputCollector) -> Result<(), Failure> {
        let n = input.get("n")?;
        self.attempts.push(n);
        out.emit(input)?;
        self.most_in_flight.fetch_max(self.in_flight.fetch_add(1, SeqCst) + 1, SeqCst);
        out.sleep((self.latency)(n)).await;
        self.in_flight.fetch_sub(1, SeqCst);
        (self.answer)(n, MS * (out.processing_time() - START_MS) as u32)
    }

    fn concurrency(&self) -> usize {
        self.concurrency
    }

    fn ordered_by(&self) -> Option<Fields> {
        self.ordered_by.map(|field| [field].into())
    }

    fn timeout(&self) -> Option<Duration> {
        self.timeout
    }
}

/// Adds "sink", which logs each `n` that "service" emits.
pub fn add_sink(builder: &mut TopologyBuilder) -> Log<i64> {
    let seen = Log::new();
    let log = seen.clone();
    let sink = move |input: &Tuple, _: &mut squall::BasicOutputCollector| {
        log.push(input.get("n")?);
        Ok(())
    };
    builder.set_fn_bolt("sink", sink, 1).global_grouping("service");
    seen
}

/// Numbers, one task of the service, and the sink with its log.
pub fn pipeline(numbers: &Numbers, service: &Service) -> (TopologyBuilder, Log<i64>) {
    let mut builder = TopologyBuilder::new();
    builder.set_spout("numbers", numbers.factory(), 1);
    service.add_to(&mut builder, 1);
    let seen = add_sink(&mut builder);
    (builder, seen)
}

pub fn run(
    simulation: &mut Simulation,
    config: Config,
    builder: TopologyBuilder,
) -> squall::Result<Completion> {
    let topology = simulation.submit("test", config, builder.create_topology()?)?;
    simulation.run(&topology)
}

pub fn all_below(end: i64) -> Vec<i64> {
    (0..end).collect()
}

pub fn is_in_key_order(numbers: &[i64]) -> bool {
    (0..KEYS).all(|key| numbers.iter().filter(|n| *n % KEYS == key).is_sorted())
}
