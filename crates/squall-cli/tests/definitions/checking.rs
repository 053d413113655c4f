//! `validate`, `graph`, and what `new` refuses.

use crate::folder::Folder;

const ODD_NAMES: &str = r#"
spouts: [{id: end, command: [/bin/touch, ran], streams: {side: [a, b]}}]
bolts:
  - {id: 'say "<hi>"', stdout: , parallelism: 2, from: {component: end, stream: side, grouping: {fields: [a, b]}}}
"#;

#[test]
fn validate_starts_nothing_and_writes_nothing() {
    let config = "config: {squall.state.location: state, topology.debgu: true}";
    let folder = Folder::with(&[("t.yaml", &format!("{ODD_NAMES}{config}"))]);
    let outcome = folder.run(&["validate", "t.yaml"]).expect(0, &["warning: ", "t.yaml:5:40"]);
    assert!(outcome.stdout.starts_with("t is valid (spouts: 1, bolts: 1)\n"));
    assert_eq!(std::fs::read_dir(folder.path("")).unwrap().count(), 1);
}

#[test]
fn every_command_exits_with_2_for_a_wrong_or_missing_file() {
    let folder = Folder::with(&[("t.yaml", "spots: []")]);
    for command in ["run", "validate", "graph"] {
        assert_eq!(
            folder.run(&[command, "t.yaml"]).expect(2, &["t.yaml:1:1", "\"spouts\"?"]).stdout,
            ""
        );
        folder.run(&[command, "gone.yaml"]).expect(2, &["cannot read gone.yaml"]);
    }
}

#[test]
fn a_graph_escapes_what_its_language_would_misread() {
    let folder = Folder::with(&[("t.yaml", ODD_NAMES)]);
    let mermaid = r#"flowchart LR
    n0(["end<br>touch ran"])
    n1["say #34;#60;hi#62;#34; ×2<br>stdout"]
    n0 -->|"side: fields(a, b)"| n1
"#;
    assert_eq!(folder.run(&["graph", "t.yaml"]).expect(0, &[]).stdout, mermaid);
    let dot = r#"digraph "t" {
    rankdir=LR;
    n0 [shape=ellipse, label="end\ntouch ran"];
    n1 [shape=box, label="say \"<hi>\" ×2\nstdout"];
    n0 -> n1 [label="side: fields(a, b)"];
}
"#;
    assert_eq!(folder.run(&["graph", "t.yaml", "--format", "dot"]).expect(0, &[]).stdout, dot);
}

#[test]
fn new_overwrites_nothing() {
    let folder = Folder::with(&[("mine/split.py", "mine")]);
    folder.run(&["new", "mine", "--lang", "python"]).expect(1, &["not empty"]);
    assert_eq!(folder.read("mine/split.py"), "mine");
    folder
        .run(&["new", "other", "--lang", "rust", "--squall-path", "mine"])
        .expect(1, &["not a clone"]);
    assert!(!folder.path("other").exists());
}

#[test]
fn new_makes_a_name_that_cargo_takes_and_can_depend_by_git() {
    let folder = Folder::with(&[]);
    folder
        .run(&["new", "2 My.App", "--lang", "rust", "--squall-git", "file:///a\"b"])
        .expect(0, &[]);
    let manifest = folder.read("2 My.App/Cargo.toml");
    assert!(manifest.contains("name = \"topology-2-my-app\""), "{manifest}");
    assert!(manifest.contains(r#"squall = { git = "file:///a\"b" }"#), "{manifest}");
}
