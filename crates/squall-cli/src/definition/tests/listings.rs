//! The keys and words of a YAML topology, for `cargo xtask api`. It asks the reader for them, by
//! giving it a wrong one in each place.

use super::load_text;
use crate::definition::builtins;
use crate::definition::model::Role;

/// Each place, and a file with `WRONG` there.
const PLACES: &[(&str, &str)] = &[
    ("", "WRONG: 1"),
    ("includes.", "includes: [{WRONG: 1}]"),
    ("streams.", "streams: [{WRONG: 1}]"),
    ("spouts.", "spouts: [{id: a, WRONG: 1}]"),
    ("spouts.retries.", "spouts: [{id: a, stdin: , retries: {WRONG: 1}}]"),
    ("spouts.watermarks.", "spouts: [{id: a, stdin: , watermarks: {WRONG: 1}}]"),
    ("spouts.files.format: ", "spouts: [{id: a, files: {format: WRONG}}]"),
    ("spouts.kafka.format: ", "spouts: [{id: a, kafka: {format: WRONG}}]"),
    ("spouts.kafka.start.", "spouts: [{id: a, kafka: {start: {WRONG: 1}}}]"),
    ("spouts.kafka.tls.", "spouts: [{id: a, kafka: {tls: {WRONG: 1}}}]"),
    ("spouts.kafka.sasl.", "spouts: [{id: a, kafka: {sasl: {WRONG: 1}}}]"),
    ("spouts.kafka.sasl.mechanism: ", "spouts: [{id: a, kafka: {sasl: {mechanism: WRONG}}}]"),
    ("bolts.", "bolts: [{id: a, WRONG: 1}]"),
    ("bolts.", "bolts: [{id: a, className: B, WRONG: 1}]"),
    ("bolts.from.", "bolts: [{id: a, stdout: , from: {WRONG: 1}}]"),
    ("bolts.grouping.", "bolts: [{id: a, stdout: , from: b, grouping: {WRONG: 1}}]"),
    ("bolts.grouping: ", "bolts: [{id: a, stdout: , from: b, grouping: WRONG}]"),
    ("bolts.files.format: ", "bolts: [{id: a, files: {format: WRONG}}]"),
    ("bolts.kafka.format: ", "bolts: [{id: a, kafka: {format: WRONG}}]"),
    ("bolts.kafka.tls.", "bolts: [{id: a, kafka: {tls: {WRONG: 1}}}]"),
    ("bolts.kafka.sasl.", "bolts: [{id: a, kafka: {sasl: {WRONG: 1}}}]"),
    (
        "bolts.configMethods.name: ",
        "bolts: [{id: a, className: org.apache.storm.flux.wrappers.bolts.FluxShellBolt, \
         constructorArgs: [[b]], configMethods: [{name: WRONG}]}]",
    ),
    ("bolts.regex.unmatched: ", "bolts: [{id: a, regex: {unmatched: WRONG}}]"),
];

fn choices(place: &str, file: &str) -> Vec<String> {
    let errors = load_text(file).err().unwrap_or_default();
    let listed = errors
        .lines()
        .filter(|line| line.contains("\"WRONG\""))
        .find_map(|line| line.split_once("the choices are ").or(line.split_once("there is only ")));
    let (_, listed) = listed.unwrap_or_else(|| panic!("no choices for {file}:\n{errors}"));
    listed.split(", ").map(|choice| format!("{place}{}", choice.trim_matches('"'))).collect()
}

#[test]
#[ignore = "not a test: `cargo xtask api` runs it"]
fn yaml_keys() {
    let mut lines = Vec::from_iter(PLACES.iter().flat_map(|(place, file)| choices(place, file)));
    for (role, list) in [(Role::Spout, "spouts"), (Role::Bolt, "bolts")] {
        for (key, _) in builtins::of(role) {
            let file = format!("{list}: [{{id: a, {key}: {{WRONG: 1}}}}]");
            lines.extend(choices(&format!("{list}.{key}."), &file));
        }
    }
    crate::listings::write("yaml-keys.txt", lines);
}
