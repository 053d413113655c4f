//! The sending end of a channel.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;

use super::page::{Page, PageWriter};
use super::{Batch, Channel};
use crate::runtime::trace::Witness;
use crate::tuple::cell::{CELL_BYTES, Cell};

/// Pages start this small, so that a topology with many quiet channels stays small.
const FIRST_PAGE_CELLS: usize = 32;

/// Spent pages kept for reuse: as many as a channel's cap holds. A spout keeps its pages until their
/// trees end, and if those were freed instead, they would pile up in each thread's part of the heap.
const MOST_SPENT: usize = 32;

/// Appends rows for one channel, without locking or allocating.
pub(crate) struct Outlet {
    writer: PageWriter,
    /// How much of the page this outlet has itself flushed.
    flushed: usize,
    open: Arc<OpenPage>,
    spent: VecDeque<Arc<Page>>,
}

/// The part of an outlet that any thread can flush.
pub(crate) struct OpenPage {
    channel: Arc<Channel>,
    witness: Option<Witness>,
    /// The page, and how much of it has been sent.
    progress: Mutex<(Arc<Page>, usize)>,
}

impl OpenPage {
    /// Sends the rows that are published and not yet sent, and says whether there were any.
    pub(crate) fn flush(&self) -> bool {
        let mut progress = self.progress.lock();
        let (page, sent) = &mut *progress;
        let range = *sent..page.published().len();
        if range.is_empty() {
            return false;
        }
        *sent = range.end;
        let driver = self.channel.sender().executor().driver();
        let (sent_at, created_ms) = (driver.now(), driver.epoch_ms());
        let batch = Batch { page: page.clone(), range, sent_at, created_ms };
        self.witness.iter().for_each(|witness| witness.see(&batch));
        self.channel.send(batch);
        true
    }
}

impl Outlet {
    pub(crate) fn new(channel: Arc<Channel>, witness: Option<Witness>) -> Self {
        let writer = PageWriter::without_room();
        let open = Arc::new(OpenPage {
            channel,
            witness,
            progress: Mutex::new((writer.page().clone(), 0)),
        });
        Self { writer, flushed: 0, open, spent: VecDeque::new() }
    }

    pub(crate) fn channel(&self) -> &Channel {
        &self.open.channel
    }

    /// The bytes that the receiver has yet to read, sent or not.
    pub(crate) fn backlog_bytes(&self) -> usize {
        self.channel().queued_bytes() + (self.writer.written() - self.flushed) * CELL_BYTES
    }

    #[inline(always)]
    pub(crate) fn has_room(&self, cells: usize) -> bool {
        self.writer.has_room(cells)
    }

    /// Appends a row of `cells` cells, for which there must be room.
    #[inline(always)]
    pub(crate) fn append(&mut self, cells: usize, fill: impl FnOnce(&mut [Cell])) {
        self.writer.append(cells, fill);
    }

    #[inline]
    pub(crate) fn flush(&mut self) {
        if self.flushed != self.writer.written() {
            self.flushed = self.writer.written();
            self.open.flush();
        }
    }

    /// Sends what is written, and starts a page with room for `cells`.
    #[cold]
    pub(crate) fn turn_page(&mut self, cells: usize) {
        self.flush();
        let full_size = self.channel().limits().page_cells;
        let old = self.writer.page().clone();
        let executor = self.open.channel.sender().executor();
        if old.capacity() == 0 {
            executor.flush_if_stuck(&self.open);
        } else if old.capacity() >= full_size {
            executor.driver().share_work();
        }
        let size = (old.capacity() * 4).max(FIRST_PAGE_CELLS).min(full_size).max(cells);
        let reused = if size == full_size { self.reuse_a_page() } else { None };
        self.writer = reused.unwrap_or_else(|| PageWriter::new(size));
        self.flushed = 0;
        *self.open.progress.lock() = (self.writer.page().clone(), 0);
        if old.capacity() == full_size && self.spent.len() < MOST_SPENT {
            self.spent.push_back(old);
        }
    }

    /// The latest that nobody reads any more, which is the likeliest to be in a cache.
    fn reuse_a_page(&mut self) -> Option<PageWriter> {
        let unread = self.spent.iter().rposition(|page| Arc::strong_count(page) == 1)?;
        PageWriter::reuse(self.spent.remove(unread)?).ok()
    }
}
