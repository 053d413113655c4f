//! Putting a topology together.

mod isolate;

use std::any::type_name;
use std::collections::BTreeMap;

use super::declarers::Draft;
use super::needs::{self, Needs};
use super::spec::Batching;
use super::{BoltDeclarer, BoltSpec, Code, ComponentCommon, ComponentObject, SpoutDeclarer};
use super::{SpoutSpec, StormTopology, Topology, validate};
use super::{StateSpoutDeclarer, StateSpoutSpec, StreamInfo};
use crate::component::StateSpout;
use crate::component::{AutoAck, BasicBolt, BasicOutputCollector, Bolt, Component, Factory};
use crate::component::{BatchBolt, BatchSpout, PerBatch, TopologyContext, Transactions};
use crate::component::{Failure, Feed, FeedOutlet, FnBolt, OutputFieldsDeclarer, Spout, share};
use crate::error::{Error, Result};
use crate::runtime::{TaskFactory, bolt_factory, spout_factory, state_spout_factory};
use crate::tuple::{Fields, GlobalStreamId, Tuple};

/// Builds a [`Topology`].
///
/// Each component takes an id, a [`Factory`] and its parallelism, which is its number of
/// executors. Nothing is checked until [`create_topology`](Self::create_topology), so components
/// can be added in any order.
#[derive(Default)]
pub struct TopologyBuilder {
    drafts: Vec<(Kind, Draft)>,
    feeds: Vec<FeedOutlet>,
    problems: Vec<String>,
}

#[derive(Clone, Copy)]
enum Kind {
    Spout,
    Bolt,
    StateSpout,
}

