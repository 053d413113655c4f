//! Tuple trees, and the one verdict that each gets.

use std::thread;

use squall::{Config, FailKind, Failure, HeldTuple, TaskId, TopologyBuilder, Unanchored};

use crate::fixtures::*;

#[test]
fn a_branching_tree_is_acked_only_with_its_last_leaf() {
    let (mut builder, verdicts) = Numbers::new(0..1).topology();
    let leaves = Log::default();
    builder.set_fn_bolt("branch", relay, 2).output_fields(["n"]).all_grouping("numbers");
    builder.set_bolt("leaf", Scripted::handing_to(&leaves).factory(), 2).all_grouping("branch");
    let run = start(Config::new(), builder);

    leaves.wait_for(4);
    for (leaf, out) in leaves.take() {
        thread::sleep(ms(20));
        assert_eq!(verdicts.acked.len(), 0);
        out.ack(leaf);
    }
    assert!(run.completion().is_exact());
    assert_eq!(verdicts.acked.all(), [0]);
}

/// Runs `roots` tuples into a bolt that joins them with `join`, and fails the one child late.
fn fail_the_child_of(
    roots: i64,
    join: fn(&[HeldTuple], &mut squall::OutputCollector) -> squall::Result<()>,
    copies: usize,
) -> Verdicts {
    let (mut builder, verdicts) = Numbers::new(0..roots).topology();
    let children = Log::default();
    let joiner = Holder::holding().on_finish(move |held, out| {
        join(held, out)?;
        held.drain(..).for_each(|parent| out.ack(parent));
        Ok(())
    });
    builder.set_fn_bolt("copy", relay, copies).output_fields(["n"]).all_grouping("numbers");
    builder.set_bolt("join", joiner.factory(), 1).global_grouping("copy");
    builder.set_bolt("leaf", Scripted::handing_to(&children).factory(), 1).global_grouping("join");
    let run = start(Config::new(), builder);

    children.wait_for(1);
    thread::sleep(ms(50));
    let (child, out) = children.take().remove(0);
    let id = child.message_id();
    assert_eq!(id.anchors().len(), roots as usize);
    assert!(id.anchors_to_ids().filter(|(_, edge)| *edge != 0).map(|it| it.0).eq(id.anchors()));
    out.fail(child, Failure::quiet("no good"));
    run.completion();
    assert_eq!(verdicts.acked.len(), 0);
    verdicts
}

#[test]
fn a_tuple_anchored_twice_to_one_parent_keeps_its_tree_open() {
    let verdicts = fail_the_child_of(1, |held, out| out.emit((&held[0], &held[0]), (0,)), 1);
    assert_eq!(verdicts.fail_kinds(), [(0, FailKind::Failed)]);
}

#[test]
fn a_child_of_two_parents_in_one_tree_keeps_it_open() {
    let verdicts = fail_the_child_of(1, |held, out| out.emit(held, (0,)), 2);
    assert_eq!(verdicts.fail_kinds(), [(0, FailKind::Failed)]);
}

