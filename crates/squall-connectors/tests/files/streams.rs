//! Standard input and output, through real pipes.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::Stdio;

use squall::{Config, Ending};
use squall_connectors::{FileFormat, FileSource, StdinSource, StdoutSink};

use crate::fixtures::{Folder, Process, Running, as_child, checkpoints, child, gzip, numbers};

fn spawn(argument: &str) -> Process {
    let mut command = child(argument);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    Process(command.spawn().unwrap())
}

fn text_of(pipe: Option<impl Read>) -> String {
    std::io::read_to_string(pipe.unwrap()).unwrap()
}

#[test]
fn csv_on_standard_input_comes_out_as_json_lines() {
    as_child(|_| {
        let source = StdinSource::new().format(FileFormat::Csv);
        Running::copy(source, StdoutSink::new(), 1, Config::new()).completed();
    });
    let mut process = spawn("");
    process.0.stdin.take().unwrap().write_all(&gzip("a;b\n1;\"x\ny\"\n")).unwrap();
    assert!(process.succeeds());
    assert!(text_of(process.0.stdout.take()).ends_with("\n{\"a\":\"1\",\"b\":\"x\\ny\"}\n"));
}

#[test]
fn tasks_write_one_header_between_them() {
    as_child(|path| {
        let sink = StdoutSink::new().format(FileFormat::Csv).stderr(true);
        let config = checkpoints(format!("{path}.state").into());
        Running::copy(FileSource::new(path), sink, 3, config).completed();
    });
    let folder = Folder::new();
    folder.write("in", "x\n".repeat(100));
    let mut process = spawn(folder.path("in").to_str().unwrap());
    assert!(process.succeeds());
    assert_eq!(text_of(process.0.stderr.take()), format!("line\n{}", "x\n".repeat(100)));
}

#[test]
fn a_reader_that_leaves_ends_the_run_quietly_and_what_it_missed_is_not_settled() {
    as_child(|path| {
        let source = FileSource::new(path).follow(true).position_file(format!("{path}.positions"));
        let running =
            Running::copy(source, StdoutSink::new().format(FileFormat::Lines), 1, Config::new());
        assert_eq!(running.outcome().unwrap().ending(), Ending::Drained);
    });
    let folder = Folder::new();
    let first_number = |process: &mut Process| {
        let lines = BufReader::new(process.0.stdout.take().unwrap()).lines();
        lines.map_while(Result::ok).find_map(|line| line.parse::<usize>().ok())
    };
    folder.write("in", "0\n");
    let mut process = spawn(folder.path("in").to_str().unwrap());
    assert_eq!(first_number(&mut process), Some(0));
    folder.append("in", numbers(1..1000));
    assert!(process.succeeds());
    assert_eq!(text_of(process.0.stderr.take()), "");
    assert_eq!(first_number(&mut spawn(folder.path("in").to_str().unwrap())), Some(1));
}
