//! State spouts: tables that are loaded before the first tuple and again after a restart.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use squall::testing::{Faults, Simulation, for_each_seed};
use squall::*;

const MS: Duration = Duration::from_millis(1);
const DEADLINE: Duration = Duration::from_secs(30);

/// A state spout made of a closure.
struct Source<F>(F);

impl<F> Component for Source<F> {
    fn declare_output_fields(declarer: &mut OutputFieldsDeclarer) {
        declarer.declare(["cents"]);
    }
}

impl<F: FnMut(&mut TableWriter) -> Result<Next, Failure> + Send + 'static> StateSpout
    for Source<F>
{
    fn next_rows(&mut self, table: &mut TableWriter) -> Result<Next, Failure> {
        (self.0)(table)
    }
}

fn add_prices<F>(builder: &mut TopologyBuilder, next_rows: F)
where
    F: FnMut(&mut TableWriter) -> Result<Next, Failure> + Clone + Send + Sync + 'static,
{
    builder.set_state_spout("prices", move || Source(next_rows.clone()));
}

/// Loads the prices of items `0..items` one row a call, and then waits.
fn slow_load(items: i64) -> impl FnMut(&mut TableWriter) -> Result<Next, Failure> + Clone {
    let mut unloaded = 0..items;
    move |table| match unloaded.next() {
        Some(item) => Ok(table.set(item, (item * 100,)).map(|()| Next::More)?),
        None => Ok(Next::Wait),
    }
}

type Seen = Arc<Mutex<Vec<(i64, Option<i64>)>>>;

struct LookUp {
    prices: Table,
    seen: Seen,
}

impl Component for LookUp {}

impl BasicBolt for LookUp {
    fn execute(&mut self, input: &Tuple, _: &mut BasicOutputCollector) -> Result<(), Failure> {
        let item: i64 = input.get("item")?;
        let cents = self.prices.get(item).map(|row| row.get("cents")).transpose()?;
        self.seen.lock().unwrap().push((item, cents));
        Ok(())
    }
}

fn add_look_up(builder: &mut TopologyBuilder) -> Seen {
    let seen = Seen::default();
    let shared = seen.clone();
    let factory = move |context: &TopologyContext| {
        Ok(LookUp { prices: context.table("prices")?, seen: shared.clone() })
    };
    builder
        .set_basic_bolt("price", factory, 3)
        .shuffle_grouping("orders")
        .subscribe_state("prices");
    seen
}

/// Emits each item once, and can replay by acks or from a checkpoint.
struct Orders(Vec<i64>);

impl Component for Orders {}

impl Spout for Orders {
    type MessageId = i64;

    fn state(&mut self, state: &mut State) {
        state.value("left", &mut self.0);
    }

    fn next_tuple(&mut self, out: &mut SpoutOutputCollector<i64>) -> Result<Next, Failure> {
        let Some(item) = self.0.pop() else { return Ok(Next::Done) };
        out.emit((item,), item)?;
        Ok(Next::After(MS))
    }

    fn fail(&mut self, item: i64, _: &FailReason) -> Result<(), Failure> {
        self.0.push(item);
        Ok(())
    }
}

#[test]
fn every_lookup_finds_the_whole_table_through_crashes_and_rollbacks() {
    let (mut restarts, mut rollbacks) = (0, 0);
    for_each_seed(1000, |simulation| {
        let mut builder = TopologyBuilder::new();
        add_prices(&mut builder, slow_load(20));
        builder.set_spout("orders", || Orders((0..20).collect()), 1).output_fields(["item"]);
        let seen = add_look_up(&mut builder);
        let config = match simulation.seed() % 2 {
            0 => Config::new(),
            _ => Config::new().with_checkpoints("unused").with_checkpoint_interval(5 * MS),
        };
        simulation.set_faults(Faults::none().crashes(0.02).drops(0.01).delays(0.1, 5 * MS));
        let topology = simulation.submit("shop", config, builder.create_topology()?)?;
        simulation.run_for(200 * MS);
        simulation.set_faults(Faults::none());
        let completion = simulation.run(&topology)?;

        assert_eq!(completion.ending(), Ending::Completed);
        let mut seen = seen.lock().unwrap().clone();
        seen.sort_unstable();
        seen.dedup();
        assert_eq!(seen, (0..20).map(|item| (item, Some(item * 100))).collect::<Vec<_>>());
        restarts += completion.counts().restarts;
        rollbacks += completion.counts().rollbacks;
        Ok(())
    });
    assert!(std::env::var("SQUALL_SEED").is_ok() || restarts > 0 && rollbacks > 0);
}

#[test]
fn subscribers_see_rows_set_and_removed_and_a_reload_only_when_it_is_whole() -> Result<(), Failure>
{
    let mut builder = TopologyBuilder::new();
    let mut second = 0;
    add_prices(&mut builder, move |table| {
        match second {
            0 => table.set(1, (100,))?,
            1 => table.set(2, (200,))?,
            2 => table.remove(1),
            _ => {
                table.start_over();
                table.set(3, (300,))?;
                return Err(Failure::transient("the rest is not to be had"));
            }
        }
        second += 1;
        Ok(Next::After(1000 * MS))
    });
    let orders = builder.set_feed("orders", ["item"]);
    let seen = add_look_up(&mut builder);
    let mut simulation = Simulation::new(1);
    simulation.submit("shop", Config::new(), builder.create_topology()?)?;

    let mut prices_each_second = Vec::new();
    for _ in 0..4 {
        simulation.run_for(500 * MS);
        (1..=3).try_for_each(|item| orders.send((item,)).map(drop))?;
        simulation.run_for(500 * MS);
        let mut found = std::mem::take(&mut *seen.lock().unwrap());
        found.sort_unstable();
        prices_each_second
            .push(found.into_iter().filter_map(|(_, cents)| cents).collect::<Vec<_>>());
    }
    assert_eq!(prices_each_second, [vec![100], vec![100, 200], vec![200], vec![200]]);
    Ok(())
}

