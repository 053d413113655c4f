//! The description of a topology, under the names of Storm's Thrift structs.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::config::Config;
use crate::error::{Error, Result};
use crate::grouping::Grouping;
use crate::multilang::ShellComponent;
use crate::tuple::{Fields, GlobalStreamId};

/// The description of a topology: its components, their streams and their subscriptions.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct StormTopology {
    pub(super) spouts: BTreeMap<String, SpoutSpec>,
    pub(super) bolts: BTreeMap<String, BoltSpec>,
    pub(super) state_spouts: BTreeMap<String, StateSpoutSpec>,
}

impl StormTopology {
    /// The spouts, by id.
    pub fn spouts(&self) -> &BTreeMap<String, SpoutSpec> {
        &self.spouts
    }

    /// The bolts, by id.
    pub fn bolts(&self) -> &BTreeMap<String, BoltSpec> {
        &self.bolts
    }

    /// The state spouts, by id.
    pub fn state_spouts(&self) -> &BTreeMap<String, StateSpoutSpec> {
        &self.state_spouts
    }

    /// What the component with this id has, whatever its kind.
    pub fn common(&self, id: &str) -> Option<&ComponentCommon> {
        self.spouts
            .get(id)
            .map(SpoutSpec::common)
            .or_else(|| self.bolts.get(id).map(BoltSpec::common))
            .or_else(|| self.state_spouts.get(id).map(StateSpoutSpec::common))
    }

    /// Every component, sorted by id.
    pub fn components(&self) -> impl Iterator<Item = (&str, &ComponentCommon)> {
        let spouts = self.spouts.iter().map(|(id, spout)| (id.as_str(), &spout.common));
        let bolts = self.bolts.iter().map(|(id, bolt)| (id.as_str(), &bolt.common));
        let tables = self.state_spouts.iter().map(|(id, spout)| (id.as_str(), &spout.common));
        spouts.chain(bolts).chain(tables).collect::<BTreeMap<_, _>>().into_iter()
    }

    /// A hash of the components, streams, groupings and parallelism. It leaves out what may differ
    /// from one machine to the next, such as paths and configuration.
    pub(crate) fn shape(&self) -> String {
        let parts = self.components().map(|(id, common)| {
            let kind = (self.spouts.contains_key(id), self.bolts.get(id).map(|bolt| bolt.batching));
            let mut inputs = Vec::from_iter(&common.inputs);
            inputs.sort_by_key(|(stream, _)| stream);
            (id, kind, inputs, &common.state_inputs, &common.streams, common.parallelism_hint)
        });
        let text = serde_json::to_vec(&Vec::from_iter(parts)).unwrap_or_default();
        format!("{:016x}", xxhash_rust::xxh3::xxh3_64(&text))
    }

    /// Gives components other numbers of executors, and as many tasks.
    pub(crate) fn set_parallelism(&mut self, parallelism: &BTreeMap<String, usize>) -> Result<()> {
        let mut problems = Vec::new();
        for (id, executors) in parallelism {
            let hint = crate::suggest::hint(id, self.components().map(|(id, _)| id));
            let spout = self.spouts.get_mut(id).map(|spout| &mut spout.common);
            match spout.or_else(|| self.bolts.get_mut(id).map(|bolt| &mut bolt.common)) {
                None => problems.push(format!("there is no spout or bolt {id:?}; {hint}")),
                Some(_) if *executors == 0 => {
                    problems.push(format!("{id:?} needs a parallelism of 1 or more"))
                }
                Some(common) if common.single && *executors > 1 => {
                    problems.push(format!("{id:?} always has one task"));
                }
                Some(common) => {
                    common.parallelism_hint = *executors;
                    common.config = common.config.clone().with_tasks(*executors);
                }
            }
        }
        Error::unless_valid(problems)
    }

    /// The declaration of a stream.
    pub fn stream(&self, id: &GlobalStreamId) -> Option<&StreamInfo> {
        self.common(id.component_id())?.streams.get(id.stream_id())
    }
}

/// The description of a spout.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SpoutSpec {
    pub(super) spout_object: ComponentObject,
    pub(super) common: ComponentCommon,
}

impl SpoutSpec {
    /// What implements the spout.
    pub fn spout_object(&self) -> &ComponentObject {
        &self.spout_object
    }

    /// Its streams, parallelism and configuration.
    pub fn common(&self) -> &ComponentCommon {
        &self.common
    }
}

/// The description of a state spout.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StateSpoutSpec {
    pub(super) state_spout_object: ComponentObject,
    pub(super) common: ComponentCommon,
}

impl StateSpoutSpec {
    /// What implements the state spout.
    pub fn state_spout_object(&self) -> &ComponentObject {
        &self.state_spout_object
    }

    /// Its configuration, and its columns as the fields of the default stream.
    pub fn common(&self) -> &ComponentCommon {
        &self.common
    }
}

/// The description of a bolt.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BoltSpec {
    pub(super) bolt_object: ComponentObject,
    #[serde(default)]
    pub(super) batching: Batching,
    pub(super) common: ComponentCommon,
}

/// Whether a bolt finishes batches, and when.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Batching {
    #[default]
    None,
    AnyOrder,
    InOrder,
}

impl BoltSpec {
    /// What implements the bolt.
    pub fn bolt_object(&self) -> &ComponentObject {
        &self.bolt_object
    }

    /// Its inputs, streams, parallelism and configuration.
    pub fn common(&self) -> &ComponentCommon {
        &self.common
    }
}

/// What implements a component.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ComponentObject {
    /// A Rust type in the topology's own executable, with its name for people to read.
    Rust(String),
    /// A program that speaks the multilang protocol.
    Shell(ShellComponent),
    /// A kind from a newer Squall, in the answer of its Nimbus.
    Unknown,
}

/// What every kind of component has.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ComponentCommon {
    /// A list, since most formats allow only strings as the keys of a map.
    pub(super) inputs: Vec<(GlobalStreamId, Grouping)>,
    pub(super) state_inputs: Vec<String>,
    pub(super) streams: BTreeMap<String, StreamInfo>,
    pub(super) parallelism_hint: usize,
    /// It works only as one task, so no rebalance may give it more.
    #[serde(default)]
    pub(super) single: bool,
    pub(super) config: Config,
}

impl ComponentCommon {
    /// The streams that the component subscribes to, each with its grouping.
    pub fn inputs(&self) -> impl ExactSizeIterator<Item = (&GlobalStreamId, &Grouping)> {
        self.inputs.iter().map(|(stream, grouping)| (stream, grouping))
    }

    /// The state spouts whose tables the component reads.
    pub fn state_inputs(&self) -> &[String] {
        &self.state_inputs
    }

    /// The streams that the component emits, by id.
    pub fn streams(&self) -> &BTreeMap<String, StreamInfo> {
        &self.streams
    }

    /// The number of executors asked for.
    pub fn parallelism_hint(&self) -> usize {
        self.parallelism_hint
    }

    /// The component's own configuration.
    pub fn config(&self) -> &Config {
        &self.config
    }
}

/// The declaration of a stream.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct StreamInfo {
    output_fields: Fields,
    direct: bool,
}

impl StreamInfo {
    pub(crate) fn new(output_fields: Fields, direct: bool) -> Self {
        Self { output_fields, direct }
    }

    /// The names of the values.
    pub fn output_fields(&self) -> &Fields {
        &self.output_fields
    }

    /// Whether each emit names the task that receives it.
    pub fn is_direct(&self) -> bool {
        self.direct
    }
}
