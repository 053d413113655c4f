//! How tuples lie in a batch: as rows of cells that can be copied anywhere unchanged.
//!
//! ```text
//! plain row:     [root, edge] [value] [value] ...
//! extended row:  [prefix] [batch]? [root, edge]... [payload]... [EXTENDED] [value] [value] ...
//! ```
//!
//! Most rows are plain: on the channel's usual stream, in at most one tree, with every value in
//! its cell. The prefix of any other row gives its stream and the size of each part. No row
//! depends on another, so any run of whole rows is a batch.

use serde::{Deserialize, Serialize};

use super::cell::{self, CELL_BYTES, Cell, Encoded};

/// The id of a tuple tree. Its top 16 bits are the spout's task and so are never all zero, which
/// leaves the small numbers for the markers below.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Root(pub(crate) u64);

impl Root {
    /// The row is in no tree.
    pub(crate) const NONE: Self = Self(0);
    /// The row's trees and batch are listed in its prefix.
    pub(crate) const EXTENDED: Self = Self(1);

    #[inline(always)]
    pub(crate) fn is_tree(self) -> bool {
        self.0 >> 48 != 0
    }

    /// This root as its tuples carry it if the spout's tuple may be a replay.
    #[inline(always)]
    pub(crate) fn marked_as_replay(self, replay: bool) -> Self {
        Self(self.0 & !REPLAY | if replay { REPLAY } else { 0 })
    }

    pub(crate) fn is_replay(self) -> bool {
        self.0 & REPLAY != 0
    }
}

const REPLAY: u64 = 1 << 47;

const PREFIX: u64 = 1 << 47;
const HAS_BATCH: u64 = 1 << 46;
const STREAM_SHIFT: u32 = 32;

/// The most streams that one component may declare; a prefix has 14 bits for them.
pub(crate) const MAX_STREAMS: usize = 10_000;
const STREAM_MASK: usize = (1 << 14) - 1;

/// The batch that a tuple belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct BatchTag {
    /// The tree of this attempt at the batch, which no other attempt shares.
    pub(crate) attempt: Root,
    /// The id that the spout gave.
    pub(crate) id: u64,
}

#[inline(always)]
pub(crate) fn tree_cell(root: Root, edge: u64) -> Cell {
    Cell { low: root.0, high: edge }
}

/// Fills `row`, which must be one cell longer than `values`, all of which must be inline.
#[inline(always)]
pub(crate) fn write_plain(row: &mut [Cell], tree: Cell, values: &[Encoded]) {
    row[0] = tree;
    for (cell, value) in row[1..].iter_mut().zip(values) {
        *cell = value.cell();
    }
}

/// Everything that goes into one row.
pub(crate) struct Draft<'a> {
    /// `None` for the channel's usual stream.
    pub(crate) stream: Option<usize>,
    pub(crate) batch: Option<BatchTag>,
    pub(crate) trees: &'a [Cell],
    pub(crate) values: &'a [Encoded<'a>],
}

impl Draft<'_> {
    #[inline(always)]
    fn lists_trees(&self) -> bool {
        self.trees.len() > 1 || self.batch.is_some()
    }

    #[inline(always)]
    fn is_plain(&self) -> bool {
        self.stream.is_none()
            && !self.lists_trees()
            && self.values.iter().all(|value| value.cell().is_inline())
    }

    #[inline(always)]
    pub(crate) fn cells(&self) -> usize {
        let plain = 1 + self.values.len();
        if self.is_plain() {
            return plain;
        }
        let payload: usize = self.values.iter().map(|value| value.content().len()).sum();
        let listed = if self.lists_trees() { self.trees.len() } else { 0 };
        1 + usize::from(self.batch.is_some()) + listed + payload.div_ceil(CELL_BYTES) + plain
    }

    /// Fills `row`, which must be [`cells`](Self::cells) long.
    #[inline(always)]
    pub(crate) fn write(&self, row: &mut [Cell]) {
        let extension_cells = row.len() - 1 - self.values.len();
        let (extension, plain) = row.split_at_mut(extension_cells);
        let only_tree = self.trees.first().copied().unwrap_or_default();
        let Some((prefix, mut rest)) = extension.split_first_mut() else {
            return write_plain(plain, only_tree, self.values);
        };
        let stream = self.stream.map_or(0, |stream| stream as u64 + 1);
        *prefix = Cell { low: PREFIX | stream << STREAM_SHIFT | rest.len() as u64, high: 0 };
        plain[0] = only_tree;
        if let Some(batch) = self.batch {
            prefix.low |= HAS_BATCH;
            rest[0] = tree_cell(batch.attempt, batch.id);
            rest = &mut rest[1..];
        }
        if self.lists_trees() {
            prefix.high = self.trees.len() as u64;
            plain[0] = tree_cell(Root::EXTENDED, 0);
            rest[..self.trees.len()].copy_from_slice(self.trees);
            rest = &mut rest[self.trees.len()..];
        }
        // Pages are reused, so padding would otherwise keep bytes of older tuples.
        if let Some(last) = rest.last_mut() {
            *last = Cell::default();
        }
        // Offsets count from the prefix, so that a reader needs no arithmetic to find the payload.
        let mut offset = (extension_cells - rest.len()) * CELL_BYTES;
        let payload = cell::as_bytes_mut(extension);
        for (cell, value) in plain[1..].iter_mut().zip(self.values) {
            *cell = value.cell().placed_at(offset);
            if !value.cell().is_inline() {
                payload[offset..][..value.content().len()].copy_from_slice(value.content());
                offset += value.content().len();
            }
        }
    }
}