#[test]
fn a_restarted_state_spout_loads_from_nothing() -> Result<(), Failure> {
    let (mut builder, calls) = (TopologyBuilder::new(), Arc::new(AtomicUsize::new(0)));
    add_prices(&mut builder, move |table| match calls.fetch_add(1, SeqCst) {
        0 => Ok(table.set(1, (100,)).map(|()| Next::After(10 * MS))?),
        1 => panic!("the feed of prices broke"),
        _ => Ok(table.set(2, (200,)).map(|()| Next::Done)?),
    });
    let orders = builder.set_feed("orders", ["item"]);
    let seen = add_look_up(&mut builder);
    let mut simulation = Simulation::new(1);
    let topology = simulation.submit("shop", Config::new(), builder.create_topology()?)?;
    simulation.run_for(1000 * MS);
    (1..=2).try_for_each(|item| orders.send((item,)).map(drop))?;
    orders.close();

    assert_eq!(simulation.run(&topology)?.counts().restarts, 1);
    seen.lock().unwrap().sort_unstable();
    assert_eq!(*seen.lock().unwrap(), [(1, None), (2, Some(200))]);
    Ok(())
}

#[test]
fn a_state_spout_that_blocks_after_publishing_does_not_keep_the_run_from_completing()
-> Result<(), Failure> {
    let (release, blocked) = mpsc::channel::<()>();
    let (mut builder, blocked) = (TopologyBuilder::new(), Arc::new(Mutex::new(blocked)));
    add_prices(&mut builder, move |table| {
        table.set(1, (100,))?;
        table.publish();
        let _ = blocked.lock().unwrap().recv_timeout(DEADLINE);
        Ok(Next::Done)
    });
    builder.set_spout("orders", || Orders(vec![1]), 1).output_fields(["item"]);
    let seen = add_look_up(&mut builder);
    let cluster = LocalCluster::new()?;
    let topology = cluster.submit("shop", Config::new(), builder.create_topology()?)?;

    let completion = topology.wait_timeout(DEADLINE / 2).expect("it completes")?;
    drop(release);
    assert!(completion.is_exact() && completion.ending() == Ending::Completed, "{completion}");
    assert_eq!(completion.abandoned_tasks().len(), 1);
    assert_eq!(*seen.lock().unwrap(), [(1, Some(100))]);
    Ok(())
}

#[test]
fn a_table_that_never_loads_is_named() -> Result<(), Failure> {
    let mut builder = TopologyBuilder::new();
    add_prices(&mut builder, |_| Err(Failure::transient("the database is down")));
    builder.set_spout("orders", || Orders(vec![1]), 1).output_fields(["item"]);
    let seen = add_look_up(&mut builder);
    let mut simulation = Simulation::new(1);
    let topology = simulation.submit("shop", Config::new(), builder.create_topology()?)?;
    simulation.run_for(31_000 * MS);

    assert!(seen.lock().unwrap().is_empty());
    let errors: Vec<_> = topology.errors().iter().map(|error| error.message().to_owned()).collect();
    let expected =
        r#"no tuple flows yet: bolt "price" (task 2) waits for "prices" to load its table"#;
    assert!(errors.iter().any(|error| error == expected), "{errors:?}");
    Ok(())
}

#[test]
fn wrong_subscriptions_are_refused_with_the_fix() {
    let mut builder = TopologyBuilder::new();
    add_prices(&mut builder, slow_load(1));
    let _orders = builder.set_feed("orders", ["item"]);
    builder.set_fn_bolt("a", |_, _| Ok(()), 1).subscribe_state("price");
    builder.set_fn_bolt("b", |_, _| Ok(()), 1).all_grouping("prices");
    assert_eq!(
        builder.create_topology().unwrap_err().problems(),
        [
            r#""a" reads the table "price", which is not a state spout; did you mean "prices"?"#,
            r#""b" has a grouping on the state spout "prices", which emits no tuples; use .subscribe_state("prices")"#,
        ]
    );
}

fn outcome_of(builder: TopologyBuilder) -> String {
    let mut simulation = Simulation::new(1);
    let topology = simulation.submit("shop", Config::new(), builder.create_topology().unwrap());
    simulation.run(&topology.unwrap()).unwrap_err().to_string()
}

#[test]
fn reading_a_table_without_subscribing_ends_the_run_with_the_fix() {
    let mut builder = TopologyBuilder::new();
    add_prices(&mut builder, slow_load(1));
    let _orders = builder.set_feed("orders", ["item"]);
    let factory = |context: &TopologyContext| {
        Ok(LookUp { prices: context.table("prices")?, seen: Seen::default() })
    };
    builder.set_basic_bolt("price", factory, 1).shuffle_grouping("orders");
    let error = outcome_of(builder);
    assert!(error.ends_with(r#"add .subscribe_state("prices") in the builder"#), "{error}");
}

#[test]
fn a_row_that_disagrees_with_the_declaration_ends_the_run() {
    let mut builder = TopologyBuilder::new();
    add_prices(&mut builder, |table| Ok(table.set(1, (1, 2)).map(|()| Next::Done)?));
    let _orders = builder.set_feed("orders", ["item"]);
    let error = outcome_of(builder);
    assert!(error.ends_with(r#"it declares the fields ["cents"] and gave 2 values"#), "{error}");
}
