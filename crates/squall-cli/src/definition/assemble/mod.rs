//! From the model to a topology.
//!
//! What is wrong is reported and left out, and the rest is still built, so that the engine's own
//! checks can add what they find.

mod declare;
mod engine_problems;
mod graph;
mod subscription;

use squall::{Component, Config, Failure, Next, Spout, SpoutOutputCollector};
use squall::{Topology, TopologyBuilder};

use self::engine_problems::Places;
use super::Diagnostics;
use super::model::{Definition, Role};
use crate::yaml::Location;

pub fn topology(
    mut definition: Definition,
    name: &str,
    config: &Config,
    diagnostics: &mut Diagnostics,
) -> Option<Topology> {
    let has_spout = definition.components.iter().any(|component| component.role == Role::Spout);
    if !has_spout && diagnostics.error_count() == 0 {
        let message = "there is no spout; list at least one under \"spouts:\"";
        diagnostics.error(Location::start_of(0).problem(message));
    }
    graph::connect(&mut definition, config, diagnostics);
    let places = Places::of(&definition);
    let mut builder = declare::all(definition, diagnostics);

    let is_whole = diagnostics.error_count() == 0;
    if !is_whole {
        builder.set_spout(STAND_IN, || StandIn, 1);
    }
    let topology = builder.create_topology().map_err(|error| places.report(&error, diagnostics));
    let whole = topology.ok().filter(|_| is_whole);
    // Against a part of the graph, the engine would miss what was left out.
    let checked = match &whole {
        Some(topology) => topology.check(name, config),
        None => {
            let mut builder = TopologyBuilder::new();
            builder.set_spout(STAND_IN, || StandIn, 1);
            builder.create_topology().and_then(|topology| topology.check(name, config))
        }
    };
    match checked {
        Ok(warnings) => {
            warnings.iter().for_each(|w| diagnostics.warn_as_the_engine_will(places.locate(w)))
        }
        Err(error) => places.report(&error, diagnostics),
    }
    whole
}

const STAND_IN: &str = "(stand-in)";

/// Keeps the engine from objecting that there is no spout, when the real ones have errors.
struct StandIn;

impl Component for StandIn {}

impl Spout for StandIn {
    type MessageId = ();

    fn next_tuple(&mut self, _: &mut SpoutOutputCollector<()>) -> Result<Next, Failure> {
        Ok(Next::Done)
    }
}
