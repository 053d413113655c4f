//! Batch spouts: plans, replays, commits and the record of them.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use squall::testing::Faults;
use squall::*;

use crate::fixtures::*;

#[derive(Clone, Debug, Default, PartialEq)]
enum Event {
    Planned(u64),
    Emitted(u64),
    Committed(u64),
    #[default]
    Closed,
}

/// Transaction `n` is one tuple, 10 more than the one before it plus `drift`.
#[derive(Clone, Default)]
struct Tens {
    last: u64,
    drift: i64,
    events: Log<Event>,
}

impl Component for Tens {}

impl BatchSpout for Tens {
    type Plan = i64;

    fn plan_batch(&mut self, txid: u64, previous: Option<&i64>) -> Result<NextBatch<i64>, Failure> {
        if txid > self.last {
            return Ok(NextBatch::Done);
        }
        self.events.push(Event::Planned(txid));
        Ok(NextBatch::Ready(previous.unwrap_or(&0) + 10 + self.drift))
    }

    fn emit_batch(&mut self, plan: &i64, out: &mut BatchOutputCollector) -> Outcome {
        self.events.push(Event::Emitted(out.batch_id()));
        Ok(out.emit((*plan,))?)
    }

    fn committed(&mut self, txid: u64, _: &i64) -> Outcome {
        self.events.push(Event::Committed(txid));
        Ok(())
    }

    fn close(&mut self) -> Outcome {
        self.events.push(Event::Closed);
        Ok(())
    }
}

impl Tens {
    fn up_to(last: u64) -> Self {
        Self { last, ..Self::default() }
    }

    /// `tens` → `part` (two tasks) → `commit`, which follows the script.
    fn topology(
        &self,
        script: impl Fn(Call) -> Outcome + Send + Sync + 'static,
    ) -> (TopologyBuilder, Probe) {
        let (mut builder, commit, spout) = (TopologyBuilder::new(), Probe::default(), self.clone());
        builder.set_batch_spout("tens", move || spout.clone()).output_fields(["n"]);
        Probe::default().add(&mut builder, "part", 2, fine).shuffle_grouping("tens");
        commit.add(&mut builder, "commit", 1, script).global_grouping("part").finish_in_order();
        (builder, commit)
    }

    fn count(&self, event: Event) -> usize {
        self.events.all().iter().filter(|seen| **seen == event).count()
    }
}

const FIVE: [(u64, i64); 5] = [(1, 10), (2, 20), (3, 30), (4, 40), (5, 50)];

#[test]
fn batch_3_fails_after_4_was_processed_and_commits_still_come_in_order() -> Outcome {
    let (tens, calls) = (Tens::up_to(5), Log::default());
    let failed = AtomicBool::new(false);
    // Each batch is one tuple, so one task of `part` gets nothing of it.
    let (builder, commit) = tens.topology(move |call| {
        calls.push(Some(call));
        if call != Call::Finish(3) || failed.load(SeqCst) {
            return Ok(());
        }
        failed.store(
            calls.all().iter().filter(|call| **call == Some(Call::Execute(4))).count() == 2,
            SeqCst,
        );
        Err("no".into())
    });
    let (mut simulation, topology) = simulate(builder, Config::new())?;
    assert!(simulation.run(&topology)?.counts().failed > 0);
    assert_eq!(commit.finished.all(), FIVE);
    assert_eq!((tens.count(Event::Planned(3)), tens.count(Event::Emitted(4))), (1, 1));
    let told = tens
        .events
        .all()
        .into_iter()
        .filter(|event| matches!(event, Event::Committed(_) | Event::Closed));
    assert!(told.eq((1..=5).map(Event::Committed).chain([Event::Closed])));
    Ok(())
}

#[test]
fn four_transactions_are_in_flight_or_as_many_as_the_pending_limit() -> Outcome {
    for (config, most) in [(Config::new(), 4), (Config::new().with_max_spout_pending(7), 7)] {
        let tens = Tens::up_to(100);
        // The first commit never completes.
        let (mut builder, commit) = tens.topology(fine);
        builder
            .set_fn_bolt("stuck", |_, _| Err(Failure::transient("away")), 1)
            .shuffle_grouping("commit");
        let (mut simulation, _topology) = simulate(builder, config)?;
        simulation.run_for(60 * SECOND);
        assert_eq!(
            (tens.count(Event::Emitted(most)), tens.count(Event::Planned(most + 1))),
            (1, 0)
        );
        assert_eq!(commit.finished.all(), [(1, 10)]);
    }
    Ok(())
}

