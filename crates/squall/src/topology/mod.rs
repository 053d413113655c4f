//! A topology: how it is built, described, checked, and laid out in tasks.

mod builder;
mod declarers;
mod graph;
pub(crate) mod plan;
mod spec;
mod validate;
mod validate_plan;

use std::collections::BTreeMap;
use std::fmt;

pub use builder::TopologyBuilder;
pub use declarers::{BoltDeclarer, SpoutDeclarer, StateSpoutDeclarer};
pub(crate) use spec::Batching;
pub use spec::{
    BoltSpec, ComponentCommon, ComponentObject, SpoutSpec, StateSpoutSpec, StormTopology,
    StreamInfo,
};

use crate::component::SharedFactory;
use crate::grouping::CustomGrouping;
use crate::runtime::TaskFactory;
use crate::tuple::GlobalStreamId;

/// A checked graph of spouts and bolts, with the factories that make them. Ready to submit.
pub struct Topology {
    spec: StormTopology,
    code: Code,
}

/// The user's code in a topology, which its description cannot hold.
#[derive(Default)]
pub(crate) struct Code {
    pub(crate) tasks: BTreeMap<String, TaskFactory>,
    /// By subscriber and stream.
    pub(crate) groupings:
        BTreeMap<(String, GlobalStreamId), SharedFactory<Box<dyn CustomGrouping>>>,
}

impl Topology {
    /// The description of the graph, without the code.
    pub fn spec(&self) -> &StormTopology {
        &self.spec
    }

    pub(crate) fn into_parts(self) -> (StormTopology, Code) {
        (self.spec, self.code)
    }
}

impl fmt::Debug for Topology {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.spec.fmt(f)
    }
}
