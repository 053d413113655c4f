//! Each command, as an operator uses it.

use std::net::TcpListener;

use rustix::process::Signal;
use squall::{
    Changed, ClusterSummary, Killed, TopologyInfo, TopologyStatus, TopologySummary, WorkerStatus,
};

use crate::fixture::{Cluster, Folder, Numbers, Process, assert_mentions, numbers, until};

const SHOUT: &str = "name: shout
config: {db.password: hunter2}
spouts:
  - {id: lines, files: {path: $HERE/in.txt, follow: true}}
bolts:
  - {id: words, from: lines, split: {into: word}, parallelism: 2}
  - {id: out, from: words, stdout: {format: lines}}
";

#[test]
fn a_yaml_topology_goes_through_every_command() {
    let mut cluster = Cluster::start(&["--slots", "3"]);
    let folder = &cluster.folder;
    folder.write("job/shout.yaml", SHOUT);
    folder.write("in.txt", "first \x1b[31mred\n");
    cluster.run(&["list"]).expect(0, &["no topologies", "0 of 3 slots in use"]);
    let submit = ["submit", "job/shout.yaml", "--workers", "2"];
    cluster.run(&submit).expect(0, &["shout is running: 4 tasks in 2 workers"]);
    cluster.run(&submit).expect(1, &["\"shout\""]);

    let mut logs = Process::start(&mut cluster.squall(&["logs", "shout", "--follow"]));
    logs.until("] \\u{1b}[31mred");
    cluster.run(&["list"]).expect(0, &["NAME   STATUS", "shout  ACTIVE", "2 of 3 slots in use"]);
    assert_eq!(
        cluster.run(&["list", "--json"]).json::<ClusterSummary>().topologies[0].num_tasks,
        4
    );
    let info = cluster.until("shout", |info| info.counts.acked == 1);
    let shown =
        cluster.run(&["info", "shout"]).expect(0, &["shout is ACTIVE", "running", "db.password"]);
    assert!(!shown.stdout.contains("hunter2"), "{shown:?}");
    assert_eq!(
        cluster.run(&["info", "shout", "--json"]).json::<TopologyInfo>().package,
        info.package
    );
    cluster.run(&["info", "shuot"]).expect(1, &["did you mean \"shout\""]);

    let printer = info.workers.iter().position(|worker| worker.components.contains_key("out"));
    let printer = printer.unwrap().to_string();
    cluster.run(&["logs", "shout", "--worker", &printer]).expect(0, &["\nfirst\n"]);
    cluster.run(&["logs", "shout", "--json"]).expect(0, &[r#""line":"\u001b[31mred""#]);
    cluster.run(&["logs", "shout", "--worker", "2"]).expect(1, &["no worker 2"]);

    let paused: TopologySummary = cluster.run(&["deactivate", "shout", "--json"]).json();
    assert_eq!(paused.status, TopologyStatus::Inactive);
    cluster.run(&["activate", "shout"]).expect(0, &["shout is active"]);
    folder.append("in.txt", "second\n");
    logs.until("] second");

    let change = ["rebalance", "shout", "-n", "3", "-e", "words=6"];
    cluster
        .run(&[&change[..], &["--dry-run"]].concat())
        .expect(0, &["would have 3 workers", "words x2"]);
    assert_eq!(cluster.info("shout").workers[0].pid, info.workers[0].pid);
    cluster.run(&["rebalance", "shout", "-n", "4"]).expect(1, &["too few slots"]);
    assert_eq!(
        cluster.run(&[&change[..], &["--json"]].concat()).json::<Changed>().workers.len(),
        3
    );

    folder.write("job/shout.yaml", &SHOUT.replace("format: lines", "format: json_lines"));
    cluster
        .run(&["update", "shout", "job/shout.yaml"])
        .expect(0, &["shout is updated, in 3 workers"]);
    logs.until(r#"{"word":"second"}"#);

    assert!(cluster.run(&["kill", "shout", "-w", "200", "--json"]).json::<Killed>().drained);
    assert!(!logs.finish().expect(0, &["shout is gone"]).stdout.contains('\x1b'));
    cluster.run(&["kill", "shout"]).expect(1, &["no topology"]);
    cluster.stop(Signal::INT).expect(0, &[]);
}

#[test]
fn includes_resources_and_substitutions_travel_with_the_yaml() {
    let cluster = Cluster::start(&[]);
    let folder = &cluster.folder;
    folder.write(
        "jobs/copy/main.yaml",
        "includes: [{file: ../sink.yaml}, {file: shared/source.yaml}]",
    );
    folder.write("jobs/copy/resources/in.txt", "packed\n");
    folder.write("shared/source.yaml", "spouts: [{id: in, files: '${input}'}]");
    folder.write("jobs/sink.yaml", "bolts: [{id: out, from: in, files: '${output}/copy.txt'}]");
    folder.write("prod.properties", "output=$HERE/out\ninput=wrong.txt");
    let submit = ["submit", "jobs/copy/main.yaml", "--name", "copy", "-f", "prod.properties"];
    cluster.run(&submit[..4]).expect(2, &["${input}", "shared/source.yaml:1:"]);
    assert!(cluster.client().cluster_summary().unwrap().topologies.is_empty());

    let more = ["-s", "input=in.txt", "-c", "squall.checkpoints=true"];
    cluster.run(&[&submit[..], &more].concat()).expect(0, &[]);
    cluster.until("copy", |info| info.summary.status == TopologyStatus::Completed);
    assert_eq!(folder.read_all("out"), "packed\n");
    cluster.run(&["list"]).expect(0, &["COMPLETED", "0 of 16 slots"]);
}

#[test]
fn a_yaml_file_may_leave_its_state_location_and_environment_to_the_cluster() {
    let cluster = Cluster::start(&[]);
    let yaml = "config: {squall.checkpoints: true}
spouts: [{id: in, files: in.txt}]
bolts: [{id: out, from: in, files: '${ENV-XDG_STATE_HOME}/copy.txt'}]";
    // Beside the cluster's data directory, which must stay out of the package.
    cluster.folder.write("copy.yaml", yaml);
    cluster.folder.write("in.txt", "line\n");
    let submit = |more: &[&str]| {
        let mut command = cluster.squall(&[&["submit", "copy.yaml"], more].concat());
        Process::start(command.env_remove("XDG_STATE_HOME")).finish()
    };
    submit(&[]).expect(2, &["XDG_STATE_HOME", "copy.yaml:3:"]);
    submit(&["--no-validate"]).expect(0, &[]);
    let first = cluster.until("copy", |info| info.summary.status == TopologyStatus::Completed);
    assert_eq!(cluster.folder.read_all("state"), "line\n");

    std::fs::remove_dir_all(cluster.folder.path("state")).unwrap();
    cluster
        .run(&["submit", "copy.yaml", "--name", "again", "--inactive"])
        .expect(0, &["squall activate again"]);
    let again = cluster.info("again");
    assert_eq!((again.package, again.workers[0].status), (first.package, WorkerStatus::Inactive));
}

#[test]
fn paths_that_would_be_written_in_the_package_cache_are_refused_but_work_locally() {
    const RELATIVE: &str = "spouts: [{id: in, files: {path: in.txt, position_file: positions}}]
bolts:
  - {id: short, from: in, files: out/short.txt}
  - {id: long, from: in, files: {path: out/long.txt}}";
    let cluster = Cluster::start(&[]);
    cluster.folder.write("job/copy.yaml", RELATIVE);
    cluster.folder.write("job/in.txt", "line\n");
    let places = ["copy.yaml:1:56", "copy.yaml:3:34", "copy.yaml:4:40", "give an absolute path"];
    cluster.run(&["submit", "job/copy.yaml"]).expect(2, &places);
    cluster.run(&["update", "copy", "job/copy.yaml"]).expect(2, &places);
    cluster.run(&["submit", "job/copy.yaml", "--no-validate"]).expect(1, &places);
    cluster.run(&["list"]).expect(0, &["no topologies"]);

    cluster.run(&["run", "job/copy.yaml", "--workers", "2"]).expect(0, &[]);
    assert_eq!(cluster.folder.read_all("job/out"), "line\nline\n");
}

#[test]
fn what_is_printed_during_a_kill_can_be_followed_or_read_afterwards() {
    const TOTALS: &str = "spouts: [{id: in, files: {path: $HERE/in.txt, follow: true}}]
bolts: [{id: count, from: in, aggregate: {by: line}}, {id: out, from: count, stdout: json_lines}]";
    const TOTAL: &str = r#"] {"line":"fog","count":2}"#;
    let cluster = Cluster::start(&[]);
    cluster.folder.write("job/totals.yaml", TOTALS);
    cluster.folder.write("in.txt", "fog\nfog\n");
    cluster.run(&["submit", "job/totals.yaml", "-n", "2"]).expect(0, &[]);
    cluster.until("totals", |info| info.counts.acked == 2);
    let mut follower = Process::start(&mut cluster.squall(&["logs", "totals", "--follow"]));
    follower.until("starting worker 1");
    cluster.run(&["kill", "totals"]).expect(0, &["drained"]);

    for logs in [follower.finish(), cluster.run(&["logs", "totals"])] {
        let printed = logs.expect(0, &["[0] ", "[1] ", "totals is gone"]).stdout;
        assert_eq!(printed.matches(TOTAL).count(), 1, "{printed}");
    }
    cluster.run(&["logs", "totals", "--worker", "1"]).expect(0, &["starting worker 1"]);
    cluster.run(&["logs", "never"]).expect(1, &["no topology"]);
}

#[test]
fn a_job_that_completes_with_dead_letters_that_nothing_took_fails_its_submit() {
    let cluster = Cluster::start(&[]);
    let yaml =
        "spouts: [{id: in, files: in.jsonl}]\nbolts: [{id: out, from: in, stdout: json_lines}]";
    cluster.folder.write("job/parse.yaml", yaml);
    cluster.folder.write("job/in.jsonl", "{\"a\":1}\nnot json\n");
    // On a busy machine a job may be seen running, and then nothing is known of its end.
    let completed = until(|| {
        let outcome = cluster.run(&["submit", "job/parse.yaml"]);
        cluster.until("parse", |info| info.summary.status == TopologyStatus::Completed);
        if outcome.stdout.contains("is running") { Err(outcome.stdout) } else { Ok(outcome) }
    });
    completed.expect(3, &["has run, and completed", "no bolt took the dead letters of \"in\" (1)"]);
}

#[test]
fn submit_says_why_a_topology_does_not_run() {
    let cluster = Cluster::start(&["--slots", "2"]);
    let numbers = Numbers::new(&cluster.folder);
    let crowded = numbers.after(&["submit", "--workers", "3"], &[]);
    cluster.run(&crowded).expect(1, &["too few slots", "needs 3 slots", "2 free of 2"]);
    cluster.folder.write("job.sh", "#!/bin/sh\necho 'no such table' >&2\nexit 7\n");
    cluster.run(&["submit", "job.sh"]).expect(1, &["status 7", "squall::run", "no such table"]);
    cluster.run(&["submit", "job.sh", "-s", "a=b"]).expect(2, &["--set is for a YAML topology"]);
    cluster.run(&["submit", "numbers"]).expect(2, &["numbers is a folder"]);
    cluster.run(&["submit", "absent"]).expect(2, &["cannot read absent"]);
    cluster.run(&["submit", "job.sh", "--python", "python3"]).expect(2, &["has no use"]);
    cluster.run(&["list"]).expect(0, &["no topologies"]);

    const CAUSE: &str = "no route to the \\u{1b}[31mdatabase";
    let broken = numbers.after(&["submit", "--workers", "2"], &[numbers::BROKEN]);
    cluster.run(&broken).expect(1, &["cannot start", CAUSE, "squall kill numbers"]);
    for command in [&["info", "numbers"][..], &["list"], &["logs", "numbers"]] {
        let shown = until(|| match cluster.run(command).expect(0, &[]).stdout {
            shown if shown.contains("\"sum\"") || shown.contains("sum:") => Ok(shown),
            shown => Err(shown),
        });
        assert!(!shown.contains('\x1b'), "{shown:?}");
    }
    cluster.run(&["kill", "numbers", "-w", "0"]).expect(0, &["numbers is gone"]);
}

#[test]
fn a_fault_that_shows_only_at_the_first_tuple_fails_a_submit_and_an_update() {
    let cluster = Cluster::start(&[]);
    cluster.folder.write("job/shout.yaml", SHOUT);
    cluster.folder.write("job/bad.yaml", &SHOUT.replace("in.txt, follow: true", "absent.txt"));
    cluster.folder.write("in.txt", "");
    cluster.run(&["submit", "job/bad.yaml", "--name", "bad"]).expect(1, &["absent.txt"]);

    let misspelt = ["submit", "job/shout.yaml", "-c", "topology.mesage.timeout.secs=9"];
    cluster.run(&misspelt).expect(0, &["topology.message.timeout.secs"]);
    let before = cluster.info("shout").package;
    cluster.run(&["update", "shout", "job/bad.yaml"]).expect(1, &["absent.txt"]);
    assert_eq!(cluster.info("shout").package, before);
}

#[test]
fn with_no_cluster_it_says_how_to_start_one() {
    // While this end of a connection holds the port, nothing can listen there.
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let held = std::net::TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    let url = format!("http://{}", held.local_addr().unwrap());
    let outcome = Folder::new().run(&["list", "--nimbus", &url]).expect(1, &[]);
    assert_mentions(&outcome.stderr, &[&url, "`squall cluster`"]);
}