#[test]
fn a_transaction_that_keeps_failing_ends_the_run() -> Outcome {
    let tens = Tens::up_to(5);
    let (builder, commit) =
        tens.topology(|call| if call == Call::Finish(2) { Err("bad row".into()) } else { Ok(()) });
    let (mut simulation, topology) = simulate(builder, Config::new().with_transaction_retries(3))?;
    let error = simulation.run(&topology).unwrap_err().to_string();
    assert!(error.contains("transaction 2 failed 4 times") && error.contains("bad row"), "{error}");
    assert_eq!(commit.finished.all(), [(1, 10)]);
    Ok(())
}

#[test]
fn an_outage_at_a_committer_uses_up_no_retry_and_no_memory() -> Outcome {
    for call in [Call::Execute(2), Call::Finish(2)] {
        let down = Arc::new(AtomicBool::new(true));
        let is_down = down.clone();
        let (builder, commit) = Tens::up_to(5).topology(move |made| {
            if made == call && is_down.load(SeqCst) {
                Err(Failure::transient("away"))
            } else {
                Ok(())
            }
        });
        let (mut simulation, topology) =
            simulate(builder, Config::new().with_transaction_retries(0))?;
        for _ in 0..20 {
            simulation.run_for(60 * SECOND);
            assert!(commit.live_instances() <= 16, "{}", commit.live_instances());
        }
        down.store(false, SeqCst);
        simulation.run(&topology)?;
        assert_eq!(commit.finished.all(), FIVE);
    }
    Ok(())
}

#[test]
fn store_errors_are_waited_out_and_no_commit_goes_before_the_last_is_recorded() -> Outcome {
    let tens = Tens::up_to(50);
    let watched = tens.clone();
    let (builder, commit) = tens.topology(move |call| match call {
        Call::Finish(txid @ 2..) if watched.count(Event::Committed(txid - 1)) == 0 => {
            Err(Failure::fatal(format!("transaction {txid} came too soon")))
        }
        _ => Ok(()),
    });
    let (mut simulation, topology) = simulate(builder, Config::new())?;
    simulation.set_faults(Faults::none().store_errors(0.8));
    assert!(simulation.run(&topology)?.is_exact());
    assert!(topology.errors().iter().any(|error| error.to_string().contains("cannot be recorded")));
    assert!(commit.finished.all().into_iter().eq((1..=50).map(|txid| (txid, 10 * txid as i64))));
    assert_eq!(tens.count(Event::Committed(50)), 1);
    Ok(())
}

#[test]
fn a_directory_keeps_the_last_commit_and_open_plans_across_runs() -> Outcome {
    let directory = std::path::Path::new(env!("CARGO_TARGET_TMPDIR"))
        .join(format!("transactions-{}", std::process::id()));
    let run = |tens: Tens, fatal_at: u64| -> Result<_> {
        let (builder, commit) =
            tens.topology(once_at(Call::Finish(fatal_at), || Failure::fatal("stop")));
        let (cluster, config) =
            (LocalCluster::new()?, Config::new().with_state_location(&directory));
        let topology = cluster.submit("tens", config, builder.create_topology()?)?;
        Ok((topology.wait_timeout(60 * SECOND).expect("it ends").is_ok(), commit.finished.all()))
    };
    assert_eq!(run(Tens::up_to(3), 3)?, (false, FIVE[..2].to_vec()));
    // Transaction 3 is replayed as it was planned, and 4 follows from it.
    assert_eq!(run(Tens { drift: 1, ..Tens::up_to(4) }, 0)?, (true, vec![(3, 30), (4, 41)]));
    assert_eq!(run(Tens::up_to(4), 0)?, (true, vec![]));
    Ok(std::fs::remove_dir_all(&directory)?)
}

#[test]
fn a_second_run_of_the_same_name_fences_the_first() -> Outcome {
    let (mut simulation, first) = simulate(Tens::up_to(1000).topology(fine).0, Config::new())?;
    simulation.run_for(SECOND / 50);
    let (builder, commit) = Tens::up_to(100).topology(fine);
    let second = simulation.submit("t", Config::new(), builder.create_topology()?)?;
    let error = simulation.run(&first).unwrap_err().to_string();
    assert!(error.contains("another run of this topology has taken over"), "{error}");
    simulation.run(&second)?;
    assert_eq!(commit.finished.all().last(), Some(&(100, 1000)));
    Ok(())
}

#[test]
fn a_batch_spout_with_two_tasks_is_refused() -> Outcome {
    let mut builder = TopologyBuilder::new();
    builder.set_batch_spout("tens", Tens::default).output_fields(["n"]).tasks(2);
    let (mut simulation, topology) = simulate(builder, Config::new())?;
    let error = simulation.run(&topology).unwrap_err().to_string();
    assert!(error.contains("a batch spout needs one task"), "{error}");
    Ok(())
}
