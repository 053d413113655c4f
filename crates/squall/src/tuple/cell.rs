//! The 16-byte cell that holds one value.
//!
//! The last byte is a tag. Null, booleans, numbers and strings of up to 15 bytes lie in the cell
//! itself, padded with zeros, so that equal values have equal cells. Any other cell gives the
//! length and offset of its content in a payload beside it. The content of a list is its
//! elements one after another, each a cell followed by its own content; a map is its keys and
//! values in turn, sorted by key.
//!
//! # Why the unsafe code is sound
//!
//! Strings are read without checking UTF-8 again. A cell gets a string tag only in
//! [`Encoded::text`], from a `&str`, and the rest of `tuple` copies cell and content together
//! and unchanged. Bytes from outside the process come in only through [`Encoded::parse`], or
//! as rows whose cells have passed [`Cell::is_sound_in`].
#![allow(unsafe_code)]

use std::borrow::Cow;
use std::fmt;

use super::{MAX_DEPTH, MAX_TUPLE_BYTES, Value};

#[cfg(target_endian = "big")]
compile_error!("Squall's tuple encoding needs a little-endian target");

pub(crate) const CELL_BYTES: usize = 16;

/// Tags up to this one are strings of that length.
const LONGEST_INLINE: u8 = 15;
const NULL: u8 = 16;
const BOOL: u8 = 17;
const INT: u8 = 18;
const FLOAT: u8 = 19;
const TEXT: u8 = 20;
const BYTES: u8 = 21;
const LIST: u8 = 22;
const MAP: u8 = 23;
/// A value that no tuple can carry. The content says why; an emit refuses it.
const UNFIT: u8 = 24;

/// Sixteen bytes of a row: a value, or the row's own bookkeeping.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct Cell {
    pub(crate) low: u64,
    pub(crate) high: u64,
}

impl Cell {
    #[inline(always)]
    const fn tagged(tag: u8, low: u64) -> Self {
        Self { low, high: (tag as u64) << 56 }
    }

    /// The cell of a string that fits in one. Overlapping loads stand in for a copy of unknown
    /// length, which would be a call.
    #[inline(always)]
    pub(super) fn short_text(text: &str) -> Option<Self> {
        let bytes = text.as_bytes();
        let len = bytes.len();
        if len > usize::from(LONGEST_INLINE) {
            return None;
        }
        let (low, high) =
            if let (Some(head), Some(tail)) = (bytes.first_chunk(), bytes.last_chunk()) {
                (u64::from_le_bytes(*head), (u64::from_le_bytes(*tail) >> 8) >> (8 * (15 - len)))
            } else if let (Some(head), Some(tail)) = (bytes.first_chunk(), bytes.last_chunk()) {
                let (head, tail) = (u32::from_le_bytes(*head), u32::from_le_bytes(*tail));
                (u64::from(head) | u64::from(tail) << (8 * (len - 4)), 0)
            } else if len > 0 {
                let byte = |at: usize| u64::from(bytes[at]) << (8 * at);
                (byte(0) | byte(len / 2) | byte(len - 1), 0)
            } else {
                (0, 0)
            };
        Some(Self { low, high: high | (len as u64) << 56 })
    }

    #[inline(always)]
    fn tag(self) -> u8 {
        (self.high >> 56) as u8
    }

    #[inline(always)]
    pub(crate) fn is_inline(self) -> bool {
        self.tag() < TEXT
    }

    #[inline(always)]
    pub(crate) fn as_i64(self) -> Option<i64> {
        (self.tag() == INT).then_some(self.low as i64)
    }

    /// The cell at `position`, which must be in range. Indexing would force the cells out of
    /// registers, and reading them back stalls.
    #[inline(always)]
    pub(crate) fn pick(mut cells: impl Iterator<Item = Self>, position: usize) -> Option<Self> {
        let mut picked = cells.next()?;
        for (at, cell) in (1..).zip(cells) {
            picked = if at == position { cell } else { picked };
        }
        Some(picked)
    }

    fn content_len(self) -> usize {
        if self.is_inline() { 0 } else { self.low as u32 as usize }
    }

    /// How many lists and maps deep the value goes.
    fn depth(self) -> usize {
        if matches!(self.tag(), LIST | MAP) { usize::from(self.high as u8) } else { 0 }
    }

    /// This cell with its content `offset` bytes into the payload.
    #[inline(always)]
    pub(super) fn placed_at(self, offset: usize) -> Self {
        if self.is_inline() {
            return self;
        }
        Self { low: u64::from(self.low as u32) | (offset as u64) << 32, high: self.high }
    }

