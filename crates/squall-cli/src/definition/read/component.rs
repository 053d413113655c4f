//! One spout or bolt.

use std::time::Duration;

use squall::{Retries, Value, Watermarks};

use super::{Objects, flux_objects, inputs, keys, native_command};
use crate::definition::model::{Code, Component, Located, Role, Settings};
use crate::definition::{Diagnostics, builtins};
use crate::yaml::{Entry, Kind, Node, Problem};

const COMMON_KEYS: &[&str] = &["id", "parallelism", "config", "watermarks"];

/// Keys of Flux that are config keys underneath.
const CONFIG_KEYS: [(&str, &str); 4] = [
    ("numTasks", "topology.tasks"),
    ("onHeapMemoryLoad", "topology.component.resources.onheap.memory.mb"),
    ("offHeapMemoryLoad", "topology.component.resources.offheap.memory.mb"),
    ("cpuLoad", "topology.component.cpu.pcore.percent"),
];

pub fn read(
    node: &Node,
    role: Role,
    objects: &Objects,
    diagnostics: &mut Diagnostics,
) -> Option<Component> {
    let what = if role == Role::Spout { "a spout" } else { "a bolt" };
    diagnostics.keep(node.entries())?;
    let has_known_keys = check_keys(node, role, what, diagnostics);
    let mut config = Settings::new();
    let code = match kind(node, role, what) {
        Ok(kind) => code(node, kind, role, objects, &mut config, diagnostics),
        // The unknown key is likely a slip for the missing one.
        Err(_) if !has_known_keys => None,
        Err(problem) => diagnostics.keep(Err(problem)),
    };
    node.get("config").inspect(|config| diagnostics.mute_keys_of_muted(config));
    config.extend(
        node.get("config").and_then(|n| diagnostics.keep(keys::settings(n))).unwrap_or_default(),
    );
    for (key, config_key) in CONFIG_KEYS {
        // Flux's own default, which means unset, is -1.
        if let Some(value) = node.get(key).filter(|value| value.to_value() != Value::Int(-1)) {
            config.insert(config_key.to_owned(), Located { value: value.to_value(), at: value.at });
        }
    }
    let parallelism = node.get("parallelism").and_then(|n| diagnostics.keep(parallelism(n)));
    let retries = node.get("retries").and_then(|n| retries(n, diagnostics));
    let watermarks = node.get("watermarks").and_then(|n| watermarks(n, diagnostics));
    let inputs = if role == Role::Bolt {
        inputs::of_bolt(node, objects, diagnostics)
    } else {
        Some(Vec::new())
    };
    let id = diagnostics.keep(keys::required(node, what, "id").and_then(keys::text))?;
    Some(Component {
        id,
        role,
        is_flux: node.entry("className").is_some(),
        code: code.filter(|_| has_known_keys && inputs.is_some()).unwrap_or(Code::Broken),
        parallelism: parallelism.unwrap_or(1),
        config,
        retries,
        watermarks,
        inputs: inputs.unwrap_or_default(),
        node: node.clone(),
    })
}

/// The keys that say what a component is.
fn kinds(role: Role) -> impl Iterator<Item = &'static str> {
    ["command", "className"].into_iter().chain(builtins::of(role).iter().map(|(key, _)| *key))
}

fn check_keys(node: &Node, role: Role, what: &str, diagnostics: &mut Diagnostics) -> bool {
    let (other, own): (_, &[&str]) = match role {
        Role::Spout => (Role::Bolt, &["retries"]),
        Role::Bolt => (Role::Spout, &["from", "grouping"]),
    };
    let mut known = Vec::from_iter(kinds(role));
    let before = diagnostics.error_count();
    let mut misplaced = Vec::new();
    for Entry { key, at, .. } in node.entries().unwrap_or_default() {
        if kinds(other).any(|kind| kind == key) && !known.contains(&key.as_str()) {
            let list = if other == Role::Spout { "spouts" } else { "bolts" };
            diagnostics.error(at.problem(format!("{key:?} is not {what}; list it under {list:?}")));
            misplaced.push(key.as_str());
        }
    }
    let builtin = builtins::of(role).iter().any(|(key, _)| node.entry(key).is_some());
    known.extend(COMMON_KEYS.iter().chain(own).chain(&misplaced));
    if node.entry("className").is_some() {
        known.extend(flux_objects::KEYS);
    } else if !builtin || node.entry("command").is_some() {
        known.extend(native_command::KEYS);
    }
    known.extend(CONFIG_KEYS.iter().map(|(key, _)| *key).filter(|key| {
        *key == "numTasks" || node.entry(key).is_some() || node.entry("className").is_some()
    }));
    keys::check(node, what, &known, diagnostics);
    diagnostics.error_count() == before
}

