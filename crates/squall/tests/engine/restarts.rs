//! Panics, which restart one task.

use squall::{AckHandler, BasicOutputCollector, Component, Config, FailKind, Failure, Next};
use squall::{Spout, SpoutOutputCollector, TopologyBuilder, Tuple};

use crate::fixtures::*;

#[test]
fn a_panic_fails_what_the_task_holds_and_a_new_instance_takes_the_rest() {
    let (mut builder, verdicts) = Numbers::new(0..6).topology();
    let (cleanups, cleanup) = Tally::pair();
    let fragile = Holder::new(|held, input, _| {
        assert!(input.get::<i64>("n")? != 2, "cannot bear a two");
        held.push(input.hold());
        Ok(())
    })
    .on_finish(|held, out| {
        held.drain(..).for_each(|tuple| out.ack(tuple));
        Ok(())
    })
    .on_cleanup(move || {
        cleanup.bump();
        Ok(())
    });
    builder.set_bolt("fragile", fragile.factory(), 1).shuffle_grouping("numbers");
    let completion = complete(Config::new(), builder);

    assert_eq!(verdicts.fail_kinds(), [0, 1, 2].map(|n| (n, FailKind::Panicked)));
    for (_, reason) in verdicts.failed.all() {
        assert_mentions(reason, &[r#"bolt "fragile""#, "cannot bear a two"]);
    }
    assert_eq!(verdicts.acked.sorted(), [3, 4, 5]);
    assert_eq!((completion.counts().restarts, cleanups.get()), (1, 1));
}

#[test]
fn a_panic_loses_one_untracked_tuple_spares_the_executors_other_task_and_is_reported() {
    let (mut builder, _) = Numbers::new(0..100).untracked().topology();
    let (totals, record) = Log::<i64>::pair();
    let counter = Scripted::new(|count: &mut i64, input, _| {
        assert!(input.get::<i64>("n")? != 20);
        *count += 1;
        Ok(())
    })
    .on_finish(move |count, _| {
        record.push(*count);
        Ok(())
    });
    builder.set_bolt("count", counter.factory(), 1).tasks(2).shuffle_grouping("numbers");
    let completion = complete(Config::new(), builder);

    assert_eq!(totals.sorted(), [39, 50]);
    assert!(!completion.is_exact());
    assert_mentions(completion, &["1 untracked lost", "1 restarts"]);
}

#[test]
fn what_a_bolt_emitted_and_acked_before_a_panic_still_counts() {
    let (mut builder, verdicts) = Numbers::new(0..1).topology();
    let seen = Log::default();
    let three =
        |_: &Tuple, out: &mut BasicOutputCollector| Ok((0..3).try_for_each(|n| out.emit((n,)))?);
    let fragile = Scripted::new(|(), input, out| {
        out.emit(&input, &*input)?;
        out.ack(input);
        panic!("after the ack");
    });
    builder.set_fn_bolt("three", three, 1).output_fields(["n"]).shuffle_grouping("numbers");
    builder.set_bolt("fragile", fragile.factory(), 1).shuffle_grouping("three");
    builder.set_fn_bolt("sink", sink(&seen), 1).shuffle_grouping("fragile");
    assert_eq!(complete(Config::new(), builder).counts().restarts, 3);
    assert_eq!((seen.all(), verdicts.acked.all()), (vec![0, 1, 2], vec![0]));
}

#[test]
fn a_task_that_keeps_dying_ends_the_run_with_the_cause() {
    let (mut builder, _) = Numbers::new(0..1).replaying().topology();
    builder.set_fn_bolt("doomed", |_, _| panic!("poison"), 1).shuffle_grouping("numbers");
    let run = start(Config::new().with_max_restarts(2), builder);
    assert_mentions(run.error(), &[r#"bolt "doomed""#, "after 2 restarts", "poison"]);
    assert_eq!(run.counts().restarts, 2);
}

#[test]
fn a_panic_in_finish_restarts_the_task_and_the_replay_completes() {
    let (mut builder, verdicts) = Numbers::new(0..3).replaying().topology();
    let finishes = Tally::default();
    let fragile = Holder::holding().on_finish(move |held, out| {
        assert!(finishes.bump() > 0);
        held.drain(..).for_each(|tuple| out.ack(tuple));
        Ok(())
    });
    builder.set_bolt("fragile", fragile.factory(), 1).shuffle_grouping("numbers");
    assert_eq!(complete(Config::new(), builder).counts().restarts, 1);
    assert_eq!((verdicts.acked.sorted(), verdicts.failed.len()), (vec![0, 1, 2], 3));
}

#[test]
fn a_restarted_spout_hears_nothing_of_the_trees_of_the_dead_one() {
    let (mut builder, held, calls) = (TopologyBuilder::new(), Log::default(), Tally::default());
    let fragile = spout_fn(move |out| {
        out.emit((0,), 0)?;
        assert!(calls.bump() > 0);
        Ok(Next::Done)
    });
    builder.set_spout("fragile", fragile, 1);
    builder.set_bolt("hold", Scripted::handing_to(&held).factory(), 1).shuffle_grouping("fragile");
    let run = start(Config::new(), builder);

    held.wait_for(2);
    let [(old, out), (new, _)] = held.take().try_into().unwrap();
    out.fail(old, Failure::quiet("too late"));
    out.ack(new);
    let counts = run.completion().counts();
    assert_eq!((counts.acked, counts.failed, counts.restarts), (1, 1, 1));
}

/// Emits one tuple. The first ack that any instance's handler hears makes it panic.
#[derive(Clone)]
struct FragileHandler {
    acks: Tally,
    emitted: bool,
}

impl Component for FragileHandler {}

impl Spout for FragileHandler {
    type MessageId = ();

    fn next_tuple(&mut self, out: &mut SpoutOutputCollector<()>) -> Result<Next, Failure> {
        if !std::mem::replace(&mut self.emitted, true) {
            out.emit((0,), ())?;
        }
        Ok(Next::Done)
    }

    fn ack_handler(&mut self) -> Option<Box<dyn AckHandler<()>>> {
        Some(Box::new(self.clone()))
    }
}

impl AckHandler<()> for FragileHandler {
    fn ack(&mut self, (): ()) -> Outcome {
        assert!(self.acks.bump() > 0);
        Ok(())
    }
}

#[test]
fn a_panic_in_an_ack_handler_restarts_its_spout() {
    let (mut builder, (heard, acks)) = (TopologyBuilder::new(), Tally::pair());
    let spout = FragileHandler { acks, emitted: false };
    builder.set_spout("spout", move || spout.clone(), 1).output_fields(["n"]);
    builder.set_fn_bolt("sink", |_, _| Ok(()), 1).shuffle_grouping("spout");
    assert_eq!(complete(Config::new(), builder).counts().restarts, 1);
    assert_eq!(heard.get(), 2);
}