    /// This cell, if it holds the whole of its value.
    #[inline(always)]
    pub(crate) fn if_inline(self) -> Option<Self> {
        self.is_inline().then_some(self)
    }

    /// The one cell that stands for all equal keys: zero has no sign, and all NaNs are one.
    #[inline(always)]
    pub(crate) fn canonical(self) -> Self {
        if self.tag() != FLOAT {
            return self;
        }
        std::hint::cold_path();
        match f64::from_bits(self.low) {
            0.0 => Self::tagged(FLOAT, 0),
            nan if nan.is_nan() => Self::tagged(FLOAT, 0x7ff8 << 48),
            _ => self,
        }
    }

    /// Whether a cell from outside the process, in a row with this payload, is all that the rest of
    /// this module relies on.
    #[inline]
    pub(super) fn is_sound_in(self, payload: &[u8]) -> bool {
        const NOT_ASCII: u64 = 0x8080_8080_8080_8080;
        if self.is_inline() {
            let is_text = self.tag() <= LONGEST_INLINE;
            return !is_text || (self.low | self.high) & NOT_ASCII == 0 || self.holds(&[], 0);
        }
        let content = payload.get((self.low >> 32) as usize..);
        let content = content.and_then(|content| content.get(..self.content_len()));
        content.is_some_and(|content| self.holds(content, MAX_DEPTH))
    }

    /// Whether this cell and `content` make a value that nests at most `depth` deep.
    fn holds(self, mut content: &[u8], depth: usize) -> bool {
        match self.tag() {
            len @ 0..=LONGEST_INLINE => str::from_utf8(&self.to_bytes()[..len.into()])
                .is_ok_and(|text| Self::short_text(text) == Some(self)),
            NULL..=FLOAT | BYTES => true,
            TEXT => str::from_utf8(content).is_ok(),
            LIST | MAP if (1..=depth).contains(&self.depth()) => {
                while let Some((_, rest)) = Encoded::parse_within(content, self.depth() - 1) {
                    content = rest;
                }
                content.is_empty()
            }
            _ => false,
        }
    }

    #[inline(always)]
    pub(crate) fn to_bytes(self) -> [u8; CELL_BYTES] {
        (u128::from(self.low) | u128::from(self.high) << 64).to_le_bytes()
    }

    #[inline(always)]
    pub(crate) fn from_bytes(bytes: [u8; CELL_BYTES]) -> Self {
        let whole = u128::from_le_bytes(bytes);
        Self { low: whole as u64, high: (whole >> 64) as u64 }
    }
}

#[inline(always)]
pub(crate) fn as_bytes(cells: &[Cell]) -> &[u8] {
    // SAFETY: a cell is two integers with no padding, and bytes need no alignment.
    unsafe { std::slice::from_raw_parts(cells.as_ptr().cast(), size_of_val(cells)) }
}

#[inline(always)]
pub(super) fn as_bytes_mut(cells: &mut [Cell]) -> &mut [u8] {
    // SAFETY: as in `as_bytes`, and any bytes make valid integers.
    unsafe { std::slice::from_raw_parts_mut(cells.as_mut_ptr().cast(), size_of_val(cells)) }
}

/// A value on its way into a row: its cell, and its content if that does not fit inside.
#[derive(Clone, Debug)]
pub struct Encoded<'a> {
    cell: Cell,
    content: Cow<'a, [u8]>,
}

impl<'a> Encoded<'a> {
    #[inline(always)]
    fn inline(cell: Cell) -> Self {
        Self { cell, content: Cow::Borrowed(&[]) }
    }

    #[inline(always)]
    fn outside(tag: u8, content: Cow<'a, [u8]>) -> Self {
        if content.len() > MAX_TUPLE_BYTES {
            return Self::too_large();
        }
        Self { cell: Cell::tagged(tag, content.len() as u64), content }
    }

    #[inline(always)]
    pub(super) fn null() -> Self {
        Self::inline(Cell::tagged(NULL, 0))
    }

    #[inline(always)]
    pub(super) fn bool(value: bool) -> Self {
        Self::inline(Cell::tagged(BOOL, value.into()))
    }

    #[inline(always)]
    pub(super) fn int(value: i64) -> Self {
        Self::inline(Cell::tagged(INT, value as u64))
    }

    #[inline(always)]
    pub(super) fn float(value: f64) -> Self {
        Self::inline(Cell::tagged(FLOAT, value.to_bits()))
    }

    #[inline(always)]
    pub(super) fn text(value: &'a str) -> Self {
        match Cell::short_text(value) {
            Some(cell) => Self::inline(cell),
            None => Self::outside(TEXT, value.as_bytes().into()),
        }
    }

