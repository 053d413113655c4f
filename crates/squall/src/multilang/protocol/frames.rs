//! Cutting a stream of bytes at its `end` lines.

use memchr::memchr;

use super::MAX_MESSAGE_BYTES;

/// Text that never ends its line is passed on in pieces of about this size.
const LONGEST_TEXT: usize = 8 << 10;

const KEPT_CAPACITY: usize = 1 << 20;

/// A state machine that looks at each byte once, however the stream is divided.
#[derive(Default)]
pub(crate) struct Frames {
    buffer: Vec<u8>,
    /// Where the next piece starts.
    start: usize,
    line_start: usize,
    scanned: usize,
    /// Whether lines that cannot be part of an object are set apart, as a child's are.
    sifts_text: bool,
    /// A brace has come since the last piece.
    in_object: bool,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Piece<'a> {
    /// What came before an `end` line.
    Frame(&'a [u8]),
    /// Text that is no part of any message.
    Text(&'a [u8]),
    /// A frame that is past the limit. The stream cannot be read any further.
    TooLong(&'a [u8]),
}

impl Frames {
    pub(crate) fn sifting_text() -> Self {
        Self { sifts_text: true, ..Self::default() }
    }

    pub(crate) fn push(&mut self, bytes: &[u8]) {
        let used = std::mem::take(&mut self.start);
        self.buffer.drain(..used);
        (self.line_start, self.scanned) = (self.line_start - used, self.scanned - used);
        if used > KEPT_CAPACITY {
            self.buffer.shrink_to(KEPT_CAPACITY);
        }
        self.buffer.extend_from_slice(bytes);
    }

    /// `None` until more is pushed.
    pub(crate) fn next(&mut self) -> Option<Piece<'_>> {
        while self.scanned < self.buffer.len() {
            let (start, line_start, new) =
                (self.start, self.line_start, &self.buffer[self.scanned..]);
            let newline = memchr(b'\n', new);
            let new = &new[..newline.map_or(new.len(), |at| at + 1)];
            self.in_object = self.in_object || memchr(b'{', new).is_some();
            self.scanned += new.len();
            if newline.is_some() {
                self.line_start = self.scanned;
            }
            if self.scanned - start > MAX_MESSAGE_BYTES {
                return Some(Piece::TooLong(self.cut(self.scanned)));
            }
            if matches!(&self.buffer[line_start..self.scanned], b"end\n" | b"end\r\n") {
                return Some(Piece::Frame(self.cut(line_start)));
            }
            let is_whole = newline.is_some() || self.scanned - start > LONGEST_TEXT;
            if self.sifts_text && !self.in_object && is_whole {
                return Some(Piece::Text(self.cut(self.scanned)));
            }
        }
        None
    }

    /// What has been looked at and is not yet a piece.
    pub(crate) fn take_rest(&mut self) -> &[u8] {
        self.cut(self.scanned)
    }

    fn cut(&mut self, end: usize) -> &[u8] {
        let start = std::mem::replace(&mut self.start, self.scanned);
        (self.line_start, self.in_object) = (self.scanned, false);
        &self.buffer[start..end]
    }
}
