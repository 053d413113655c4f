//! What fails while a topology runs.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use squall::testing::{Faults, Simulation};
use squall::{BasicBolt, BasicOutputCollector, BoltDeclarer, Failure, State};
use squall::{Bolt, Component, Config, ErrorKind, HeldTuple, Input, OutputCollector};
use squall::{TopologyBuilder, TopologyContext, Tuple};

use crate::fixtures::{Counting, Database, FIELDS, Outcome, Place, Row, Source};
use crate::fixtures::{assert_mentions, ms, sorted};

#[test]
fn a_poison_tuple_ends_the_run_with_the_cause() {
    let (place, job) = (Place::new(), Counting::new());
    let mut builder = job.builder(2);
    let check = |input: &Tuple| input.get::<i64>("value").is_ok_and(|value| value != 77);
    builder
        .set_fn_bolt("picky", move |input, _| Ok(check(input).then_some(()).ok_or("not 77")?), 2)
        .shuffle_grouping("source");
    let error = place.run_with(place.config().with_max_restarts(2), builder).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::TaskFailed);
    assert_mentions(error, &["gave up after 2 rollbacks", "\"picky\"", "not 77"]);

    place.run(job.builder(2)).unwrap();
    assert_eq!(job.database.visible(), job.expected(), "mended code carries on from there");
}

#[test]
fn a_write_that_fails_is_reported_and_tried_again_without_a_rollback() -> Outcome {
    let (mut simulation, job) = (Simulation::new(1), Counting::new());
    let config = Config::new().with_checkpoints("simulated");
    job.source.arrive_up_to(0);
    let topology = simulation.submit("job", config, job.builder(2).create_topology()?)?;
    simulation.run_for(ms(100));
    job.source.arrive_up_to(40);
    simulation.set_faults(Faults::none().store_errors(1.0));
    simulation.run_for(ms(600));
    simulation.set_faults(Faults::none());
    simulation.run_for(Duration::from_secs(10));
    assert_mentions(&topology.errors()[0], &["cannot write", "trying again"]);
    assert_eq!(simulation.run(&topology)?.counts().rollbacks, 0);
    assert_eq!(job.database.visible(), job.expected());
    Ok(())
}

/// Hands its tuples to a thread.
struct Offload(mpsc::Sender<HeldTuple>);

impl Component for Offload {}

impl Bolt for Offload {
    fn execute(&mut self, input: Input<'_>, _: &mut OutputCollector) -> Outcome {
        Ok(self.0.send(input.hold()).map_err(|_| "the thread has ended")?)
    }
}

#[test]
fn a_barrier_waits_for_a_bolts_own_thread_and_a_tuple_that_it_fails_rolls_back() -> Outcome {
    let (source, database, failed) = (Source::new(20), Database::default(), AtomicBool::new(false));
    let failed = Arc::new(failed);
    let offload = move |context: &TopologyContext| {
        let (sender, tuples) = mpsc::channel::<HeldTuple>();
        let (out, failed) = (context.collector_handle(), failed.clone());
        std::thread::spawn(move || -> squall::Result<()> {
            for tuple in tuples {
                std::thread::sleep(ms(2));
                let value = tuple.get::<i64>("value")?;
                out.emit(&tuple, (tuple.value("key")?, value))?;
                match value == 50 && !failed.swap(true, SeqCst) {
                    true => out.fail(tuple, "not this time"),
                    false => out.ack(tuple),
                }
            }
            Ok(())
        });
        Ok(Offload(sender))
    };
    let mut builder = source.builder(2);
    builder.set_bolt("offload", offload, 2).output_fields(FIELDS).shuffle_grouping("source");
    builder.set_basic_bolt("sink", database.sink(), 2).shuffle_grouping("offload");
    assert_eq!(Place::new().run(builder)?.counts().rollbacks, 1);
    assert_eq!(database.visible(), sorted(source.rows()));
    Ok(())
}

/// Fails as transient the first `times` that it is called.
fn outage(times: usize) -> impl Fn() -> Outcome + Clone {
    let calls = Arc::new(AtomicUsize::new(0));
    move || match calls.fetch_add(1, SeqCst) < times {
        true => Err(Failure::transient("the database is down")),
        false => Ok(()),
    }
}

/// Runs the source through `add_middle`'s bolt into the sink, and gives the number of rollbacks.
fn rollbacks_with(
    expected: fn(Vec<Row>) -> Vec<Row>,
    add_middle: impl FnOnce(&mut TopologyBuilder) -> BoltDeclarer<'_>,
) -> u64 {
    let (source, database) = (Source::new(20), Database::default());
    let mut builder = source.builder(1);
    add_middle(&mut builder).output_fields(FIELDS).fields_grouping("source", ["key"]);
    builder.set_basic_bolt("sink", database.sink(), 1).shuffle_grouping("middle");
    let (mut simulation, config) =
        (Simulation::new(1), Config::new().with_checkpoints("simulated").with_max_restarts(0));
    let topology = simulation.submit("job", config, builder.create_topology().unwrap()).unwrap();
    let completion = simulation.run(&topology).unwrap();
    assert_eq!(database.visible(), expected(source.rows()));
    completion.counts().rollbacks
}

#[test]
fn a_transient_failure_before_any_effect_is_waited_out_in_place() {
    let ask = outage(3);
    let execute = move |input: &Tuple, out: &mut BasicOutputCollector| {
        ask().and_then(|()| Ok(out.emit(input)?))
    };
    assert_eq!(rollbacks_with(sorted, |builder| builder.set_fn_bolt("middle", execute, 1)), 0);
}

#[test]
fn a_transient_failure_after_an_emit_does_not_double_it() {
    let ask = outage(3);
    let execute =
        move |input: &Tuple, out: &mut BasicOutputCollector| out.emit(input).map(|()| ask())?;
    assert_eq!(rollbacks_with(sorted, |builder| builder.set_fn_bolt("middle", execute, 1)), 3);
}

/// Counts its tuples, asks a service after each change, and emits the count when it finishes.
struct Tally<F>(i64, F, F);

impl<F> Component for Tally<F> {}

impl<F: Fn() -> Outcome + Send + 'static> BasicBolt for Tally<F> {
    fn state(&mut self, state: &mut State) {
        state.value("tally", &mut self.0);
    }

    fn execute(&mut self, _: &Tuple, _: &mut BasicOutputCollector) -> Outcome {
        self.0 += 1;
        (self.1)()
    }

    fn finish(&mut self, out: &mut BasicOutputCollector) -> Outcome {
        out.emit(("tally", self.0))?;
        (self.2)()
    }
}

#[test]
fn a_transient_failure_after_a_change_of_state_or_in_finish_does_not_double_it() {
    let (in_execute, in_finish) = (outage(2), outage(1));
    let tally = move || Tally(0, in_execute.clone(), in_finish.clone());
    let expected = |rows: Vec<Row>| vec![("tally".to_owned(), rows.len() as i64)];
    assert_eq!(rollbacks_with(expected, |builder| builder.set_basic_bolt("middle", tally, 1)), 3);
}