    #[inline]
    pub(super) fn bytes(value: &'a [u8]) -> Self {
        Self::outside(BYTES, value.into())
    }

    pub(crate) fn list<'e>(elements: impl IntoIterator<Item = Encoded<'e>>) -> Self {
        Self::nested(LIST, elements)
    }

    /// `entries` must be sorted by key.
    pub(super) fn map<'e>(entries: impl Iterator<Item = (&'e str, Encoded<'e>)>) -> Self {
        Self::nested(MAP, entries.flat_map(|(key, value)| [Encoded::text(key), value]))
    }

    fn nested<'e>(tag: u8, elements: impl IntoIterator<Item = Encoded<'e>>) -> Self {
        let elements = elements.into_iter();
        let expected = elements.size_hint().0.saturating_mul(CELL_BYTES);
        let mut content = Vec::with_capacity(expected.min(MAX_TUPLE_BYTES));
        let mut depth = 1;
        for element in elements {
            if let Some(why) = element.why_unfit() {
                return Self::unfit(why.into_owned());
            }
            if content.len() > MAX_TUPLE_BYTES {
                return Self::too_large();
            }
            depth = depth.max(element.cell.depth() + 1);
            element.append_to(&mut content);
        }
        if depth > MAX_DEPTH {
            return Self::too_deep();
        }
        let mut nested = Self::outside(tag, content.into());
        nested.cell.high |= depth as u64;
        nested
    }

    #[cold]
    pub(super) fn unfit(why: String) -> Self {
        Self { cell: Cell::tagged(UNFIT, why.len() as u64), content: why.into_bytes().into() }
    }

    #[cold]
    fn too_large() -> Self {
        Self::unfit(format!("it is larger than the limit of {} MiB", MAX_TUPLE_BYTES >> 20))
    }

    #[cold]
    pub(super) fn too_deep() -> Self {
        Self::unfit(format!("its lists and maps nest more than {MAX_DEPTH} deep"))
    }

    #[inline]
    pub(crate) fn why_unfit(&self) -> Option<Cow<'_, str>> {
        (self.cell.tag() == UNFIT).then(|| String::from_utf8_lossy(&self.content))
    }

    #[inline(always)]
    pub(crate) fn cell(&self) -> Cell {
        self.cell
    }

    #[inline(always)]
    pub(crate) fn content(&self) -> &[u8] {
        &self.content
    }

    #[inline(always)]
    pub(crate) fn view(&self) -> ValueRef<'_> {
        ValueRef { cell: &self.cell, payload: &self.content }
    }

    pub(crate) fn into_owned(self) -> Encoded<'static> {
        Encoded { cell: self.cell, content: self.content.into_owned().into() }
    }

    /// Appends the cell and then the content: the form of a list's element, and of a key.
    pub(crate) fn append_to(&self, bytes: &mut Vec<u8>) {
        bytes.extend_from_slice(&self.cell.to_bytes());
        bytes.extend_from_slice(&self.content);
    }

    /// Reads what [`append_to`](Self::append_to) wrote, from bytes that may be anything, and gives
    /// the bytes after it. It checks all that the rest of this module relies on.
    pub(crate) fn parse(bytes: &'a [u8]) -> Option<(Self, &'a [u8])> {
        Self::parse_within(bytes, MAX_DEPTH)
    }

    fn parse_within(bytes: &'a [u8], depth: usize) -> Option<(Self, &'a [u8])> {
        let mut elements = Elements(bytes);
        let value = elements.next()?;
        let sound =
            value.cell == value.cell.placed_at(0) && value.cell.holds(&value.content, depth);
        sound.then_some((value, elements.0))
    }

    /// The one form that all equal keys share. See [`Cell::canonical`].
    pub(crate) fn canonical(mut self) -> Self {
        self.cell = self.cell.canonical();
        // Elements follow their container's cell directly, so one flat pass meets every cell.
        let mut at = if self.cell.depth() > 0 { 0 } else { self.content.len() };
        while let Some(bytes) = self.content.get(at..).and_then(<[u8]>::first_chunk) {
            let cell = Cell::from_bytes(*bytes);
            if cell.canonical() != cell {
                let canonical = cell.canonical().to_bytes();
                self.content.to_mut()[at..at + CELL_BYTES].copy_from_slice(&canonical);
            }
            at += CELL_BYTES + if cell.depth() > 0 { 0 } else { cell.content_len() };
        }
        self
    }
}

