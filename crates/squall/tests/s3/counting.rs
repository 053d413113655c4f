//! A topology that counts numbers by their remainder, as far as the test lets it.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use squall::{
    BasicBolt, BasicOutputCollector, Completion, Component, Config, Failure, KeyedMap,
    LocalCluster, Next, Spout, SpoutOutputCollector, State, TopologyBuilder, TopologyHandle, Tuple,
};

use crate::server::Prefix;

pub const NAME: &str = "counting";
pub const TOTAL: u64 = 10_000;
const KEYS: u64 = 100;
const PATIENCE: Duration = Duration::from_secs(120);

#[derive(Default)]
struct Shared {
    /// The spout waits when it gets here.
    limit: AtomicU64,
    totals: Mutex<BTreeMap<String, u64>>,
}

pub struct Counting {
    pub handle: TopologyHandle,
    shared: Arc<Shared>,
    _cluster: LocalCluster,
}

pub fn config(prefix: &Prefix) -> Config {
    let config = Config::new().with_checkpoints(prefix.location());
    config.with_checkpoint_interval(Duration::from_millis(20))
}

impl Counting {
    pub fn start(config: Config, tasks: usize, limit: u64) -> Self {
        let shared = Arc::new(Shared { limit: limit.into(), ..Shared::default() });
        let (for_spout, for_bolt) = (shared.clone(), shared.clone());
        let mut builder = TopologyBuilder::new();
        builder
            .set_spout("numbers", move || Numbers(0, for_spout.clone()), 1)
            .output_fields(["key"]);
        builder
            .set_basic_bolt("count", move || Count(KeyedMap::new(), for_bolt.clone()), tasks)
            .fields_grouping("numbers", ["key"]);
        let cluster = LocalCluster::new().unwrap();
        let handle = cluster.submit(NAME, config, builder.create_topology().unwrap()).unwrap();
        Self { handle, shared, _cluster: cluster }
    }

    pub fn allow(&self, limit: u64) {
        self.shared.limit.store(limit, SeqCst);
    }

    #[track_caller]
    pub fn wait_until(&self, condition: impl Fn(&TopologyHandle) -> bool) {
        let deadline = Instant::now() + PATIENCE;
        while !condition(&self.handle) {
            let ended = self.handle.wait_timeout(Duration::from_millis(5));
            assert!(ended.is_none(), "{ended:?}");
            assert!(Instant::now() < deadline, "{:?}", self.handle.errors());
        }
    }

    /// Waits until this run has emitted so many tuples, and a checkpoint has them all.
    pub fn wait_for_checkpoint_of(&self, emitted: u64) {
        self.wait_until(|run| run.counts().emitted == emitted);
        let under_way = self.handle.counts().checkpoints + 1;
        self.wait_until(|run| run.counts().checkpoints > under_way);
    }

    pub fn outcome(&self) -> squall::Result<Completion> {
        self.handle.wait_timeout(PATIENCE).expect("the run did not end")
    }

    /// Lets the run complete, checks every total, and gives how many tuples it emitted.
    #[track_caller]
    pub fn complete(&self) -> u64 {
        self.allow(TOTAL);
        let completion = self.outcome().unwrap();
        let expected = (0..KEYS).map(|key| (key.to_string(), TOTAL / KEYS)).collect();
        assert_eq!(*self.shared.totals.lock().unwrap(), expected);
        completion.counts().emitted
    }
}

struct Numbers(u64, Arc<Shared>);

impl Component for Numbers {}

impl Spout for Numbers {
    type MessageId = ();

    fn state(&mut self, state: &mut State) {
        state.value("next", &mut self.0);
    }

    fn next_tuple(&mut self, out: &mut SpoutOutputCollector<()>) -> Result<Next, Failure> {
        if self.0 >= self.1.limit.load(SeqCst) {
            return Ok(if self.0 == TOTAL { Next::Done } else { Next::Idle });
        }
        out.emit(((self.0 % KEYS).to_string(),), ())?;
        self.0 += 1;
        Ok(Next::More)
    }
}

struct Count(KeyedMap<u64>, Arc<Shared>);

impl Component for Count {}

impl BasicBolt for Count {
    fn state(&mut self, state: &mut State) {
        state.keyed("counts", &mut self.0);
    }

    fn execute(&mut self, input: &Tuple, _: &mut BasicOutputCollector) -> Result<(), Failure> {
        *self.0.get_or_default(input.value("key")?) += 1;
        Ok(())
    }

    fn cleanup(&mut self) -> Result<(), Failure> {
        let mut totals = self.1.totals.lock().unwrap();
        for (key, count) in self.0.iter() {
            *totals.entry(key.as_str().unwrap().to_owned()).or_default() += count;
        }
        Ok(())
    }
}
