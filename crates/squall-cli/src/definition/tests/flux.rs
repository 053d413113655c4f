use squall::{ComponentObject, Grouping, ShellComponent, Value};

use super::{SPOUT, assert_reports, load_files, loaded};
use crate::definition::{Loaded, Options};

const SHELL_SPOUT: &str = "className: org.apache.storm.flux.wrappers.spouts.FluxShellSpout";
const SHELL_BOLT: &str = "className: org.apache.storm.flux.wrappers.bolts.FluxShellBolt";
const LOG: &str = "className: org.apache.storm.flux.wrappers.bolts.LogInfoBolt";

pub fn command<'a>(loaded: &'a Loaded, id: &str) -> &'a ShellComponent {
    let spec = loaded.topology.spec();
    let spout = spec.spouts().get(id).map(|spout| spout.spout_object());
    match spout.unwrap_or_else(|| spec.bolts()[id].bolt_object()) {
        ComponentObject::Shell(command) => command,
        other => panic!("{other:?}"),
    }
}

pub fn groupings(loaded: &Loaded, id: &str) -> Vec<Grouping> {
    loaded.topology.spec().common(id).unwrap().inputs().map(|(_, g)| g.clone()).collect()
}

#[test]
fn a_shell_component_takes_its_arguments_properties_and_methods() {
    let loaded = loaded(&format!(
        "name: all
config: {{topology.debug: off, nested: {{list: [1, 2.5]}}}}
spouts:
  - id: s
    {SHELL_SPOUT}
    constructorArgs: [[python3, -s json a.B, 5], [old]]
    parallelism: 2
    numTasks: 4
    cpuLoad: 20
    onHeapMemoryLoad: -1
    properties: [{{name: componentConfig, value: {{a: 1}}}}]
    configMethods:
      - {{name: setDefaultStream, args: [[new]]}}
      - {{name: setNamedStream, args: [side, [x, y]]}}
      - {{name: addComponentConfig, args: [b, [2]]}}
      - {{name: setEnv, args: [{{PATH: /extra, N: 1.10}}]}}
      - {{name: changeChildCWD, args: [false]}}"
    ));
    assert_eq!(
        (loaded.name.as_str(), loaded.config.get("topology.debug")),
        ("all", Some(&Value::Bool(false)))
    );
    let (command, common) = (command(&loaded, "s"), loaded.topology.spec().common("s").unwrap());
    assert_eq!(command.argv(), ["python3", "-s json a.B", "5"]);
    assert_eq!(command.get_envs()["N"], "1.10");
    assert_eq!(command.get_envs()["PATH"], format!("{}:/extra", std::env::var("PATH").unwrap()));
    assert_eq!(command.get_current_dir().unwrap(), std::env::current_dir().unwrap());
    assert_eq!(common.streams()["default"].output_fields(), &["new"].into());
    assert_eq!(common.streams()["side"].output_fields(), &["x", "y"].into());
    let config =
        Vec::from_iter(common.config().iter().map(|(key, value)| format!("{key}={value}")));
    assert_eq!(
        config,
        ["a=1", "b=[2]", "topology.component.cpu.pcore.percent=20", "topology.tasks=4"]
    );
    assert_eq!(common.parallelism_hint(), 2);
}

#[test]
fn every_grouping_has_its_counterpart() {
    let custom = |more: &str| {
        format!(
            "CUSTOM, customClass: {{className: org.apache.storm.grouping.PartialKeyGrouping{more}}}"
        )
    };
    for (written, expected) in [
        ("SHUFFLE", Grouping::Shuffle),
        ("FIELDS, args: [b, a]", Grouping::Fields(["b", "a"].into())),
        ("ALL", Grouping::All),
        ("GLOBAL", Grouping::Global),
        ("NONE", Grouping::None),
        ("DIRECT", Grouping::Direct),
        ("LOCAL_OR_SHUFFLE", Grouping::LocalOrShuffle),
        ("LOCAL_FIRST", Grouping::LocalFirst),
        (&custom(""), Grouping::PartialKey(["a"].into())),
        (&custom(", constructorArgs: [{ref: key}]"), Grouping::PartialKey(["b"].into())),
    ] {
        let loaded = loaded(&format!(
            "components: [{{id: key, className: org.apache.storm.tuple.Fields, constructorArgs: [[b]]}}]
spouts: [{{id: s, command: cat, streams: {{side: [a, b]}}}}]
bolts: [{{id: log, {LOG}}}]
streams: [{{name: unused, from: s, to: log, grouping: {{streamId: side, type: {written}}}}}]"
        ));
        let is_direct = loaded.topology.spec().stream(&("s", "side").into()).unwrap().is_direct();
        assert_eq!(is_direct, expected == Grouping::Direct);
        assert_eq!(groupings(&loaded, "log"), [expected]);
    }
}