/// One value, borrowed from a tuple or a [`KeyedMap`](crate::KeyedMap).
///
/// Emitting it, or using it as a key, skips decoding and encoding it again.
#[derive(Clone, Copy)]
pub struct ValueRef<'a> {
    cell: &'a Cell,
    payload: &'a [u8],
}

impl<'a> ValueRef<'a> {
    /// `payload` must be the one that `cell` was written with.
    #[inline(always)]
    pub(super) fn new(cell: &'a Cell, payload: &'a [u8]) -> Self {
        Self { cell, payload }
    }

    /// `cell` must come from [`Encoded::cell`] and be inline.
    pub(crate) fn inline(cell: &'a Cell) -> Self {
        Self { cell, payload: &[] }
    }

    #[inline(always)]
    fn content(self) -> &'a [u8] {
        let offset = (self.cell.low >> 32) as usize;
        self.payload.get(offset..offset + self.cell.low as u32 as usize).unwrap_or_default()
    }

    #[inline(always)]
    pub(crate) fn encoded(self) -> Encoded<'a> {
        if self.cell.is_inline() {
            return Encoded::inline(*self.cell);
        }
        Encoded { cell: self.cell.placed_at(0), content: self.content().into() }
    }

    #[inline(always)]
    pub(super) fn cell(self) -> Cell {
        *self.cell
    }

    /// Whether this is null.
    #[inline]
    pub fn is_null(self) -> bool {
        self.cell.tag() == NULL
    }

    /// The boolean, if this is one.
    #[inline]
    pub fn as_bool(self) -> Option<bool> {
        (self.cell.tag() == BOOL).then_some(self.cell.low != 0)
    }

    /// The integer, if this is one.
    #[inline(always)]
    pub fn as_i64(self) -> Option<i64> {
        self.cell.as_i64()
    }

    /// The float, if this is one.
    #[inline]
    pub fn as_f64(self) -> Option<f64> {
        (self.cell.tag() == FLOAT).then(|| f64::from_bits(self.cell.low))
    }

    /// The string, if this is one.
    #[inline(always)]
    pub fn as_str(self) -> Option<&'a str> {
        let bytes = match self.cell.tag() {
            len @ 0..=LONGEST_INLINE => &as_bytes(std::slice::from_ref(self.cell))[..len.into()],
            TEXT => self.content(),
            _ => return None,
        };
        // SAFETY: these are the bytes of the `&str` that made the cell; see the module's notes.
        Some(unsafe { std::str::from_utf8_unchecked(bytes) })
    }

    /// The bytes, if this is a byte string.
    #[inline]
    pub fn as_bytes(self) -> Option<&'a [u8]> {
        (self.cell.tag() == BYTES).then(|| self.content())
    }

    pub(super) fn as_list(self) -> Option<Elements<'a>> {
        (self.cell.tag() == LIST).then(|| Elements(self.content()))
    }

    pub(super) fn as_map(self) -> Option<impl Iterator<Item = (String, Encoded<'a>)>> {
        let mut elements = (self.cell.tag() == MAP).then(|| Elements(self.content()))?;
        Some(std::iter::from_fn(move || {
            let key = elements.next()?.view().as_str()?.to_owned();
            Some((key, elements.next()?))
        }))
    }

    /// An owned copy.
    pub fn to_value(self) -> Value {
        let owned = |element: Encoded| element.view().to_value();
        if let Some(text) = self.as_str() {
            Value::String(text.to_owned())
        } else if let Some(elements) = self.as_list() {
            Value::List(elements.map(owned).collect())
        } else if let Some(entries) = self.as_map() {
            Value::Map(entries.map(|(key, value)| (key, owned(value))).collect())
        } else {
            match self.cell.tag() {
                BOOL => Value::Bool(self.cell.low != 0),
                INT => Value::Int(self.cell.low as i64),
                FLOAT => Value::Float(f64::from_bits(self.cell.low)),
                BYTES => Value::Bytes(self.content().to_vec()),
                _ => Value::Null,
            }
        }
    }
}

/// The elements in the content of a list or map.
pub(super) struct Elements<'a>(&'a [u8]);

impl<'a> Iterator for Elements<'a> {
    type Item = Encoded<'a>;

    fn next(&mut self) -> Option<Encoded<'a>> {
        let (cell, rest) = self.0.split_first_chunk()?;
        let cell = Cell::from_bytes(*cell);
        let (content, rest) = rest.split_at_checked(cell.content_len())?;
        self.0 = rest;
        Some(Encoded { cell, content: content.into() })
    }
}

impl fmt::Debug for ValueRef<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.to_value(), f)
    }
}

impl fmt::Display for ValueRef<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.to_value(), f)
    }
}
