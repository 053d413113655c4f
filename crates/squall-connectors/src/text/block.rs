//! Decoding a run of whole lines.

use std::collections::BTreeMap;
use std::ops::Range;

use encoding_rs::{DecoderResult, Encoding, UTF_16LE};
use memchr::{memchr, memchr2_iter, memmem};

use super::MAX_LINE_BYTES;
use super::error::Problem;

const BYTE_ORDER_MARK: &str = "\u{feff}";
/// What a UTF-16 byte order mark decodes to in the wrong byte order. It is not a character.
const SWAPPED_MARK: &str = "\u{fffe}";

/// Whole lines, decoded.
#[derive(Default)]
pub(crate) struct Block {
    text: String,
    lines: Vec<Range<u32>>,
    /// By the index of their lines, which are empty.
    faults: BTreeMap<u64, Fault>,
}

/// A line that is not text.
pub(crate) struct Fault {
    pub(crate) problem: Problem,
    /// As they were read, or the first of them if the line is too long.
    pub(crate) bytes: Vec<u8>,
}

impl Fault {
    pub(super) fn new(problem: Problem, bytes: &[u8]) -> Self {
        const SAMPLE_BYTES: usize = 1024;
        let kept = if bytes.len() > MAX_LINE_BYTES { &bytes[..SAMPLE_BYTES] } else { bytes };
        Self { problem, bytes: kept.to_vec() }
    }
}

impl Block {
    /// Decodes `bytes`, which start a line and end one. `lines_before` numbers lines in errors.
    pub(super) fn decode(
        bytes: &[u8],
        encoding: &'static Encoding,
        lines_before: u64,
        keep_marks: bool,
    ) -> Result<Self, Problem> {
        let (mut text, is_whole) = decode_valid_start(bytes, encoding);
        // Files that were joined have marks in the middle, even within a line if one of them
        // lacked its last line end.
        if !keep_marks && memmem::find(text.as_bytes(), BYTE_ORDER_MARK.as_bytes()).is_some() {
            text = text.replace(BYTE_ORDER_MARK, "");
        }
        let line_at = |at: usize| lines_before + line_ends(&text[..at]).count() as u64 + 1;
        if let Some(at) = memchr(0, text.as_bytes()) {
            return Err(Problem::Nul { line: line_at(at) });
        }
        let swapped_at = match encoding.is_ascii_compatible() {
            true => None,
            false => memmem::find(text.as_bytes(), SWAPPED_MARK.as_bytes()),
        };
        if let Some(at) = swapped_at.or((!is_whole).then_some(text.len())) {
            return Err(Problem::Malformed { line: line_at(at), encoding });
        }
        if encoding == UTF_16LE && ends_with_ascii_line(bytes) {
            return Err(Problem::Malformed { line: line_at(text.len()), encoding });
        }
        let lines = split_lines(&text);
        match lines.iter().find(|line| line.len() > MAX_LINE_BYTES) {
            Some(long) => Err(Problem::LongLine { line: line_at(long.start as usize) }),
            None => Ok(Self { text, lines, faults: BTreeMap::new() }),
        }
    }

    /// Decodes lines one by one, so that a bad one spoils no other.
    pub(super) fn salvage<'a>(
        lines: impl Iterator<Item = &'a [u8]>,
        encoding: &'static Encoding,
        lines_before: u64,
    ) -> Self {
        let mut block = Self::default();
        for bytes in lines {
            match Self::decode(bytes, encoding, lines_before + block.line_count(), true) {
                Ok(line) => {
                    let start = block.text.len() as u32;
                    block.lines.push(start..start + line.lines.first().map_or(0, |only| only.end));
                    block.text.push_str(&line.text);
                }
                Err(problem) => block.push_fault(Fault::new(problem, bytes)),
            }
        }
        block
    }

    pub(super) fn push_fault(&mut self, fault: Fault) {
        self.faults.insert(self.line_count(), fault);
        self.lines.push(self.text.len() as u32..self.text.len() as u32);
    }

    /// A line with its line end, or what is wrong with it, which is given only once.
    pub(crate) fn take_whole_line(&mut self, index: u64) -> Result<&str, Fault> {
        let start = self.lines[index as usize].start as usize;
        let end =
            self.lines.get(index as usize + 1).map_or(self.text.len(), |next| next.start as usize);
        self.faults.remove(&index).map_or(Ok(&self.text[start..end]), Err)
    }

    #[inline]
    pub(crate) fn line_count(&self) -> u64 {
        self.lines.len() as u64
    }

    /// A line without its line end, counting from 0.
    #[inline]
    pub(super) fn line(&self, index: u64) -> &str {
        let line = &self.lines[index as usize];
        &self.text[line.start as usize..line.end as usize]
    }
}

/// The text before the first malformed bytes, and whether that is all of it.
fn decode_valid_start(bytes: &[u8], encoding: &'static Encoding) -> (String, bool) {
    let mut decoder = encoding.new_decoder_without_bom_handling();
    let room = decoder.max_utf8_buffer_length_without_replacement(bytes.len());
    let mut text = String::with_capacity(room.expect("a block is a few megabytes at most"));
    let (result, _) = decoder.decode_to_string_without_replacement(bytes, &mut text, true);
    (text, result == DecoderResult::InputEmpty)
}

/// UTF-8 that was appended to a UTF-16 file can decode without error, as ideographs.
fn ends_with_ascii_line(bytes: &[u8]) -> bool {
    matches!(bytes, [.., b' '..=b'~', b' '..=b'~', b' '..=b'~' | b'\r', b'\n'])
}

/// The place of each LF, CRLF and CR.
fn line_ends(text: &str) -> impl Iterator<Item = Range<usize>> {
    let bytes = text.as_bytes();
    memchr2_iter(b'\n', b'\r', bytes).filter_map(move |at| match bytes[at] {
        b'\r' if bytes.get(at + 1) == Some(&b'\n') => Some(at..at + 2),
        b'\n' if at > 0 && bytes[at - 1] == b'\r' => None,
        _ => Some(at..at + 1),
    })
}

fn split_lines(text: &str) -> Vec<Range<u32>> {
    let (mut lines, mut start) = (Vec::new(), 0);
    for end in line_ends(text) {
        lines.push(start as u32..end.start as u32);
        start = end.end;
    }
    if start < text.len() {
        lines.push(start as u32..text.len() as u32);
    }
    lines
}
