//! Input and arguments that get an error instead of counts.

use crate::command::{MAX_LINE_BYTES, count_file, prose, run, utf16be, utf16le};

#[test]
fn a_missing_file_is_found_before_anything_is_read() {
    run(&["bad", "absent.txt"], &[("bad", b"\xff")], b"")
        .assert_refused(&["cannot read absent.txt"]);
}

#[test]
fn a_directory_is_refused() {
    run(&["."], &[], b"").assert_refused(&[". is a directory"]);
}

#[test]
fn a_line_over_the_limit_is_refused_by_number() {
    for (length, rest) in [(MAX_LINE_BYTES + 1, "\nmore"), (5 * MAX_LINE_BYTES, "")] {
        let text = format!("one\ntwo\n{}{rest}", "x".repeat(length));
        count_file(text, &[]).assert_refused(&["input.txt, line 3", "1 MiB"]);
    }
}

#[test]
fn bad_bytes_name_the_file_the_line_and_the_option() {
    for line_end in ["\n", "\r\n", "\r"] {
        let bytes =
            [prose(3000).replace('\n', line_end).as_bytes(), b"caf\xe9 noir\nmore"].concat();
        let outcome = run(&["good", "bad"], &[("good", b"a\nb\n"), ("bad", &bytes)], b"");
        outcome.assert_refused(&["error: bad, line 3001: not valid UTF-8", "--encoding"]);
    }
    run(&["-"], &[], b"a\n\xf0\x9f").assert_refused(&["standard input, line 2", "--encoding"]);
}

#[test]
fn broken_utf16_is_refused() {
    let start = utf16le("\u{feff}one\n");
    for rest in [&b"x"[..], b"\x00\xd8x\x00", &utf16be("\u{feff}two\n"), b"two\n"] {
        count_file([&start, rest].concat(), &[]).assert_refused(&["line 2: not valid UTF-16LE"]);
    }
}

#[test]
fn unmarked_utf16_that_is_not_evident_is_refused() {
    for text in ["море", "море волна\n", "海風", "海风 海浪\n", "sea"] {
        for bytes in [utf16le(text), utf16be(text)] {
            count_file(bytes, &[]).assert_refused(&["input.txt", "--encoding"]);
        }
    }
    let appended = [b"one\n".to_vec(), utf16le("two\n")].concat();
    count_file(appended, &[]).assert_refused(&["line 2", "NUL", "--encoding"]);
}

#[test]
fn a_named_encoding_that_is_evidently_wrong_is_refused() {
    for label in ["utf-16", "latin1"] {
        count_file(utf16be("sea air\n"), &["--encoding", label]).assert_refused(&["UTF-16BE"]);
    }
}

#[test]
fn utf32_is_refused_with_or_without_a_mark() {
    for text in ["\u{feff}sea air\n", "sea air\n"] {
        for order in [u32::to_le_bytes, u32::to_be_bytes] {
            let bytes: Vec<u8> = text.chars().map(u32::from).flat_map(order).collect();
            count_file(bytes, &[]).assert_refused(&["input.txt", "UTF-32"]);
        }
    }
}

#[test]
fn compressed_and_binary_files_are_refused_whatever_the_encoding() {
    for options in [&[][..], &["--encoding", "latin1"]] {
        count_file(b"\x1f\x8b\x08\0\0\0\0\0", options).assert_refused(&["gzip -dc"]);
        count_file(b"PK\x03\x04\x14\0", options).assert_refused(&["zip archive"]);
        count_file(b"\x7fELF\x02\x01\x01\0\0\0", options).assert_refused(&["binary"]);
        count_file(vec![0; 3 * MAX_LINE_BYTES], options).assert_refused(&["binary"]);
    }
}

#[test]
fn bad_options_are_usage_errors() {
    let cases: [(&[&str], &str); 8] = [
        (&["--parallelism", "0"], "1..=64"),
        (&["--parallelism", "1000000"], "1..=64"),
        (&["--parallelism", "99999999999999999999999"], "--parallelism"),
        (&["--parallelism=-1"], "1..=64"),
        (&["--top", "many"], "--top"),
        (&["--top", "3", "--all"], "cannot be used with"),
        (&["--encoding", "klingon"], "windows-1252"),
        (&["--encoding", "iso-2022-jp"], "iconv"),
    ];
    for (arguments, mention) in cases {
        let outcome = run(arguments, &[], b"");
        assert_eq!((outcome.code, outcome.stdout.as_str()), (Some(2), ""), "{arguments:?}");
        assert!(outcome.stderr.contains(mention), "{}", outcome.stderr);
    }
}
