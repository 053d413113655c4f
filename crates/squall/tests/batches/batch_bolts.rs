//! Batches that finish in any order.

use squall::*;

use crate::fixtures::*;

/// `in` → `part` (three tasks) → `total`.
fn two_stages(
    script: impl Fn(Call) -> Outcome + Send + Sync + 'static,
) -> (TopologyBuilder, Feed, Probe, Probe) {
    let (mut builder, part, total) = (TopologyBuilder::new(), Probe::default(), Probe::default());
    let feed = builder.set_feed("in", ["n"]);
    part.add(&mut builder, "part", 3, script).shuffle_grouping("in");
    total.add(&mut builder, "total", 1, fine).global_grouping("part");
    (builder, feed, part, total)
}

#[test]
fn every_task_finishes_each_request_once_even_an_empty_one() -> Outcome {
    for config in [Config::new(), Config::new().without_acking()] {
        let (builder, feed, part, total) = two_stages(fine);
        let cluster = LocalCluster::new()?;
        cluster.submit("requests", config, builder.create_topology()?)?;
        for (id, size) in [(7, 10_000), (3, 1), (9, 0)] {
            let receipt = feed.send_batch(id, (0..size).map(|_| (2,)))?;
            assert_eq!(receipt.wait_timeout(60 * SECOND), Some(Ok(())));
            assert_eq!(total.finished.all().last(), Some(&(id, 2 * size)));
        }
        assert_eq!((part.finished.all().len(), total.finished.all().len()), (9, 3));
    }
    Ok(())
}

#[test]
fn plain_bolts_pass_the_batch_along_and_see_its_id() -> Outcome {
    let (mut builder, total, ids) = (TopologyBuilder::new(), Probe::default(), Log::default());
    let (feed, seen) = (builder.set_feed("in", ["n"]), ids.clone());
    let double = move |input: &Tuple, out: &mut BasicOutputCollector| {
        seen.push(input.batch_id());
        if input.batch_id().is_some() {
            out.emit((2 * input.get::<i64>(0)?,))?;
        }
        Ok(())
    };
    builder.set_fn_bolt("double", double, 1).output_fields(["n"]).shuffle_grouping("in");
    total.add(&mut builder, "total", 1, fine).global_grouping("double");
    feed.send_batch(5, [(1,), (2,)])?;
    feed.send((100,))?;
    feed.close();
    let (mut simulation, topology) = simulate(builder, Config::new())?;
    assert!(simulation.run(&topology)?.is_exact());
    assert_eq!(ids.all(), [Some(5), Some(5), None]);
    assert_eq!(total.finished.all(), [(5, 6)]);
    Ok(())
}

#[test]
fn any_error_fails_the_batch_and_a_replay_starts_afresh() -> Outcome {
    let failures: [(fn() -> Failure, FailKind); 3] = [
        (|| "no".into(), FailKind::Failed),
        (|| Failure::transient("away"), FailKind::Transient),
        (|| std::panic::resume_unwind(Box::new("planned")), FailKind::Panicked),
    ];
    for (failure, kind) in failures {
        for call in [Call::Execute(1), Call::Finish(1)] {
            for config in [Config::new(), Config::new().without_acking()] {
                let (builder, feed, part, total) = two_stages(once_at(call, failure));
                let (mut simulation, _topology) = simulate(builder, config)?;
                let first = feed.send_batch(1, [(1,); 9])?;
                simulation.run_for(SECOND);
                assert_eq!((verdict(&first), total.finished.all()), (Some(Err(kind)), vec![]));
                assert_eq!((part.live_instances(), total.live_instances()), (0, 0));

                let replay = feed.send_batch(1, [(1,); 9])?;
                simulation.run_for(SECOND);
                assert_eq!((verdict(&replay), total.finished.all()), (Some(Ok(())), vec![(1, 9)]));
            }
        }
    }
    Ok(())
}

