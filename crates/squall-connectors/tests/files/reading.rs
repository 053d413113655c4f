//! Files as people save them give the clean file's records, or a message that names the cause.

use squall::{Config, Value};
use squall_connectors::FileSource;

use crate::fixtures::{Folder, Running, gzip, numbers, sorted, sorted_lines};

const CLEAN: &str = "name,note\nZoë,\"a, b\"\nAl,007\n";
const MIB: usize = 1 << 20;

fn start(name: &str, bytes: impl AsRef<[u8]>, set: fn(FileSource) -> FileSource) -> Running {
    let folder = Folder::new();
    folder.write(name, bytes);
    let running = Running::source(set(folder.source(name)), 1, Config::new());
    let _ = running.outcome();
    running
}

fn read(name: &str, bytes: impl AsRef<[u8]>, set: fn(FileSource) -> FileSource) -> Running {
    start(name, bytes, set).completed()
}

#[track_caller]
fn assert_letters(running: &Running, expected: &[&str]) {
    let letters = running.letters();
    let agree = letters.iter().zip(expected).all(|((error, _), part)| error.contains(part));
    assert!(agree && letters.len() == expected.len(), "{letters:?}");
}

#[test]
fn csv_however_it_was_saved_gives_the_clean_records() {
    let marked = format!("\u{feff}{CLEAN}");
    let mut files: Vec<Vec<u8>> = vec![
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        CLEAN.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        [gzip(&CLEAN[..15]), gzip(&CLEAN[15..])].concat(),
    ];
    let texts = [
        CLEAN,
        &marked,
        CLEAN.trim_end(),
        &CLEAN.replace('\n', "\r\n"),
        &CLEAN.replace('\n', "\r"),
        &CLEAN.replace('\n', "\n\n,\n"),
        &CLEAN.replace('\n', ",,\n"),
        &format!("\n\nStaff list\n{CLEAN}"),
        &format!("Staff list,\n,\n{CLEAN}"),
        "name;note\nZoë;a, b\nAl;007\n",
        "Staff, by name\nname\tnote\nZoë\ta, b\nAl\t007\n",
        "sep=:\nname:note\nZoë:a, b\nAl:007\n",
        "name, note\nZoë, \"a, b\"\nAl, 007\n",
        "name,note\nZoë,\"a, b\"\n\u{feff}name,note\nAl,007\n",
    ];
    files.extend(texts.map(Vec::from));
    for bytes in files {
        let shown = bytes.escape_ascii();
        let whole = read("a.csv", &bytes, |source| source);
        let maps = [r#"{"name": "Zoë", "note": "a, b"}"#, r#"{"name": "Al", "note": "007"}"#];
        assert_eq!(whole.texts(), maps, "{shown}");
        assert_letters(&whole, &[]);
        let named = read("a.csv", &bytes, |source| source.fields(["note", "Name"]));
        assert_eq!(named.texts(), ["a, b/Zoë", "007/Al"], "{shown}");
    }
}

#[test]
fn a_value_with_a_comma_does_not_make_two_columns_of_one() {
    let running = read("a.csv", "name\nAl\nLee, Bo\nCy\n", |source| source);
    assert_eq!(running.texts(), [r#"{"name": "Al"}"#, r#"{"name": "Cy"}"#]);
    assert_letters(&running, &["line 3: the row has 2 cells"]);
}

#[test]
fn csv_without_a_header_has_the_named_columns() {
    let running = read("a.csv", "1;2\n3;4\n", |source| source.header(false).fields(["a", "b"]));
    assert_eq!(running.texts(), ["1/2", "3/4"]);
}

#[test]
fn bad_rows_are_dead_letters_and_spoil_no_others() {
    let text =
        "a,b\n1\n2,\"two\r\nlines\"\n3,4,5\n6,\"open\n7,x\n8,\"y\"\n9,\"z\"z\n10,\"open\n11,w";
    let running = read("a.csv", text, |source| source.fields(["a", "b"]).line_number_field("n"));
    assert_eq!(running.texts(), ["2/two\r\nlines/3", "7/x/7", "8/y/8", "11/w/11"]);
    assert_letters(
        &running,
        &[
            "a.csv, line 2: the row has 1 cell,",
            "line 5: the row has 3 cells",
            "line 6: a quote is never closed",
            "line 9: text follows",
            "line 10: a quote is never closed",
        ],
    );
    assert_eq!(running.letters()[1].1, [Value::from("3,4,5")]);
}

#[test]
fn an_open_quote_is_given_up_at_the_size_limit() {
    let row = format!("2,{}\n", "x".repeat(1000));
    let running = read("a.csv", format!("a,b\n1,\"open\n{}", row.repeat(1500)), |source| source);
    assert_eq!(running.rows().len(), 1500);
    assert_letters(&running, &["line 2: a quote is not closed within the limit"]);
}

#[test]
fn json_lines_keep_their_types_and_bad_ones_are_dead_letters() {
    let text = "{\"a\":1,\"b\":[2.0]}\n\n{\"a\":\n7\n{\"a\":99999999999999999999}\n{\"b\":\"x\"}";
    let running = read("a.jsonl.1.gz", gzip(text), |source| source.fields(["a", "b"]));
    assert_eq!(running.texts(), ["1/[2.0]", "null/x"]);
    assert_letters(&running, &["line 3: not valid JSON", "line 4: it is JSON, but not", "64-bit"]);
}

#[test]
fn lines_that_are_not_text_or_too_long_are_dead_letters() {
    let (long, longer) = (vec![b'x'; MIB + 1], vec![b'y'; 5 * MIB]);
    let lines = [b"one", &b"caf\xe9"[..], b"", b"a\0b", &long, &longer, b"last", &longer];
    let running = read("a.log", lines.join(&b"\r\n"[..]), |source| source.line_number_field("n"));
    assert_eq!(running.texts(), ["one/1", "/3", "last/7"]);
    let expected = [
        "line 2: not valid UTF-8",
        "line 4: has a NUL",
        "line 5: longer",
        "line 6: longer",
        "line 8: longer",
    ];
    assert_letters(&running, &expected);
    assert_eq!(running.letters()[0].1, [Value::Bytes(b"caf\xe9\r\n".to_vec())]);
    assert_eq!(read("a.log", b"caf\xe9", |source| source.encoding("latin1")).texts(), ["café"]);
}

#[test]
fn a_file_that_cannot_be_read_at_all_ends_the_run_with_the_cause() {
    let cut = gzip(numbers(0..1000));
    let cases: [(&str, &[u8], &str); 7] = [
        ("a.json", b"[\n{\"a\":1}\n]", "a.json is a JSON array"),
        ("a.json", b"{\n\"a\":1\n}", "spread over many lines"),
        ("a.csv", b"a,b,a\n1,2,3\n", "two columns are named \"a\""),
        ("a.csv", b"caf\xe9,b\n1,2\n3,4\n", "line 1: not valid UTF-8"),
        ("a.csv", b"PK\x03\x04\x14\0", "office document"),
        ("a.log", b"\xff\xfe\0\0a\0\0\0", "UTF-32"),
        ("a.gz", &cut[..cut.len() / 2], "gzip data is damaged or cut off"),
    ];
    for (name, bytes, cause) in cases {
        let error = start(name, bytes, |source| source).outcome().unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
    let error = start("a.csv", CLEAN, |source| source.fields(["age"])).outcome().unwrap_err();
    assert!(error.to_string().contains(r#"no column is named "age""#), "{error}");
}

#[test]
fn a_path_that_matches_nothing_is_an_error() {
    let folder = Folder::new();
    for (path, cause) in
        [("a.log", "No such file"), ("*.log", "no file matches"), ("", "directory")]
    {
        let error = Running::source(folder.source(path), 1, Config::new()).outcome().unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
}

#[test]
fn tasks_share_the_files_of_a_glob_and_read_each_once() {
    let folder = Folder::new();
    (0..12).for_each(|n| folder.write(&format!("{}/{n}.log", n % 3), numbers(n * 10..n * 10 + 10)));
    folder.write("0/.hidden.log", "no\n");
    folder.write("0/empty.log", "");
    let source = folder.source("**/*.log").path(folder.path("0/0.log"));
    let running = Running::source(source, 3, Config::new()).completed();
    assert_eq!(sorted(running.texts()), sorted_lines(&numbers(0..120)));
}

#[test]
fn files_with_the_same_content_are_both_read() {
    let folder = Folder::new();
    ["a.log", "b[1].log"].into_iter().for_each(|name| folder.write(name, "x\n"));
    let source = folder.source("a.log").path(folder.path("b[1].log")).path_field("path");
    let expected = ["a.log", "b[1].log"].map(|name| format!("x/{}", folder.path(name).display()));
    assert_eq!(Running::source(source, 1, Config::new()).completed().texts(), expected);
}
