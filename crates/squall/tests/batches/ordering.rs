//! Bolts that finish in order, behind any spout.

use squall::*;

use crate::fixtures::*;

/// `in` → `part` → `ordered`, where the first attempt at batch 1 fails.
fn with_a_failure() -> (TopologyBuilder, Feed, Probe) {
    let (mut builder, ordered) = (TopologyBuilder::new(), Probe::default());
    let feed = builder.set_feed("in", ["n"]);
    Probe::default()
        .add(&mut builder, "part", 1, once_at(Call::Execute(1), || "no".into()))
        .shuffle_grouping("in");
    ordered.add(&mut builder, "ordered", 1, fine).global_grouping("part").finish_in_order();
    (builder, feed, ordered)
}

#[test]
fn later_batches_wait_for_a_replay_without_using_up_the_pending_limit() -> Outcome {
    let (builder, feed, ordered) = with_a_failure();
    let (mut simulation, _topology) = simulate(builder, Config::new().with_max_spout_pending(1))?;
    feed.send_batch(1, [(10,)])?;
    let second = feed.send_batch(2, [(20,)])?;
    simulation.run_for(10 * SECOND);
    assert_eq!((verdict(&second), ordered.finished.all()), (None, vec![]));
    feed.send_batch(1, [(10,)])?;
    simulation.run_for(SECOND);
    assert_eq!((verdict(&second), ordered.finished.all()), (Some(Ok(())), vec![(1, 10), (2, 20)]));
    Ok(())
}

#[test]
fn a_failed_batch_that_is_never_replayed_fails_later_ones_after_the_timeout() -> Outcome {
    let (builder, feed, ordered) = with_a_failure();
    let (mut simulation, _topology) = simulate(builder, Config::new())?;
    feed.send_batch(1, [(10,)])?;
    let second = feed.send_batch(2, [(20,)])?;
    simulation.run_for(33 * SECOND);
    let reason = second.wait_timeout(std::time::Duration::ZERO).unwrap().unwrap_err();
    assert_eq!(reason.kind(), FailKind::EarlierBatchFailed);
    assert_eq!(reason.message(), "batch 1 must finish first, but it failed and was not replayed");
    assert_eq!((ordered.finished.all(), ordered.live_instances()), (vec![], 0));
    Ok(())
}

#[test]
fn only_so_many_batches_wait_for_a_replay() -> Outcome {
    let (builder, feed, ordered) = with_a_failure();
    let (mut simulation, _topology) = simulate(builder, Config::new().without_message_timeouts())?;
    for batch in 1..=1500 {
        feed.send_batch(batch, [(1,)])?;
        simulation.run_for(SECOND);
        assert!(ordered.live_instances() <= 1024);
    }
    assert!(ordered.live_instances() > 0 && ordered.finished.all().is_empty());
    Ok(())
}

/// Emits batches 1 and 2 and never replays. Filling batch 1 fails if `spoils_first` is set.
#[derive(Clone)]
struct Forgetful {
    emitted: u64,
    spoils_first: bool,
    with_handler: bool,
    fails: Log<(u64, Option<FailKind>)>,
}

impl Component for Forgetful {}

impl AckHandler<u64> for Forgetful {
    fn fail(&mut self, batch: u64, reason: &FailReason) -> Outcome {
        self.fails.push((batch, Some(reason.kind())));
        Ok(())
    }
}

impl Spout for Forgetful {
    type MessageId = u64;

    fn next_tuple(&mut self, out: &mut SpoutOutputCollector<u64>) -> Result<Next, Failure> {
        while self.emitted < 2 {
            self.emitted += 1;
            out.emit_batch(self.emitted, self.emitted, |out| {
                out.emit((1,))?;
                if self.spoils_first && out.batch_id() == 1 { Err("torn".into()) } else { Ok(()) }
            })?;
        }
        Ok(Next::Done)
    }

    fn fail(&mut self, batch: u64, reason: &FailReason) -> Outcome {
        AckHandler::fail(self, batch, reason)
    }

    fn ack_handler(&mut self) -> Option<Box<dyn AckHandler<u64>>> {
        self.with_handler.then(|| Box::new(self.clone()) as _)
    }
}

#[test]
fn a_spout_that_is_done_completes_though_a_batch_failed_or_was_never_filled() {
    testing::for_each_seed(100, |simulation| {
        let (spoils_first, with_handler) = (simulation.below(2) == 0, simulation.below(2) == 0);
        let (mut builder, ordered, fails) =
            (TopologyBuilder::new(), Probe::default(), Log::default());
        let spout = Forgetful { emitted: 0, spoils_first, with_handler, fails: fails.clone() };
        builder.set_spout("in", move || spout.clone(), 1).output_fields(["n"]);
        let script = move |call| {
            if call == Call::Execute(1) && !spoils_first { Err("no".into()) } else { Ok(()) }
        };
        ordered.add(&mut builder, "ordered", 2, script).shuffle_grouping("in").finish_in_order();
        let config = Config::new().without_message_timeouts();
        let topology = simulation.submit("t", config, builder.create_topology()?)?;
        simulation.run(&topology)?;
        let both = [(1, Some(FailKind::Failed)), (2, Some(FailKind::EarlierBatchFailed))];
        assert_eq!(fails.all(), both[usize::from(spoils_first)..]);
        assert_eq!(ordered.finished.all(), []);
        Ok(())
    });
}

/// Holds the first tuple of batches 1 and 3 until the next tick, and acks all others at once.
#[derive(Default)]
struct Straggling {
    seen: Log<Option<u64>>,
    held: Vec<HeldTuple>,
}

impl Component for Straggling {}

impl Bolt for Straggling {
    fn execute(&mut self, input: Input<'_>, out: &mut OutputCollector) -> Outcome {
        if input.is_tick() {
            self.held.drain(..).for_each(|held| out.ack(held));
        } else if input.batch_id() != Some(2) && self.seen.first_time(input.batch_id()) {
            self.held.push(input.hold());
        } else {
            out.ack(input);
        }
        Ok(())
    }
}

#[test]
fn a_commit_that_timed_out_behind_a_held_tuple_never_finishes_after_a_later_batch() -> Outcome {
    let (mut builder, last) = (TopologyBuilder::new(), Probe::default());
    let feed = builder.set_feed("in", ["n"]);
    Probe::default()
        .add(&mut builder, "first", 1, once_at(Call::Execute(1), || "no".into()))
        .shuffle_grouping("in")
        .finish_in_order();
    builder
        .set_bolt("slow", Straggling::default, 1)
        .output_fields(["n"])
        .shuffle_grouping("first")
        .tick_every(60 * SECOND);
    last.add(&mut builder, "last", 1, fine).shuffle_grouping("slow").finish_in_order();
    let config = Config::new().with_max_spout_pending(10);
    let (mut simulation, _topology) = simulate(builder, config)?;
    // Batch 3 is older than the attempt at 1 that straggles, so bolts cannot forget that attempt.
    for batch in [1, 2, 3] {
        feed.send_batch(batch, [(1,)])?;
    }
    simulation.run_for(SECOND);
    let straggler = feed.send_batch(1, [(1,)])?;
    while verdict(&straggler).is_none() && simulation.elapsed() < 40 * SECOND {
        simulation.run_for(SECOND / 10);
    }
    assert_eq!(verdict(&straggler), Some(Err(FailKind::TimedOut)));
    feed.send_batch(1, [(1,)])?;
    simulation.run_for(60 * SECOND);
    assert_eq!(last.finished.all(), [(1, 0), (2, 0), (3, 0)]);
    Ok(())
}
