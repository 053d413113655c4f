//! Emits that disagree with the declaration, or that no tuple can carry.

use squall::{BasicOutputCollector, Config, ErrorKind, MAX_TUPLE_BYTES, TaskId, Tuple};

use crate::fixtures::*;

type Emit = fn(&mut BasicOutputCollector) -> squall::Result<()>;

/// The error of `emit`, which must leave no trace in the tuples or the tree.
fn refusal(emit: Emit) -> squall::Error {
    let (mut builder, verdicts) = Numbers::new(0..1).topology();
    let (seen, (errors, record)) = (Log::default(), Log::pair());
    let clumsy = move |_: &Tuple, out: &mut BasicOutputCollector| {
        record.push(emit(out));
        Ok(out.emit_to("pairs", (1, 2))?)
    };
    builder
        .set_fn_bolt("clumsy", clumsy, 1)
        .output_stream("pairs", ["n", "other"])
        .direct_stream("aimed", ["n"])
        .shuffle_grouping("numbers");
    builder
        .set_fn_bolt("sink", sink(&seen), 2)
        .shuffle_grouping(("clumsy", "pairs"))
        .direct_grouping(("clumsy", "aimed"));
    complete(Config::new(), builder);
    assert_eq!((seen.all(), verdicts.acked.all()), (vec![1], vec![0]));
    errors.take().remove(0).unwrap_err()
}

#[track_caller]
fn assert_refused(emit: Emit, kind: ErrorKind, parts: &[&str]) {
    let error = refusal(emit);
    assert_eq!(error.kind(), kind);
    assert_mentions(&error, &[r#""clumsy""#]);
    assert_mentions(&error, parts);
}

#[test]
fn an_undeclared_stream_is_refused_with_the_near_miss_or_the_declaration() {
    let kind = ErrorKind::InvalidEmit;
    assert_refused(|out| out.emit_to("pair", (1, 2)), kind, &[r#"did you mean "pairs"?"#]);
    assert_refused(|out| out.emit_to("errors", (1,)), kind, &[r#"declare_stream("errors""#]);
    assert_refused(|out| out.emit((1,)), kind, &[r#""default""#, "output_fields"]);
    assert_refused(|out| out.emit(()), kind, &[r#""default""#, "output_fields"]);
}

#[test]
fn too_few_or_too_many_values_are_refused() {
    let kind = ErrorKind::InvalidEmit;
    assert_refused(|out| out.emit_to("pairs", (1,)), kind, &["1 value ", "2 fields"]);
    assert_refused(|out| out.emit_to("pairs", (1, 2, 3)), kind, &["3 values", "2 fields"]);
}

#[test]
fn direct_and_plain_emits_are_refused_on_each_others_streams() {
    let kind = ErrorKind::InvalidEmit;
    assert_refused(|out| out.emit_to("aimed", (1,)), kind, &[r#""aimed""#, "use emit_direct"]);
    let direct: Emit = |out| out.emit_direct(TaskId::new(3), "pairs", (1, 2));
    assert_refused(direct, kind, &[r#""pairs""#, "not direct"]);
}

#[test]
fn a_direct_emit_to_a_task_that_does_not_subscribe_is_refused_with_those_that_do() {
    let emit: Emit = |out| out.emit_direct(TaskId::new(-7), "aimed", (1,));
    assert_refused(emit, ErrorKind::InvalidEmit, &["task -7", "[3, 4]"]);
}

#[test]
fn values_that_no_tuple_can_carry_are_refused() {
    let kind = ErrorKind::InvalidValue;
    assert_refused(|out| out.emit_to("pairs", (1, u64::MAX)), kind, &[r#""other""#, "64-bit"]);
    let halves: Emit = |out| {
        let half = vec![0u8; MAX_TUPLE_BYTES / 2];
        out.emit_to("pairs", (&half, &half))
    };
    assert_refused(halves, kind, &["64 MiB"]);
}

#[test]
fn a_wrong_declaration_ends_the_run_and_shows_the_right_one() {
    let (mut builder, _) = Numbers::new(0..100).replaying().topology();
    builder
        .set_fn_bolt("count", |input, out| Ok(out.emit((input.value("n")?, 1))?), 1)
        .output_fields(["count"])
        .shuffle_grouping("numbers");
    let error = start(Config::new(), builder).error();
    assert_eq!(error.kind(), ErrorKind::TaskFailed);
    assert_mentions(error, &[r#"bolt "count""#, r#"declarer.declare(["n", "count"])"#]);
}

#[test]
fn a_refused_spout_emit_gets_no_verdict() {
    let mut builder = squall::TopologyBuilder::new();
    let spout = spout_fn(|out| {
        assert!(out.emit((1, 2), 0).is_err());
        assert_eq!(out.pending_count(), 0);
        Ok(squall::Next::Done)
    });
    builder.set_spout("spout", spout, 1);
    let counts = complete(Config::new().with_max_restarts(0), builder).counts();
    assert_eq!((counts.emitted, counts.acked, counts.failed), (0, 0, 0));
}
