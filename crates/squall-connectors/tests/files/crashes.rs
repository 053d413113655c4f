//! A copy from files to files that is killed again and again, at a new parallelism each time.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use squall::{Config, Grouping, TopologyBuilder};
use squall_connectors::{Connect, FileSink, FileSource};

use crate::fixtures::{
    Folder, Process, Running, as_child, checkpoints, child, gzip, numbers, sorted_lines, wait_until,
};

const FILES: usize = 4;
const LINES: usize = 20_000;

/// All but the last run follow their files, slowly, so that the kill finds them at work.
fn copy(argument: &str, exactly_once: bool) {
    let (round, folder) = argument.split_once(' ').unwrap();
    let (tasks, is_last) = round.parse().map_or((2, true), |tasks| (tasks, false));
    let (folder, mut builder) = (Path::new(folder), TopologyBuilder::new());
    let source = FileSource::new(folder.join("in/*")).position_file(folder.join("positions"));
    builder.set_source("in", source.follow(!is_last), tasks).unwrap();
    builder
        .set_fn_bolt(
            "slow",
            move |line, out| {
                if !is_last && line.get::<&str>(0)?.ends_with('0') {
                    std::thread::sleep(Duration::from_millis(1));
                }
                Ok(out.emit(line)?)
            },
            1,
        )
        .output_fields(["line"])
        .shuffle_grouping("in");
    let sink = FileSink::new(folder.join("out/a.log")).gzip(tasks == 3).roll_bytes(10_000);
    builder.set_step("it", sink, tasks, "slow", Grouping::Shuffle).unwrap();
    let config = if exactly_once { checkpoints(folder.join("state")) } else { Config::new() };
    Running::start(builder, config.with_queue_bytes(4096).with_max_spout_pending(500)).completed();
}

fn output_after_kills() -> Vec<String> {
    let folder = Folder::new();
    for file in 0..FILES {
        let text = numbers(file * LINES / FILES..(file + 1) * LINES / FILES);
        folder.write(
            &format!("in/{}", ["a", "b", "c", "d"][file]),
            if file == 0 { gzip(text) } else { text.into() },
        );
    }
    let start = |round: &str| {
        let argument = format!("{round} {}", folder.0.path().display());
        Process(child(&argument).stdout(Stdio::null()).spawn().unwrap())
    };
    let size = || -> u64 {
        let sizes =
            folder.names(false).into_iter().map(|name| folder.path("out").join(name).metadata());
        sizes.flatten().map(|metadata| metadata.len()).sum()
    };
    let positions = || std::fs::read(folder.path("positions")).ok();
    for tasks in ["2", "3", "1", "4"] {
        let (before, saved, _process) = (size(), positions(), start(tasks));
        let has_saved = || folder.path("state").exists() || positions() != saved;
        wait_until("it has got further", || size() > before + 2000 && has_saved());
    }
    assert!(start("last").succeeds());
    sorted_lines(&folder.output().concat())
}

#[test]
fn under_acks_nothing_is_lost_or_torn() {
    as_child(|argument| copy(argument, false));
    let mut lines = output_after_kills();
    assert!(lines.len() < 2 * LINES, "the last run did not resume");
    lines.dedup();
    assert!(lines == sorted_lines(&numbers(0..LINES)), "{} distinct lines", lines.len());
}

#[test]
fn under_checkpoints_each_line_is_written_once() {
    as_child(|argument| copy(argument, true));
    let lines = output_after_kills();
    assert!(lines == sorted_lines(&numbers(0..LINES)), "{} lines", lines.len());
}
