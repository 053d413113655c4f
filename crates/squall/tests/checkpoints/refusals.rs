//! Topologies that cannot keep the promise, and are told why.

use squall::{Bolt, Component, HeldTuple, Input, OutputCollector, TopologyBuilder};

use crate::fixtures::{FIELDS, Outcome, Place, Source, assert_mentions};

#[test]
fn a_spout_that_cannot_replay_is_refused() {
    let mut builder = TopologyBuilder::new();
    let _feed = builder.set_feed("feed", FIELDS);
    assert_mentions(Place::new().run(builder).unwrap_err(), &["\"feed\"", "cannot replay"]);
}

#[test]
fn a_cycle_is_refused() {
    let mut builder = Source::new(1).builder(1);
    builder
        .set_fn_bolt("round", |_, _| Ok(()), 1)
        .output_fields(FIELDS)
        .shuffle_grouping("source")
        .shuffle_grouping("round");
    assert_mentions(Place::new().run(builder).unwrap_err(), &["cycle", "round", "in no snapshot"]);
}

#[test]
fn a_bolt_that_no_barrier_can_reach_is_refused() {
    let mut builder = Source::new(1).builder(1);
    builder.set_fn_bolt("alone", |_, _| Ok(()), 1);
    assert_mentions(Place::new().run(builder).unwrap_err(), &["\"alone\"", "has no input"]);
}

struct Hoarder(Vec<HeldTuple>);

impl Component for Hoarder {}

impl Bolt for Hoarder {
    fn execute(&mut self, input: Input<'_>, _: &mut OutputCollector) -> Outcome {
        self.0.push(input.hold());
        Ok(())
    }
}

#[test]
fn a_tuple_held_across_a_barrier_ends_the_run_and_names_the_bolt() {
    let source = Source::new(1);
    let mut builder = source.builder(1);
    builder.set_bolt("hoarder", || Hoarder(Vec::new()), 1).shuffle_grouping("source");
    let error = Place::new().run(builder).unwrap_err();
    assert_mentions(error, &["\"hoarder\"", "tuples across checkpoint", "prepare_commit"]);
    assert!(!source.is_all_forgotten());
}
