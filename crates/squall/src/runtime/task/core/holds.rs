//! The tuples that a bolt holds, for which barriers and the ends of batches wait.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use super::TaskCore;
use crate::runtime::trace::Timing;
use crate::tuple::Tuple;
use crate::tuple::row::Root;
use crate::tuple::view::Owned;

impl TaskCore {
    pub(crate) fn on_hold(&self, tuple: &Owned) -> Option<Timing> {
        self.held.fetch_add(1, SeqCst);
        if let Some(batch) = self.batch_of(tuple) {
            self.batch_marks.hold(batch);
        }
        self.meters().is_on.then(|| self.custody.list_held(tuple, self))?
    }

    pub(crate) fn on_ack_of_held(&self, tuple: &Tuple, timing: Option<Timing>) {
        let Some(at) = self.meter.position_of(tuple.source_global_stream_id()) else { return };
        self.meter.inputs[at].acked.fetch_add(1, Relaxed);
        if let Some(Timing { since, weight }) = timing {
            let secs = (self.now() - since).as_secs_f64();
            self.meter.times.lock().inputs[at].process.record(secs, weight);
        }
    }

    /// Batch ends and barriers wait for held tuples, so the last one wakes the task.
    pub(crate) fn on_release(&self, tuple: &Tuple) {
        let last_of_batch =
            self.batch_of(tuple).is_some_and(|batch| self.batch_marks.release(batch));
        if self.held.fetch_sub(1, SeqCst) == 1 && self.mailbox.is_aligning() || last_of_batch {
            self.mailbox.wake();
        }
    }

    pub(crate) fn held(&self) -> usize {
        self.held.load(SeqCst)
    }

    pub(crate) fn note_handle(&self) {
        self.has_handle.store(true, SeqCst);
    }

    pub(crate) fn has_handle(&self) -> bool {
        self.has_handle.load(SeqCst)
    }

    /// Whether this task will never finish the attempt.
    pub(crate) fn is_batch_over(&self, attempt: Root) -> bool {
        self.batch_marks.is_over(attempt)
    }

    /// The attempt that a tuple belongs to, if this task has to know when that ends.
    pub(super) fn batch_of(&self, tuple: &Tuple) -> Option<Root> {
        Some(tuple.row().batch().filter(|_| self.component().leads_to_batch_bolt)?.attempt)
    }
}
