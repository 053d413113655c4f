//! The reconciler under seeded faults. `SQUALL_SEED=N` runs one seed.

mod world;

use std::collections::BTreeSet;

use squall::internal::Stage;

use crate::launcher::WorkerId;
use crate::record::Phase;
use world::{CRASHES, FINITE, GOOD, HANGS, World, revision};

fn for_each_seed(seeds: u64, test: impl Fn(&mut World)) {
    let only = std::env::var("SQUALL_SEED").ok().map(|seed| seed.parse().unwrap());
    for seed in only.map_or(0..seeds, |seed| seed..seed + 1) {
        let run = std::panic::AssertUnwindSafe(|| test(&mut World::new(seed)));
        assert!(std::panic::catch_unwind(run).is_ok(), "replay with SQUALL_SEED={seed}");
    }
}

fn pass(world: &mut World, seconds: u32) {
    (0..seconds).for_each(|_| world.turn());
}

/// The workers that run, on machines that can be reached.
fn running(world: &World) -> BTreeSet<WorkerId> {
    let machines = world.machines.iter().filter(|machine| machine.is_reachable);
    let states = machines.flat_map(|machine| machine.workers.values().map(|(_, state)| state));
    let runs =
        states.filter(|state| state.report.as_ref().is_some_and(|r| r.stage == Stage::Running));
    runs.map(|state| state.id.clone()).collect()
}

fn start(world: &mut World, package: &str, workers: usize) -> BTreeSet<WorkerId> {
    pass(world, 40);
    world.submit("a", revision(package, workers));
    pass(world, 9);
    assert_eq!(running(world).len(), workers);
    running(world)
}

/// Nothing is half done, what the records ask for runs, and nothing else is left.
fn assert_at_rest(world: &World) {
    let mut wanted = BTreeSet::new();
    for record in world.stored().iter().filter(|record| !record.has_completed()) {
        assert_eq!((&record.phase, &*record.revision.package), (&Phase::Running, GOOD));
        wanted.extend((0..record.revision.workers).map(|index| record.worker_id(index)));
    }
    assert_eq!(running(world), wanted);
    assert_eq!(world.machines.iter().map(|m| m.workers.len()).sum::<usize>(), wanted.len());
}

#[test]
fn whatever_happens_the_cluster_comes_to_rest() {
    for_each_seed(40, |world| {
        world.deaths = 10;
        for _ in 0..200 {
            let name = ["a", "b", "c"][world.below(3) as usize];
            let (workers, machine) = (1 + world.below(4) as usize, world.below(3) as usize);
            match world.below(30) {
                0..=3 => world.submit(name, revision(GOOD, workers)),
                4 => world.submit(name, revision(FINITE, workers)),
                5..=6 => world.replace(name, revision(GOOD, workers)),
                7 => world.replace(name, revision(CRASHES, workers)),
                8 => world.replace(name, revision(HANGS, workers)),
                9 => world.kill(name),
                10 => world.kill_master(),
                11 => world.machines[machine].is_reachable = false,
                12..=14 => world.machines[machine].is_reachable = true,
                15 => world.machines[machine].workers.clear(),
                _ => {}
            }
            world.turn();
        }
        world.deaths = 0;
        world.machines.iter_mut().for_each(|machine| machine.is_reachable = true);
        pass(world, 100);
        assert_at_rest(world);
    });
}

#[test]
fn new_masters_restart_no_worker() {
    for_each_seed(20, |world| {
        let before = start(world, GOOD, 4);
        for seconds in [1, 2, 3, 20] {
            world.kill_master();
            pass(world, seconds);
            assert_eq!(running(world), before);
        }
    });
}

#[test]
fn only_the_workers_of_a_dead_node_move() {
    for_each_seed(20, |world| {
        world.is_elastic = false;
        let before = start(world, GOOD, 3);
        world.machines[1].is_reachable = false;
        pass(world, 15);
        assert_eq!((running(world).len(), running(world).intersection(&before).count()), (3, 2));
        world.machines[1].is_reachable = true;
        pass(world, 5);
        assert_at_rest(world);
    });
}

#[test]
fn workers_with_nowhere_to_go_are_taken_back_as_they_are() {
    for_each_seed(10, |world| {
        let before = start(world, GOOD, 9);
        world.machines[1].is_reachable = false;
        pass(world, 15);
        world.machines[1].is_reachable = true;
        pass(world, 15);
        assert_eq!(running(world), before);
    });
}

#[test]
fn a_change_ends_rightly_at_whichever_write_the_master_dies() {
    for (package, workers_after) in [(GOOD, 4), (CRASHES, 2), (HANGS, 2)] {
        for_each_seed(20, |world| {
            start(world, GOOD, 2);
            world.replace("a", revision(package, 4));
            world.deaths = 30;
            pass(world, 12);
            world.deaths = 0;
            pass(world, 70);
            assert_at_rest(world);
            let record = &world.stored()[0];
            assert_eq!(record.seats.len(), workers_after);
            assert_eq!(record.rolled_back.is_some(), package != GOOD);
        });
    }
}

#[test]
fn completion_is_recorded_though_it_came_while_there_was_no_master() {
    for_each_seed(20, |world| {
        start(world, FINITE, 2);
        for _ in 0..20 {
            world.kill_master();
            world.turn();
        }
        pass(world, 40);
        assert!(world.stored()[0].has_completed());
        assert_at_rest(world);
    });
}