impl TopologyBuilder {
    /// An empty topology.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a [`Spout`].
    pub fn set_spout<S: Spout, Form>(
        &mut self,
        id: impl Into<String>,
        factory: impl Factory<S, Form>,
        parallelism: usize,
    ) -> SpoutDeclarer<'_> {
        let tasks = spout_factory(share(factory, |spout| spout));
        SpoutDeclarer(self.add::<S>(Kind::Spout, id.into(), tasks, parallelism))
    }

    /// Adds a spout that emits, on its default stream, what is sent to the returned [`Feed`].
    pub fn set_feed(&mut self, id: impl Into<String>, fields: impl Into<Fields>) -> Feed {
        self.set_feed_with(id, fields, |spout| spout)
    }

    /// As [`set_feed`](Self::set_feed), with more said about the spout:
    /// `|spout| spout.retries(Retries::up_to(3))`.
    pub fn set_feed_with(
        &mut self,
        id: impl Into<String>,
        fields: impl Into<Fields>,
        declare: impl FnOnce(SpoutDeclarer<'_>) -> SpoutDeclarer<'_>,
    ) -> Feed {
        let (id, fields) = (id.into(), fields.into());
        let (feed, outlet, factory) = Feed::new(&id, fields.clone());
        self.feeds.push(outlet);
        declare(self.set_spout(id, factory, 1).output_fields(fields).single_task());
        feed
    }

    /// Adds a [`BatchSpout`], which has one task.
    pub fn set_batch_spout<S: BatchSpout, Form>(
        &mut self,
        id: impl Into<String>,
        factory: impl Factory<S, Form>,
    ) -> SpoutDeclarer<'_> {
        let tasks = spout_factory(std::sync::Arc::new(move |context| {
            Transactions::open(factory.make(context)?, context)
        }));
        SpoutDeclarer(self.add::<S>(Kind::Spout, id.into(), tasks, 1)).single_task()
    }

    /// Adds a [`StateSpout`], which has one task.
    pub fn set_state_spout<S: StateSpout, Form>(
        &mut self,
        id: impl Into<String>,
        factory: impl Factory<S, Form>,
    ) -> StateSpoutDeclarer<'_> {
        let tasks = state_spout_factory(share(factory, |spout| spout));
        StateSpoutDeclarer(SpoutDeclarer(self.add::<S>(Kind::StateSpout, id.into(), tasks, 1)))
    }

    /// Adds a [`BatchBolt`]. The factory runs for each batch.
    pub fn set_batch_bolt<B: BatchBolt, Form>(
        &mut self,
        id: impl Into<String>,
        factory: impl Factory<B, Form>,
        parallelism: usize,
    ) -> BoltDeclarer<'_> {
        let factory = share(factory, |bolt| bolt);
        let per_batch =
            move |context: &TopologyContext| Ok(PerBatch::new(factory.clone(), context));
        let declarer =
            self.add_bolt::<B>(id.into(), bolt_factory(per_batch, |bolt| bolt), parallelism);
        declarer.0.batching = Batching::AnyOrder;
        declarer
    }

    /// Adds a [`Bolt`].
    pub fn set_bolt<B: Bolt, Form>(
        &mut self,
        id: impl Into<String>,
        factory: impl Factory<B, Form>,
        parallelism: usize,
    ) -> BoltDeclarer<'_> {
        let tasks = bolt_factory(factory, |bolt| bolt);
        self.add_bolt::<B>(id.into(), tasks, parallelism)
    }

    /// Adds a [`BasicBolt`].
    pub fn set_basic_bolt<B: BasicBolt, Form>(
        &mut self,
        id: impl Into<String>,
        factory: impl Factory<B, Form>,
        parallelism: usize,
    ) -> BoltDeclarer<'_> {
        let tasks = bolt_factory(factory, AutoAck);
        self.add_bolt::<B>(id.into(), tasks, parallelism)
    }

    /// Adds a closure as the `execute` of a [`BasicBolt`]. Each task gets its own clone of the
    /// closure. State what it emits with [`BoltDeclarer::output_fields`].
    pub fn set_fn_bolt<F>(
        &mut self,
        id: impl Into<String>,
        execute: F,
        parallelism: usize,
    ) -> BoltDeclarer<'_>
    where
        F: FnMut(&Tuple, &mut BasicOutputCollector) -> Result<(), Failure>,
        F: Clone + Send + 'static,
    {
        // The lock spares the closure from having to be `Sync`.
        let execute = parking_lot::Mutex::new(execute);
        self.set_basic_bolt(id, move || FnBolt(execute.lock().clone()), parallelism)
    }

    /// The fields of a stream, if its component has been added and declares it.
    pub fn stream_fields(&self, stream: &GlobalStreamId) -> Option<&Fields> {
        let (_, draft) = self.drafts.iter().find(|(_, draft)| draft.id == stream.component_id())?;
        draft.common.streams.get(stream.stream_id()).map(StreamInfo::output_fields)
    }

    /// The streams that a component declares, if it has been added.
    pub fn stream_ids(&self, component: &str) -> impl Iterator<Item = &str> {
        let found = self.drafts.iter().find(|(_, draft)| draft.id == component);
        found.into_iter().flat_map(|(_, draft)| draft.common.streams.keys().map(String::as_str))
    }

    /// Checks the graph. The error lists every problem that it has.
    pub fn create_topology(self) -> Result<Topology> {
        let (topology, mut problems) = self.assemble();
        validate::topology(&topology.spec, &mut problems);
        Error::unless_valid(problems).map(|()| topology)
    }

    /// Also gives the problems that were met in building.
    fn assemble(mut self) -> (Topology, Vec<String>) {
        needs::meet(&mut Vec::from_iter(self.drafts.iter_mut().map(|(_, draft)| draft)));
        let mut spec = StormTopology::default();
        let mut code = Code { feeds: self.feeds, ..Code::default() };
        let mut problems = self.problems;
        for (kind, draft) in self.drafts {
            let Draft { id, object, common, batching, tasks, groupings, .. } = draft;
            problems.extend(draft.problems);
            if code.tasks.contains_key(&id) {
                problems.push(format!("two components have the id {id:?}; rename one"));
                continue;
            }
            code.tasks.insert(id.clone(), tasks);
            let keyed = groupings.into_iter().map(|(stream, make)| ((id.clone(), stream), make));
            code.groupings.extend(keyed);
            match kind {
                Kind::Spout => {
                    spec.spouts.insert(id, SpoutSpec { spout_object: object, common });
                }
                Kind::Bolt => {
                    spec.bolts.insert(id, BoltSpec { bolt_object: object, batching, common });
                }
                Kind::StateSpout => {
                    spec.state_spouts
                        .insert(id, StateSpoutSpec { state_spout_object: object, common });
                }
            }
        }
        (Topology { spec, code: std::sync::Arc::new(code) }, problems)
    }

    /// Adds a bolt with the declarations of `C`.
    pub(crate) fn add_bolt<C: Component>(
        &mut self,
        id: String,
        tasks: TaskFactory,
        parallelism: usize,
    ) -> BoltDeclarer<'_> {
        BoltDeclarer(self.add::<C>(Kind::Bolt, id, tasks, parallelism))
    }

    fn add<C: Component>(
        &mut self,
        kind: Kind,
        id: String,
        tasks: TaskFactory,
        parallelism_hint: usize,
    ) -> &mut Draft {
        let mut declarer = OutputFieldsDeclarer::default();
        C::declare_output_fields(&mut declarer);
        let mut streams = BTreeMap::new();
        for (stream, info) in declarer.streams {
            if streams.insert(stream.clone(), info).is_some() {
                self.problems.push(format!("{id:?} declares stream {stream:?} twice"));
            }
        }
        let config = C::configuration();
        let common = ComponentCommon {
            inputs: Vec::new(),
            state_inputs: Vec::new(),
            streams,
            parallelism_hint,
            single: false,
            config,
        };
        let object = ComponentObject::Rust(type_name::<C>().to_owned());
        let draft = Draft {
            id,
            object,
            common,
            batching: Batching::None,
            needs: Needs::default(),
            problems: Vec::new(),
            tasks,
            groupings: BTreeMap::new(),
        };
        &mut self.drafts.push_mut((kind, draft)).1
    }
}