/// One row, found in a batch.
#[derive(Clone, Copy)]
pub(crate) struct Row<'a> {
    /// The prefix and the parts that it describes; empty in a plain row.
    pub(super) extension: &'a [Cell],
    /// The tree cell and then the values.
    pub(super) plain: &'a [Cell],
}

impl<'a> Row<'a> {
    /// The stream of the row that starts `cells`, if it is not the channel's usual one.
    #[inline(always)]
    pub(crate) fn stream_of_first(cells: &[Cell]) -> Option<usize> {
        let first = cells.first().filter(|first| is_prefix(**first))?;
        ((first.low >> STREAM_SHIFT) as usize & STREAM_MASK).checked_sub(1)
    }

    /// The row of `width` values that starts `cells`, and what follows it.
    #[inline(always)]
    pub(crate) fn split(cells: &'a [Cell], width: usize) -> Option<(Self, &'a [Cell])> {
        // Saturating tells the compiler that the tree cell is there.
        let (first, plain_cells) = (*cells.first()?, width.saturating_add(1));
        if !is_prefix(first) {
            let (plain, rest) = cells.split_at_checked(plain_cells)?;
            return Some((Self { extension: &cells[..0], plain }, rest));
        }
        let (extension, rest) = cells.split_at_checked(1 + first.low as u32 as usize)?;
        let (plain, rest) = rest.split_at_checked(plain_cells)?;
        Some((Self { extension, plain }, rest))
    }

    /// Whether cells from outside the process are whole rows that are safe to read. `width` gives the
    /// number of values on a stream, and `is_known` says whether a tree can exist.
    pub(crate) fn are_sound(
        mut cells: &[Cell],
        width: impl Fn(Option<usize>) -> Option<usize>,
        is_known: impl Fn(Root) -> bool,
    ) -> bool {
        let usual = width(None);
        while !cells.is_empty() {
            let width = Row::stream_of_first(cells).map_or(usual, |stream| width(Some(stream)));
            let Some((row, rest)) = width.and_then(|width| Row::split(cells, width)) else {
                return false;
            };
            let trees_known = match row.root() {
                root if row.extension.is_empty() => root == Root::NONE || is_known(root),
                _ => {
                    let attempt = row.batch().map(|batch| batch.attempt);
                    row.trees().map(|(root, _)| root).chain(attempt).all(&is_known)
                }
            };
            if !trees_known || !row.values().iter().all(|cell| cell.is_sound_in(row.payload())) {
                return false;
            }
            cells = rest;
        }
        true
    }

    /// The row's only tree, [`Root::NONE`] or [`Root::EXTENDED`].
    #[inline(always)]
    pub(crate) fn root(self) -> Root {
        Root(self.plain[0].low)
    }

    /// The edge value in the row's only tree.
    #[inline(always)]
    pub(crate) fn edge(self) -> u64 {
        self.plain[0].high
    }

    #[inline(always)]
    pub(super) fn values(self) -> &'a [Cell] {
        &self.plain[1..]
    }

    /// The batch cell if any, and the listed trees.
    fn parts(self) -> (&'a [Cell], &'a [Cell]) {
        let Some((prefix, rest)) = self.extension.split_first() else { return (&[], &[]) };
        let batches = usize::from(prefix.low & HAS_BATCH != 0);
        let (batch, rest) = rest.split_at_checked(batches).unwrap_or_default();
        (batch, rest.get(..prefix.high as usize).unwrap_or_default())
    }

    /// The bytes that the values' offsets point into.
    #[inline(always)]
    pub(super) fn payload(self) -> &'a [u8] {
        cell::as_bytes(self.extension)
    }

    pub(crate) fn batch(self) -> Option<BatchTag> {
        self.parts().0.first().map(|cell| BatchTag { attempt: Root(cell.low), id: cell.high })
    }

    /// Each tree that the row is in, with its edge value.
    pub(crate) fn trees(self) -> impl Iterator<Item = (Root, u64)> + 'a {
        let cells = match self.root() {
            Root::NONE => &[],
            Root::EXTENDED => self.parts().1,
            _ => &self.plain[..1],
        };
        cells.iter().map(|cell| (Root(cell.low), cell.high))
    }
}

#[inline(always)]
fn is_prefix(cell: Cell) -> bool {
    cell.low >> 47 == 1
}
