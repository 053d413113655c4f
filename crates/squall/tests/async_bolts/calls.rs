//! What becomes of a tuple for each way that its call can end, and how many calls overlap.

use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use squall::testing::{Simulation, for_each_seed};
use squall::{Config, FailKind, Failure};

use crate::fixtures::*;

#[test]
fn calls_overlap_up_to_the_concurrency_and_no_further() {
    for_each_seed(20, |simulation| {
        let service = Service::taking(|_| SECOND);
        let (builder, seen) = pipeline(&Numbers::below(80), &service);
        let counts = run(simulation, Config::new(), builder)?.counts();
        assert_eq!((counts.acked, counts.failed), (80, 0));
        assert_eq!(seen.sorted(), all_below(80));
        assert_eq!(service.most_in_flight.load(SeqCst), 8);
        assert!(simulation.elapsed() < 12 * SECOND, "{simulation:?}");
        Ok(())
    });
}

#[test]
fn tuples_of_one_key_keep_their_order_only_if_asked() {
    for_each_seed(20, |simulation| {
        let unordered = Service::taking(scattered);
        let (builder, seen) = pipeline(&Numbers::below(200), &unordered);
        run(simulation, Config::new(), builder)?;
        assert!(!is_in_key_order(&seen.all()));

        let ordered = Service::taking(scattered).in_key_order();
        let (builder, seen) = pipeline(&Numbers::below(200), &ordered);
        run(simulation, Config::new(), builder)?;
        assert!(is_in_key_order(&seen.all()), "{:?}", seen.all());
        assert_eq!(seen.sorted(), all_below(200));
        assert_eq!(ordered.most_in_flight.load(SeqCst), KEYS as usize);
        Ok(())
    });
}

#[test]
fn a_slow_key_holds_up_no_other_and_its_line_does_not_time_out() {
    let service = Service::taking(|n| if n % KEYS == 0 { 20 * SECOND } else { MS }).in_key_order();
    let (builder, seen) = pipeline(&Numbers::below(100), &service);
    let counts = run(&mut Simulation::new(0), Config::new(), builder).unwrap().counts();
    assert_eq!((counts.acked, counts.failed), (100, 0));
    assert!(seen.all()[..80].iter().all(|n| n % KEYS != 0), "{:?}", seen.all());
}

#[test]
fn an_error_fails_its_own_tuple_and_discards_its_emits() {
    let numbers = Numbers::below(20);
    let service = Service::taking(scattered)
        .in_key_order()
        .answering(|n, _| if n == 7 { Err("no such row".into()) } else { Ok(()) });
    let (builder, seen) = pipeline(&numbers, &service);
    let counts = run(&mut Simulation::new(0), Config::new(), builder).unwrap().counts();
    assert_eq!((counts.acked, counts.restarts), (19, 0));
    assert!(!seen.all().contains(&7));
    let [(7, reason)] = &numbers.failures.all()[..] else { panic!("{:?}", numbers.failures.all()) };
    assert_eq!((reason.component(), reason.message()), (Some("service"), "no such row"));
}

#[test]
fn emits_are_anchored_so_a_failure_downstream_reaches_the_spout() {
    let numbers = Numbers::below(3);
    let (mut builder, _) = pipeline(&numbers, &Service::taking(scattered));
    builder.set_fn_bolt("picky", |_, _| Err("no".into()), 1).shuffle_grouping("service");
    let counts = run(&mut Simulation::new(0), Config::new(), builder).unwrap().counts();
    assert_eq!((counts.acked, counts.failed), (0, 3));
    assert!(numbers.failures.all().iter().all(|(_, why)| why.component() == Some("picky")));
}

#[test]
fn a_call_that_never_returns_fails_with_a_reason_and_frees_its_slot() {
    for (timeout, said) in [(None, "within 30s"), (Some(2 * SECOND), "within 2s")] {
        let numbers = Numbers::below(10);
        let hangs_once = Service::taking(|n| if n == 3 { Duration::MAX } else { MS });
        let service = Service { concurrency: 1, timeout, ..hangs_once };
        let (builder, seen) = pipeline(&numbers, &service);
        let config = Config::new().with_max_spout_pending(1);
        run(&mut Simulation::new(0), config, builder).unwrap();
        assert_eq!(seen.all(), [0, 1, 2, 4, 5, 6, 7, 8, 9]);
        let [(3, reason)] = &numbers.failures.all()[..] else { panic!() };
        assert_eq!(reason.component(), Some("service"));
        assert!(reason.message().contains(&format!("execute did not return {said}")), "{reason}");
    }
}

#[test]
fn a_call_may_outlast_the_message_timeout_if_its_own_allows() {
    let service = Service { timeout: Some(200 * SECOND), ..Service::taking(|_| 100 * SECOND) };
    let (builder, _) = pipeline(&Numbers::below(4), &service);
    let counts = run(&mut Simulation::new(0), Config::new(), builder).unwrap().counts();
    assert_eq!((counts.acked, counts.failed), (4, 0));
}

#[test]
fn a_panic_fails_all_that_the_task_holds_and_restarts_it() {
    let numbers = Numbers::below(12);
    let service = Service::taking(|n| if n == 2 { SECOND } else { 5 * SECOND })
        .answering(|n, _| if n == 2 { panic!("two is too much") } else { Ok(()) });
    let (builder, seen) = pipeline(&numbers, &service);
    let counts = run(&mut Simulation::new(0), Config::new(), builder).unwrap().counts();
    assert_eq!((counts.failed, counts.restarts), (8, 1));
    assert_eq!(seen.sorted(), [8, 9, 10, 11]);
    for (_, reason) in numbers.failures.all() {
        assert_eq!(reason.kind(), FailKind::Panicked);
        assert!(reason.message().contains("two is too much"), "{reason}");
    }
}

#[test]
fn a_fatal_failure_ends_the_topology() {
    let service = Service::taking(scattered).answering(|_, _| Err(Failure::fatal("bad password")));
    let (builder, _) = pipeline(&Numbers::below(5), &service);
    let error = run(&mut Simulation::new(0), Config::new(), builder).unwrap_err();
    assert!(error.to_string().contains("bad password"), "{error}");
}

#[test]
fn an_emit_that_disagrees_with_the_declaration_ends_the_topology() {
    let mut builder = squall::TopologyBuilder::new();
    builder.set_spout("numbers", Numbers::below(5).factory(), 1);
    Service::taking(scattered).add_to(&mut builder, 1).output_fields(["n"]);
    let error = run(&mut Simulation::new(0), Config::new(), builder).unwrap_err();
    assert!(error.to_string().contains("emitted 2 values"), "{error}");
}

#[test]
fn settings_that_cannot_work_stop_the_start() {
    let usual = Service::taking(scattered);
    let cases = [
        (Service { concurrency: 0, ..usual.clone() }, "concurrency is 0"),
        (Service { ordered_by: Some("user"), ..usual }, "ordered_by \"user\""),
    ];
    for (service, complaint) in cases {
        let (builder, _) = pipeline(&Numbers::below(5), &service);
        let error = run(&mut Simulation::new(0), Config::new(), builder).unwrap_err().to_string();
        assert!(error.contains("could not start") && error.contains(complaint), "{error}");
    }
}
