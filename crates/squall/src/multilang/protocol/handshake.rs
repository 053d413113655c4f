//! The host's first message: the configuration, and the task's place in its topology.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::read::Object;
use super::write::{self, Message};
use crate::component::TopologyContext;
use crate::config::Config;
use crate::grouping::Grouping;
use crate::topology::ComponentCommon;
use crate::tuple::{Fields, TaskId, Value};

type ByName<T> = BTreeMap<String, T>;

pub(crate) struct Handshake {
    pub(crate) conf: Config,
    pub(crate) pid_dir: String,
    pub(crate) context: Context,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Context {
    pub(crate) taskid: TaskId,
    componentid: Option<String>,
    #[serde(rename = "task->component", default)]
    pub(crate) components: ByName<String>,
    #[serde(default)]
    streams: Vec<String>,
    #[serde(rename = "stream->outputfields")]
    pub(crate) outputs: Option<ByName<Fields>>,
    #[serde(rename = "stream->target->grouping", default)]
    targets: ByName<ByName<NamedGrouping>>,
    #[serde(rename = "source->stream->grouping", default)]
    sources: ByName<ByName<NamedGrouping>>,
    #[serde(rename = "source->stream->fields", default)]
    pub(crate) inputs: ByName<ByName<Fields>>,
    /// The version of what Squall adds to the protocol. Storm sends none.
    #[serde(rename = "squall.multilang", default)]
    pub(crate) extensions: u32,
}

#[derive(Serialize, Deserialize)]
struct NamedGrouping {
    #[serde(rename = "type")]
    kind: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    fields: Option<Fields>,
}

impl Handshake {
    pub(crate) fn of(task: &TopologyContext, pid_dir: String) -> Self {
        let mut conf = Config::new().with(
            "topology.message.timeout.secs",
            crate::config::seconds(task.task().settings().message_timeout),
        );
        // One value that JSON lacks should not keep every child from starting.
        let fits = |value| write::value(&mut Vec::new(), value).is_ok();
        task.config()
            .iter()
            .filter(|(_, value)| fits(value))
            .for_each(|(key, value)| conf.set(key, value.clone()));
        let conf =
            conf.with("topology.name", task.topology_name()).with("storm.id", task.topology_id());
        Self { conf, pid_dir, context: Context::of(task) }
    }

    pub(crate) fn write(&self, out: &mut Vec<u8>) -> crate::Result<(), crate::Failure> {
        let conf = self.conf.iter().map(|(key, value)| (key.to_owned(), value.clone()));
        let message = Message::new(out)
            .value("conf", &Value::Map(conf.collect()))
            .text("pidDir", &self.pid_dir)
            .value("context", &Value::from_serde(&self.context)?);
        Ok(message.try_end().map_err(|why| format!("cannot send the handshake: {why}"))?)
    }

    pub(crate) fn parse(frame: &[u8]) -> Result<Self, String> {
        let mut object = Object::parse(frame)?;
        let (Value::Map(conf), Value::String(pid_dir)) =
            (object.value("conf"), object.value("pidDir"))
        else {
            return Err("it lacks \"conf\" or \"pidDir\"".to_owned());
        };
        let context = object.value("context").to_serde().map_err(|error| error.to_string())?;
        Ok(Self { conf: conf.into_iter().collect(), pid_dir, context })
    }
}

impl Context {
    fn of(task: &TopologyContext) -> Self {
        let (topology, this) = (task.topology(), task.component_id());
        let fields_of = |common: &ComponentCommon| -> ByName<Fields> {
            common
                .streams()
                .iter()
                .map(|(id, info)| (id.clone(), info.output_fields().clone()))
                .collect()
        };
        let outputs = topology.common(this).map(fields_of).unwrap_or_default();
        let mut context = Self {
            taskid: task.task_id(),
            componentid: Some(this.to_owned()),
            components: ByName::new(),
            streams: outputs.keys().cloned().collect(),
            outputs: Some(outputs),
            targets: ByName::new(),
            sources: ByName::new(),
            inputs: ByName::new(),
            extensions: 1,
        };
        for (id, common) in topology.components() {
            let tasks = task.component_tasks(id).iter();
            context.components.extend(tasks.map(|task| (task.to_string(), id.to_owned())));
            for (input, grouping) in common.inputs() {
                let (source, stream) = (input.component_id(), input.stream_id());
                if source == this {
                    context
                        .targets
                        .entry(stream.into())
                        .or_default()
                        .insert(id.into(), grouping.into());
                }
                if id == this {
                    context
                        .sources
                        .entry(source.into())
                        .or_default()
                        .insert(stream.into(), grouping.into());
                    context
                        .inputs
                        .extend(topology.common(source).map(|c| (source.into(), fields_of(c))));
                }
            }
        }
        context
    }

    /// The id of this task's component.
    pub(crate) fn component(&self) -> Option<&str> {
        let listed = || self.components.get(&self.taskid.to_string());
        self.componentid.as_ref().or_else(listed).map(String::as_str)
    }

    /// Whether a subscriber takes this output stream by a direct grouping.
    pub(crate) fn is_direct(&self, stream: &str) -> bool {
        self.targets.get(stream).is_some_and(|targets| targets.values().any(|g| g.kind == "DIRECT"))
    }
}

impl From<&Grouping> for NamedGrouping {
    fn from(grouping: &Grouping) -> Self {
        let (kind, fields) = match grouping {
            Grouping::Fields(fields) => ("FIELDS", Some(fields.clone())),
            Grouping::Global => ("FIELDS", Some(Fields::default())),
            Grouping::Shuffle => ("SHUFFLE", None),
            Grouping::All => ("ALL", None),
            Grouping::None => ("NONE", None),
            Grouping::Direct => ("DIRECT", None),
            Grouping::LocalOrShuffle | Grouping::LocalFirst => ("LOCAL_OR_SHUFFLE", None),
            Grouping::PartialKey(_) | Grouping::Custom(_) => ("CUSTOM_SERIALIZED", None),
        };
        Self { kind: kind.to_owned(), fields }
    }
}
