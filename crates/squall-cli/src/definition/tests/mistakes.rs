use super::{SPOUT, assert_reports, load_text};
use crate::dice::Dice;

#[test]
fn mistakes_of_every_stage_are_reported_together() {
    assert_reports(
        "name: »a/b
»confg: {}
config: {»topology.message.timeout.secs: soon}
spouts:
  - {id: lines, command: cat, fields: [line, »line], parallelism: »0}
  - {id: file, files: {path: x, »folow: true}}
bolts:
  - {id: a, »comand: cat, from: lines}
  - {id: b, command: cat, from: »linse}
  - {id: c, command: cat, from: lines, grouping: {fields: [»lime]}}
  - {id: d, command: cat, from: {component: lines, stream: »defualt}}
  - {id: e, command: cat, from: lines, config: {»topology.tasks: many}}
  - {id: quiet, filter: x > 1, from: [a, file]}",
        &[
            "may not contain '/'",
            "did you mean \"config\"",
            "must be a time",
            "twice",
            "from 1 to 65535",
            "did you mean \"follow\"",
            "did you mean \"command\"",
            "did you mean \"lines\"",
            "did you mean \"line\"",
            "did you mean \"default\"",
            "must be a whole number",
        ],
    );
}

#[test]
fn each_mistake_in_a_bolt_is_shown_where_it_is() {
    for (bolts, message) in [
        ("{id: »b, command: cat}", "has no input"),
        ("{id: »lines, command: cat, from: lines}", "already used at t.yaml:1"),
        ("»{command: cat, from: lines}", "needs \"id\""),
        ("»{id: b, from: lines}", "needs one of these keys"),
        ("»b", "expected a map"),
        ("{id: »__b, command: cat, from: lines}", "kept for the engine"),
        ("{id: b, command: cat, »filter: x, from: lines}", "both"),
        ("{id: b, »stdin: , from: lines}", "list it under \"spouts\""),
        ("{id: b, command: »cat | wc, from: lines}", "no shell runs"),
        ("{id: b, command: »[], from: lines}", "empty"),
        ("{id: b, command: cat, fields: »'a, b', from: lines}", "as a list"),
        ("{id: b, command: cat, streams: {»__x: [a]}, from: lines}", "kept for the engine"),
        ("{id: b, command: cat, from: lines, grouping: »shufle}", "did you mean \"shuffle\""),
        ("{id: b, command: cat, from: lines, grouping: »fields}", "needs its fields"),
        (
            "{id: b, command: cat, from: lines, fields: [time], watermarks: »tiem}",
            "did you mean \"time\"",
        ),
        ("{id: b, command: cat, from: lines, config: {»topology.debgu: true}}", "warning: "),
        (
            "{id: b, command: cat, from: lines, grouping: direct}, {id: c, command: cat, from: »lines}",
            "must too",
        ),
        ("{id: b, filter: »lien > 1, from: lines}", "did you mean \"line\""),
        ("{id: b, compute: {fields: {n: »lien}}, from: lines}", "did you mean \"line\""),
        ("{id: b, regex: »'(', from: lines}", "unclosed"),
        ("{id: b, »files: {gzip: true}, from: lines}", "\"path\" is missing"),
        ("{id: b, stdout: »cvs, from: lines}", "did you mean \"csv\""),
        ("{id: »b, filter: line > 1, from: [lines, b]}", "cycle"),
    ] {
        assert_reports(&format!("{SPOUT}bolts: [{bolts}]"), &[message]);
    }
}

#[test]
fn what_only_the_configuration_makes_wrong_is_located_too() {
    const SPOUT: &str = "spouts: [{id: lines, files: in.txt}]\n";
    assert_reports(&format!("{SPOUT}config: {{»squall.checkpoints: true}}"), &["need a place"]);
    assert_reports(
        &format!(
            "{SPOUT}config: {{squall.checkpoints: true, squall.state.location: x}}
bolts: [{{id: »b, command: cat, fields: a, from: [lines, b]}}]"
        ),
        &["cannot run under checkpoints"],
    );
}

#[test]
fn text_that_is_not_a_topology_is_refused_with_the_cause() {
    for (text, message) in [
        ("»", "no spout"),
        ("»just words", "expected a topology"),
        ("name: a\n»name: b", "already on line 1"),
        ("name: a\n---\n»name: b", "second document"),
        ("name: a»: b", "in quotes"),
        ("spouts:\n\t»- id: a", "indent with spaces"),
        ("»```yaml\nname: a\n```", "Markdown fences"),
        ("{name: a, »\u{a0}spouts: []}", "a no-break or wide space"),
        ("name: !x »a", "starts with !"),
        ("name: a»\0", "control character"),
    ] {
        assert_reports(text, &[message]);
    }
    assert_reports("name:»\u{a0}a\nspouts»: []", &["a plain space", "not valid YAML"]);
}

#[cfg(not(feature = "kafka"))]
#[test]
fn a_connector_that_was_left_out_names_its_feature() {
    assert_reports("spouts: [{id: k, »kafka: {topic: a}}]", &["--features kafka"]);
}

#[test]
fn a_damaged_file_loads_or_has_a_place_for_every_error() {
    const WHOLE: &str = "name: whole
config: {topology.workers: 1, topology.debug: false}
spouts:
  - id: lines
    className: org.apache.storm.flux.wrappers.spouts.FluxShellSpout
    constructorArgs: [[cat, '${x:-y}'], [line, time]]
    configMethods: [{name: setNamedStream, args: [side, &a [a, b]]}]
  - {id: file, files: {path: x.csv, fields: *a}, retries: {limit: 3}, watermarks: a}
bolts:
  - {id: keep, filter: a > 1, from: [file, {component: lines, stream: side}]}
  - id: print
    stdout: csv
    parallelism: 2
streams:
  - {from: keep, to: print, grouping: {type: FIELDS, args: [a]}}
";
    assert_eq!(load_text(WHOLE).err(), None);
    let pieces = Vec::from_iter(WHOLE.split_inclusive(|c: char| !c.is_alphanumeric()));
    for seed in 0..600 {
        let mut dice = Dice(seed);
        let mut damaged = Vec::from_iter(pieces.iter().map(|piece| piece.to_string()));
        for _ in 0..=dice.roll(2) {
            let at = dice.roll(damaged.len());
            let ending = damaged[at].trim_start_matches(char::is_alphanumeric);
            damaged[at] = match dice.roll(4) {
                0 => dice.awkward_text(),
                1 => ending.to_owned(),
                _ => {
                    dice.pick(&pieces).trim_end_matches(|c: char| !c.is_alphanumeric()).to_owned()
                        + ending
                }
            };
        }
        let report = load_text(&damaged.concat()).err().unwrap_or_default();
        let (errors, places) =
            (report.matches("error: ").count(), report.matches("--> t.yaml:").count());
        assert!(places >= errors, "seed {seed}: {report}");
    }
}
