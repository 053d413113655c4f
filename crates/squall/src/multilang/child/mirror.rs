//! A local topology with the shape of the host's, in which only one task is real.
//!
//! Every other component is a spout that stands in for it, with as many tasks. So the component's
//! context gives the host's task ids, counts and indexes, and its tuples name their true source.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::Served;
use super::bolt::{ServedBolt, StandIn};
use super::link::Link;
use super::spout::ServedSpout;
use crate::component::{AutoAck, BasicOutputCollector, Component, Failure, FnBolt, Next, Spout};
use crate::component::{SpoutOutputCollector, TopologyContext};
use crate::config::Config;
use crate::error::{Error, ErrorKind, Result};
use crate::multilang::protocol::{Context, Handshake};
use crate::runtime::{bolt_factory, spout_factory};
use crate::topology::{BoltDeclarer, Topology, TopologyBuilder};
use crate::tuple::{TaskId, Tuple, Value};

pub(super) struct Mirror {
    pub(super) name: String,
    pub(super) config: Config,
    pub(super) topology: Topology,
    pub(super) served: Arc<dyn Served>,
    pub(super) is_spout: bool,
}

impl Mirror {
    pub(super) fn new(
        mut builder: TopologyBuilder,
        handshake: &Handshake,
        link: &Arc<Link>,
    ) -> Result<Self> {
        let (context, invalid) =
            (&handshake.context, |why| Error::new(ErrorKind::InvalidTopology, why));
        let id = context
            .component()
            .ok_or_else(|| invalid("the handshake names no component".into()))?;
        let is_spout = builder.isolate(id).map_err(invalid)?;
        let tasks = &link.tasks.by_component[id];
        let index = tasks.iter().take_while(|task| **task != context.taskid).count();
        let (bolt, spout) =
            (Arc::new(ServedBolt::new(link, context)), Arc::new(ServedSpout::new(link)));
        let component = builder.isolated(|real| match is_spout {
            true => real.facing(spout.clone(), index, spout_factory(Arc::new(|_| Ok(Absent)))),
            false => {
                let absent = || FnBolt(|_: &Tuple, _: &mut BasicOutputCollector| Ok(()));
                real.facing(bolt.clone(), index, bolt_factory(absent, AutoAck))
            }
        });
        let component =
            with_streams(component.config(left_to_the_host()).tasks(tasks.len()), context);
        if !is_spout {
            subscribe(component, context).map_err(invalid)?;
        }
        for (other, tasks) in link.tasks.by_component.iter().filter(|(other, _)| *other != id) {
            let Some(streams) = context.inputs.get(other).filter(|_| !is_spout) else {
                builder.set_spout(other, || Absent, 1).tasks(tasks.len());
                continue;
            };
            let bolt = bolt.clone();
            let stand_in = move |context: &TopologyContext| Ok(StandIn::new(&bolt, context));
            let unlimited = Config::new().with_max_spout_pending(usize::MAX);
            let mut source =
                builder.set_spout(other, stand_in, 1).tasks(tasks.len()).config(unlimited);
            for (stream, fields) in streams {
                source = source.direct_stream(stream, fields);
            }
        }
        Ok(Self {
            name: handshake
                .conf
                .get("topology.name")
                .and_then(Value::as_str)
                .unwrap_or("multilang")
                .into(),
            config: handshake.conf.overridden_by(&left_to_the_host()),
            topology: builder.create_mirror()?,
            served: if is_spout { spout } else { bolt },
            is_spout,
        })
    }
}

/// The host tracks, times out, replays and places.
fn left_to_the_host() -> Config {
    let keys = [
        "topology.acker.executors",
        "topology.max.task.parallelism",
        "topology.workers",
        "squall.checkpoints",
        "squall.state.location",
        "squall.retry.limit",
        "squall.watermark.field",
    ];
    Config::from_iter(keys.map(|key| (key, Value::Null))).without_message_timeouts()
}

/// An emit that the host has not declared would kill a Storm worker, so it is refused here.
fn with_streams<'a>(component: BoltDeclarer<'a>, context: &Context) -> BoltDeclarer<'a> {
    let Some(outputs) = &context.outputs else { return component };
    let own = component.so_far().1.streams().clone();
    outputs.iter().fold(component.without_streams(), |component, (stream, fields)| {
        if context.is_direct(stream) || own.get(stream).is_some_and(|own| own.is_direct()) {
            component.direct_stream(stream, fields)
        } else {
            component.output_stream(stream, fields)
        }
    })
}

fn subscribe(mut bolt: BoltDeclarer, context: &Context) -> Result<(), String> {
    let id = bolt.so_far().0.to_owned();
    if context.inputs.contains_key(&id) {
        return Err(format!("{id:?} subscribes to itself, which a Rust child cannot"));
    }
    for (source, streams) in &context.inputs {
        bolt = streams.keys().fold(bolt, |bolt, stream| bolt.direct_grouping((source, stream)));
    }
    match bolt.so_far().1.inputs().len() {
        0 => Err(format!("{id:?} is a bolt, but the handshake has no \"source->stream->fields\"")),
        _ => Ok(()),
    }
}

/// A task that is in another process, and sends nothing to this one.
struct Absent;

impl Component for Absent {}

impl Spout for Absent {
    type MessageId = ();

    fn next_tuple(&mut self, _: &mut SpoutOutputCollector<()>) -> Result<Next, Failure> {
        Ok(Next::Done)
    }
}

/// The host's task ids against the mirror's. Both Storm and Squall number tasks in the order of
/// their components' ids, so they differ only under some other host.
pub(super) struct TaskNumbers {
    by_component: BTreeMap<String, BTreeSet<TaskId>>,
    /// The host's ids, in the mirror's order.
    hosts: Vec<TaskId>,
    own: BTreeMap<TaskId, TaskId>,
}

impl TaskNumbers {
    pub(super) fn of(context: &Context) -> Self {
        let listed = context
            .components
            .iter()
            .filter_map(|(task, id)| Some((id.as_str(), task.parse().ok()?)));
        let this = context.component().map(|id| (id, context.taskid.get()));
        let mut by_component = BTreeMap::<String, BTreeSet<TaskId>>::new();
        for (id, task) in listed.filter(|(_, task)| *task > 0).chain(this) {
            by_component.entry(id.to_owned()).or_default().insert(TaskId::new(task));
        }
        for source in context.inputs.keys() {
            by_component.entry(source.clone()).or_insert_with(|| [TaskId::SYSTEM].into());
        }
        let hosts: Vec<TaskId> = by_component.values().flatten().copied().collect();
        let own = hosts.iter().copied().zip((1..).map(TaskId::new)).collect();
        Self { by_component, hosts, own }
    }

    pub(super) fn to_host(&self, own: TaskId) -> Option<TaskId> {
        self.hosts.get(own.slot()).copied()
    }

    pub(super) fn to_own(&self, hosts: TaskId) -> Option<TaskId> {
        self.own.get(&hosts).copied()
    }

    /// The mirror's ids of a component's tasks, each after the host's.
    pub(super) fn of_component(&self, id: &str) -> Vec<(TaskId, TaskId)> {
        let before = self.by_component.iter().take_while(|(other, _)| *other != id);
        let first = before.map(|(_, tasks)| tasks.len() as i32).sum::<i32>() + 1;
        self.by_component
            .get(id)
            .into_iter()
            .flatten()
            .copied()
            .zip((first..).map(TaskId::new))
            .collect()
    }
}
