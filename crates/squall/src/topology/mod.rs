//! A topology: how it is built, described, checked, and laid out in tasks.

mod builder;
mod declarers;
mod graph;
mod needs;
pub(crate) mod plan;
mod spec;
mod validate;
mod validate_plan;
mod warnings;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

pub use builder::TopologyBuilder;
pub use declarers::{BoltDeclarer, SpoutDeclarer, StateSpoutDeclarer};
pub(crate) use spec::Batching;
pub use spec::{
    BoltSpec, ComponentCommon, ComponentObject, SpoutSpec, StateSpoutSpec, StormTopology,
    StreamInfo,
};

pub use validate::check_topology_name;

use self::plan::Plan;
use crate::component::{FeedOutlet, SharedFactory};
use crate::config::Config;
use crate::error::{Error, Result};
use crate::grouping::CustomGrouping;
use crate::runtime::TaskFactory;
use crate::tuple::GlobalStreamId;

/// A checked graph of spouts and bolts, with the factories that make them. Ready to submit.
pub struct Topology {
    spec: StormTopology,
    code: Arc<Code>,
}

/// The user's code in a topology, which its description cannot hold.
#[derive(Default)]
pub(crate) struct Code {
    pub(crate) tasks: BTreeMap<String, TaskFactory>,
    /// By subscriber and stream.
    pub(crate) groupings:
        BTreeMap<(String, GlobalStreamId), SharedFactory<Box<dyn CustomGrouping>>>,
    feeds: Vec<FeedOutlet>,
}

impl Code {
    pub(crate) fn fail_feeds(&self, cause: &Error) {
        self.feeds.iter().for_each(|feed| feed.fail(cause));
    }
}

impl Topology {
    /// The description of the graph, without the code.
    pub fn spec(&self) -> &StormTopology {
        &self.spec
    }

    /// Makes the checks that submitting it would, without starting anything, and gives the
    /// warnings.
    pub fn check(&self, name: &str, config: &Config) -> Result<Vec<String>> {
        let feeds: Vec<&str> = self.code.feeds.iter().map(FeedOutlet::component).collect();
        Plan::new(name, config, self.spec.clone(), &feeds).map(|plan| plan.warnings)
    }

    pub(crate) fn from_parts(spec: StormTopology, code: Arc<Code>) -> Self {
        Self { spec, code }
    }

    /// The same topology, for another worker in this process.
    pub(crate) fn share(&self) -> Self {
        Self::from_parts(self.spec.clone(), self.code.clone())
    }

    /// The same code, with other numbers of executors for some components.
    pub(crate) fn with_parallelism(
        mut self,
        parallelism: &BTreeMap<String, usize>,
    ) -> Result<Self> {
        self.spec.set_parallelism(parallelism)?;
        Ok(self)
    }

    /// Checks the topology against its name and configuration, and tells its feeds the result.
    pub(crate) fn into_plan(self, name: &str, config: &Config) -> Result<(Plan, Arc<Code>)> {
        let Self { spec, code } = self;
        let feeds: Vec<&str> = code.feeds.iter().map(FeedOutlet::component).collect();
        let plan =
            Plan::new(name, config, spec, &feeds).inspect_err(|error| code.fail_feeds(error))?;
        code.feeds.iter().for_each(FeedOutlet::note_submitted);
        Ok((plan, code))
    }
}

impl fmt::Debug for Topology {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.spec.fmt(f)
    }
}
