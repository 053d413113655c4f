//! What is counted, and how it is printed.

use crate::command::{MAX_LINE_BYTES, count_file, plain_count, prose, run};

#[test]
fn counts_agree_with_a_plain_count_however_it_is_run() {
    let text = prose(5000);
    for tasks in ["1", "2", "7", "64"] {
        let acked = count_file(&text, &["--parallelism", tasks]);
        assert_eq!(acked.table(), plain_count(&text));
        assert!(acked.stderr.contains("lines: 5000 (5000 acked)"), "{}", acked.stderr);
        let unacked = count_file(&text, &["--parallelism", tasks, "--no-ack"]);
        assert_eq!(unacked.table(), plain_count(&text));
        assert!(unacked.stderr.contains("lines: 5000 (acking off)"), "{}", unacked.stderr);
    }
}

#[test]
fn rows_go_by_falling_count_and_then_by_bytes() {
    let outcome = count_file("é b a\tZ  b\u{a0}a. z z z\n", &[]);
    assert_eq!(outcome.table(), "3\tz\n2\tb\n1\tZ\n1\ta\n1\ta.\n1\té\n");
    assert!(outcome.stderr.starts_with("words: 9 (6 distinct), lines: 1"), "{}", outcome.stderr);
    assert_eq!(outcome.stderr.lines().count(), 1, "progress is only for a terminal");
}

#[test]
fn top_cuts_the_table_at_twenty_rows_unless_told() {
    let text = prose(300);
    let all = plain_count(&text);
    let cases: [(&[&str], usize); 4] = [
        (&["-"], 20),
        (&["-", "--top", "3"], 3),
        (&["-", "--top=0"], 0),
        (&["-", "--top=9999"], 9999),
    ];
    for (arguments, rows) in cases {
        let expected: String = all.split_inclusive('\n').take(rows).collect();
        assert_eq!(run(arguments, &[], text.as_bytes()).table(), expected);
    }
}

#[test]
fn with_no_file_it_counts_built_in_sentences_and_says_so() {
    let outcome = run(&["--top", "2"], &[], b"");
    assert_eq!(outcome.table(), "7\tthe\n3\tand\n");
    assert!(outcome.stderr.contains("built-in"), "{}", outcome.stderr);
}

#[test]
fn files_and_standard_input_add_up_without_joining_words() {
    let files: [(&str, &[u8]); 3] = [("a", b"one two"), ("empty", b""), ("b", b"two\nthree")];
    let outcome = run(&["a", "-", "empty", "b", "a"], &files, b"three two");
    assert_eq!(outcome.table(), "4\ttwo\n2\tone\n2\tthree\n");
}

#[test]
fn input_without_words_gives_an_empty_table() {
    for text in ["", "\n", " \t\r\n\r\n", "\u{feff}"] {
        for outcome in [count_file(text, &[]), run(&["-"], &[], text.as_bytes())] {
            assert_eq!(outcome.table(), "");
            assert!(outcome.stderr.starts_with("words: 0 "), "{}", outcome.stderr);
        }
    }
}

#[test]
fn a_line_may_be_as_long_as_the_limit() {
    let text = format!("{}\r\n{}", "x".repeat(MAX_LINE_BYTES), "abc ".repeat(MAX_LINE_BYTES / 4));
    assert!(count_file(&text, &[]).table() == plain_count(&text));
    assert!(
        count_file(crate::command::utf16le(&format!("\u{feff}{text}")), &[]).table()
            == plain_count(&text)
    );
}
