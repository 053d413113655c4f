//! Hints that fetch the cells of a page before they are needed.
//!
//! A page goes back and forth between two cores, so each of its cache lines starts in the wrong one.
//! That hurts a writer most: stores finish in order, so one that waits holds up all of the bolt's own.
//!
//! # Why the unsafe code is sound
//!
//! A prefetch changes no memory or register, and cannot fault at any address.
#![allow(unsafe_code)]

use crate::tuple::cell::{CELL_BYTES, Cell};

const LINE_CELLS: usize = 64 / CELL_BYTES;
/// Far enough for a line to arrive while the rows before it are handled.
const AHEAD_CELLS: usize = 12 * LINE_CELLS;

macro_rules! hint {
    ($cell:expr, $ahead:expr, $x86_64:literal, $aarch64:literal) => {
        std::cfg_select! {
            all(target_arch = "x86_64", not(miri)) => hint!($cell, $ahead, $x86_64),
            all(target_arch = "aarch64", not(miri)) => hint!($cell, $ahead, $aarch64),
            _ => _ = $cell,
        }
    };
    ($cell:expr, $ahead:expr, $instruction:literal) => {
        // SAFETY: see the module's notes.
        unsafe { std::arch::asm!($instruction, in(reg) $cell, const $ahead * CELL_BYTES, options(readonly, nostack, preserves_flags)) }
    };
}

#[inline(always)]
fn to_write<const AHEAD: usize>(first: *const Cell, cells: usize) {
    for line in 0..cells.div_ceil(LINE_CELLS) {
        hint!(
            first.wrapping_add(line * LINE_CELLS),
            AHEAD,
            "prefetchw [{} + {}]",
            "prfm pstl1keep, [{}, #{}]"
        );
    }
}

#[inline(always)]
fn to_read<const AHEAD: usize>(cell: *const Cell) {
    hint!(cell, AHEAD, "prefetcht0 [{} + {}]", "prfm pldl1keep, [{}, #{}]");
}

/// A page of `capacity` cells is about to be written from `first`.
pub(super) fn before_writes(first: *const Cell, capacity: usize) {
    to_write::<0>(first, capacity.min(AHEAD_CELLS));
}

/// A row of `cells` cells has been written at `row`, and more like it may follow.
#[inline(always)]
pub(super) fn after_write(row: *const Cell, cells: usize) {
    to_write::<AHEAD_CELLS>(row, cells);
}

/// These cells are about to be read in order.
pub(crate) fn before_reads(cells: &[Cell]) {
    cells.iter().take(AHEAD_CELLS).step_by(LINE_CELLS).for_each(|cell| to_read::<0>(cell));
}

/// These cells are being read in order.
#[inline(always)]
pub(crate) fn while_reading(unread: &[Cell]) {
    to_read::<AHEAD_CELLS>(unread.as_ptr());
}
