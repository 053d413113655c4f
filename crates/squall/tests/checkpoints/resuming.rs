//! Stopping, starting again and taking over.

use std::time::Duration;

use squall::testing::Simulation;
use squall::{BasicBolt, BasicOutputCollector, Component, Config, Ending, LocalCluster};
use squall::{TimeDomain, Timer, Tuple};

use crate::fixtures::{Counting, Database, FIELDS, Outcome, Place, Source};
use crate::fixtures::{assert_mentions, eventually, ms, outcome_of};

#[test]
fn a_kill_and_a_resume_commit_what_an_undisturbed_run_does() -> Outcome {
    let undisturbed = Counting::new();
    Place::new().run(undisturbed.builder(2))?;
    assert_eq!(undisturbed.database.visible(), undisturbed.expected());

    let (place, job) = (Place::new(), Counting::new());
    assert_eq!(job.run_up_to(&place, 2, 15).ending(), Ending::Drained);
    assert_eq!(job.database.visible().len(), 60, "what finish emits at a kill is not committed");
    assert!(place.run(job.builder(2))?.is_exact());
    assert_eq!(job.database.visible(), undisturbed.database.visible());
    Ok(())
}

/// The case of STORM-2962.
#[test]
fn counts_survive_a_crash_after_a_commit_and_going_from_2_tasks_to_5_to_1() -> Outcome {
    let (place, job) = (Place::new(), Counting::new());
    job.database.crash_after_next_commit();
    assert_eq!(job.run_up_to(&place, 2, 10).counts().rollbacks, 1);
    job.run_up_to(&place, 5, 25);
    place.run(job.builder(1))?;
    assert!(job.database.repeated_commits() > 0);
    assert_eq!(job.database.visible(), job.expected());
    Ok(())
}

#[test]
fn counts_follow_their_keys_through_rebalances() -> Outcome {
    let (place, job) = (Place::new(), Counting::new());
    job.source.arrive_up_to(0);
    let topology = place.start(job.builder(2));
    for (offset, tasks) in [(10, 5), (25, 1)] {
        let records = job.source.arrive_up_to(offset);
        eventually(|| job.database.visible().len() >= records - 8);
        place.cluster.rebalance("job", [("source", tasks), ("count", tasks)])?;
    }
    job.source.arrive_up_to(40);
    assert!(outcome_of(&topology)?.is_exact());
    assert_eq!(job.database.visible(), job.expected());
    Ok(())
}

#[test]
fn the_death_of_any_worker_is_one_rollback() -> Outcome {
    for victim in 0..3 {
        let (job, mut simulation) = (Counting::new(), Simulation::new(1));
        job.source.arrive_up_to(10);
        simulation.set_workers(3);
        let config = Config::new().with_checkpoints("simulated");
        let topology = simulation.submit("job", config, job.builder(3).create_topology()?)?;
        simulation.run_for(ms(1500));
        simulation.crash_worker(&topology, victim);
        job.source.arrive_up_to(40);
        assert_eq!(simulation.run(&topology)?.counts().rollbacks, 1);
        assert_eq!(job.database.visible(), job.expected());
    }
    Ok(())
}

#[test]
fn a_run_after_completion_commits_nothing_twice() -> Outcome {
    let (place, job) = (Place::new(), Counting::new());
    for tasks in [2, 2, 3] {
        assert_eq!(place.run(job.builder(tasks))?.ending(), Ending::Completed);
        assert_eq!(job.database.visible(), job.expected());
    }
    Ok(())
}

#[test]
fn an_inactive_topology_touches_nothing_until_it_is_activated_and_then_takes_over() -> Outcome {
    let (place, job, standby) = (Place::new(), Counting::new(), LocalCluster::with_threads(1)?);
    job.source.arrive_up_to(10);
    let old = place.start(job.builder(2));
    eventually(|| old.counts().checkpoints > 0);
    let new = standby.submit_inactive("job", place.config(), job.builder(3).create_topology()?)?;
    let so_far = old.counts().checkpoints;
    eventually(|| old.counts().checkpoints > so_far + 5);

    new.activate()?;
    assert_mentions(outcome_of(&old).unwrap_err(), &["has taken over"]);
    job.source.arrive_up_to(40);
    outcome_of(&new)?;
    assert_eq!(job.database.visible(), job.expected());
    Ok(())
}

#[test]
fn a_topology_that_is_killed_while_inactive_writes_nothing() -> Outcome {
    let (place, topology) = (Place::new(), Counting::new().builder(1).create_topology()?);
    let topology = place.cluster.submit_inactive("job", place.config(), topology)?;
    assert_eq!(topology.kill(Duration::from_secs(20))?.ending(), Ending::Drained);
    assert!(place.files().is_empty());
    Ok(())
}

#[test]
fn a_run_that_was_taken_over_from_does_not_take_it_back_by_rolling_back() -> Outcome {
    let (mut simulation, source) = (Simulation::new(1), Source::new(5));
    let config = Config::new().with_checkpoints("simulated");
    source.arrive_up_to(0);
    let mut builder = source.builder(1);
    builder.set_fn_bolt("old", |_, _| Err("broken".into()), 1).shuffle_grouping("source");
    let old = simulation.submit("job", config.clone(), builder.create_topology()?)?;
    simulation.run_for(ms(100));
    let new = simulation.submit("job", config, source.builder(1).create_topology()?)?;
    simulation.run_for(ms(100));

    source.arrive_up_to(1);
    assert_mentions(simulation.run(&old).unwrap_err(), &["has taken over"]);
    assert_eq!(old.counts().rollbacks, 1);
    source.arrive_up_to(5);
    assert_eq!(simulation.run(&new)?.ending(), Ending::Completed);
    Ok(())
}

/// Emits each row a minute later, and keeps nothing but timers.
struct Reminder;

impl Component for Reminder {}

impl BasicBolt for Reminder {
    fn execute(&mut self, input: &Tuple, out: &mut BasicOutputCollector) -> Outcome {
        let due = out.processing_time() + 60_000 + 1000 * input.get::<i64>("value")?;
        Ok(out.set_timer(input.value("key")?, TimeDomain::Processing, due)?)
    }

    fn on_timer(&mut self, timer: &Timer, out: &mut BasicOutputCollector) -> Outcome {
        Ok(out.emit((timer.key(), 0))?)
    }
}

#[test]
fn processing_time_timers_outlive_a_crash_and_a_rescale_and_fire_once() -> Outcome {
    let (mut simulation, source) = (Simulation::new(1), Source::new(6));
    let (database, records) = (Database::default(), source.arrive_up_to(5));
    for (tasks, seconds, fired) in [(2, 10, 0), (3, 100, records), (1, 100, records)] {
        let mut builder = source.builder(1);
        builder
            .set_basic_bolt("remind", || Reminder, tasks)
            .output_fields(FIELDS)
            .fields_grouping("source", ["key"]);
        builder.set_basic_bolt("sink", database.sink(), 1).shuffle_grouping("remind");
        let config = Config::new().with_checkpoints("simulated");
        simulation.submit("job", config, builder.create_topology()?)?;
        simulation.run_for(Duration::from_secs(seconds));
        simulation.crash_process();
        assert_eq!(database.visible().len(), fired);
    }
    Ok(())
}
