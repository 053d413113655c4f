//! Random windows over random events, against windows worked out by brute force.

use std::collections::{BTreeMap, BTreeSet};

use squall::testing::{Faults, Simulation, for_each_seed};
use squall::{Config, Topology, TopologyBuilder, Windows};

use crate::fixtures::{Event, FIELDS, Ledger, ListIds, Script, ms};

const EVENTS: i64 = 40;
const DISORDER: i64 = 12;

/// A key, a start, an end and ids.
type Expected = (Option<i64>, i64, i64, Vec<i64>);

#[derive(Clone, Copy, Debug)]
enum Kind {
    Time,
    Count,
    Session,
}

#[derive(Debug)]
struct Case {
    kind: Kind,
    length: i64,
    slide: i64,
    per_key: bool,
    flaky: u64,
    events: Vec<Event>,
}

impl Case {
    fn new(sim: &mut Simulation) -> Self {
        let mut below = |bound: i64| sim.below(bound as u64) as i64;
        let length = 1 + below(12);
        Self {
            kind: [Kind::Time, Kind::Count, Kind::Session][below(3) as usize],
            length,
            slide: if below(2) == 0 { length } else { 1 + below(length) },
            per_key: below(4) > 0,
            flaky: if below(3) == 0 { 31 } else { u64::MAX },
            events: (0..EVENTS).map(|id| (below(4), 3 * id - 50 - below(DISORDER))).collect(),
        }
    }

    fn topology(&self, tasks: usize, ledger: &Ledger) -> Topology {
        let (length, slide, flaky) = (self.length, self.slide, self.flaky);
        let timed = |windows: Windows| windows.event_time("time").late_stream("late");
        let windows = match self.kind {
            Kind::Time => timed(Windows::sliding(ms(length), ms(slide))),
            Kind::Session => timed(Windows::session(ms(length))),
            Kind::Count => Windows::sliding_count(length as usize, slide as usize),
        };
        let windows = if self.per_key { windows.per_key(["key"]) } else { windows };
        let mut builder = TopologyBuilder::new();
        Script::add(&mut builder, &self.events, DISORDER);
        let bolt =
            builder.set_windowed_bolt("windows", windows, move || ListIds::flaky(flaky), tasks);
        match self.per_key {
            true => bolt.fields_grouping("events", ["key"]),
            false => bolt.global_grouping("events"),
        };
        let sink = ledger.add_sink(&mut builder);
        if !matches!(self.kind, Kind::Count) {
            sink.global_grouping(("windows", "late"));
        }
        builder.create_topology().unwrap()
    }

    fn expected(&self) -> Vec<Expected> {
        let mut by_key = BTreeMap::<_, Vec<(i64, i64)>>::new();
        for (id, (key, time)) in (0..).zip(&self.events) {
            by_key.entry(self.per_key.then_some(*key)).or_default().push((*time, id));
        }
        let mut all = Vec::new();
        for (key, mut events) in by_key {
            match self.kind {
                Kind::Time => all.extend((-100..100).filter(|at| at % self.slide == 0).map(|at| {
                    let inside = events.iter().filter(|e| (at..at + self.length).contains(&e.0));
                    (key, at, at + self.length, inside.map(|e| e.1).collect::<Vec<_>>())
                })),
                Kind::Count => all.extend((1..100).map(|nth| {
                    let span = nth * self.slide - self.length..nth * self.slide;
                    let inside = (0..).zip(&events).filter(|(at, _)| span.contains(at));
                    let ids: Vec<_> = inside.map(|(_, event)| event.1).collect();
                    (key, 0, ids.len() as i64, ids)
                })),
                Kind::Session => {
                    events.sort();
                    all.extend(events.chunk_by(|a, b| b.0 - a.0 < self.length).map(|run| {
                        let end = run[run.len() - 1].0 + self.length;
                        (key, run[0].0, end, run.iter().map(|e| e.1).collect())
                    }));
                }
            }
        }
        all.retain(|window| !window.3.is_empty());
        all.iter_mut().for_each(|window| window.3.sort());
        all.sort();
        all
    }

    fn assert_exact(&self, ledger: &Ledger) {
        let fired: Vec<_> =
            ledger.fired().into_iter().map(|w| (w.key, w.start, w.end, w.ids)).collect();
        assert_eq!((fired, ledger.late()), (self.expected(), vec![]), "{self:?}");
    }
}

#[test]
fn each_tuple_is_in_exactly_the_windows_that_its_event_time_or_place_implies() {
    for_each_seed(300, |sim| {
        let (case, ledger) = (Case::new(sim), Ledger::default());
        sim.set_faults(Faults::none().delays(0.1, ms(20)));
        let topology = sim.submit("model", Config::new(), case.topology(3, &ledger))?;
        assert_eq!(sim.run(&topology)?.counts().acked, EVENTS as u64);
        case.assert_exact(&ledger);
        Ok(())
    });
}

