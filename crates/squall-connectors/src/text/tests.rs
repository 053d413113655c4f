//! What the command's own tests cannot arrange: exact read sizes, and resuming.

use std::io::{self, Read};
use std::task::{Poll, Waker};
use std::time::{Duration, Instant};

use super::reader::BlockReader;
use super::{Lines, Position, Source};

/// Gives at most `.1` bytes for each read.
struct Trickle<'a>(&'a [u8], usize);

impl Read for Trickle<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(&mut buffer[..self.1])
    }
}

fn in_each_unicode_form(text: &str) -> [Vec<u8>; 3] {
    let marked = format!("\u{feff}{text}");
    let little = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let big = marked.encode_utf16().flat_map(u16::to_be_bytes).collect();
    [marked.into_bytes(), little, big]
}

#[test]
fn lines_do_not_depend_on_where_reads_end() {
    // In UTF-16, the third line has the bytes of LF and CR, within and across its characters.
    let text = "né 🌊\r\n\r\n\u{a0d}\u{100}\u{d0a}\u{10a}\rfour\n\n\rlast";
    let expected = ["né 🌊", "", "\u{a0d}\u{100}\u{d0a}\u{10a}", "four", "", "", "last"];
    for bytes in in_each_unicode_form(text) {
        for size in 1..=bytes.len() {
            let mut reader = BlockReader::new(Trickle(&bytes, size), Position::default(), None);
            let mut lines = Vec::new();
            while let Some((start, block)) = reader.next_block().unwrap() {
                assert_eq!(start.line_number(), lines.len() as u64);
                lines.extend((0..block.line_count()).map(|index| block.line(index).to_owned()));
            }
            assert_eq!(lines, expected, "reads of {size} bytes from {bytes:?}");
        }
    }
}

/// Each line from `from` on, with the position after it.
fn read_from(sources: &[Source], from: Position) -> Vec<(String, Position)> {
    let mut lines = Lines::start(sources.to_vec(), None, from, Waker::noop().clone()).unwrap();
    let (mut all, deadline) = (Vec::new(), Instant::now() + Duration::from_secs(60));
    loop {
        assert!(Instant::now() < deadline, "reading did not end");
        match lines.poll_line().unwrap() {
            Poll::Ready(Some(line)) => all.push((line.to_owned(), lines.position())),
            Poll::Ready(None) => return all,
            Poll::Pending => std::thread::sleep(Duration::from_millis(1)),
        }
    }
}

#[test]
fn starting_at_a_position_gives_the_lines_after_it() {
    const LINES: usize = 20;
    let folder = tempfile::tempdir().unwrap();
    let text: String = (0..LINES).map(|n| format!("{n} {}\r\n", "sea ".repeat(1500))).collect();
    let mut sources = Vec::new();
    for (index, bytes) in in_each_unicode_form(&text).iter().enumerate() {
        let path = folder.path().join(index.to_string());
        std::fs::write(&path, bytes).unwrap();
        sources.push(Source::File(path));
    }

    let numbered = |lines: &[(String, Position)]| -> Vec<_> {
        lines.iter().map(|(line, at)| (at.source, at.line_number(), line.clone())).collect()
    };
    let all = read_from(&sources, Position::default());
    assert_eq!(all.len(), 3 * LINES);
    assert!(all.iter().any(|(_, at)| at.offset > 0 && at.lines_after > 1));
    for (index, (_, position)) in all.iter().enumerate() {
        let rest = read_from(&sources, *position);
        assert!(numbered(&rest) == numbered(&all[index + 1..]), "from {position:?}");
    }
}
