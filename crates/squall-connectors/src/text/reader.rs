//! Cutting one source into blocks of whole lines.

use std::io::{self, ErrorKind, Read};

use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};
use memchr::{memchr, memchr2, memrchr2};

use super::block::{Block, Fault};
use super::detect::{MARK_BYTES, detect};
use super::error::Problem;
use super::{MAX_LINE_BYTES, Position};

const CHUNK_BYTES: usize = 64 << 10;
/// No encoding takes more than twice the bytes of UTF-8, so an unended line of this many is too
/// long whatever it decodes to.
const MAX_UNENDED_BYTES: usize = 2 * MAX_LINE_BYTES + CHUNK_BYTES;

/// Reads blocks, each as soon as it has a whole line, so that a slow pipe's lines are not held up.
pub(crate) struct BlockReader<R> {
    input: R,
    chunk: Box<[u8]>,
    /// Read and not yet given out. It starts a line, at `next`.
    pending: Vec<u8>,
    next: Position,
    declared: Option<&'static Encoding>,
    /// The last block ended with CR, so an LF that follows belongs to it.
    after_cr: bool,
    ended: bool,
    exact: bool,
    /// The line that is too long, and where it starts, while the rest of it is passed over.
    long_line: Option<(Position, Fault)>,
}

impl<R: Read> BlockReader<R> {
    /// `input` gives the bytes from `start.offset` on.
    pub(super) fn new(input: R, start: Position, declared: Option<&'static Encoding>) -> Self {
        Self {
            input,
            chunk: vec![0; CHUNK_BYTES].into(),
            pending: Vec::new(),
            next: Position { lines_after: 0, ..start },
            declared,
            after_cr: false,
            ended: false,
            exact: false,
            long_line: None,
        }
    }

    /// As [`new`](Self::new), for records: byte order marks and line ends are kept as they are,
    /// and a bad line is a fault in its block, not an error.
    pub(crate) fn exact(input: R, start: Position, declared: Option<&'static Encoding>) -> Self {
        Self { exact: true, ..Self::new(input, start, declared) }
    }

    pub(crate) fn input(&mut self) -> &mut R {
        &mut self.input
    }

    /// The next block and where it starts, or `None` at the end. If the input would block, so
    /// does this, and it can be called again.
    pub(crate) fn next_block(&mut self) -> Result<Option<(Position, Block)>, Problem> {
        let encoding = self.encoding()?;
        let length = self.read_whole_lines(encoding)?;
        if let Some((start, fault)) = self.long_line.take() {
            let rest = LineEnds::of(encoding).split(&self.pending[..length]).next();
            self.consume(rest.map_or(0, <[u8]>::len));
            self.next.lines_before += 1;
            let mut block = Block::default();
            block.push_fault(fault);
            return Ok(Some((start, block)));
        }
        if length == 0 {
            return Ok(None);
        }
        let (start, bytes) = (self.next, &self.pending[..length]);
        let block = match Block::decode(bytes, encoding, start.lines_before, self.exact) {
            Err(_) if self.exact => {
                Block::salvage(LineEnds::of(encoding).split(bytes), encoding, start.lines_before)
            }
            decoded => decoded?,
        };
        self.after_cr = bytes.ends_with(LineEnds::of(encoding).cr);
        self.next.lines_before += block.line_count();
        self.consume(length);
        Ok(Some((start, block)))
    }

    fn encoding(&mut self) -> Result<&'static Encoding, Problem> {
        if let Some(known) = self.next.encoding {
            return Ok(known);
        }
        while !self.ended
            && self.pending.len() < MARK_BYTES
            && memchr2(b'\n', b'\r', &self.pending).is_none()
        {
            self.read_chunk()?;
        }
        Ok(self.next.encoding.insert(detect(&self.pending, self.declared)?))
    }

    /// Reads until `pending` starts with whole lines, and gives their length: 0 at the end.
    fn read_whole_lines(&mut self, encoding: &'static Encoding) -> Result<usize, Problem> {
        let ends = LineEnds::of(encoding);
        let mut searched = 0;
        loop {
            if self.after_cr && self.pending.len() >= ends.lf.len() {
                self.after_cr = false;
                if self.pending.starts_with(ends.lf) {
                    self.consume(ends.lf.len());
                }
            }
            let mut whole = self.pending.len() - self.pending.len() % ends.lf.len();
            // Only the next character shows whether a CR is all of its line end.
            if self.exact && !self.ended && self.pending[..whole].ends_with(ends.cr) {
                whole -= ends.cr.len();
            }
            if let Some(length) = ends.after_last(&self.pending[searched..whole]) {
                return Ok(searched + length);
            }
            if self.ended {
                return Ok(self.pending.len());
            }
            if self.pending.len() > MAX_UNENDED_BYTES {
                let line = self.next.lines_before + 1;
                let binary = encoding.is_ascii_compatible() && memchr(0, &self.pending).is_some();
                let problem =
                    if binary { Problem::Nul { line } } else { Problem::LongLine { line } };
                if !self.exact {
                    return Err(problem);
                }
                self.long_line.get_or_insert((self.next, Fault::new(problem, &self.pending)));
                self.consume(std::mem::take(&mut whole));
            }
            searched = whole;
            self.read_chunk()?;
        }
    }

    fn read_chunk(&mut self) -> io::Result<()> {
        match self.input.read(&mut self.chunk) {
            Ok(0) => self.ended = true,
            Ok(length) => self.pending.extend_from_slice(&self.chunk[..length]),
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
        Ok(())
    }

    fn consume(&mut self, length: usize) {
        self.pending.drain(..length);
        self.next.offset += length as u64;
    }
}

/// How an encoding writes LF and CR. Outside UTF-16, no other character contains their bytes.
struct LineEnds {
    lf: &'static [u8],
    cr: &'static [u8],
}

impl LineEnds {
    fn of(encoding: &'static Encoding) -> Self {
        if encoding == UTF_16LE {
            Self { lf: b"\n\0", cr: b"\r\0" }
        } else if encoding == UTF_16BE {
            Self { lf: b"\0\n", cr: b"\0\r" }
        } else {
            Self { lf: b"\n", cr: b"\r" }
        }
    }

    /// Each line of `bytes`, with its line end.
    fn split(self, mut bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
        let width = self.lf.len();
        std::iter::from_fn(move || {
            let end = bytes.chunks_exact(width).position(|unit| unit == self.lf || unit == self.cr);
            let mut length = end.map_or(bytes.len(), |unit| (unit + 1) * width);
            if bytes[..length].ends_with(self.cr) && bytes[length..].starts_with(self.lf) {
                length += width;
            }
            bytes.split_off(..length).filter(|line| !line.is_empty())
        })
    }

    /// The offset after the last line end in `bytes`, which start at a code unit.
    fn after_last(&self, bytes: &[u8]) -> Option<usize> {
        let width = self.lf.len();
        let last = match width {
            1 => memrchr2(b'\n', b'\r', bytes),
            _ => bytes.chunks_exact(width).rposition(|unit| unit == self.lf || unit == self.cr),
        };
        last.map(|unit| (unit + 1) * width)
    }
}