#[test]
fn under_acks_faults_lose_no_tuple() {
    let mut replays = 0;
    for_each_seed(300, |sim| {
        let (case, ledger) = (Case::new(sim), Ledger::default());
        sim.set_faults(Faults::none().drops(0.03).crashes(0.01).delays(0.05, ms(20)));
        let config = Config::new().with_message_timeout(ms(1000));
        let topology = sim.submit("acks", config, case.topology(2, &ledger))?;
        sim.run_for(ms(300));
        sim.set_faults(Faults::none());
        replays += sim.run(&topology)?.counts().failed;
        let fired = ledger.fired();
        assert!(ledger.late().is_empty(), "a replay was taken for late in {case:?}");
        let ids: BTreeSet<_> = fired.iter().flat_map(|w| &w.ids).copied().collect();
        assert_eq!(ids, (0..EVENTS).collect(), "{case:?}");
        if let Kind::Time = case.kind {
            for (key, start, _, ids) in case.expected() {
                let alike = fired.iter().filter(|w| (w.key, w.start) == (key, start));
                let has = |id| alike.clone().any(|w| w.ids.contains(id));
                assert!(ids.iter().all(has), "the window at {start} of {case:?}");
            }
        }
        Ok(())
    });
    assert!(replays > 0);
}

#[test]
fn under_checkpoints_results_are_exact_through_faults_crashes_and_rescaling() {
    let (mut rollbacks, mut checkpoints) = (0, 0);
    for_each_seed(400, |sim| {
        let (case, ledger) = (Case::new(sim), Ledger::default());
        let config = Config::new().with_checkpoints("state").with_checkpoint_interval(ms(4));
        sim.set_faults(Faults::none().drops(0.01).crashes(0.003).delays(0.02, ms(5)));
        for tasks in [2, 5, 1] {
            let topology = sim.submit("exact", config.clone(), case.topology(tasks, &ledger))?;
            let lifetime = ms(5 + sim.below(40) as i64);
            sim.run_for(lifetime);
            sim.crash_process();
            rollbacks += topology.counts().rollbacks;
            checkpoints += topology.counts().checkpoints;
        }
        sim.set_faults(Faults::none());
        // Each failure now rolls back, and an instance that fails as often might never get ahead.
        let calm = Case { flaky: u64::MAX, ..case };
        let topology = sim.submit("exact", config, calm.topology(3, &ledger))?;
        sim.run(&topology)?;
        calm.assert_exact(&ledger);
        Ok(())
    });
    assert!(rollbacks > 0 && checkpoints > 0);
}

/// The moment that a tuple is taken cannot be seen from outside, so some moment between its
/// sending and the end must account for all its windows.
#[test]
fn late_timers_a_clock_set_back_and_an_uneven_slide_leave_processing_windows_exact() {
    const SIMULATED_EPOCH: i64 = 1_893_456_000_000;
    for_each_seed(100, |sim| {
        let (mut builder, ledger) = (TopologyBuilder::new(), Ledger::default());
        let feed = builder.set_feed("events", FIELDS);
        let windows = Windows::sliding(ms(50), ms(15));
        builder
            .set_windowed_bolt("windows", windows, || ListIds::flaky(23), 1)
            .global_grouping("events");
        ledger.add_sink(&mut builder);
        sim.set_faults(Faults::none().delays(0.2, ms(60)));
        let topology = sim.submit("clock", Config::new(), builder.create_topology()?)?;
        let now = |sim: &Simulation| SIMULATED_EPOCH + sim.elapsed().as_millis() as i64;
        let mut sent_at = Vec::new();
        for id in 0..20 {
            feed.send((0, 0, id))?;
            sent_at.push(now(sim));
            sim.set_wall_clock_back(ms(if id % 5 == 4 { 3_600_000 } else { 0 }));
            let pause = ms(sim.below(80) as i64);
            sim.run_for(pause);
        }
        sim.run_for(ms(60_000));
        let fired = ledger.fired();
        assert_eq!(topology.counts().acked, 20);
        assert!(fired.iter().all(|w| !w.partial) && fired.is_sorted_by(|a, b| a.start < b.start));
        for (id, sent_at) in (0..).zip(sent_at) {
            let starts =
                fired.iter().flat_map(|w| w.ids.iter().filter(|i| **i == id).map(|_| w.start));
            let starts: Vec<_> = starts.collect();
            let implied = |time: i64| (time - 49..=time).filter(|start| start % 15 == 0);
            let mut moments = sent_at.max(starts[0])..starts[0] + 50;
            assert!(moments.any(|time| implied(time).eq(starts.iter().copied())), "{starts:?}");
        }
        Ok(())
    });
}
