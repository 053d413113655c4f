//! Finding the place of a problem that the engine reports.
//!
//! The engine knows no files, but it puts each name that it speaks of in quotes: the component,
//! then its config key, stream or field.

use std::collections::HashMap;

use crate::definition::Diagnostics;
use crate::definition::model::{Definition, Settings};
use crate::yaml::{Kind, Location, Node, Problem};

pub struct Places {
    name: Option<Location>,
    config: Settings,
    components: HashMap<String, (Location, Settings, Node)>,
}

impl Places {
    pub fn of(definition: &Definition) -> Self {
        let components = (definition.components.iter())
            .map(|c| (c.id.value.clone(), (c.id.at, c.config.clone(), c.node.clone())));
        Self {
            name: definition.name.as_ref().map(|name| name.at),
            config: definition.config.clone(),
            components: components.collect(),
        }
    }

    pub fn report(&self, error: &squall::Error, diagnostics: &mut Diagnostics) {
        match error.problems() {
            [] => diagnostics.error(Problem::new(error.to_string())),
            problems => problems.iter().for_each(|problem| diagnostics.error(self.locate(problem))),
        }
    }

    pub fn locate(&self, message: &str) -> Problem {
        let names = Vec::from_iter(message.split('"').skip(1).step_by(2));
        let in_config = |config: &Settings| names.iter().find_map(|key| Some(config.get(*key)?.at));
        // A stream is named before its component, and may have the id of another.
        let first = usize::from(message.starts_with("stream "));
        let component = names.iter().skip(first).find_map(|id| self.components.get_key_value(*id));
        let at = match component {
            _ if message.starts_with("the topology's name") => self.name,
            Some((id, (at, config, node))) => in_config(config).or_else(|| {
                let written =
                    names.iter().rev().filter(|name| *name != id && !message.contains("cycle"));
                let mut places = written
                    .filter(|name| !is_suggested(message, name))
                    .filter_map(|name| find(node, name));
                places.next().or(Some(*at))
            }),
            None => in_config(&self.config).or_else(|| {
                let key = if message.starts_with("checkpoints") {
                    "squall.checkpoints"
                } else {
                    "squall.state.location"
                };
                self.config
                    .get(key)
                    .filter(|_| !message.contains("config key"))
                    .map(|setting| setting.at)
            }),
        };
        Problem { at, message: message.to_owned() }
    }
}

/// Whether a name comes only in the advice, which follows the first semicolon.
fn is_suggested(message: &str, name: &str) -> bool {
    message.split_once("; ").is_some_and(|(problem, _)| !problem.contains(&format!("\"{name}\"")))
}

/// The last place where `name` is written, which for one that is there twice is the one too many.
fn find(node: &Node, name: &str) -> Option<Location> {
    match &node.kind {
        Kind::Plain(text) | Kind::Quoted(text) => (text == name).then_some(node.at),
        Kind::List(items) => items.iter().rev().find_map(|item| find(item, name)),
        Kind::Map(entries) => entries
            .iter()
            .rev()
            .find_map(|entry| find(&entry.value, name).or((entry.key == name).then_some(entry.at))),
    }
}
