//! Mistakes in the settings are found before anything is opened.

use serde_json::{from_value, json};
use squall::{Grouping, TopologyBuilder};
use squall_connectors::{Connect, FileSink, FileSource, StdinSource};

#[test]
fn a_source_names_the_setting_at_fault() {
    for (setting, settings) in [
        ("path", json!({"path": []})),
        ("path", json!({"path": "a/[x"})),
        ("format", json!({"path": ["a.csv", "b.log"]})),
        ("fields", json!({"path": "a.log", "fields": ["a", "b"]})),
        ("fields", json!({"path": "a.csv", "fields": ["a", "a"]})),
        ("header", json!({"path": "a.csv", "header": false})),
        ("delimiter", json!({"path": "a.log", "delimiter": ";"})),
        ("encoding", json!({"path": "a.log", "encoding": "klingon"})),
        ("path_field", json!({"path": "a.log", "path_field": "line"})),
    ] {
        let source: FileSource = from_value(settings).unwrap();
        let error = TopologyBuilder::new().set_source("in", source, 1).err().unwrap();
        assert_eq!(error.setting(), Some(setting), "{error}");
    }
    assert!(from_value::<FileSource>(json!({"path": "a", "folow": true})).is_err());
    assert!(TopologyBuilder::new().set_source("in", StdinSource::new(), 2).is_err());
}

#[test]
fn a_sink_names_the_setting_at_fault() {
    for (setting, settings) in [
        ("path", json!({"path": "out/", "format": "csv"})),
        ("fields", json!({"path": "a.log"})),
        ("fields", json!({"path": "a.csv", "fields": ["c"]})),
        ("roll_every", json!({"path": "a.csv", "roll_every": "0s"})),
        ("header", json!({"path": "a.jsonl", "header": true})),
    ] {
        let (mut builder, sink) =
            (TopologyBuilder::new(), from_value::<FileSink>(settings).unwrap());
        builder.set_feed("in", ["a", "b"]);
        let error = builder.set_step("out", sink, 1, "in", Grouping::Shuffle).err().unwrap();
        assert_eq!(error.setting(), Some(setting), "{error}");
    }
}