#[test]
fn failing_a_child_of_two_roots_fails_both_with_the_reason() {
    let verdicts = fail_the_child_of(2, |held, out| out.emit(held, (0,)), 1);
    assert_eq!(verdicts.fail_kinds(), [(0, FailKind::Failed), (1, FailKind::Failed)]);
    for (_, reason) in verdicts.failed.all() {
        assert_eq!(reason.to_string(), r#"bolt "leaf" (task 3): no good"#);
    }
}

#[test]
fn a_tuple_dropped_without_a_verdict_fails_at_once_naming_the_bolt() {
    let (mut builder, verdicts) = Numbers::new(0..2).topology();
    let forgetful = Scripted::new(|(), input, _| {
        if input.get::<i64>("n")? == 1 {
            drop(input.hold());
        }
        Ok(())
    });
    builder.set_bolt("forgetful", forgetful.factory(), 1).shuffle_grouping("numbers");
    complete(Config::new().without_message_timeouts(), builder);

    assert_eq!(verdicts.fail_kinds(), [(0, FailKind::Dropped), (1, FailKind::Dropped)]);
    for (_, reason) in verdicts.failed.all() {
        assert_eq!((reason.component(), reason.task()), (Some("forgetful"), Some(TaskId::new(1))));
    }
}

#[test]
fn ten_threads_of_one_bolt_emit_intact_values_and_ack_each_root_once() {
    const TUPLES: i64 = 2000;
    let text = |n: i64| format!("{n}é").repeat(n as usize % 9);
    let (mut builder, verdicts) = Numbers::new(0..TUPLES).topology();
    let (jobs, (seen, record)) = (Log::default(), Log::pair());
    builder
        .set_bolt("farm", Scripted::handing_to(&jobs).factory(), 1)
        .output_fields(["n", "text"])
        .shuffle_grouping("numbers");
    let check = move |input: &squall::Tuple, _: &mut squall::BasicOutputCollector| {
        record.push((input.get::<i64>("n")?, input.get::<String>("text")?));
        Ok(())
    };
    builder.set_fn_bolt("check", check, 3).fields_grouping("farm", ["n"]);
    let run = start(Config::new().with_queue_bytes(1024), builder);

    jobs.wait_for(TUPLES as usize);
    let mut jobs = jobs.take();
    thread::scope(|threads| {
        for _ in 0..10 {
            let share = jobs.split_off(jobs.len() - TUPLES as usize / 10);
            threads.spawn(move || {
                for (input, out) in share {
                    let n: i64 = input.get("n").unwrap();
                    out.emit(&input, (n, text(n))).unwrap();
                    out.ack(input);
                }
            });
        }
    });
    assert!(run.completion().is_exact());
    assert_eq!(seen.sorted(), Vec::from_iter((0..TUPLES).map(|n| (n, text(n)))));
    assert_eq!(verdicts.acked.sorted(), Vec::from_iter(0..TUPLES));
}

#[test]
fn a_handle_cannot_emit_once_its_task_has_ended() {
    let (mut builder, _) = Numbers::new(0..1).untracked().topology();
    let held = Log::default();
    builder.set_bolt("late", Scripted::handing_to(&held).factory(), 1).shuffle_grouping("numbers");
    complete(Config::new(), builder);

    let (_, out) = held.take().remove(0);
    assert_eq!(out.emit(Unanchored, (1,)).unwrap_err().kind(), squall::ErrorKind::Stopped);
}

#[test]
fn the_failure_of_an_unanchored_child_reaches_no_spout_and_counts_as_lost() {
    let (mut builder, verdicts) = Numbers::new(0..5).topology();
    let cut = Scripted::new(|(), input, out| {
        out.emit(Unanchored, &*input)?;
        out.ack(input);
        Ok(())
    });
    builder.set_bolt("cut", cut.factory(), 1).shuffle_grouping("numbers");
    builder.set_fn_bolt("refuse", |_, _| Err(Failure::quiet("no")), 1).shuffle_grouping("cut");
    let completion = complete(Config::new(), builder);

    assert_eq!(verdicts.acked.sorted(), [0, 1, 2, 3, 4]);
    assert_eq!((completion.counts().lost, completion.is_exact()), (5, false));
}

#[test]
fn without_acking_a_spout_hears_only_acks() {
    let (mut builder, verdicts) = Numbers::new(0..3).topology();
    builder.set_fn_bolt("refuse", |_, _| Err(Failure::quiet("no")), 1).shuffle_grouping("numbers");
    let counts = complete(Config::new().without_acking(), builder).counts();

    assert_eq!(verdicts.acked.all(), [0, 1, 2]);
    assert_eq!((counts.failed, counts.lost), (0, 3));
}

#[test]
fn a_tuple_that_nobody_subscribes_to_is_acked() {
    let (builder, verdicts) = Numbers::new(0..3).topology();
    complete(Config::new(), builder);
    assert_eq!(verdicts.acked.all(), [0, 1, 2]);
}

#[test]
fn a_child_of_two_spouts_acks_each_in_its_own_spout() {
    let mut builder = TopologyBuilder::new();
    let left = Numbers::new(0..2).add_as("left", &mut builder);
    let right = Numbers::new(10..12).add_as("right", &mut builder);
    let join = Holder::holding().on_finish(|held, out| {
        out.emit(&*held, (held.len(),))?;
        held.drain(..).for_each(|parent| out.ack(parent));
        Ok(())
    });
    let seen = Log::default();
    builder.set_bolt("join", join.factory(), 1).global_grouping("left").global_grouping("right");
    builder.set_fn_bolt("sink", sink(&seen), 1).global_grouping("join");
    complete(Config::new(), builder);

    assert_eq!(seen.all(), [4]);
    assert_eq!((left.acked.sorted(), right.acked.sorted()), (vec![0, 1], vec![10, 11]));
}

/// Passes each tuple out of its topology.
struct Export(std::sync::mpsc::Sender<squall::HeldTuple>);

impl squall::Component for Export {}

impl squall::Bolt for Export {
    fn execute(
        &mut self,
        input: squall::Input<'_>,
        _: &mut squall::OutputCollector,
    ) -> Result<(), squall::Failure> {
        Ok(self.0.send(input.hold()).map_err(|_| "nobody listens")?)
    }
}

#[test]
fn a_tuple_acked_through_another_topologys_handle_completes_its_own_tree()
-> Result<(), squall::Failure> {
    use std::sync::mpsc::channel;
    let (deadline, cluster) = (std::time::Duration::from_secs(20), squall::LocalCluster::new()?);
    let ((tuples, exported), (handles, handle)) = (channel(), channel());
    let mut feeds = Vec::new();
    for (name, tasks) in [("small", 1), ("wide", 8)] {
        let (mut builder, tuples, handles) =
            (squall::TopologyBuilder::new(), tuples.clone(), handles.clone());
        let export = move |context: &squall::TopologyContext| {
            if context.topology_name() == "small" {
                handles.send(context.collector_handle())?;
            }
            Ok(Export(tuples.clone()))
        };
        feeds.push(builder.set_feed("source", ["n"]));
        builder.set_bolt("export", export, tasks).shuffle_grouping("source");
        cluster.submit(name, squall::Config::new(), builder.create_topology()?)?;
    }
    let receipt = feeds[1].send((1,))?;
    handle.recv_timeout(deadline)?.ack(exported.recv_timeout(deadline)?);
    assert_eq!(receipt.wait_timeout(deadline), Some(Ok(())));
    Ok(())
}
