//! Cutting a stream of bytes into checked messages.
//!
//! ```text
//! [length: 4] [kind: 1] [check of those: 3] [check of the body: 8] [body]
//! ```
//!
//! Numbers are little-endian, and checks are XXH3. The header has a check of its own, so that a
//! damaged length is refused at once and not waited for. Both are seeded with the frame's place in
//! the stream, so a frame that is lost or repeated is noticed too.

use std::io::{self, Read};

use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::tuple::MAX_TUPLE_BYTES;

const HEADER_BYTES: usize = 16;

/// How much is read at a time, and what the buffer shrinks back to after a large frame.
const BUFFER_BYTES: usize = 256 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Greeting = 1,
    Control,
    /// A control message that holds the state of tasks.
    State,
    Rows,
    Acks,
}

impl Kind {
    const ALL: [Self; 5] = [Self::Greeting, Self::Control, Self::State, Self::Rows, Self::Acks];

    pub(super) fn max_bytes(self) -> usize {
        match self {
            Self::Greeting => 4 << 10,
            Self::Control | Self::Acks => 64 << 20,
            Self::State => u32::MAX as usize,
            // A row also lists the trees that it is in.
            Self::Rows => 4 * MAX_TUPLE_BYTES,
        }
    }
}

fn header(len: u32, kind: u8, place: u64, body_check: u64) -> [u8; HEADER_BYTES] {
    let start = u64::from(len) | u64::from(kind) << 32;
    let check = xxh3_64_with_seed(&start.to_le_bytes(), place);
    (u128::from(start | check << 40) | u128::from(body_check) << 64).to_le_bytes()
}

#[derive(Default)]
pub(super) struct Encoder {
    place: u64,
}

impl Encoder {
    /// Appends a frame with the body that `fill` appends.
    pub(super) fn encode(
        &mut self,
        kind: Kind,
        bytes: &mut Vec<u8>,
        fill: impl FnOnce(&mut Vec<u8>),
    ) -> Result<(), String> {
        let start = bytes.len();
        bytes.extend([0; HEADER_BYTES]);
        fill(bytes);
        let (head, body) = bytes[start..].split_at_mut(HEADER_BYTES);
        check_size(kind, body.len())?;
        let body_check = xxh3_64_with_seed(body, self.place);
        head.copy_from_slice(&header(body.len() as u32, kind as u8, self.place, body_check));
        self.place += 1;
        Ok(())
    }
}

fn check_size(kind: Kind, len: usize) -> Result<(), String> {
    match kind.max_bytes() {
        most if len > most => Err(format!("a {kind:?} frame has {len} bytes, more than {most}")),
        _ => Ok(()),
    }
}

#[derive(Default)]
pub(super) struct Decoder {
    buffer: Vec<u8>,
    /// The bytes that have been read and not yet decoded.
    start: usize,
    end: usize,
    place: u64,
}

impl Decoder {
    /// Reads once, and gives how many bytes came. The buffer grows only with what has come.
    pub(super) fn read_from(&mut self, source: &mut impl Read) -> io::Result<usize> {
        if self.start > 0 {
            self.buffer.copy_within(self.start..self.end, 0);
            (self.start, self.end) = (0, self.end - self.start);
        }
        if self.end < BUFFER_BYTES / 2 && self.buffer.len() > 4 * BUFFER_BYTES {
            self.buffer.truncate(BUFFER_BYTES);
            self.buffer.shrink_to_fit();
        } else if self.end >= self.buffer.len() / 2 {
            self.buffer.resize((2 * self.end).max(self.buffer.len()).max(4096), 0);
        }
        let read = source.read(&mut self.buffer[self.end..])?;
        self.end += read;
        if self.end == self.buffer.len() && self.end < BUFFER_BYTES {
            self.buffer.resize(2 * self.end, 0);
        }
        Ok(read)
    }

    /// The next frame, if the whole of it has come. The first is a greeting, and no other is.
    pub(super) fn next(&mut self) -> Result<Option<(Kind, &[u8])>, String> {
        let unread = &self.buffer[self.start..self.end];
        let Some((head, rest)) = unread.split_first_chunk::<HEADER_BYTES>() else {
            return Ok(None);
        };
        let whole = u128::from_le_bytes(*head);
        let (len, code, body_check) = (whole as u32, (whole >> 32) as u8, (whole >> 64) as u64);
        let kind = Kind::ALL.into_iter().find(|kind| *kind as u8 == code).filter(|kind| {
            *head == header(len, code, self.place, body_check)
                && (*kind == Kind::Greeting) == (self.place == 0)
        });
        let kind = kind.ok_or_else(|| match self.place {
            0 => "it did not greet as a Squall worker does".to_owned(),
            place => format!("the header of frame {place} is damaged"),
        })?;
        check_size(kind, len as usize)?;
        let Some(body) = rest.get(..len as usize) else { return Ok(None) };
        if xxh3_64_with_seed(body, self.place) != body_check {
            return Err(format!("frame {} is damaged", self.place));
        }
        self.start += HEADER_BYTES + body.len();
        self.place += 1;
        Ok(Some((kind, body)))
    }
}
