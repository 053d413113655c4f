use serde_json::{Value, json};

use super::*;
use crate::thrift::submission::definition::Definition;
use crate::thrift::submission::yaml;

fn define(config: Value, object: Struct, grouping: Struct) -> Definition {
    Definition::of("job", config.as_object().unwrap().clone(), &topology(object, grouping)).unwrap()
}

#[track_caller]
fn refusal(storm: &Storm, arguments: Struct) -> String {
    match ask(storm, "submitTopologyWithOpts", arguments) {
        Reply::Declared(2, why) => why,
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_shell_component_keeps_all_that_was_said_of_it() {
    let fields = Struct::new().with(1, Item::list(["word"]));
    let definition = define(json!({}), shell("/v/bin/streamparse_run", "-s json a.B"), fields);
    let bolt = json!({
        "id": "count",
        "command": ["streamparse_run", "-s json a.B"],
        "streams": {"default": ["word"]},
        "parallelism": 2,
        "config": {"own": 1},
        "from": [{"component": "words", "stream": "default", "grouping": {"fields": ["word"]}}],
    });
    assert_eq!(definition.document["bolts"], json!([bolt]));
    assert_eq!(definition.document["spouts"][0]["command"], json!(["python3", "words.py"]));
    assert_eq!(definition.runner.as_deref(), Some("/v/bin/streamparse_run"));
}

#[test]
fn each_of_storms_groupings_has_its_name() {
    let global = Struct::new().with(1, Item::list([""; 0]));
    let names = [global, member(2), member(3), member(4), member(5), member(8)].map(|grouping| {
        define(json!({}), shell("a", ""), grouping).document["bolts"][0]["from"][0]["grouping"]
            .take()
    });
    assert_eq!(names, ["global", "shuffle", "all", "none", "direct", "local_or_shuffle"]);
}

#[test]
fn acking_is_turned_off_when_asked_and_not_because_no_supervisor_was_seen() {
    let ackers = |supervisors: Value| {
        let config = json!({"storm.workers.list": supervisors, "topology.acker.executors": 0});
        let document = define(config, shell("a", ""), member(2)).document;
        document["config"].get("topology.acker.executors").cloned()
    };
    assert_eq!((ackers(json!(["host"])), ackers(json!([]))), (Some(json!(0)), None));
}

#[test]
fn the_yaml_has_no_placeholder_and_is_the_same_json() {
    let document = json!({"${key}": ["${ENV-HOME}", "$${a}", "\\${a}", "\u{85}\u{2028}\u{feff}é"]});
    let text = yaml::literal(&document);
    assert!(!text.contains(['$', '\u{85}', '\u{2028}', '\u{feff}']), "{text}");
    assert_eq!(serde_json::from_str::<Value>(&text).unwrap(), document);
}

#[test]
fn java_is_refused_with_what_to_do() {
    let storm = &rig().storm;
    let class =
        || Struct::new().with(1, "com.example.Count").with(2, Item::list(Vec::<Struct>::new()));
    let (only, sound) = (|id, item: Item| Struct::new().with(id, item), || shell("a", ""));
    for (topology, mentions) in [
        (
            topology(only(1, "bytes".into()), member(2)),
            ["bolt \"count\" is serialized Java", "squall submit"],
        ),
        (topology(only(3, class().into()), member(2)), ["Java class com.example.Count", "Rust"]),
        (
            topology(sound(), only(7, "bytes".into())),
            ["on \"words\" is serialized Java", "partial_key"],
        ),
        (topology(sound(), only(6, class().into())), ["grouping of the bolt", "com.example.Count"]),
        (
            topology(sound(), member(2)).with(4, Item::list(["bytes"])),
            ["worker hooks", "drop them"],
        ),
    ] {
        let why = refusal(storm, submission("absent.jar", topology));
        assert!(mentions.iter().all(|mention| why.contains(mention)), "{why}");
    }
}

#[test]
fn a_submit_needs_a_whole_uploaded_jar_and_a_configuration_in_json() {
    let rig = rig();
    let from = |location: &str| submission(location, topology(shell("a", ""), member(2)));
    let Reply::Returned(Some(Item::Bytes(location))) =
        ask(&rig.storm, "beginFileUpload", Struct::new())
    else {
        panic!("no location")
    };
    let location = str::from_utf8(&location).unwrap();
    assert!(refusal(&rig.storm, from(location)).contains("no uploaded jar"));
    for method in ["uploadChunk", "finishFileUpload"] {
        let arguments = Struct::new().with(1, location).with(2, "not a zip file");
        assert_eq!(ask(&rig.storm, method, arguments), Reply::Returned(None));
    }
    assert!(refusal(&rig.storm, from(location)).contains("the jar cannot be used"));
    let path = rig._folder.path().join("jars").join(location);
    assert!(path.is_file());
    assert!(refusal(&rig.storm, from(path.to_str().unwrap())).contains("no uploaded jar"));
    assert!(refusal(&rig.storm, from(location).with(3, "{")).contains("not valid JSON"));
}
