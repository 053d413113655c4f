//! Adding each component to the builder.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use squall::{BoltDeclarer, Fields, GlobalStreamId, Grouping, ShellComponent, TopologyBuilder};
use squall_connectors::SetupError;

use super::graph;
use super::subscription::{self, Outputs, Stream, Subscription};
use crate::definition::Diagnostics;
use crate::definition::log_bolt::LogInfoBolt;
use crate::definition::model::{Code, Component, Definition, Role, Shell, to_config};
use crate::yaml::{Node, Problem};

pub fn all(definition: Definition, diagnostics: &mut Diagnostics) -> TopologyBuilder {
    let Definition { components, folder, .. } = definition;
    let outputs = outputs_of_commands(&components);
    let mut assembly = Assembly { builder: TopologyBuilder::new(), outputs, folder };
    for component in graph::in_order(components, diagnostics) {
        let (id, is_command) =
            (component.id.value.clone(), matches!(component.code, Code::Shell(_)));
        let added = match component.role {
            Role::Spout => assembly.spout(component, diagnostics),
            Role::Bolt => assembly.bolt(component, diagnostics),
        };
        if added.is_some() {
            assembly.note_outputs(id, is_command);
        }
    }
    assembly.builder
}

/// These are known before anything is added, which is what lets a cycle pass through a command.
fn outputs_of_commands(components: &[Component]) -> HashMap<String, Outputs> {
    // Flux cannot declare a stream direct, so its subscribers tell.
    let direct: HashSet<(&String, &String)> = (components.iter().flat_map(|bolt| &bolt.inputs))
        .filter(|input| input.grouping.as_ref().is_some_and(|g| g.value == Grouping::Direct))
        .map(|input| (&input.from.value, &input.stream.value))
        .collect();
    let outputs = components.iter().filter_map(|Component { id, code, .. }| {
        let Code::Shell(shell) = code else { return None };
        let streams = shell.streams.iter().map(|(stream, fields)| {
            let is_direct = direct.contains(&(&id.value, stream));
            (stream.clone(), Stream { fields: fields.clone().into(), is_direct })
        });
        Some((id.value.clone(), Outputs { streams: streams.collect(), is_command: true }))
    });
    outputs.collect()
}

/// The two declarers have these methods in common, but no trait.
macro_rules! declare_common {
    ($declarer:expr, $component:expr, $outputs:expr) => {{
        let mut declarer = $declarer.config(to_config(&$component.config));
        for (name, stream) in $outputs.get(&$component.id.value).iter().flat_map(|o| &o.streams) {
            declarer = match stream.is_direct {
                true => declarer.direct_stream(name, &stream.fields),
                false => declarer.output_stream(name, &stream.fields),
            };
        }
        match $component.watermarks {
            Some(watermarks) => declarer.watermarks(watermarks),
            None => declarer,
        }
    }};
}

struct Assembly {
    builder: TopologyBuilder,
    /// Of each component that is sound so far.
    outputs: HashMap<String, Outputs>,
    folder: PathBuf,
}

impl Assembly {
    fn spout(&mut self, spout: Component, diagnostics: &mut Diagnostics) -> Option<()> {
        let (id, parallelism) = (&spout.id.value, spout.parallelism);
        let declarer = match spout.code {
            Code::Shell(shell) => {
                self.builder.set_shell_spout(id, command(shell, &self.folder), parallelism)
            }
            Code::Source(source) => {
                let declared = source.settings.declare(&mut self.builder, id, parallelism);
                diagnostics
                    .keep(declared.map_err(|error| locate(&error, &spout.node, source.key)))?
            }
            Code::Step(_) | Code::LogInfo | Code::Broken => return None,
        };
        let declarer = declare_common!(declarer, spout, self.outputs);
        if let Some(retries) = spout.retries {
            declarer.retries(retries);
        }
        Some(())
    }

    fn bolt(&mut self, bolt: Component, diagnostics: &mut Diagnostics) -> Option<()> {
        let (id, parallelism) = (&bolt.id.value, bolt.parallelism);
        let checked =
            bolt.inputs.iter().map(|input| subscription::check(input, &self.outputs, diagnostics));
        let inputs = Vec::from_iter(checked.flatten());
        let declarer = match bolt.code {
            Code::Shell(shell) => {
                self.builder.set_shell_bolt(id, command(shell, &self.folder), parallelism)
            }
            Code::LogInfo => self.builder.set_basic_bolt(id, || LogInfoBolt, parallelism),
            Code::Step(step) if inputs.len() == bolt.inputs.len() => {
                let fields = common_fields(&inputs)?;
                let declared = step.settings.declare(&mut self.builder, id, parallelism, &fields);
                diagnostics.keep(declared.map_err(|error| locate(&error, &bolt.node, step.key)))?
            }
            Code::Step(_) | Code::Source(_) | Code::Broken => return None,
        };
        let subscribe = |declarer, input: Subscription| {
            BoltDeclarer::grouping(
                declarer,
                input.stream,
                input.grouping.unwrap_or(Grouping::Shuffle),
            )
        };
        inputs.into_iter().fold(declare_common!(declarer, bolt, self.outputs), subscribe);
        Some(())
    }

    fn note_outputs(&mut self, id: String, is_command: bool) {
        let outputs = self.outputs.entry(id.clone());
        let outputs = outputs.or_insert(Outputs { streams: Default::default(), is_command });
        for stream in self.builder.stream_ids(&id) {
            let fields = self.builder.stream_fields(&GlobalStreamId::new(&id, stream));
            let found = Stream { fields: fields.cloned().unwrap_or_default(), is_direct: false };
            outputs.streams.entry(stream.to_owned()).or_insert(found);
        }
    }
}

fn command(shell: Shell, folder: &Path) -> ShellComponent {
    let started_in = shell.keeps_directory.then(std::env::current_dir).and_then(Result::ok);
    let command =
        ShellComponent::new(shell.argv).current_dir(started_in.as_deref().unwrap_or(folder));
    shell.env.into_iter().fold(command, |command, (name, value)| command.env(name, value))
}

/// The fields that every input has, in the order of the first.
fn common_fields(inputs: &[Subscription]) -> Option<Fields> {
    let is_in_all = |field: &&str| inputs.iter().all(|input| input.fields.contains(field));
    Some(Fields::new(inputs.first()?.fields.iter().filter(is_in_all)))
}

/// Follows the setting's path as far as it was written.
fn locate(error: &SetupError, component: &Node, key: &str) -> Problem {
    let (mut node, mut rest) =
        (component, format!("{key}.{}.", error.setting().unwrap_or_default()));
    let mut at = component.at;
    loop {
        // A key may itself have dots.
        let by_key = node.entries().unwrap_or_default().iter().find_map(|entry| {
            Some((&entry.value, entry.at, rest.strip_prefix(&entry.key)?.strip_prefix('.')?))
        });
        let by_index = || {
            let (index, rest) = rest.split_once('.')?;
            let item = node.list().ok()?.get(index.parse::<usize>().ok()?)?;
            Some((item, item.at, rest))
        };
        let Some((inner, key_at, after)) = by_key.or_else(by_index) else { break };
        (node, at, rest) =
            (inner, if inner.as_text().is_some() { inner.at } else { key_at }, after.to_owned());
    }
    match error.setting().filter(|_| !rest.is_empty() && node.is_map()) {
        Some(unwritten) => at.problem(format!("{unwritten}: {}", error.message())),
        None => at.problem(error.message()),
    }
}
