//! Outages, drops and crashes, under acks and under checkpoints, over many seeds.

use squall::testing::{Faults, Simulation, for_each_seed};
use squall::{BasicBolt, BasicOutputCollector, Component, Config, DEAD_LETTER_STREAM, Failure};
use squall::{Retries, State, TopologyBuilder, Tuple};

use crate::fixtures::*;

fn with_retries(numbers: &Numbers, service: &Service, limit: usize) -> (TopologyBuilder, Log<i64>) {
    let mut builder = TopologyBuilder::new();
    builder.set_spout("numbers", numbers.factory(), 1).retries(Retries::up_to(limit));
    builder.set_fn_bolt("dead", |_, _| Ok(()), 1).shuffle_grouping(("numbers", DEAD_LETTER_STREAM));
    service.add_to(&mut builder, 2);
    let seen = add_sink(&mut builder);
    (builder, seen)
}

fn checkpoints() -> Config {
    Config::new().with_checkpoints("memory").with_checkpoint_interval(50 * MS)
}

/// Keeps the numbers that it gets in its state, and logs them at the end.
struct Ledger(Vec<i64>, Log<i64>);

impl Component for Ledger {}

impl BasicBolt for Ledger {
    fn execute(&mut self, input: &Tuple, _: &mut BasicOutputCollector) -> Result<(), Failure> {
        self.0.push(input.get("n")?);
        Ok(())
    }

    fn state(&mut self, state: &mut State) {
        state.value("numbers", &mut self.0);
    }

    fn cleanup(&mut self) -> Result<(), Failure> {
        self.1.replace(self.0.clone());
        Ok(())
    }
}

fn with_ledger(numbers: &Numbers, service: &Service) -> (TopologyBuilder, Log<i64>) {
    let (mut builder, kept) = (TopologyBuilder::new(), Log::new());
    builder.set_spout("numbers", numbers.factory(), 1);
    service.add_to(&mut builder, 2);
    let log = kept.clone();
    builder
        .set_basic_bolt("ledger", move || Ledger(Vec::new(), log.clone()), 1)
        .global_grouping("service");
    (builder, kept)
}

#[test]
fn an_outage_of_twenty_minutes_uses_no_retry_and_keeps_the_order_of_keys() {
    for_each_seed(20, |simulation| {
        simulation.set_faults(Faults::none().delays(0.02, 20 * MS));
        let began = MS * simulation.below(500) as u32;
        let service = Service::taking(scattered).down_during(began..began + 1200 * SECOND);
        let (builder, seen) =
            with_retries(&Numbers::below(300).every(2 * MS), &service.in_key_order(), 3);
        let counts = run(simulation, Config::new(), builder)?.counts();
        assert_eq!((counts.acked, counts.retries, counts.dead_letters), (300, 0, 0));
        assert_eq!(seen.sorted(), all_below(300), "the emits of failed attempts are discarded");
        assert!(is_in_key_order(&seen.all()));
        assert!((1200 * SECOND..1220 * SECOND).contains(&simulation.elapsed()), "{simulation:?}");
        Ok(())
    });
}

#[test]
fn attempts_back_off_and_other_calls_go_on_meanwhile() {
    let service = Service::taking(|_| MS).answering(|n, now| match n == 0 && now < 100 * SECOND {
        true => Err(Failure::transient("one shard is down")),
        false => Ok(()),
    });
    let (builder, seen) = pipeline(&Numbers::below(50), &service);
    let counts = run(&mut Simulation::new(0), Config::new(), builder).unwrap().counts();
    assert_eq!((counts.acked, counts.failed), (50, 0));
    assert_eq!(seen.all().last(), Some(&0));
    // Nine waits double from 10 ms to 5.11 s in all, and nineteen of 5 s follow.
    assert_eq!(service.attempts.all().iter().filter(|n| **n == 0).count(), 29);
    assert_eq!(counts.errors, 28);
}

