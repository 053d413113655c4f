//! From the `StormTopology` that a client sends to the document of a YAML topology.
//!
//! Only what cannot be said there is refused here. The rest is checked when the document is loaded.

use serde_json::{Map, Value, json};

use super::{config_in, invalid};
use crate::thrift::call::Fault;
use crate::thrift::wire::{Entries, Item, Struct};

const RUNNER: &str = "streamparse_run";
const WORKERS: &str = "topology.workers";
const ACKERS: &str = "topology.acker.executors";

const INSTEAD_OF_A_COMPONENT: &str = "and Squall runs no Java. Write it in Rust, or as a shell \
    component in any language, or use a built-in one in a YAML topology. Storm's Java client \
    serializes shell components too, so give a Flux file to `squall submit`, not to `storm jar`";
const INSTEAD_OF_A_GROUPING: &str = "and Squall runs no Java. Use one of Storm's own groupings, \
    partial_key in a YAML topology, or a CustomGrouping in Rust";

/// The members of `Grouping` that hold nothing.
const PLAIN_GROUPINGS: [(i16, &str); 6] = [
    (2, "shuffle"),
    (3, "all"),
    (4, "none"),
    (5, "direct"),
    (8, "local_or_shuffle"),
    (9, "local_first"),
];

#[derive(Debug, Default)]
pub(in crate::thrift) struct Definition {
    pub(in crate::thrift) document: Value,
    /// The `streamparse_run` that components asked for. In the document they have its bare name.
    pub(in crate::thrift) runner: Option<String>,
    pub(in crate::thrift) warnings: Vec<String>,
}

impl Definition {
    pub(in crate::thrift) fn of(
        name: &str,
        mut config: Map<String, Value>,
        topology: &Struct,
    ) -> Result<Self, Fault> {
        if matches!(topology.get(3), Some(Item::Map(_, _, spouts)) if !spouts.is_empty()) {
            return Err(invalid("a state spout cannot be sent over Thrift; write it in Rust"));
        }
        if matches!(topology.get(4), Some(Item::List(_, hooks)) if !hooks.is_empty()) {
            return Err(invalid(
                "worker hooks are serialized Java, and Squall runs none; drop them",
            ));
        }
        let mut definition = Self::default();
        definition.forget_counts_of_no_supervisors(&mut config);
        let spouts = definition.components(topology.required(1, "spouts")?, "spout")?;
        let bolts = definition.components(topology.required(2, "bolts")?, "bolt")?;
        let document = json!({"name": name, "config": config, "spouts": spouts, "bolts": bolts});
        Ok(Self { document, ..definition })
    }

    /// `sparse` asks for a worker and an acker for each supervisor. If it saw none, as just after a
    /// start, its zero would turn acking off for good.
    fn forget_counts_of_no_supervisors(&mut self, config: &mut Map<String, Value>) {
        if config.get("storm.workers.list") != Some(&json!([])) {
            return;
        }
        for key in [WORKERS, ACKERS] {
            if config.get(key) == Some(&json!(0)) {
                config.remove(key);
                self.warnings.push(format!("the client saw no supervisor, so {key}: 0 is ignored"));
            }
        }
    }

    fn components(
        &mut self,
        Entries(mut all): Entries<&str, &Struct>,
        kind: &str,
    ) -> Result<Vec<Value>, Fault> {
        all.sort_by_key(|(id, _)| *id);
        all.into_iter().map(|(id, spec)| self.component(id, spec, kind)).collect()
    }

    /// A `SpoutSpec` or a `Bolt`.
    fn component(&mut self, id: &str, spec: &Struct, kind: &str) -> Result<Value, Fault> {
        let what = format!("the {kind} {id:?}");
        let command = self.command(spec.required(1, "a component's object")?, &what)?;
        let common: &Struct = spec.required(2, "common")?;
        let mut streams = Map::new();
        for (name, stream) in common.required::<Entries<&str, &Struct>>(2, "streams")?.0 {
            let fields: Vec<&str> = stream.required(1, "output_fields")?;
            streams.insert(name.to_owned(), json!(fields));
        }
        let mut component = json!({
            "id": id,
            "command": command,
            "streams": streams,
            "parallelism": common.optional::<i32>(3, "parallelism_hint")?.unwrap_or(1),
            "config": config_in(common.optional(4, "json_conf")?)?,
        });
        let Entries(inputs) = common.required::<Entries<&Struct, &Struct>>(1, "inputs")?;
        let inputs = inputs.into_iter().map(|(stream, grouping)| input(stream, grouping, &what));
        let inputs = inputs.collect::<Result<Vec<_>, _>>()?;
        if !inputs.is_empty() {
            component["from"] = inputs.into();
        }
        Ok(component)
    }

    /// A `ComponentObject`. As in Storm, its script is one argument.
    fn command(&mut self, object: &Struct, what: &str) -> Result<Vec<String>, Fault> {
        let Some(shell) = object.optional::<&Struct>(2, "shell")? else {
            let java = java(object, 3)?;
            return Err(invalid(format!("{what} is {java}, {INSTEAD_OF_A_COMPONENT}")));
        };
        let mut program: &str = shell.required(1, "execution_command")?;
        let mut script: &str = shell.optional(2, "script")?.unwrap_or_default();
        let is_runner = program == RUNNER
            || program.starts_with('/') && program.rsplit('/').next() == Some(RUNNER);
        if is_runner && *self.runner.get_or_insert_with(|| program.to_owned()) == program {
            program = RUNNER;
        }
        if let Some(rest) = script.strip_prefix("-s msgpack ").filter(|_| is_runner) {
            self.warnings.push(format!("{what} will speak JSON, not msgpack"));
            script = rest;
        }
        let script = Some(script).filter(|script| !script.is_empty());
        Ok(std::iter::once(program).chain(script).map(str::to_owned).collect())
    }
}

fn input(stream: &Struct, grouping: &Struct, what: &str) -> Result<Value, Fault> {
    let from: &str = stream.required(1, "componentId")?;
    let plain = PLAIN_GROUPINGS.iter().find(|(id, _)| grouping.get(*id).is_some());
    let grouping = match (grouping.optional::<Vec<&str>>(1, "fields")?, plain) {
        (Some(fields), _) if fields.is_empty() => json!("global"),
        (Some(fields), _) => json!({"fields": fields}),
        (None, Some((_, name))) => json!(name),
        (None, None) => {
            let java = java(grouping, 6)?;
            let what = format!("the grouping of {what} on {from:?}");
            return Err(invalid(format!("{what} is {java}, {INSTEAD_OF_A_GROUPING}")));
        }
    };
    let stream: &str = stream.required(2, "streamId")?;
    Ok(json!({"component": from, "stream": stream, "grouping": grouping}))
}

/// Says what Java is in a union whose member `id` is a `JavaObject`.
fn java(union: &Struct, id: i16) -> Result<String, Fault> {
    Ok(match union.optional::<&Struct>(id, "a Java object")? {
        Some(object) => {
            format!("the Java class {}", object.required::<&str>(1, "full_class_name")?)
        }
        None => "serialized Java".to_owned(),
    })
}
