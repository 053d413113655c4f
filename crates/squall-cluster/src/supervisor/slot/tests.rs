use std::time::Duration;

use proptest::prelude::*;
use squall::internal::{FromWorker, Outcome, Report, ToWorker};

use super::machine::{Action, Event, Machine};
use crate::launcher::{WantedWorker, WorkerId};
use crate::supervisor::TimeLimits;

fn order(epoch: u64, drain_wait_ms: Option<u64>) -> Event {
    Event::Ordered(Some(Box::new(WantedWorker {
        id: WorkerId { epoch, ..WorkerId::default() },
        slot: None,
        package: String::new(),
        config: Default::default(),
        assignment: Default::default(),
        drain_wait_ms,
    })))
}

fn report(acked: u64) -> Event {
    let mut report = Report::default();
    report.counts.acked = acked;
    Event::Said(FromWorker::Report(Box::new(report)))
}

fn exited() -> Event {
    Event::Exited { how: "died".to_owned(), last_words: String::new() }
}

fn secs(secs: u64) -> Duration {
    Duration::from_secs(secs)
}

fn spawn(machine: &mut Machine, now: Duration) {
    assert_eq!(machine.handle(Event::Prepared, now), [Action::Spawn]);
    let actions = machine.handle(Event::Spawned { pid: 1 }, now);
    assert!(matches!(actions[..], [Action::Send(ToWorker::Assign(_))]));
}

fn running() -> Machine {
    let mut machine = Machine::new(None, TimeLimits::default());
    assert_eq!(machine.handle(order(1, None), secs(0)), [Action::Prepare]);
    spawn(&mut machine, secs(0));
    machine.handle(report(5), secs(0));
    machine
}

#[test]
fn the_first_restart_is_at_once_and_later_ones_back_off_until_a_recovery() {
    let (mut machine, mut now, mut waits) = (running(), secs(0), Vec::new());
    for _ in 0..12 {
        machine.handle(exited(), now);
        let start = machine.start_at().unwrap_or(now);
        waits.push((start - now).as_millis());
        now = start;
        machine.handle(Event::Tick, now);
        spawn(&mut machine, now);
    }
    assert_eq!(waits, [0, 100, 200, 400, 800, 1600, 3200, 6400, 12_800, 25_600, 30_000, 30_000]);
    machine.handle(report(2), now + secs(10));
    let state = machine.state(now).unwrap();
    let counts = state.report.unwrap().counts;
    assert_eq!((state.failures, counts.acked), (12, 7));
    assert_eq!(machine.handle(exited(), now + secs(10)).last(), Some(&Action::Prepare));
}

#[test]
fn a_worker_that_overruns_its_drain_is_killed_and_has_ended() {
    let mut machine = running();
    let drain = Action::Send(ToWorker::Drain { wait_ms: Some(4000) });
    assert_eq!(machine.handle(order(1, Some(4000)), secs(0)), [drain]);
    assert_eq!(machine.handle(order(1, Some(4000)), secs(9)), []);
    assert_eq!(machine.handle(Event::Tick, secs(10)), [Action::Kill]);
    machine.handle(exited(), secs(10));
    let state = machine.state(secs(10)).unwrap();
    assert_eq!((state.ended, state.report.unwrap().counts.acked), (Some(Outcome::CutShort), 5));
}

#[test]
fn a_worker_that_drains_with_its_peers_as_the_supervisor_stops_is_resumed_by_the_next() {
    let drained = || Event::Said(FromWorker::Ended(Outcome::Drained));
    let drain = Action::Send(ToWorker::Drain { wait_ms: Some(27_000) });
    // In the second, the drain came from a peer before this slot was closed.
    for (events, expected) in [
        ([Event::Closing, drained(), exited()], vec![drain]),
        ([drained(), exited(), Event::Closing], vec![]),
    ] {
        let mut machine = running();
        machine.handle(Event::PeersAreClosing, secs(0));
        let actions = events.into_iter().flat_map(|event| machine.handle(event, secs(0)));
        assert_eq!(Vec::from_iter(actions), expected);
        assert!(machine.is_closed());
        let mut next = Machine::new(machine.tenant, TimeLimits::default());
        assert_eq!(next.handle(Event::Resumed, secs(0)), [Action::Prepare]);
    }
}

#[test]
fn what_is_remembered_waits_until_nimbus_has_been_asked() {
    let remembered = || Machine::new(running().tenant, TimeLimits::default());
    assert_eq!(remembered().handle(Event::Tick, secs(99)), []);
    assert_eq!(remembered().handle(Event::Ordered(None), secs(0)), []);
    assert_eq!(remembered().handle(Event::Resumed, secs(0)), [Action::Prepare]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    /// Each step is some event that the driver could give at that moment.
    #[test]
    fn it_has_one_process_at_most_starts_none_that_is_done_and_always_closes(
        steps in prop::collection::vec((0..12, 0..8_u64), 0..200),
    ) {
        let mut machine = Machine::new(None, TimeLimits::default());
        let (mut now, mut epoch, mut spawned_for) = (secs(0), 0, 0);
        let (mut has_process, mut is_preparing, mut is_done, mut is_killed) = (false, false, false, false);
        for (kind, wait) in steps {
            now += secs(wait * wait);
            let event = match kind {
                0 | 1 => {
                    (epoch, is_done) = (epoch + 1, false);
                    if kind == 0 { Event::Ordered(None) } else { order(epoch, None) }
                }
                2 => {
                    is_done = true;
                    order(epoch, Some(1000))
                }
                3 if has_process => {
                    is_done |= spawned_for == epoch;
                    Event::Said(FromWorker::Ended(Outcome::Completed))
                }
                4 | 5 if has_process => {
                    (has_process, is_killed) = (false, false);
                    exited()
                }
                6 if has_process => report(1),
                7..=10 if std::mem::take(&mut is_preparing) => {
                    if kind == 7 { Event::Unstarted(String::new()) } else { Event::Prepared }
                }
                _ => Event::Tick,
            };
            for action in machine.handle(event, now) {
                match action {
                    Action::Prepare => prop_assert!(!std::mem::replace(&mut is_preparing, true)),
                    Action::CancelPreparation => is_preparing = false,
                    Action::Spawn => {
                        prop_assert!(!has_process && !is_done);
                        (has_process, spawned_for) = (true, epoch);
                        machine.handle(Event::Spawned { pid: 1 }, now);
                    }
                    Action::Kill => is_killed = true,
                    _ => {}
                }
            }
        }
        let mut actions = machine.handle(Event::Closing, now);
        actions.extend(machine.handle(Event::Tick, now + secs(30)));
        prop_assert_eq!(has_process, is_killed || actions.contains(&Action::Kill));
        if has_process {
            machine.handle(exited(), now + secs(30));
        }
        prop_assert!(machine.is_closed());
    }
}
