//! Errors that spouts and bolts return: reported, quiet, transient and fatal.

use std::time::Instant;

use squall::{BasicOutputCollector, Config, ErrorKind, FailKind, Failure, Next};
use squall::{TopologyBuilder, TopologyContext, TopologyStatus, Tuple, Unanchored};

use crate::fixtures::*;

#[test]
fn an_error_fails_only_its_tuple_and_is_reported_unless_quiet() {
    let (mut builder, verdicts) = Numbers::new(0..4).topology();
    let judge = |input: &Tuple, out: &mut BasicOutputCollector| {
        match input.get("n")? {
            0 => drop("zero".parse::<i64>()?),
            1 => return Err(Failure::quiet("expected")),
            2 => out.report_error("only a remark"),
            _ => {}
        }
        Ok(())
    };
    builder.set_fn_bolt("judge", judge, 1).shuffle_grouping("numbers");
    let run = start(Config::new(), builder);
    assert_eq!(run.completion().counts().errors, 2);

    assert_eq!(verdicts.acked.sorted(), [2, 3]);
    assert_eq!(verdicts.fail_kinds(), [(0, FailKind::Failed), (1, FailKind::Failed)]);
    assert_eq!(verdicts.failed.all()[1].1.message(), "expected");
    let errors = run.errors();
    assert_mentions(&errors[0], &[r#""judge" (task 1)"#, "invalid digit"]);
    assert_eq!(errors[1].message(), "only a remark");
}

#[test]
fn the_latest_ten_errors_of_a_component_are_kept() {
    let (mut builder, _) = Numbers::new(0..25).topology();
    builder
        .set_fn_bolt("judge", |input, _| Err(input.value("n")?.to_string().into()), 1)
        .shuffle_grouping("numbers");
    let run = start(Config::new(), builder);
    assert_eq!(run.completion().counts().errors, 25);
    let kept = run.errors().into_iter().map(|error| error.message().parse::<i64>().unwrap());
    assert_eq!(Vec::from_iter(kept), Vec::from_iter(15..25));
}

#[test]
fn an_outage_longer_than_the_timeout_retries_in_order_with_back_off_and_fails_nothing() {
    let (mut builder, verdicts) = Numbers::new(0..50).topology();
    let (seen, (tries, attempt)) = (Log::default(), Log::pair());
    let store = move |input: &Tuple, out: &mut BasicOutputCollector| {
        if input.get::<i64>("n")? == 3 {
            attempt.push(Instant::now());
            if attempt.all()[0].elapsed() < ms(1100) {
                return Err(Failure::transient("the database is away"));
            }
        }
        relay(input, out)
    };
    builder.set_fn_bolt("store", store, 1).output_fields(["n"]).shuffle_grouping("numbers");
    builder.set_fn_bolt("sink", sink(&seen), 1).shuffle_grouping("store");
    assert!(complete(Config::new().with_message_timeout(ms(800)), builder).is_exact());

    assert_eq!(seen.all(), Vec::from_iter(0..50));
    assert_eq!(verdicts.acked.len(), 50);
    assert!((2..=8).contains(&tries.len()), "{} tries", tries.len());
}

#[test]
fn children_emitted_before_a_transient_failure_stay_in_the_tree() {
    let (mut builder, verdicts) = Numbers::new(0..1).topology();
    let (children, tries) = (Log::default(), Tally::default());
    let flaky = move |input: &Tuple, out: &mut BasicOutputCollector| {
        relay(input, out)?;
        if tries.bump() == 0 { Err(Failure::transient("again")) } else { Ok(()) }
    };
    builder.set_fn_bolt("flaky", flaky, 1).output_fields(["n"]).shuffle_grouping("numbers");
    builder.set_bolt("leaf", Scripted::handing_to(&children).factory(), 1).global_grouping("flaky");
    let run = start(Config::new(), builder);

    children.wait_for(2);
    for (child, out) in children.take().into_iter().rev() {
        std::thread::sleep(ms(20));
        assert_eq!(verdicts.acked.len(), 0);
        out.ack(child);
    }
    assert!(run.completion().is_exact());
}

#[test]
fn failing_a_held_tuple_as_transient_tells_the_spout_so() {
    let (mut builder, verdicts) = Numbers::new(0..1).topology();
    let bolt = Scripted::new(|(), input, out| {
        out.fail(input.hold(), Failure::transient("away"));
        Ok(())
    });
    builder.set_bolt("bolt", bolt.factory(), 1).shuffle_grouping("numbers");
    complete(Config::new(), builder);
    assert_eq!(verdicts.fail_kinds(), [(0, FailKind::Transient)]);
}

#[test]
fn a_transient_failure_in_finish_is_tried_again_with_the_state_intact() {
    let (mut builder, _) = Numbers::new(0..3).untracked().topology();
    let (seen, tries) = (Log::default(), Tally::default());
    let batcher = Holder::holding().on_finish(move |held, out| match tries.bump() {
        0 | 1 => Err(Failure::transient("away")),
        _ => Ok(out.emit(Unanchored, (held.len(),))?),
    });
    builder.set_bolt("batcher", batcher.factory(), 1).shuffle_grouping("numbers");
    builder.set_fn_bolt("sink", sink(&seen), 1).shuffle_grouping("batcher");
    assert!(complete(Config::new(), builder).is_exact());
    assert_eq!(seen.all(), [3]);
}

#[test]
fn a_fatal_failure_ends_the_run_with_its_cause() {
    let (mut builder, _) = Numbers::endless().topology();
    builder
        .set_fn_bolt("parse", |_, _| Err(Failure::fatal("not a CSV file")), 1)
        .shuffle_grouping("numbers");
    let run = start(Config::new(), builder);
    assert_eq!(run.error().kind(), ErrorKind::TaskFailed);
    assert_mentions(run.error(), &[r#"bolt "parse""#, "not a CSV file"]);
    assert_eq!(run.status(), TopologyStatus::Failed);
}

#[test]
fn an_error_in_cleanup_fails_the_run() {
    let (mut builder, _) = Numbers::new(0..0).topology();
    builder.set_bolt("file", Holder::holding().on_cleanup(|| Err("disk full".into())).factory(), 1);
    assert_mentions(start(Config::new(), builder).error(), &[r#"bolt "file""#, "disk full"]);
}

#[test]
fn a_task_that_cannot_start_ends_the_run_before_any_input_is_read() {
    type Make = fn(&TopologyContext) -> Result<Holder, Failure>;
    let makers: [Make; 2] = [|_| Err("no such table".into()), |_| panic!("no such table")];
    for make in makers {
        let (mut builder, verdicts) = Numbers::endless().topology();
        builder.set_bolt("store", make, 1).shuffle_grouping("numbers");
        let error = start(Config::new(), builder).error();
        assert_mentions(error, &[r#"bolt "store""#, "could not start", "no such table"]);
        assert_eq!(verdicts.emitted.get(), 0);
    }
}

#[test]
fn a_transient_failure_to_start_is_waited_out() {
    let (mut builder, verdicts) = Numbers::new(0..3).untracked().topology();
    let (emitted_at_tries, record) = Log::pair();
    let connect = move |_: &TopologyContext| {
        record.push(verdicts.emitted.get());
        if record.len() < 3 { Err(Failure::transient("away")) } else { Ok(Holder::holding()) }
    };
    builder.set_bolt("store", connect, 1).shuffle_grouping("numbers");
    let completion = complete(Config::new().with_max_restarts(0), builder);
    assert_eq!((completion.counts().executed, completion.is_exact()), (3, true));
    assert_eq!(emitted_at_tries.all(), [0, 0, 0]);
}

#[test]
fn a_spout_is_called_again_after_an_error_until_ten_come_in_a_row() {
    let (mut builder, (calls, call)) = (TopologyBuilder::new(), Tally::pair());
    let broken = spout_fn(move |_| match call.bump() {
        2 => Ok(Next::More),
        _ => Err("cannot read".into()),
    });
    builder.set_spout("broken", broken, 1);
    let error = start(Config::new(), builder).error();
    assert_mentions(error, &[r#"spout "broken""#, "10 times in a row", "cannot read"]);
    assert_eq!(calls.get(), 3 + 10);
}
