//! The loop that calls a bolt for each row. It is compiled for each type of bolt, so that the
//! bolt's code inlines into it.

use std::sync::Arc;

use super::intake::Rows;
use crate::component::{Bolt, Duty, Failure, Input, OutputCollector};
use crate::runtime::TaskCore;
use crate::runtime::queue::prefetch;
use crate::tuple::Tuple;
use crate::tuple::cell::Cell;
use crate::tuple::row::{Root, Row};
use crate::tuple::view::{Borrowed, Source};

/// A bolt of any type, called once for many rows.
pub(super) trait Operator: Bolt {
    /// An error or a panic must be followed by [`Cursor::recover`].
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
        // The loop keeps its place in registers. After a failure, the custody tells where it was.
        let (mut rows, mut calls_left) = (cursor.rows, cursor.calls_left);
        while let Some((row, source, rest)) = rows.first() {
            prefetch::while_reading(rest);
            let tuple = Borrowed::new(row, source, rows.delivery);
            // All that another thread needs to tell which tuple a stuck call has.
            custody.set_unread(rows.cells.len());
            duty.settled.set(false);
            if row.root().is_tree() {
                duty.next_root.set(rest.first().map_or(Root::NONE, |cell| Root(cell.low)));
            }
            let emitted_before = out.emitter.emitted_since_flush();
            if let Err(failure) = self.execute(Input::new(&tuple, duty), out) {
                cursor.has_emitted = out.emitter.emitted_since_flush() != emitted_before;
                return Err(failure);
            }
            if !duty.settled.get() {
                tuple.with_copy(|tuple| cursor.dropped(tuple));
            }
            (rows.cells, calls_left) = (rest, calls_left - 1);
            if calls_left == 0 || executor.is_interrupted() {
                break;
            }
        }
        (cursor.rows.cells, cursor.calls_left) = (rows.cells, calls_left);
        Ok(())
    }
}

/// A position in the rows in hand.
pub(super) struct Cursor<'a> {
    rows: Rows<'a>,
    core: &'a TaskCore,
    duty: &'a Duty,
    calls_left: usize,
    /// Whether the call that gave an error had emitted.
    has_emitted: bool,
}

impl<'a> Cursor<'a> {
    /// `budget` must be at least 1.
    pub(super) fn new(rows: Rows<'a>, core: &'a TaskCore, duty: &'a Duty, budget: usize) -> Self {
        Self { rows, core, duty, calls_left: budget, has_emitted: false }
    }

    pub(super) fn calls_left(&self) -> usize {
        self.calls_left
    }

    /// How many cells are still unread.
    pub(super) fn unread(&self) -> usize {
        self.rows.cells.len()
    }

    fn step(&mut self, rest: &'a [Cell]) {
        self.rows.cells = rest;
        self.calls_left -= 1;
    }

    #[inline(never)]
    fn dropped(&self, tuple: &Tuple) {
        self.duty.discharge();
        self.duty.note_unacked(tuple);
        if tuple.row().root() != Root::NONE {
            self.core.fail_as_dropped(tuple);
        }
    }

    fn tuple(&self, row: Row<'a>, source: &'a Arc<Source>) -> Borrowed<'a> {
        Borrowed::new(row, source, self.rows.delivery)
    }

    /// Deals with the failure of a call. A panic is passed on, to end the instance.
    /// `checkpointed` is set under checkpoints, to whether they keep any state of this bolt.
    pub(super) fn recover(
        &mut self,
        failure: Failure,
        checkpointed: Option<bool>,
    ) -> Result<(), Failure> {
        while self.unread() > self.core.custody.unread()
            && let Some((.., rest)) = self.rows.first()
        {
            self.step(rest);
        }
        let Some((row, source, rest)) = self.rows.first() else { return Err(failure) };
        if !self.duty.settled.get() {
            self.duty.note_unacked(&self.tuple(row, source));
        }
        // Where each tuple must count once, a call that may be half done cannot be made again.
        let exact = checkpointed.is_some() || row.batch().is_some();
        let half_done = checkpointed == Some(true) || self.has_emitted;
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
