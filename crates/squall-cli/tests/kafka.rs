//! The Kafka example, through `squall run`. The same command fills and reads its topics.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

const EXAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/kafka-to-kafka");

/// Runs a topology to its end, and gives the lines that it prints, sorted.
fn run(topology: &Path, options: &[&str]) -> Vec<String> {
    let brokers = env::var("SQUALL_TEST_KAFKA").expect("run `cargo xtask integration kafka`");
    let output = Command::new(env!("CARGO_BIN_EXE_squall"))
        .args(["run", "--for", "90", "--set", &format!("brokers={brokers}")])
        .args(options)
        .arg(topology)
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let mut lines =
        Vec::from_iter(str::from_utf8(&output.stdout).unwrap().lines().map(String::from));
    lines.sort();
    lines
}

#[test]
#[ignore = "needs Kafka"]
fn the_example_publishes_each_large_order_once_and_sets_the_bad_one_aside() {
    let directory = tempfile::tempdir().unwrap();
    let pipe = |spout: &str, bolt: &str| {
        let file = directory.path().join("pipe.yaml");
        let text = format!(
            "name: pipe\nspouts:\n- id: a\n  {spout}\nbolts:\n- id: b\n  from: a\n  {bolt}\n"
        );
        fs::write(&file, text).unwrap();
        run(&file, &[])
    };
    let new_in = |topic: &str| {
        let source =
            format!("kafka: {{brokers: '${{brokers}}', topics: {topic}, until_end: true}}");
        pipe(&source, "stdout: {format: lines, fields: [value]}")
    };
    pipe(
        &format!("files: {{path: '{EXAMPLE}/orders.jsonl', format: lines}}"),
        "kafka: {brokers: '${brokers}', topic: orders, value: line}",
    );
    let checkpoints = directory.path().join("checkpoints");
    let options = ["--set", "until_end=true", "--checkpoint-dir", checkpoints.to_str().unwrap()];
    for _ in 0..2 {
        run(&Path::new(EXAMPLE).join("topology.yaml"), &options);
    }

    let readme = fs::read_to_string(Path::new(EXAMPLE).join("README.md")).unwrap();
    let promised = Vec::from_iter(readme.lines().filter(|line| line.starts_with('{')));
    assert_eq!(promised.len(), 2);
    assert_eq!(new_in("large-orders"), promised);
    let bad = new_in("bad-orders");
    assert!(
        matches!(&bad[..], [only] if only.contains("two shackles") && only.contains("offset 2")),
        "{bad:?}"
    );
}