fn kind<'a>(node: &'a Node, role: Role, what: &str) -> Result<&'a Entry, Problem> {
    let mut found =
        node.entries()?.iter().filter(|entry| kinds(role).any(|kind| kind == entry.key));
    match (found.next(), found.next()) {
        (Some(only), None) => Ok(only),
        (Some(first), Some(second)) => Err(second.at.problem(format!(
            "{what} is one thing, but this has both {:?} and {:?}; make two of it",
            first.key, second.key
        ))),
        (None, _) => {
            let kinds = Vec::from_iter(kinds(role)).join(", ");
            Err(node.at.problem(format!("{what} needs one of these keys: {kinds}")))
        }
    }
}

fn code(
    node: &Node,
    kind: &Entry,
    role: Role,
    objects: &Objects,
    config: &mut Settings,
    diagnostics: &mut Diagnostics,
) -> Option<Code> {
    match builtins::of(role).iter().find(|(key, _)| *key == kind.key) {
        Some((key, read)) => {
            let no_settings = Node { at: kind.at, kind: Kind::Map(Vec::new()) };
            diagnostics
                .keep(read(key, if kind.value.is_null() { &no_settings } else { &kind.value }))
        }
        None if kind.key == "command" => native_command::read(node, diagnostics).map(Code::Shell),
        None => flux_objects::component(node, role, objects, config, diagnostics),
    }
}

fn parallelism(node: &Node) -> Result<usize, Problem> {
    let count = node.read::<u16>().ok().filter(|count| *count > 0);
    count.map(usize::from).ok_or_else(|| node.unexpected("a whole number from 1 to 65535"))
}

/// The value of a setting's main key, which may be written in place of the whole map.
fn main_value<'a>(
    node: &'a Node,
    what: &str,
    known: &[&str],
    diagnostics: &mut Diagnostics,
) -> Option<&'a Node> {
    if !node.is_map() {
        return Some(node);
    }
    keys::check(node, what, known, diagnostics).then_some(())?;
    diagnostics.keep(keys::required(node, what, known[0]))
}

fn duration(map: &Node, key: &str, diagnostics: &mut Diagnostics) -> Option<Duration> {
    let node = map.get(key)?;
    let duration = node.as_text().and_then(squall_connectors::internal::parse_duration);
    diagnostics.keep(duration.ok_or_else(|| node.unexpected("a time such as 500ms, 30s or 5m")))
}

fn retries(node: &Node, diagnostics: &mut Diagnostics) -> Option<Retries> {
    let limit =
        main_value(node, "\"retries\"", &["limit", "first_wait", "longest_wait"], diagnostics);
    let first = duration(node, "first_wait", diagnostics).unwrap_or(Duration::from_millis(100));
    let longest = duration(node, "longest_wait", diagnostics);
    let longest = longest.unwrap_or(first.max(Duration::from_secs(30)));
    // As a default, so that the same file also runs under checkpoints.
    Some(Retries::up_to(diagnostics.keep(limit?.read())?).backoff(first, longest).as_default())
}

fn watermarks(node: &Node, diagnostics: &mut Diagnostics) -> Option<Watermarks> {
    let field =
        main_value(node, "\"watermarks\"", &["field", "max_lag", "idle_after"], diagnostics);
    let max_lag = duration(node, "max_lag", diagnostics).unwrap_or_default();
    let idle_after = duration(node, "idle_after", diagnostics);
    let watermarks = Watermarks::from_field(diagnostics.keep(field?.text())?).max_lag(max_lag);
    Some(idle_after.into_iter().fold(watermarks, Watermarks::idle_after))
}