#[test]
fn a_plain_bolt_is_retried_in_an_outage_only_if_it_has_not_emitted() -> Outcome {
    for (emits_first, outcome, finished) in
        [(false, Ok(()), vec![(1, 5)]), (true, Err(FailKind::Transient), vec![])]
    {
        let (mut builder, total, calls) =
            (TopologyBuilder::new(), Probe::default(), Log::default());
        let feed = builder.set_feed("in", ["n"]);
        let relay = move |_: &Tuple, out: &mut BasicOutputCollector| {
            let away = calls.first_time(true);
            if emits_first || !away {
                out.emit((5,))?;
            }
            if away { Err(Failure::transient("away")) } else { Ok(()) }
        };
        builder.set_fn_bolt("relay", relay, 1).output_fields(["n"]).shuffle_grouping("in");
        total.add(&mut builder, "total", 1, fine).global_grouping("relay");
        let receipt = feed.send_batch(1, [(5,)])?;
        simulate(builder, Config::new())?.0.run_for(SECOND);
        assert_eq!((verdict(&receipt), total.finished.all()), (Some(outcome), finished));
    }
    Ok(())
}

#[test]
fn a_kill_in_mid_flight_drains_or_else_fails_the_batch_unfinished() -> Outcome {
    for (stuck, ending, outcome) in
        [(false, Ending::Drained, Ok(())), (true, Ending::CutShort, Err(FailKind::Stopped))]
    {
        let (mut builder, total, calls) =
            (TopologyBuilder::new(), Probe::default(), Log::default());
        let feed = builder.set_feed("in", ["n"]);
        let slow = move |_: &Tuple, out: &mut BasicOutputCollector| {
            calls.push(true);
            if calls.all().len() > 1 && (stuck || calls.all().len() < 10) {
                return Err(Failure::transient("away"));
            }
            Ok(out.emit((1,))?)
        };
        builder.set_fn_bolt("slow", slow, 1).output_fields(["n"]).shuffle_grouping("in");
        total.add(&mut builder, "total", 1, fine).global_grouping("slow");
        let receipt = feed.send_batch(1, [(1,); 3])?;
        let (mut simulation, topology) = simulate(builder, Config::new())?;
        simulation.run_for(SECOND);
        assert_eq!((verdict(&receipt), total.live_instances()), (None, 1));
        assert_eq!(simulation.kill(&topology, 30 * SECOND)?.ending(), ending);
        assert_eq!((verdict(&receipt), total.live_instances()), (Some(outcome), 0));
        assert_eq!(total.finished.all(), if stuck { vec![] } else { vec![(1, 3)] });
    }
    Ok(())
}

#[test]
fn a_tuple_in_no_batch_ends_the_run_with_the_fix() -> Outcome {
    let (builder, feed, ..) = two_stages(fine);
    feed.send((1,))?;
    let (mut simulation, topology) = simulate(builder, Config::new())?;
    let error = simulation.run(&topology).unwrap_err().to_string();
    assert!(error.contains("is in no batch; emit it inside emit_batch"), "{error}");
    Ok(())
}

#[test]
fn a_feed_refuses_a_batch_with_a_wrong_tuple_whole() -> Outcome {
    let (builder, feed, part, _) = two_stages(fine);
    let error = feed.send_batch(1, [values![1], values![1, 2]]).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidEmit);
    feed.close();
    let (mut simulation, topology) = simulate(builder, Config::new())?;
    assert_eq!((simulation.run(&topology)?.counts().emitted, part.finished.all()), (0, vec![]));
    Ok(())
}

#[test]
fn graphs_that_cannot_have_batches_are_refused_with_the_reason() {
    let refusal = |builder, config| simulate(builder, config).unwrap_err().to_string();

    let error = refusal(two_stages(fine).0, Config::new().with_checkpoints("unused"));
    assert!(
        error.contains(r#""part" is a batch bolt, and batches are replayed by acks"#),
        "{error}"
    );

    let (mut builder, ..) = two_stages(fine);
    builder.set_fn_bolt("plain", |_, _| Ok(()), 1).shuffle_grouping("in").finish_in_order();
    let error = refusal(builder, Config::new());
    assert!(error.contains(r#""plain" is not a batch bolt, so it cannot finish"#), "{error}");

    let (mut builder, _, probe, _) = two_stages(fine);
    probe.add(&mut builder, "loop", 1, fine).shuffle_grouping("in").shuffle_grouping("loop");
    let error = refusal(builder, Config::new());
    assert!(error.contains(r#"the cycle through ["loop"] leads to a batch bolt"#), "{error}");
}
