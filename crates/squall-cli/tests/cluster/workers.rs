//! `--workers`, with no cluster.

use std::io::Write;
use std::os::unix::process::CommandExt;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process_group};

use crate::fixture::{Folder, Numbers, Outcome, Process, numbers, signal, until};

const COPY: &str = "spouts: [{id: in, stdin: lines}]
bolts: [{id: out, from: in, stdout: lines, parallelism: 3}]";
const FOLLOW: &str = "spouts: [{id: in, files: {path: in.txt, follow: true}}]
bolts: [{id: out, from: in, stdout: lines, parallelism: 2}]";

fn prose(lines: usize) -> String {
    (0..lines)
        .map(|n| format!("sea naïve{} 海{} {{a}} w{}\n", n % 7, n * n % 97, n % 1000))
        .collect()
}

fn run_on(folder: &Folder, input: &str, arguments: &[&str]) -> Outcome {
    let stdin = std::fs::File::open(folder.path(input)).unwrap();
    Process::start(folder.squall(arguments).stdin(stdin)).finish()
}

#[test]
fn long_lines_from_several_workers_stay_whole() {
    let folder = Folder::new();
    let lines = Vec::from_iter((0..90).map(|n| format!("{n:02}").repeat(50_000)));
    folder.write("copy.yaml", COPY);
    folder.write("in.txt", &(lines.join("\n") + "\n"));
    // Unlike a file, a pipe mixes large writes.
    let mut command = folder.squall(&["run", "copy.yaml", "--workers", "3", "--quiet"]);
    command.stdin(std::fs::File::open(folder.path("in.txt")).unwrap());
    let output = command.output().unwrap();
    assert_eq!((output.status.code(), &output.stderr[..]), (Some(0), &b""[..]));
    let mut printed = Vec::from_iter(str::from_utf8(&output.stdout).unwrap().lines());
    printed.sort_unstable();
    assert!(printed == lines);
}

#[test]
fn the_summary_and_the_exit_code_are_those_of_one_process() {
    let folder = Folder::new();
    folder.write("parse.yaml", "spouts: [{id: in, stdin: json_lines}]\nbolts: [{id: out, from: in, stdout: json_lines, parallelism: 2}]");
    folder.write("in.txt", "{\"a\":1}\n{\"a\":2}\nnot json\n");
    let [one, two] = ["1", "2"].map(|workers| {
        let outcome = run_on(&folder, "in.txt", &["run", "parse.yaml", "--workers", workers]);
        let stderr = outcome.expect(3, &["parse completed in", "dead letters"]).stderr;
        stderr.split_once("parse completed in").unwrap().1.split_once('\n').unwrap().1.to_owned()
    });
    assert_eq!(one, two);

    folder.write("absent.yaml", &FOLLOW.replace("{path: in.txt, follow: true}", "absent.txt"));
    let failed = folder.run(&["run", "absent.yaml", "--workers", "2"]).expect(1, &["absent.txt"]);
    assert_eq!(failed.stderr.matches("error: ").count(), 1, "{failed:?}");
    folder.wait_until_no_process_is_left();
}

#[test]
fn a_time_limit_or_a_signal_drains_all_workers() {
    let folder = Folder::new();
    folder.write("follow.yaml", FOLLOW);
    folder.write("in.txt", "line\n");
    let run = ["run", "follow.yaml", "--workers", "2"];
    folder.run(&[&run[..], &["--for", "300ms"]].concat()).expect(0, &["follow stopped after"]);
    let start = || {
        let mut running = Process::start(folder.squall(&run).process_group(0));
        running.until("line");
        running
    };
    start().end_by(Signal::TERM).expect(0, &["follow stopped after"]);

    // A terminal sends Ctrl-C to the whole group.
    let mut running = start();
    kill_process_group(Pid::from_raw(running.id() as i32).unwrap(), Signal::INT).unwrap();
    running.finish().expect(130, &["follow was interrupted after"]);
    start().end_by(Signal::KILL);
    folder.wait_until_no_process_is_left();
}

#[test]
fn a_reader_that_leaves_ends_the_run() {
    let folder = Folder::new();
    folder.write("follow.yaml", FOLLOW);
    folder.write("in.txt", "line\n");
    let mut command = folder.squall(&["run", "follow.yaml", "--workers", "2"]);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    drop(child.stdout.take());
    assert_eq!(until(|| child.try_wait().unwrap().ok_or("it runs on".into())).code(), Some(0));
}

