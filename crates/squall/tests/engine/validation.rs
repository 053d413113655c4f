//! What is refused when a topology is built or submitted, and the description of one that is not.

use squall::{Config, ErrorKind, Grouping, LocalCluster, StormTopology, TopologyBuilder};

use crate::fixtures::*;

fn bolt<'a>(builder: &'a mut TopologyBuilder, id: &str) -> squall::BoltDeclarer<'a> {
    builder.set_fn_bolt(id, relay, 1)
}

#[test]
fn every_problem_is_reported_at_once_by_name_and_with_its_fix() {
    let (mut builder, _) = Numbers::new(0..1).topology();
    bolt(&mut builder, "split")
        .output_fields(["word"])
        .output_stream("errors", ["cause"])
        .direct_stream("aimed", ["n"]);
    bolt(&mut builder, "split");
    bolt(&mut builder, "__mine");
    builder.set_fn_bolt("a", relay, 0);
    bolt(&mut builder, "b").shuffle_grouping("numbrs");
    bolt(&mut builder, "c").shuffle_grouping(("split", "error"));
    bolt(&mut builder, "d").fields_grouping("split", ["wrod"]);
    bolt(&mut builder, "e").partial_key_grouping("split", ["cause"]);
    bolt(&mut builder, "f").fields_grouping("split", [""; 0]);
    bolt(&mut builder, "g").direct_grouping("split");
    bolt(&mut builder, "h").shuffle_grouping(("split", "aimed"));
    bolt(&mut builder, "i").output_fields(["x", "x"]);
    bolt(&mut builder, "j").output_stream("__secret", ["x"]);
    bolt(&mut builder, "k").shuffle_grouping("a");
    bolt(&mut builder, "l").tasks(0);
    let error = builder.create_topology().unwrap_err();

    let expected = [
        [r#""split""#, "two components"],
        [r#""__mine""#, "kept for the engine"],
        [r#""a""#, "parallelism 0"],
        [r#""b""#, r#"did you mean "numbers"?"#],
        [r#""c""#, r#"did you mean "errors"?"#],
        [r#""d""#, r#"did you mean "word"?"#],
        [r#""e""#, r#"stream "errors" has it"#],
        [r#""f""#, "global_grouping"],
        [r#""g""#, "declare_direct_stream"],
        [r#""h""#, "direct_grouping"],
        [r#""i""#, r#""x" twice"#],
        [r#""j""#, r#""__secret""#],
        [r#""k""#, "declares none"],
        [r#""l""#, "topology.tasks"],
    ];
    assert_eq!(error.kind(), ErrorKind::InvalidTopology);
    assert_eq!(error.problems().len(), expected.len(), "{error}");
    for (problem, parts) in error.problems().iter().zip(expected) {
        assert_mentions(problem, &parts);
        assert_mentions(&error, &[problem]);
    }
}

#[test]
fn a_topology_needs_a_spout() {
    assert_mentions(TopologyBuilder::new().create_topology().unwrap_err(), &["no spout"]);
}

#[test]
fn a_bad_name_and_a_bad_configuration_are_reported_together() {
    let cluster = LocalCluster::new().unwrap();
    for name in ["", " ", "a/b", "a.b", "a:b", "a\\b", "a\nb", &"x".repeat(201)] {
        let topology = Numbers::new(0..1).topology().0.create_topology().unwrap();
        let error = cluster.submit(name, Config::new().with_tasks(0), topology).unwrap_err();
        assert_eq!(error.problems().len(), 2, "{error}");
    }
    assert_eq!(cluster.cluster_summary().topologies, []);
}

#[test]
fn absurd_parallelism_is_refused_before_anything_is_made() {
    let cluster = LocalCluster::new().unwrap();
    for (parallelism, why) in [(usize::MAX, "65535 tasks"), (3000, "lower the parallelism")] {
        let (mut builder, _) = Numbers::new(0..1).topology();
        builder.set_fn_bolt("wide", relay, parallelism).output_fields(["n"]).all_grouping("wide");
        let submitted = cluster.submit("wide", Config::new(), builder.create_topology().unwrap());
        assert_mentions(submitted.unwrap_err(), &[why]);
    }
}

#[test]
fn the_description_has_what_was_built_and_survives_json() {
    let (mut builder, _) = Numbers::new(0..1).topology();
    builder
        .set_fn_bolt("count", relay, 3)
        .direct_stream("aimed", ["a", "b"])
        .config(Config::new().with("limits", vec![1.5, 2.0]))
        .shuffle_grouping("numbers")
        .fields_grouping("numbers", ["n"]);
    let topology = builder.create_topology().unwrap();
    let json = serde_json::to_string(topology.spec()).unwrap();
    let spec: StormTopology = serde_json::from_str(&json).unwrap();
    assert_eq!(&spec, topology.spec());

    let count = spec.bolts()["count"].common();
    let inputs = Vec::from_iter(count.inputs());
    assert_eq!(inputs, [(&"numbers".into(), &Grouping::Fields(["n"].into()))], "the later wins");
    assert_eq!((count.parallelism_hint(), count.streams()["aimed"].is_direct()), (3, true));
    assert_eq!(Vec::from_iter(spec.spouts().keys()), ["numbers"]);
}

#[test]
fn a_bolt_that_nothing_reaches_and_keys_of_two_lengths_draw_warnings() {
    let mut builder = TopologyBuilder::new();
    builder.set_feed("orders", ["id", "shop"]);
    builder.set_feed("payments", ["order", "shop"]);
    bolt(&mut builder, "alone");
    bolt(&mut builder, "clock").tick_every(DEADLINE);
    bolt(&mut builder, "even")
        .fields_grouping("orders", ["id"])
        .fields_grouping("payments", ["order"]);
    bolt(&mut builder, "uneven")
        .fields_grouping("orders", ["id"])
        .fields_grouping("payments", ["order", "shop"]);
    let run = start(Config::new(), builder);

    assert_eq!(run.warnings().len(), 2, "{:?}", run.warnings());
    assert_mentions(&run.warnings()[0], &[r#""alone" has no input and no ticks"#]);
    assert_mentions(&run.warnings()[1], &[r#""uneven""#, r#"["id"]"#, r#"["order", "shop"]"#]);
}

#[test]
fn dead_letters_of_a_spout_without_retries_are_refused_with_the_fix() {
    let (mut builder, _) = Numbers::new(0..1).topology();
    bolt(&mut builder, "dead").shuffle_grouping(("numbers", squall::DEAD_LETTER_STREAM));
    assert_mentions(
        builder.create_topology().unwrap_err(),
        &[r#"add .retries(...) or .dead_letters() to "numbers""#],
    );
}

#[test]
fn a_spout_that_names_no_state_does_not_start_under_checkpoints() {
    let topology = Numbers::new(0..1).topology().0.create_topology().unwrap();
    let config = Config::new().with_checkpoints(env!("CARGO_TARGET_TMPDIR"));
    let mut simulation = squall::testing::Simulation::new(1);
    let run = simulation.submit("test", config, topology).unwrap();
    assert_mentions(simulation.run(&run).unwrap_err(), &[r#""numbers""#, "names no position"]);
}