#[test]
fn an_include_fills_gaps_or_overrides_and_adds_its_streams() {
    let included = "name: theirs
config: {a: theirs, b: theirs}
spouts: [{id: lines, command: theirs, fields: [line]}]
bolts: [{id: more, command: cat}]
streams: [{from: lines, to: more}]
includes: [{file: never-read.yaml}]";
    for (include, winner) in [
        ("file: resources/more.yaml", "cat"),
        ("file: /more.yaml, resource: true, override: true", "theirs"),
    ] {
        let main = format!("name: cat\nconfig: {{a: cat}}\n{SPOUT}includes: [{{{include}}}]");
        let files = [("t.yaml", main.as_bytes()), ("resources/more.yaml", included.as_bytes())];
        let loaded = load_files(&files, &Options::default()).unwrap();
        let value = |key| loaded.config.get(key).unwrap().to_string();
        assert_eq!([&loaded.name, &value("a"), &command(&loaded, "lines").argv()[0]], [winner; 3]);
        assert_eq!((value("b"), groupings(&loaded, "more").len()), ("theirs".to_owned(), 1));
        assert!(loaded.files[1].ends_with("resources/more.yaml") && loaded.files.len() == 2);
        assert!(loaded.folder.ends_with("resources"));
        assert_eq!(command(&loaded, "more").get_current_dir().unwrap(), loaded.folder);
        assert!(loaded.warnings.to_string().contains("own includes are ignored"));
    }
}

#[test]
fn a_mistake_in_an_included_file_is_shown_in_that_file() {
    let main = format!("{SPOUT}includes: [{{file: more.yaml}}]");
    let more = "bolts:\n  - {id: b, command: cat, from: lnies}";
    let files = [("t.yaml", main.as_bytes()), ("more.yaml", more.as_bytes())];
    let expected = r#"error: there is no spout or bolt "lnies"; did you mean "lines"?
 --> more.yaml:2:33
2 |   - {id: b, command: cat, from: lnies}
  |                                 ^^^^^"#;
    assert_eq!(load_files(&files, &Options::default()).err().unwrap(), expected);
    assert_reports("includes: [{file: »gone.yaml}]", &["there is no file"]);
}

#[test]
fn what_flux_lets_pass_in_silence_works_as_there_with_a_warning() {
    let text = format!(
        "spouts:
  - {{id: s, {SHELL_SPOUT}, constructorArgs: [[first], [a]]}}
  - {{id: »s, {SHELL_SPOUT}, constructorArgs: [[last], [a]]}}
bolts: [{{id: »unfed, {LOG}}}, {{id: log, {LOG}}}]
streams:
  - {{from: »s, to: log, grouping: {{type: ALL}}}}
  - {{from: s, to: log, grouping: {{type: GLOBAL}}}}"
    );
    assert_reports(
        &text,
        &[
            "warning: the id \"s\" is already",
            "warning: no stream goes to",
            "warning: a bolt takes a stream once",
        ],
    );
    let loaded = loaded(&text.replace('»', ""));
    assert_eq!(command(&loaded, "s").argv(), ["last"]);
    assert_eq!(Vec::from_iter(loaded.topology.spec().bolts().keys()), ["log"]);
    assert_eq!(groupings(&loaded, "log"), [Grouping::Global]);
}

#[test]
fn each_java_class_is_told_what_to_use_in_its_place() {
    assert_reports(
        "components: [{id: c, className: »'org.apache.storm.kafka.spout.KafkaSpoutConfig$Builder'}]
spouts: [{id: k, className: »org.apache.storm.kafka.spout.KafkaSpout, constructorArgs: [{ref: c}]}]
bolts:
  - {id: a, className: »org.apache.storm.kafka.bolt.KafkaBolt}
  - {id: b, className: »org.apache.storm.hdfs.bolt.HdfsBolt}
  - {id: c, className: »com.example.Mine}
  - {id: d, className: »org.apache.storm.flux.wrappers.bolts.FluxShelBolt}
streams: [{from: k, to: a, grouping: {type: CUSTOM, customClass: {className: »com.example.Odd}}}]
workerHooks: [»{id: h, className: com.example.Hook}]
»topologySource: {className: com.example.Source}",
        &[
            "settings go under \"kafka:\"",
            "a spout with \"kafka:",
            "a bolt with \"kafka:",
            "a bolt with \"files:",
            "\"command:\"",
            "did you mean \"org.apache.storm.flux.wrappers.bolts.FluxShellBolt\"",
            "use FIELDS",
            "worker hook",
            "topology source",
        ],
    );
}

#[test]
fn mistakes_in_a_shell_component_are_found_together() {
    assert_reports(
        &format!(
            "{SPOUT}bolts:
  - id: b
    {SHELL_BOLT}
    constructorArgs: »[python3, b.py]
    configMethods: [{{name: »setNamedStrem, args: []}}, {{name: »setNamedStream, args: [x]}}]
  - {{id: c, {}}}
streams: [{{from: lines, to: b, »streamId: x}}]",
            SHELL_SPOUT.replace(": ", ": »")
        ),
        &[
            "needs constructorArgs",
            "did you mean \"setNamedStream\"",
            "args: [name, [fields]]",
            "this is a spout",
            "inside \"grouping\"",
        ],
    );
}
