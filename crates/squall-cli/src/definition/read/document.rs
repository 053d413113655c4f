//! The top level of one file.

use std::collections::HashMap;

use super::{Objects, component, inputs, java_advice, keys};
use crate::definition::Diagnostics;
use crate::definition::model::{Component, Definition, Role};
use crate::yaml::Node;

const KEYS: &[&str] = &[
    "name",
    "config",
    "spouts",
    "bolts",
    "streams",
    "includes",
    "components",
    "workerHooks",
    "topologySource",
];

/// All but its includes and its folder.
pub fn document(root: &Node, objects: &Objects, diagnostics: &mut Diagnostics) -> Definition {
    keys::check(root, "a topology", KEYS, diagnostics);
    let mut definition = Definition {
        name: root.get("name").and_then(|name| diagnostics.keep(keys::text(name))),
        ..Definition::default()
    };
    if let Some(config) = root.get("config") {
        diagnostics.mute_keys_of_muted(config);
        definition.config = diagnostics.keep(keys::settings(config)).unwrap_or_default();
    }
    let mut items =
        |key| root.get(key).and_then(|n| diagnostics.keep(n.list())).unwrap_or_default();
    let [spouts, bolts, streams, hooks] =
        ["spouts", "bolts", "streams", "workerHooks"].map(&mut items);

    let mut positions = HashMap::new();
    for (role, nodes) in [(Role::Spout, spouts), (Role::Bolt, bolts)] {
        for node in nodes {
            let Some(next) = component::read(node, role, objects, diagnostics) else { continue };
            let position =
                *positions.entry(next.id.value.clone()).or_insert(definition.components.len());
            match definition.components.get_mut(position) {
                Some(earlier) => repeated(earlier, next, diagnostics),
                None => definition.components.push(next),
            }
        }
    }
    definition.streams =
        streams.iter().filter_map(|node| inputs::stream(node, objects, diagnostics)).collect();

    hooks.iter().for_each(|hook| diagnostics.error(hook.at.problem(java_advice::WORKER_HOOK)));
    if let Some(source) = root.entry("topologySource").filter(|source| !source.value.is_null()) {
        diagnostics.error(source.at.problem(java_advice::TOPOLOGY_SOURCE));
    }
    definition
}

fn repeated(earlier: &mut Component, next: Component, diagnostics: &mut Diagnostics) {
    let (id, place) = (&next.id.value, diagnostics.name(earlier.id.at));
    let used = format!("the id {id:?} is already used at {place}");
    if earlier.is_flux && next.is_flux && earlier.role == next.role {
        diagnostics.warn(next.id.at.problem(format!("{used}; as in Flux, this one replaces that")));
        *earlier = next;
    } else {
        diagnostics.error(next.id.at.problem(format!("{used}; rename one")));
    }
}
