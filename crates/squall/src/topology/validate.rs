//! Everything that can be found wrong with a topology before it runs.

use std::collections::BTreeSet;

use super::{ComponentCommon, StormTopology};
use crate::component::DEAD_LETTER_STREAM;
use crate::config::Settings;
use crate::grouping::Grouping;
use crate::suggest::hint;
use crate::tuple::row::MAX_STREAMS;
use crate::tuple::{Fields, GlobalStreamId};

const LONGEST_NAME: usize = 200;

/// Adds every problem of `spec` to `problems`.
pub(super) fn topology(spec: &StormTopology, problems: &mut Vec<String>) {
    if spec.spouts().is_empty() {
        problems.push("there is no spout; add one with set_spout or set_feed".to_owned());
    }
    for (id, common) in spec.components() {
        component(id, common, problems);
        for table in
            common.state_inputs().iter().filter(|id| !spec.state_spouts().contains_key(*id))
        {
            let hint = hint(table, spec.state_spouts().keys().map(String::as_str));
            problems.push(format!(
                "{id:?} reads the table {table:?}, which is not a state spout; {hint}"
            ));
        }
        for (stream, grouping) in common.inputs() {
            let found = subscription(spec, stream, grouping);
            problems.extend(found.into_iter().map(|problem| format!("{id:?} {problem}")));
        }
    }
}

/// Whether a topology may have this name.
pub fn check_topology_name(topology: &str) -> crate::Result<()> {
    let mut problems = Vec::new();
    name(topology, &mut problems);
    crate::Error::unless_valid(problems)
}

/// The name becomes part of paths and addresses, so it is held to Storm's rule.
pub(super) fn name(name: &str, problems: &mut Vec<String>) {
    let forbidden = |c: char| c.is_control() || matches!(c, '/' | '.' | ':' | '\\');
    if name.trim().is_empty() {
        problems.push("the topology's name is empty".to_owned());
    } else if name.len() > LONGEST_NAME {
        problems.push(format!("the topology's name is longer than {LONGEST_NAME} bytes"));
    } else if let Some(character) = name.chars().find(|c| forbidden(*c)) {
        problems.push(format!("the topology's name {name:?} may not contain {character:?}"));
    }
}

fn component(id: &str, common: &ComponentCommon, problems: &mut Vec<String>) {
    problems.extend(identifier(id).map(|why| format!("the component id {id:?} {why}")));
    if common.parallelism_hint() == 0 {
        problems.push(format!("{id:?} has parallelism 0; it needs at least 1"));
    }
    if common.streams().len() > MAX_STREAMS {
        problems.push(format!("{id:?} declares more than {MAX_STREAMS} streams"));
    }
    for (stream, info) in common.streams() {
        problems.extend(identifier(stream).map(|why| format!("stream {stream:?} of {id:?} {why}")));
        for field in repeated(info.output_fields()) {
            problems.push(format!("stream {stream:?} of {id:?} has the field {field:?} twice"));
        }
    }
    let mut in_config = Vec::new();
    Settings::parse(common.config(), &mut in_config);
    problems.extend(in_config.into_iter().map(|problem| format!("in {id:?}, {problem}")));
}

fn identifier(id: &str) -> Option<&'static str> {
    if id.trim().is_empty() {
        Some("is empty")
    } else if id.starts_with("__") {
        Some("starts with \"__\", which is kept for the engine")
    } else if id.contains(char::is_control) {
        Some("contains a control character")
    } else {
        None
    }
}

fn repeated(fields: &Fields) -> BTreeSet<&str> {
    let mut seen = BTreeSet::new();
    fields.iter().filter(|field| !seen.insert(*field)).collect()
}

/// The problems of one input, each to follow the subscriber's name.
fn subscription(spec: &StormTopology, id: &GlobalStreamId, grouping: &Grouping) -> Vec<String> {
    let (component, stream) = (id.component_id(), id.stream_id());
    let Some(source) = spec.common(component) else {
        let hint = hint(component, spec.components().map(|(id, _)| id));
        return vec![format!("subscribes to {component:?}, which is not a component; {hint}")];
    };
    if spec.state_spouts().contains_key(component) {
        return vec![format!(
            "has a grouping on the state spout {component:?}, which emits no tuples; use .subscribe_state({component:?})"
        )];
    }
    let Some(info) = source.streams().get(stream) else {
        let fix = if stream == DEAD_LETTER_STREAM && spec.spouts().contains_key(component) {
            format!("add .retries(...) or .dead_letters() to {component:?}")
        } else if stream == DEAD_LETTER_STREAM {
            format!("add .dead_letters() to {component:?}")
        } else if source.streams().is_empty() {
            "it declares none, so give it declare_output_fields or .output_fields([...])".to_owned()
        } else {
            hint(stream, source.streams().keys().map(String::as_str))
        };
        return vec![format!("subscribes to {id}, which is not declared; {fix}")];
    };
    match (grouping, info.is_direct()) {
        (Grouping::Direct, true) => Vec::new(),
        (Grouping::Direct, false) => vec![format!(
            "has a direct grouping on {id}, which is not direct; declare it with \
             declare_direct_stream or .direct_stream(...)"
        )],
        (_, true) => vec![format!("must use direct_grouping on {id}, which is declared direct")],
        (Grouping::Fields(key) | Grouping::PartialKey(key), false) => {
            key_problems(source, id, info.output_fields(), key)
        }
        _ => Vec::new(),
    }
}

fn key_problems(
    source: &ComponentCommon,
    id: &GlobalStreamId,
    declared: &Fields,
    key: &Fields,
) -> Vec<String> {
    if key.is_empty() {
        return vec![format!("groups {id} by no fields; name some, or use global_grouping")];
    }
    let twice = repeated(key).into_iter().map(|field| format!("groups {id} by {field:?} twice"));
    let missing = key.iter().filter(|field| !declared.contains(field)).map(|field| {
        let mut streams = source.streams().iter();
        let fix = match streams.find(|(_, other)| other.output_fields().contains(field)) {
            Some((other, _)) => format!("stream {other:?} has it"),
            None => hint(field, declared.iter()),
        };
        format!("groups by the field {field:?}, which {id} does not have; {fix}")
    });
    twice.chain(missing).collect()
}