#[test]
fn timeouts_work_again_after_an_outage() {
    let mut simulation = Simulation::new(0);
    let (numbers, service) = (Numbers::below(2).every(100 * SECOND), Service::taking(|_| MS));
    let (builder, _) = pipeline(&numbers, &service.down_during(MS..60 * SECOND));
    let topology = builder.create_topology().unwrap();
    let topology = simulation.submit("test", Config::new(), topology).unwrap();
    simulation.run_for(90 * SECOND);
    simulation.set_faults(Faults::none().drops(1.0));
    let counts = simulation.run(&topology).unwrap().counts();
    assert_eq!((counts.acked, counts.failed), (1, 1));
}

#[test]
fn under_acks_every_tuple_arrives_despite_drops_crashes_and_an_outage() {
    let (mut retries, mut restarts) = (0, 0);
    for_each_seed(200, |simulation| {
        let service = Service::taking(scattered).down_during(100 * MS..40 * SECOND);
        let service = if simulation.seed() % 2 == 0 { service.in_key_order() } else { service };
        // A crashed spout begins again from zero, so none of its numbers is lost.
        let (builder, seen) = with_retries(&Numbers::below(60).every(3 * MS), &service, 100);
        simulation.set_faults(Faults::none().drops(0.02).crashes(0.003).delays(0.02, 50 * MS));
        let topology = simulation.submit("test", Config::new(), builder.create_topology()?)?;
        simulation.run_for(120 * SECOND);
        simulation.set_faults(Faults::none());
        let counts = simulation.run(&topology)?.counts();
        let mut seen = seen.sorted();
        seen.dedup();
        assert_eq!((seen, counts.dead_letters), (all_below(60), 0));
        (retries, restarts) = (retries + counts.retries, restarts + counts.restarts);
        Ok(())
    });
    assert!(retries > 0 || restarts > 0, "no fault was injected");
}

#[test]
fn under_checkpoints_every_tuple_counts_once_despite_drops_crashes_and_an_outage() {
    let mut rollbacks = 0;
    for_each_seed(200, |simulation| {
        let service = Service::taking(scattered).down_during(200 * MS..2 * SECOND).in_key_order();
        let (builder, kept) = with_ledger(&Numbers::below(80).every(5 * MS), &service);
        let faults = Faults::none().drops(0.005).crashes(0.002).delays(0.02, 20 * MS);
        let topology = simulation.submit("test", checkpoints(), builder.create_topology()?)?;
        // A store that fails at the very start is refused, so the faults begin just after.
        simulation.run_for(5 * MS);
        simulation.set_faults(faults.store_errors(0.05));
        simulation.run_for(10 * SECOND);
        simulation.set_faults(Faults::none());
        rollbacks += simulation.run(&topology)?.counts().rollbacks;
        assert_eq!(kept.sorted(), all_below(80));
        assert!(is_in_key_order(&kept.all()));
        Ok(())
    });
    assert!(rollbacks > 0, "no fault was injected");
}

#[test]
fn under_checkpoints_a_long_outage_causes_no_rollback() {
    for_each_seed(5, |simulation| {
        let service = Service::taking(scattered).down_during(200 * MS..1200 * SECOND);
        let (builder, kept) = with_ledger(&Numbers::below(100).every(5 * MS), &service);
        let counts = run(simulation, checkpoints(), builder)?.counts();
        assert!(counts.rollbacks == 0 && counts.checkpoints > 1, "{counts:?}");
        assert_eq!(kept.sorted(), all_below(100));
        Ok(())
    });
}

#[test]
fn a_process_that_dies_with_calls_in_flight_resumes_without_losing_them() {
    for_each_seed(50, |simulation| {
        let (numbers, service) = (Numbers::below(100).every(5 * MS), Service::taking(scattered));
        let (first, _) = with_ledger(&numbers, &service);
        simulation.submit("test", checkpoints(), first.create_topology()?)?;
        let lifetime = MS * simulation.below(450) as u32;
        simulation.run_for(lifetime);
        simulation.crash_process();
        let (second, kept) = with_ledger(&numbers, &service);
        run(simulation, checkpoints(), second)?;
        assert_eq!(kept.sorted(), all_below(100));
        Ok(())
    });
}
