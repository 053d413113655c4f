//! YAML topologies whose components are written with pystorm.

use super::{as_json, python_bin, repository, running_counts};
use crate::folder::{Folder, Running};

fn start(folder: &Folder, arguments: &[&str]) -> Running {
    Running::start(folder.squall(arguments).env("PATH", python_bin()))
}

#[test]
#[ignore = "needs pystorm"]
fn the_worked_example_counts_its_sentences() {
    let example = repository().join("examples/python-wordcount");
    let text = std::fs::read_to_string(example.join("resources/sentences.txt")).unwrap();
    let running =
        start(&Folder::with(&[]), &["run", example.join("topology.yaml").to_str().unwrap()]);
    assert_eq!(
        running.finish().expect(0, &["completed"]).sorted_lines(),
        running_counts(&text, as_json)
    );
}

const SPOUT: &str = r#"
import os, sys, pystorm
class Direct(pystorm.Spout):
    def initialize(self, conf, context):
        tasks = context["task->component"]
        self.task = max(int(task) for task in tasks if tasks[task] == "log")
        self.values = [conf["greeting"], os.environ["WHO"]]
    def next_tuple(self):
        if not self.values:
            sys.exit(0)
        self.emit(self.values, stream="side", direct_task=self.task)
        self.values = None
Direct().run()
"#;

#[test]
#[ignore = "needs pystorm"]
fn a_flux_file_runs_with_its_resources_filter_and_direct_stream() {
    let flux = "name: flux
spouts:
  - id: source
    className: org.apache.storm.flux.wrappers.spouts.FluxShellSpout
    constructorArgs: [[python3, direct.py]]
    configMethods:
      - {name: setNamedStream, args: [side, [greeting, who]]}
      - {name: addComponentConfig, args: [greeting, ${greeting}]}
      - {name: setEnv, args: [{WHO: crew}]}
bolts: [{id: log, className: org.apache.storm.flux.wrappers.bolts.LogInfoBolt, parallelism: 2}]
streams: [{from: source, to: log, grouping: {type: DIRECT, streamId: side}}]";
    let folder = Folder::with(&[
        ("t.yaml", flux),
        ("resources/direct.py", SPOUT),
        ("p", "greeting=ahoy: there"),
    ]);
    let outcome = start(&folder, &["run", "t.yaml", "--filter", "p"]).finish().expect(0, &[]);
    assert_eq!(
        outcome.stderr.matches(r#"stream: side, ["ahoy: there", "crew"]"#).count(),
        1,
        "{outcome:?}"
    );
}

fn with_bolt(process: &str) -> Folder {
    let text =
        "spouts: [{id: in, files: in.txt}]\nbolts: [{id: b, command: python3 b.py, from: in}]";
    let bolt = format!(
        "import time, pystorm\nclass B(pystorm.Bolt):\n auto_ack = False\n def process(self, tup): {process}\nB().run()"
    );
    Folder::with(&[("t.yaml", text), ("in.txt", "line\n"), ("b.py", &bolt)])
}

#[test]
#[ignore = "needs pystorm"]
fn a_tuple_that_fails_with_no_one_tracking_it_fails_the_run() {
    let arguments = ["run", "t.yaml", "-c", "topology.acker.executors=0"];
    let folder = with_bolt("self.fail(tup)");
    start(&folder, &arguments).finish().expect(3, &["no spout was tracking (1)"]);
}

#[test]
#[ignore = "needs pystorm"]
fn a_second_interrupt_cuts_the_drain_short_and_fails_the_run() {
    let folder = with_bolt("self.log('stuck'); time.sleep(900)");
    let mut running = start(&folder, &["run", "t.yaml", "-c", "topology.message.timeout.secs=900"]);
    running.until("stuck");
    running.signal("INT");
    running.until("draining");
    running.signal("INT");
    running.finish().expect(3, &["cut short"]);
}
