//! What a file sink writes, and when it acks.

use std::fs;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use squall::{Config, Grouping, TopologyBuilder, Value, Values, values};
use squall_connectors::{Connect, FileSink};

use crate::fixtures::{Folder, Running, gzip, numbers, sorted_lines, wait_until};

fn write(sink: FileSink, fields: &[&str], rows: impl IntoIterator<Item = Values>) -> Running {
    let (feed, running) = Running::sink(sink, fields);
    rows.into_iter().for_each(|row| drop(feed.send(row).unwrap()));
    feed.close();
    running.completed()
}

#[test]
fn text_in_csv_stays_text() {
    let folder = Folder::new();
    let rows = [
        values!["say \"hi\",\nthen go", 1.0],
        values!["=1+1", -5],
        values!["-5", "@x"],
        values!["", Value::Null],
        values![true, vec![1, 2]],
    ];
    write(FileSink::new(folder.path("out/a.csv")), &["a", "b"], rows);
    let expected =
        "a,b\n\"say \"\"hi\"\",\nthen go\",1.0\n'=1+1,-5\n-5,'@x\n\"\",\"\"\ntrue,\"[1,2]\"\n";
    assert_eq!(folder.output(), [expected]);
    assert_eq!(folder.names(true), [""; 0]);
}

#[test]
fn what_a_format_cannot_carry_is_a_dead_letter() {
    for (name, bad, cause, written) in [
        ("out/a.log", values!["a\nb"], "line end", "ok\n"),
        ("out/a.jsonl", values![f64::NAN], "NaN", "{\"a\":\"ok\"}\n"),
        ("out/a.csv", values![&b"\xff"[..]], "bytes", "a\nok\n"),
    ] {
        let folder = Folder::new();
        let letters =
            write(FileSink::new(folder.path(name)), &["a"], [bad, values!["ok"]]).letters();
        assert!(letters.len() == 1 && letters[0].0.contains(cause), "{letters:?}");
        assert_eq!(folder.output(), [written]);
    }
}

#[test]
fn a_whole_record_is_written_flat() {
    let folder = Folder::new();
    folder.write("in.csv", "a,b\n1,2\n");
    let sinks = [
        FileSink::new(folder.path("out/a.jsonl")),
        FileSink::new(folder.path("out/b.tsv")).fields(["b", "a"]),
    ];
    for sink in sinks {
        Running::copy(folder.source("in.csv"), sink, 1, Config::new()).completed();
    }
    assert_eq!(folder.output(), ["{\"a\":\"1\",\"b\":\"2\"}\n", "b\ta\n2\t1\n"]);
}

#[test]
fn files_roll_by_size_each_with_its_header() {
    for checkpoints in [false, true] {
        let folder = Folder::new();
        folder.write("in", numbers(1000..2000));
        let config = if checkpoints { folder.checkpoints() } else { Config::new() };
        let sink = FileSink::new(folder.path("out/a.csv")).roll_bytes(1000);
        Running::copy(folder.source("in"), sink, 1, config).completed();
        let files = folder.output();
        assert!(files.iter().all(|text| text.len() <= 1010), "{files:?}");
        let rows: String = files.iter().map(|text| text.strip_prefix("line\n").unwrap()).collect();
        assert_eq!(rows, numbers(1000..2000));
    }
}

#[test]
fn a_file_grows_across_groups_and_checkpoints_until_it_is_old() {
    let (old, young) = (Duration::from_millis(1), Duration::from_secs(3600));
    for (age, expected) in [(young, &["line\n0\n1\n"][..]), (old, &["line\n0\n", "line\n1\n"])] {
        for checkpoints in [false, true] {
            let folder = Folder::new();
            let config = if checkpoints { folder.checkpoints() } else { Config::new() };
            let sink = FileSink::new(folder.path("out/a.csv")).gzip(true).roll_every(age);
            let running = Running::copy(folder.source("in").follow(true), sink, 1, config);
            for line in 0..2 {
                folder.append("in", numbers(line..line + 1));
                wait_until("it is taken", || {
                    running.handle.counts_of("it").unwrap().executed > line as u64
                });
                wait_until("a file has it", || !folder.names(false).is_empty());
            }
            running.stopped();
            assert_eq!(folder.output(), expected);
        }
    }
}

