//! The same text, saved in other ways.

use crate::command::{count_file, plain_count, prose, run, utf16be, utf16le};

#[test]
fn every_unicode_form_and_line_end_gives_the_same_counts() {
    // Several chunks long, and ending with a line that has words.
    let clean = prose(3001);
    for line_end in ["\n", "\r\n", "\r"] {
        for mark in ["", "\u{feff}"] {
            let text = format!("{mark}{}", clean.trim_end().replace('\n', line_end));
            for bytes in [utf16le(&text), utf16be(&text), text.into_bytes()] {
                for outcome in [count_file(&bytes, &[]), run(&["-", "--all"], &[], &bytes)] {
                    assert_eq!(outcome.table(), plain_count(&clean), "{line_end:?} {mark:?}");
                    assert!(outcome.stderr.contains("lines: 3001 "), "{}", outcome.stderr);
                }
            }
        }
    }
}

#[test]
fn a_character_or_crlf_may_straddle_two_chunks() {
    const CHUNK_BYTES: usize = 64 << 10;
    for short_by in 0..=7 {
        let text = format!("{}🌊\r\nend\r\n", " ".repeat(CHUNK_BYTES - short_by));
        let outcome = count_file(text, &[]);
        assert_eq!(outcome.table(), "1\tend\n1\t🌊\n");
        assert!(outcome.stderr.contains("lines: 2 "), "{}", outcome.stderr);
    }
}

#[test]
fn marks_in_the_middle_of_joined_files_are_dropped() {
    let joined = "\u{feff}sea air\n\u{feff}sea \u{feff}air\n";
    for bytes in [utf16le(joined), utf16be(joined), joined.into()] {
        assert_eq!(count_file(bytes, &[]).table(), "2\tair\n2\tsea\n");
    }
}

#[test]
fn an_encoding_can_be_named() {
    let cases: [(&str, &[u8], &str); 4] = [
        ("latin1", b"caf\xe9 \x80\ncaf\xe9", "2\tcafé\n1\t€\n"),
        ("Shift_JIS", b"\x8a\x43\r\n\x8a\x43", "2\t海\n"),
        ("utf-16le", &utf16le("море море\n"), "2\tморе\n"),
        ("utf-16be", &utf16be("海"), "1\t海\n"),
    ];
    for (label, bytes, table) in cases {
        assert_eq!(count_file(bytes, &["--encoding", label]).table(), table);
    }
}

#[test]
fn each_file_has_its_own_encoding_and_a_mark_overrules_the_option() {
    let files: [(&str, &[u8]); 3] =
        [("a", &utf16be("\u{feff}café")), ("b", b"caf\xe9"), ("c", "\u{feff}café".as_bytes())];
    assert_eq!(run(&["a", "b", "c", "--encoding", "latin1"], &files, b"").table(), "3\tcafé\n");
}