#[test]
fn an_executable_keeps_exact_counts_through_killed_workers() {
    let folder = Folder::new();
    let numbers = Numbers::new(&folder);
    let run = ["run", "--workers", "2", "--checkpoint-dir", "state", "--name", "sums"];
    let mut running = Process::start(&mut folder.squall(&numbers.after(&run, &[])));
    let until_flowing = || {
        let before = numbers.seen().len();
        until(|| (numbers.seen().len() > before + 400).then_some(()).ok_or("nothing flows".into()));
    };
    for task in [0, 1] {
        until_flowing();
        let victim = numbers.pid_of("sum", task).unwrap();
        signal(victim, Signal::KILL);
        until(|| {
            numbers.pid_of("sum", task).filter(|pid| *pid != victim).ok_or("it is not back".into())
        });
    }
    until_flowing();
    numbers.end();
    running.finish().expect(0, &["sums completed in", "rollbacks", "SIGKILL", "  numbers  "]);
    numbers.assert_sums_are_exact();
    folder.wait_until_no_process_is_left();
}

#[test]
fn an_executable_that_fails_is_explained() {
    let folder = Folder::new();
    let broken = Numbers::new(&folder).after(&["run"], &[numbers::BROKEN]);
    folder.run(&broken).expect(1, &["error: ", "no route to the"]);
    folder.run(&["run", "/bin/true"]).expect(1, &["without calling squall::run"]);
    folder.run(&["run", "a.yaml", "--", "x"]).expect(2, &["only an executable takes arguments"]);
    folder.run(&["run", "/bin/true", "--set", "a=b"]).expect(2, &["--set is for a YAML topology"]);
    folder.run(&["run", "."]).expect(2, &["is a folder"]);
    folder.run(&["run", "words.jar"]).expect(2, &["holds Java"]);
}

#[test]
fn the_word_count_is_the_same_in_several_workers() {
    let folder = Folder::new();
    folder.write("in.txt", &prose(5000));
    let count = |more: &[&str]| {
        run_on(&folder, "in.txt", &[&["example", "wordcount", "--all"], more].concat())
    };
    let expected = count(&["in.txt"]).expect(0, &["lines: 5000 (5000 acked)"]).stdout;
    for (more, mention) in [
        (&["in.txt", "--workers", "2"][..], "lines: 5000 (5000 acked)"),
        (&["-", "--workers", "3", "--no-ack"], "lines: 5000 (acking off)"),
        (&["in.txt", "--workers", "2", "--checkpoint-dir", "state"], "lines: 5000"),
        (&["in.txt", "--workers", "3", "--checkpoint-dir", "state"], "resumed after 5000 lines"),
    ] {
        assert!(count(more).expect(0, &[mention]).stdout == expected, "{more:?}");
    }
    std::fs::write(folder.path("in.txt"), b"fine\n\xff\n").unwrap();
    let (one, two) =
        (count(&["in.txt"]).expect(1, &["line 2"]), count(&["in.txt", "--workers", "2"]));
    assert_eq!(
        (two.code, two.stdout, two.stderr.lines().last()),
        (one.code, one.stdout, one.stderr.lines().last())
    );
}

#[test]
fn a_word_count_without_checkpoints_prints_no_totals_once_a_worker_is_killed() {
    let (folder, (stdin, mut typed)) = (Folder::new(), std::io::pipe().unwrap());
    let count = ["example", "wordcount", "-", "--workers", "2"];
    let mut running = Process::start(folder.squall(&count).stdin(stdin));
    // More than a pipe holds, so this returns once the workers are at work.
    typed.write_all(prose(10_000).as_bytes()).unwrap();
    signal(folder.processes().into_iter().find(|pid| *pid != running.id()).unwrap(), Signal::KILL);
    assert_eq!(running.finish().expect(1, &["died", "SIGKILL"]).stdout, "");
    folder.wait_until_no_process_is_left();
}

#[test]
fn a_word_count_with_checkpoints_is_exact_though_a_worker_is_killed() {
    let folder = Folder::new();
    folder.write("in.txt", &prose(100_000));
    let count = ["example", "wordcount", "in.txt", "--all"];
    let expected = folder.run(&count).expect(0, &[]).stdout;
    let more = ["--workers", "2", "--checkpoint-dir", "state", "--checkpoint-interval", "10ms"];
    let mut running = Process::start(folder.squall(&count).args(more));
    until(|| std::fs::read_dir(folder.path("state/wordcount")).map_err(|error| error.to_string()));
    signal(folder.processes().into_iter().find(|pid| *pid != running.id()).unwrap(), Signal::KILL);
    assert!(running.finish().expect(0, &["restarting it", "lines: 100000"]).stdout == expected);
}
