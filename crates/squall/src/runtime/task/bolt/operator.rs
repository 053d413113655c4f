//! The loop that calls a bolt for each row. It is compiled for each type of bolt, so that the
//! bolt's code inlines into it.

use std::sync::Arc;

use super::intake::Rows;
use crate::component::{Bolt, Duty, Failure, Input, OutputCollector};
use crate::runtime::TaskCore;
use crate::runtime::queue::prefetch;
use crate::tuple::cell::Cell;
use crate::tuple::row::{Root, Row};
use crate::tuple::view::{Borrowed, Source};

/// A bolt of any type, called once for many rows.
pub(super) trait Operator: Bolt {
    /// After an error or a panic, `cursor` is at the row that caused it.
    fn execute_rows(
        &mut self,
        cursor: &mut Cursor,
        out: &mut OutputCollector,
    ) -> Result<(), Failure>;
}

impl<B: Bolt> Operator for B {
    fn execute_rows(
        &mut self,
        cursor: &mut Cursor,
        out: &mut OutputCollector,
    ) -> Result<(), Failure> {
        let (duty, executor) = (cursor.duty, &**cursor.core.mailbox().executor());
        let custody = &cursor.core.custody;
        // The loop reads a copy, which can stay in registers; the cursor has to outlast a panic.
        let mut rows = cursor.rows;
        while let Some((row, source, rest)) = rows.first() {
            prefetch::while_reading(rest);
            let tuple = Borrowed::new(row, source, rows.delivery);
            // All that another thread needs to tell which tuple a stuck call has.
            custody.set_unread(rows.cells.len());
            duty.settled.set(false);
            cursor.emitted_before = out.emitter.emitted_since_flush();
            duty.next_root.set(rest.first().map_or(Root::NONE, |cell| Root(cell.low)));
            self.execute(Input::new(&tuple, duty), out)?;
            if !duty.settled.get() {
                cursor.dropped();
            }
            cursor.step(rest);
            rows.cells = rest;
            if cursor.calls_left == 0 || executor.is_interrupted() {
                break;
            }
        }
        Ok(())
    }
}

/// A position in the rows in hand.
pub(super) struct Cursor<'a> {
    rows: Rows<'a>,
    core: &'a TaskCore,
    duty: &'a Duty,
    calls_left: usize,
    /// The count of emits when the current call began.
    emitted_before: u64,
}

impl<'a> Cursor<'a> {
    /// `budget` must be at least 1.
    pub(super) fn new(rows: Rows<'a>, core: &'a TaskCore, duty: &'a Duty, budget: usize) -> Self {
        Self { rows, core, duty, calls_left: budget, emitted_before: 0 }
    }

    pub(super) fn calls_left(&self) -> usize {
        self.calls_left
    }

    /// How many cells are still unread.
    pub(super) fn unread(&self) -> usize {
        self.rows.cells.len()
    }

    #[inline(always)]
    fn step(&mut self, rest: &'a [Cell]) {
        self.rows.cells = rest;
        self.calls_left -= 1;
    }

    #[inline(never)]
    fn dropped(&self) {
        self.duty.discharge();
        let Some((row, source, _)) = self.rows.first() else { return };
        self.duty.note_unacked(&self.tuple(row, source));
        if row.root() != Root::NONE {
            self.core.fail_as_dropped(&self.tuple(row, source));
        }
    }

    fn tuple(&self, row: Row<'a>, source: &'a Arc<Source>) -> Borrowed<'a> {
        Borrowed::new(row, source, self.rows.delivery)
    }

    /// Deals with the failure of the current row. A panic is passed on, to end the instance.
    /// `checkpointed` is set under checkpoints, to whether they keep any state of this bolt.
    pub(super) fn recover(
        &mut self,
        failure: Failure,
        out: &OutputCollector,
        checkpointed: Option<bool>,
    ) -> Result<(), Failure> {
        let Some((row, source, rest)) = self.rows.first() else { return Err(failure) };
        if !self.duty.settled.get() {
            self.duty.note_unacked(&self.tuple(row, source));
        }
        // Where each tuple must count once, a call that may be half done cannot be made again.
        let exact = checkpointed.is_some() || row.batch().is_some();
        let half_done =
            checkpointed == Some(true) || out.emitter.emitted_since_flush() != self.emitted_before;
        if failure.is_transient() && (self.duty.settled.get() || !(exact && half_done)) {
            self.core.report(&failure);
            self.core.ask_for_pause();
            // An unsettled row stays first, with the edges of any children, for the next try.
            self.step(if self.duty.settled.get() { rest } else { self.rows.cells });
            return Ok(());
        }
        if !self.duty.settled.get() {
            self.duty.discharge();
            self.core.fail(&self.tuple(row, source), &failure);
        } else if !failure.is_panic() {
            self.core.report(&failure);
        }
        self.step(rest);
        if failure.is_panic() { Err(failure) } else { Ok(()) }
    }
}