#[test]
fn nothing_is_acked_while_the_folder_is_away() {
    let folder = Folder::new();
    let (feed, running) = Running::sink(FileSink::new(folder.path("out/a.log")), &["a"]);
    feed.send(("0",)).unwrap();
    wait_until("it is acked", || running.handle.counts().acked == 1);
    assert_eq!(folder.output(), ["0\n"]);
    folder.rename("out", "away");
    folder.write("out", "in the way");
    feed.send(("1",)).unwrap();
    running.wait_for_error("cannot write in");
    assert_eq!(running.handle.counts().acked, 1);
    fs::remove_file(folder.path("out")).unwrap();
    feed.close();
    assert!(running.outcome().unwrap().is_exact());
    assert_eq!(folder.output(), ["1\n"]);
}

#[test]
fn a_folder_that_cannot_be_made_ends_the_run_at_its_start() {
    let folder = Folder::new();
    folder.write("out", "in the way");
    let (_feed, running) = Running::sink(FileSink::new(folder.path("out/a.log")), &["a"]);
    assert!(running.outcome().unwrap_err().to_string().contains("cannot write in"));
}

#[test]
fn a_record_that_a_crash_tore_is_cut_off() {
    let member = gzip("b\n");
    for (extension, torn, whole) in [
        ("log", b"a\"\nb".to_vec(), "a\"\n"),
        ("csv", b"a\n\"b\n".to_vec(), "a\n"),
        ("log.gz", [&gzip("a\n"), &member[..member.len() - 3]].concat(), "a\n"),
    ] {
        let folder = Folder::new();
        folder.write(&format!("out/a-1-f.{extension}"), torn);
        folder.write(&format!("out/.a-1-f.{extension}.writing"), "");
        write(FileSink::new(folder.path(&format!("out/a.{extension}"))), &["a"], []);
        assert_eq!((folder.output(), folder.names(true)), (vec![whole.to_owned()], vec![]));
    }
}

#[test]
fn a_rollback_repeats_nothing_and_leaves_nothing_behind() {
    let (folder, mut builder) = (Folder::new(), TopologyBuilder::new());
    folder.write("in", numbers(0..20_000));
    builder.set_source("in", folder.source("in"), 1).unwrap();
    static HAS_FAILED: AtomicBool = AtomicBool::new(false);
    let out_folder = folder.path("out");
    builder
        .set_fn_bolt(
            "flaky",
            move |line, out| {
                let is_staged =
                    |entry: fs::DirEntry| entry.path().extension().is_some_and(|e| e == "staged");
                if line.get::<&str>(0)? == "15000" && !HAS_FAILED.swap(true, SeqCst) {
                    wait_until("text is staged", || {
                        fs::read_dir(&out_folder).unwrap().flatten().any(is_staged)
                    });
                    return Err("once".into());
                }
                Ok(out.emit(line)?)
            },
            1,
        )
        .output_fields(["line"])
        .shuffle_grouping("in");
    let sink = FileSink::new(folder.path("out/a.log")).roll_bytes(10_000);
    builder.set_step("it", sink, 2, "flaky", Grouping::Shuffle).unwrap();
    let config = folder.checkpoints().with_checkpoint_interval(Duration::from_secs(3600));
    assert_eq!(Running::start(builder, config).outcome().unwrap().counts().rollbacks, 1);
    assert!(sorted_lines(&folder.output().concat()) == sorted_lines(&numbers(0..20_000)));
    assert_eq!(folder.names(true), [""; 0]);
}
