//! A program in the short form: `command`, with `fields`, `streams` and `env`.

use std::collections::BTreeMap;

use squall::DEFAULT_STREAM;

use crate::definition::Diagnostics;
use crate::definition::model::Shell;
use crate::yaml::{Node, Problem};

pub const KEYS: &[&str] = &["fields", "streams", "env"];

pub fn read(node: &Node, diagnostics: &mut Diagnostics) -> Option<Shell> {
    let argv = diagnostics.keep(argv(&node.entry("command")?.value));
    let env = diagnostics.keep(node.get("env").map_or(Ok(BTreeMap::new()), environment));
    let streams = diagnostics.keep(streams(node));
    Some(Shell { argv: argv?, env: env?, streams: streams?, keeps_directory: false })
}

/// A list is taken as it is. Text is split into words as a shell would, but no shell runs it.
pub fn argv(command: &Node) -> Result<Vec<String>, Problem> {
    let argv: Vec<String> = match command.as_text() {
        None => command.read()?,
        Some(line) => shlex::split(line)
            .ok_or_else(|| command.at.problem("a quote in this command is not closed"))?,
    };
    let is_operator =
        |word: &&String| ["|", "||", "&&", ";", "<", ">", ">>", "2>&1"].contains(&word.as_str());
    match argv.iter().find(is_operator) {
        Some(operator) if command.as_text().is_some() => Err(command.at.problem(format!(
            "no shell runs a command, so {operator} would be an argument; write [sh, -c, \"...\"], \
             or a list if that is meant"
        ))),
        _ if argv.first().is_none_or(String::is_empty) => {
            Err(command.at.problem("the command is empty"))
        }
        _ => Ok(argv),
    }
}

pub fn environment(node: &Node) -> Result<BTreeMap<String, String>, Problem> {
    let variables = node.entries()?.iter().map(|entry| {
        if entry.key.is_empty() || entry.key.contains(['=', '\0']) {
            return Err(entry.at.problem(format!("{:?} cannot be a variable's name", entry.key)));
        }
        let value = entry.value.as_text().map_or_else(|| entry.value.text(), Ok)?;
        Ok((entry.key.clone(), value.to_owned()))
    });
    variables.collect()
}

pub fn fields(node: &Node) -> Result<Vec<String>, Problem> {
    match node.as_text() {
        Some(text) if text.contains(',') => {
            Err(node.at.problem(format!("write several fields as a list: [{text}]")))
        }
        _ => node.read(),
    }
}

fn streams(node: &Node) -> Result<BTreeMap<String, Vec<String>>, Problem> {
    let mut streams = BTreeMap::new();
    if let Some(default) = node.get("fields") {
        streams.insert(DEFAULT_STREAM.to_owned(), fields(default)?);
    }
    for stream in node.get("streams").map_or(Ok(&[][..]), Node::entries)? {
        if streams.insert(stream.key.clone(), fields(&stream.value)?).is_some() {
            return Err(stream.at.problem("\"fields\" already declares the default stream"));
        }
    }
    Ok(streams)
}
