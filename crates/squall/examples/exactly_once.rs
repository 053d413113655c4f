//! A count that stays exact through a failure, with a sink that commits in two phases.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use parking_lot::Mutex;
use squall::*;

const WORDS: [&str; 3] = ["gale", "gust", "lull"];
const ROUNDS: usize = 100;

/// Stand-ins for a database: its prepared transactions, and the totals that readers see.
static PREPARED: Mutex<BTreeMap<u64, Vec<(String, u64)>>> = Mutex::new(BTreeMap::new());
static TOTALS: Mutex<BTreeMap<String, u64>> = Mutex::new(BTreeMap::new());
static HAS_FAILED: AtomicBool = AtomicBool::new(false);

#[derive(Default)]
struct Words(usize);

impl Component for Words {}

impl Spout for Words {
    type MessageId = ();

    fn state(&mut self, state: &mut State) {
        state.value("position", &mut self.0);
    }

    fn next_tuple(&mut self, out: &mut SpoutOutputCollector<()>) -> Result<Next, Failure> {
        if self.0 == ROUNDS * WORDS.len() {
            return Ok(Next::Done);
        }
        out.emit((WORDS[self.0 % WORDS.len()],), ())?;
        self.0 += 1;
        Ok(Next::After(Duration::from_micros(200)))
    }
}

/// Emits each ten of a word.
#[derive(Default)]
struct Count(KeyedMap<u64>);

impl Component for Count {}

impl BasicBolt for Count {
    fn state(&mut self, state: &mut State) {
        state.keyed("counts", &mut self.0);
    }

    fn execute(&mut self, input: &Tuple, out: &mut BasicOutputCollector) -> Result<(), Failure> {
        let count = self.0.get_or_default(input.value("word")?);
        *count += 1;
        if *count == 65 && !HAS_FAILED.swap(true, SeqCst) {
            return Err("a failure in the middle".into());
        }
        if count.is_multiple_of(10) {
            out.emit((input.value("word")?, 10))?;
        }
        Ok(())
    }
}

#[derive(Default)]
struct Sink {
    open: Vec<(String, u64)>,
    prepared: Vec<u64>,
}

impl Component for Sink {}

impl BasicBolt for Sink {
    fn state(&mut self, state: &mut State) {
        state.list("prepared", &mut self.prepared);
    }

    fn execute(&mut self, input: &Tuple, _: &mut BasicOutputCollector) -> Result<(), Failure> {
        self.open.push((input.get("word")?, input.get("more")?));
        Ok(())
    }

    fn prepare_commit(&mut self, id: u64, _: &mut BasicOutputCollector) -> Result<(), Failure> {
        PREPARED.lock().insert(id, std::mem::take(&mut self.open));
        self.prepared.push(id);
        Ok(())
    }

    /// A transaction that is no longer prepared has been committed already.
    fn commit(&mut self, _: u64) -> Result<(), Failure> {
        let transactions = self.prepared.drain(..).filter_map(|id| PREPARED.lock().remove(&id));
        for (word, more) in transactions.flatten() {
            *TOTALS.lock().entry(word).or_default() += more;
        }
        Ok(())
    }
}

fn main() -> Result<(), Failure> {
    let mut builder = TopologyBuilder::new();
    builder.set_spout("words", Words::default, 1).output_fields(["word"]);
    builder
        .set_basic_bolt("count", Count::default, 2)
        .output_fields(["word", "more"])
        .fields_grouping("words", ["word"]);
    builder.set_basic_bolt("sink", Sink::default, 1).global_grouping("count");

    let directory = std::env::temp_dir().join(format!("squall-example-{}", std::process::id()));
    let config = Config::new()
        .with_checkpoints(&directory)
        .with_checkpoint_interval(Duration::from_millis(10));
    let completion = run("words", config, builder.create_topology()?);
    std::fs::remove_dir_all(directory)?;

    let (rollbacks, totals) = (completion?.counts().rollbacks, TOTALS.lock().clone());
    println!("{totals:?} after {rollbacks} rollback");
    assert_eq!((rollbacks, Vec::from_iter(totals.into_values())), (1, vec![ROUNDS as u64; 3]));
    Ok(())
}

#[test]
fn the_totals_are_exact() -> Result<(), Failure> {
    main()
}
