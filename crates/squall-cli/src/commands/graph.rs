//! `squall graph`.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::process::ExitCode;

use clap::{Args, ValueEnum};
use squall::{Config, DEFAULT_STREAM, Fields, GlobalStreamId, Grouping};

use super::definition_options::DefinitionOptions;
use crate::definition::Loaded;
use crate::{CommandError, terminal};

#[derive(Args)]
pub struct Options {
    #[command(flatten)]
    definition: DefinitionOptions,

    /// The language to draw it in
    #[arg(long, value_enum, default_value_t = Format::Mermaid)]
    format: Format,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Mermaid,
    /// Graphviz
    Dot,
}

/// Nodes go by number, so that no id can be taken for a keyword.
struct Picture {
    /// Whether it is a spout, and the lines of its label.
    nodes: Vec<(bool, [String; 2])>,
    edges: Vec<(usize, usize, String)>,
}

pub fn run(options: &Options) -> Result<ExitCode, CommandError> {
    let loaded = options.definition.load(Config::new())?;
    if !loaded.warnings.is_empty() {
        terminal::note(format_args!("{}\n", loaded.warnings));
    }
    let picture = Picture::of(&loaded);
    terminal::print(|out| match options.format {
        Format::Mermaid => picture.write_mermaid(out),
        Format::Dot => picture.write_dot(&loaded.name, out),
    })?;
    Ok(ExitCode::SUCCESS)
}

impl Picture {
    fn of(loaded: &Loaded) -> Self {
        let spec = loaded.topology.spec();
        let numbers: BTreeMap<&str, usize> = spec.components().map(|(id, _)| id).zip(0..).collect();
        let (mut nodes, mut edges) = (Vec::new(), Vec::new());
        for (id, common) in spec.components() {
            let title = match common.parallelism_hint() {
                1 => id.to_owned(),
                executors => format!("{id} ×{executors}"),
            };
            let description = loaded.descriptions.get(id).cloned().unwrap_or_default();
            nodes.push((spec.spouts().contains_key(id), [title, description]));
            edges.extend(common.inputs().map(|(stream, grouping)| {
                (numbers[stream.component_id()], numbers[id], edge_label(stream, grouping))
            }));
        }
        Self { nodes, edges }
    }

    fn write_mermaid(&self, out: &mut dyn Write) -> io::Result<()> {
        let escape = |text: &str| -> String {
            let code = |c: char| match c.is_control() || "\"#&<>`|\\%$".contains(c) {
                true => format!("#{};", u32::from(c)),
                false => c.to_string(),
            };
            text.chars().map(code).collect()
        };
        writeln!(out, "flowchart LR")?;
        for (number, (is_spout, [title, description])) in self.nodes.iter().enumerate() {
            let (open, close) = if *is_spout { ("([", "])") } else { ("[", "]") };
            writeln!(
                out,
                "    n{number}{open}\"{}<br>{}\"{close}",
                escape(title),
                escape(description)
            )?;
        }
        (self.edges.iter()).try_for_each(|(from, to, label)| {
            writeln!(out, "    n{from} -->|\"{}\"| n{to}", escape(label))
        })
    }

    fn write_dot(&self, name: &str, out: &mut dyn Write) -> io::Result<()> {
        let escape = |text: &str| {
            text.replace('\\', "\\\\")
                .replace('"', "\\\"")
                .replace('&', "&amp;")
                .replace(char::is_control, " ")
        };
        writeln!(out, "digraph \"{}\" {{\n    rankdir=LR;", escape(name))?;
        for (number, (is_spout, [title, description])) in self.nodes.iter().enumerate() {
            let shape = if *is_spout { "ellipse" } else { "box" };
            writeln!(
                out,
                "    n{number} [shape={shape}, label=\"{}\\n{}\"];",
                escape(title),
                escape(description)
            )?;
        }
        for (from, to, label) in &self.edges {
            writeln!(out, "    n{from} -> n{to} [label=\"{}\"];", escape(label))?;
        }
        writeln!(out, "}}")
    }
}

fn edge_label(stream: &GlobalStreamId, grouping: &Grouping) -> String {
    let keyed =
        |name: &str, key: &Fields| format!("{name}({})", Vec::from_iter(key.iter()).join(", "));
    let grouping = match grouping {
        Grouping::Fields(key) => keyed("fields", key),
        Grouping::PartialKey(key) => keyed("partial_key", key),
        Grouping::LocalOrShuffle => "local_or_shuffle".to_owned(),
        Grouping::LocalFirst => "local_first".to_owned(),
        other => format!("{other:?}").to_lowercase(),
    };
    match stream.stream_id() {
        DEFAULT_STREAM => grouping,
        name => format!("{name}: {grouping}"),
    }
}
