//! A buffer that one thread appends to while others read what it has published.
//!
//! The reader need not wait for the writer to let go of the buffer. So a flush leaves the writer
//! where it was, and another thread can flush for a writer that is blocked in user code.
//!
//! # Why the unsafe code is sound
//!
//! A page has one [`PageWriter`], which writes only cells at or after `published`, and then moves
//! `published` past them with a release store. Readers load `published` with acquire and see only
//! cells before it. It moves back only in [`PageWriter::reuse`], which needs sole ownership.
#![allow(unsafe_code)]

use std::cell::UnsafeCell;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use super::prefetch;
use crate::time::Time;
use crate::tuple::cell::{CELL_BYTES, Cell};

pub(super) struct Page {
    cells: Box<[UnsafeCell<Cell>]>,
    published: Published,
}

/// The address after the last published cell, which the writer has at hand. It is stored to at every
/// emit, so it shares a cache line with nothing that readers touch.
#[repr(align(64))]
struct Published(AtomicUsize);

// SAFETY: no cell is written while another thread may read it; see the module's notes.
unsafe impl Sync for Page {}

impl Page {
    fn new(capacity: usize) -> Arc<Self> {
        Self::of((0..capacity).map(|_| UnsafeCell::default()).collect(), 0)
    }

    fn of(cells: Box<[UnsafeCell<Cell>]>, published: usize) -> Arc<Self> {
        let published = Published(AtomicUsize::new(cells[published..].as_ptr().addr()));
        Arc::new(Self { cells, published })
    }

    fn cells_before(&self, address: usize) -> usize {
        (address - self.cells.as_ptr().addr()) / CELL_BYTES
    }

    pub(super) fn capacity(&self) -> usize {
        self.cells.len()
    }

    pub(super) fn published(&self) -> &[Cell] {
        let len = self.cells_before(self.published.0.load(Ordering::Acquire));
        // SAFETY: `UnsafeCell` has the layout of its content, and published cells never change
        // while the page is shared.
        unsafe { std::slice::from_raw_parts(self.cells.as_ptr().cast(), len) }
    }
}

/// The right to append to a page.
pub(super) struct PageWriter {
    page: Arc<Page>,
    /// The first cell that is not written.
    next: *mut Cell,
    /// The address after the page's last cell.
    end: usize,
}

// SAFETY: the pointer is into `page`, which is `Send` and `Sync`.
unsafe impl Send for PageWriter {}

impl PageWriter {
    /// A writer with no room, which costs no allocation. Having no cells, the page can be shared.
    pub(super) fn without_room() -> Self {
        static EMPTY: LazyLock<Arc<Page>> = LazyLock::new(|| Page::new(0));
        Self::at_start_of(EMPTY.clone())
    }

    pub(super) fn new(capacity: usize) -> Self {
        Self::at_start_of(Page::new(capacity))
    }

    /// Starts `page` afresh, or gives it back if someone still reads it.
    pub(super) fn reuse(mut page: Arc<Page>) -> Result<Self, Arc<Page>> {
        let Some(unshared) = Arc::get_mut(&mut page) else { return Err(page) };
        *unshared.published.0.get_mut() = unshared.cells.as_ptr().addr();
        Ok(Self::at_start_of(page))
    }

    fn at_start_of(page: Arc<Page>) -> Self {
        let next = UnsafeCell::raw_get(page.cells.as_ptr());
        prefetch::before_writes(next, page.capacity());
        Self { next, end: page.cells.as_ptr_range().end.addr(), page }
    }

    pub(super) fn page(&self) -> &Arc<Page> {
        &self.page
    }

    pub(super) fn written(&self) -> usize {
        self.page.cells_before(self.next.addr())
    }

    #[inline(always)]
    pub(super) fn has_room(&self, cells: usize) -> bool {
        cells <= (self.end - self.next.addr()) / CELL_BYTES
    }

    /// Lets `fill` write the next `cells` cells, and publishes them. There must be room.
    #[inline(always)]
    pub(super) fn append(&mut self, cells: usize, fill: impl FnOnce(&mut [Cell])) {
        assert!(self.has_room(cells));
        let (row, next) = (self.next, self.next.wrapping_add(cells));
        // SAFETY: the range is inside the page and unpublished, so only this writer can reach it.
        fill(unsafe { std::slice::from_raw_parts_mut(row, cells) });
        prefetch::after_write(row, cells);
        self.next = next;
        self.page.published.0.store(next.addr(), Ordering::Release);
    }
}

/// Whole rows that were sent together.
#[derive(Clone)]
pub(crate) struct Batch {
    pub(super) page: Arc<Page>,
    pub(super) range: Range<usize>,
    pub(crate) sent_at: Time,
    /// Milliseconds since the Unix epoch.
    pub(crate) created_ms: u64,
}

impl Batch {
    /// A batch on a page of its own, which `fill` writes.
    pub(crate) fn alone(
        cells: usize,
        fill: impl FnOnce(&mut [Cell]),
        sent_at: Time,
        created_ms: u64,
    ) -> Self {
        let mut writer = PageWriter::new(cells);
        writer.append(cells, fill);
        Self { page: writer.page, range: 0..cells, sent_at, created_ms }
    }

    /// A batch on a page of its own, with a copy of these cells.
    pub(crate) fn of_bytes(cells: &[[u8; CELL_BYTES]], sent_at: Time, created_ms: u64) -> Self {
        let copied = cells.iter().map(|bytes| UnsafeCell::new(Cell::from_bytes(*bytes))).collect();
        Self { page: Page::of(copied, cells.len()), range: 0..cells.len(), sent_at, created_ms }
    }

    pub(crate) fn cells(&self) -> &[Cell] {
        &self.page.published()[self.range.clone()]
    }

    pub(crate) fn bytes(&self) -> usize {
        self.range.len() * CELL_BYTES
    }

    /// Drops the first `cells` cells, which must be whole rows.
    pub(crate) fn advance(&mut self, cells: usize) {
        self.range.start += cells;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reader_on_another_thread_sees_only_whole_rows() {
        const ROWS: u64 = 20_000;
        let mut writer = PageWriter::new(2 * ROWS as usize);
        let page = writer.page().clone();
        let writing = std::thread::spawn(move || {
            (1..=ROWS).for_each(|n| writer.append(2, |row| row.fill(Cell { low: n, high: !n })));
        });
        loop {
            let finished = writing.is_finished();
            let cells = page.published();
            let n = cells.len() as u64 / 2;
            assert!(n == 0 || cells.ends_with(&[Cell { low: n, high: !n }; 2]));
            if finished {
                break assert_eq!(n, ROWS);
            }
        }
    }

    #[test]
    fn a_page_is_not_reused_while_a_batch_reads_it() {
        let batch = Batch::alone(1, |row| row[0].low = 7, Time::START, 0);
        let page = PageWriter::reuse(batch.page.clone()).err().expect("still shared");
        assert_eq!(batch.cells()[0].low, 7);
        drop(batch);
        assert!(PageWriter::reuse(page).is_ok_and(|writer| writer.page().published().is_empty()));
    }
}
