//! streamparse projects, run with no Java and no Leiningen on the PATH.

use std::os::unix::fs::symlink;

use super::python_bin;
use crate::folder::{Folder, Outcome, Running};

const TOPOLOGY: &str = "project/topologies/wordcount.py";

fn quickstart() -> Folder {
    let folder = Folder::with(&[]);
    let mut sparse = folder.command(python_bin().join("sparse"), &["quickstart", "project"]);
    // As root, sparse asks for this variable, for the sake of commands that run Leiningen.
    Running::start(sparse.env("LEIN_ROOT", "1")).finish().expect(0, &[]);
    folder
}

fn run(folder: &Folder, arguments: &[&str]) -> Outcome {
    Running::start(folder.squall(arguments).env("PATH", python_bin())).finish()
}

#[test]
#[ignore = "needs streamparse"]
fn the_quickstart_runs_unchanged() {
    let folder = quickstart();
    // The timeout is also the time that the drain may take.
    let arguments = ["run", TOPOLOGY, "-c", "topology.message.timeout.secs=300"];
    let mut running = Running::start(folder.squall(&arguments).env("PATH", python_bin()));
    running.until("counted [1,000] words");
    running.signal("TERM");
    let outcome =
        running.finish().expect(0, &["wordcount stopped after", "word_spout", "count_bolt"]);
    assert!(
        !outcome.stderr.contains("Warning") && !outcome.stderr.contains("restarts"),
        "{outcome:?}"
    );
}

#[test]
#[ignore = "needs streamparse"]
fn the_interpreter_is_found_wherever_it_is_and_missed_clearly() {
    let folder = quickstart();
    let graph = |variables: &[(&str, std::path::PathBuf)]| {
        let mut command = folder.squall(&["graph", "wordcount.py"]);
        command.current_dir(folder.path("project/topologies")).env("PATH", folder.path("bin"));
        Running::start(command.envs(variables.to_vec())).finish()
    };
    let is_drawn =
        |outcome: Outcome| outcome.expect(0, &[]).stdout.contains("n1 -->|\"fields(word)\"| n0");
    graph(&[]).expect(2, &["no python3", "pip install streamparse"]);

    let mut venv =
        folder.command(python_bin().join("python"), &["-m", "venv", "--without-pip", "bare"]);
    Running::start(&mut venv).finish().expect(0, &[]);
    let (bare, full) = (folder.path("bare"), python_bin().parent().unwrap().to_owned());
    graph(&[("VIRTUAL_ENV", bare.clone())]).expect(2, &["not installed for", "bare/bin/python"]);
    assert!(is_drawn(graph(&[("VIRTUAL_ENV", full.clone())])));

    std::fs::create_dir(folder.path("scripts")).unwrap();
    symlink(python_bin().join("streamparse_run"), folder.path("scripts/streamparse_run")).unwrap();
    assert!(is_drawn(graph(&[("PATH", folder.path("scripts"))])));

    symlink(full, folder.path("project/.venv")).unwrap();
    assert!(is_drawn(graph(&[("VIRTUAL_ENV", bare)])));
}

const PROBE: &str = r#"
import json, os, sys
from streamparse import Spout
class Probe(Spout):
    outputs = ["x"]
    def initialize(self, conf, context):
        seen = [conf[key] for key in ("a", "b", "c", "d")] + [len(context["task->component"])]
        self.logger.warning("saw %s in %s", json.dumps(seen), os.path.basename(os.getcwd()))
    def next_tuple(self):
        sys.exit(0)
"#;

#[test]
#[ignore = "needs streamparse"]
fn the_environment_gives_options_parallelism_and_log_settings() {
    let topology = r#"from streamparse import Topology
from probe import Probe
print('{"noise": 1}')
class T(Topology):
    config = {"b": "no", "c": "class"}
    probe = Probe.spec(par={"dev": 2, "prod": 1}, config={"d": "${HOME}"})
"#;
    let config = r#"{"serializer": "msgpack", "envs": {
        "dev": {"options": {"a": [1.5], "b": "env"}, "log": {"path": "/no/such/folder"}},
        "prod": {"options": {"a": 0}, "log": {"path": "..", "file": "probe.log"}}}}"#;
    let folder = Folder::with(&[
        ("topologies/probe.py", topology),
        ("src/probe.py", PROBE),
        ("config.json", config),
    ]);
    run(&folder, &["run", "topologies/probe.py"]).expect(2, &["(dev, prod); pass --environment"]);
    let seen = r#"saw [[1.5], "no", "flag", "${HOME}", 2] in src"#;
    let outcome = run(&folder, &["run", "topologies/probe.py", "-e", "dev", "-c", "c=flag"]);
    assert_eq!(outcome.expect(0, &[seen, "not msgpack", "/no/such/folder"]).stdout, "");
    run(&folder, &["run", "topologies/probe.py", "-e", "prod"]).expect(0, &[]);
    assert!(folder.read("probe.log").contains(r#"saw [0, "no", "class", "${HOME}", 1]"#));
}

#[test]
#[ignore = "needs streamparse"]
fn a_mistake_is_shown_in_the_file_that_has_it() {
    let java = r#"from streamparse import JavaSpout, Topology
class T(Topology):
    kafka = JavaSpout.spec(name="in", full_class_name="org.apache.storm.kafka.spout.KafkaSpout", args_list=[], outputs=["v"])
"#;
    for (topology, config, mentions) in [
        (java, "{}", ["a spout with \"kafka:", "t.py:3:5"]),
        ("import broken", "{}", ["ZeroDivisionError", "broken.py:2:5"]),
        ("\nclass T(:", "{}", ["SyntaxError", "t.py:2:"]),
        ("import os\nos._exit(7)", "{}", ["ended without an answer", "7"]),
        ("x = 1", "{}", ["no subclass of streamparse.Topology", "t.py:1:1"]),
        ("x = 1", "{\n  oops}", ["not valid JSON", "config.json:2:3"]),
    ] {
        let files = [
            ("topologies/t.py", topology),
            ("config.json", config),
            ("src/broken.py", "if True:\n    1 / 0"),
        ];
        run(&Folder::with(&files), &["validate", "topologies/t.py"]).expect(2, &mentions);
    }
}
