//! The tuple that a bolt reads.
//!
//! # Why the unsafe code is sound
//!
//! A [`Tuple`] points into a row and at a description that it does not own, yet has no lifetime,
//! so that a held tuple can deref to the same type. It is never handed out by value and is not
//! `Clone`. A reference to one comes only from [`Borrowed`], which carries the real lifetime, or
//! from [`Owned`], which keeps the memory alive; and every getter ties its result to that
//! reference. Nothing behind the pointers changes while they exist.
#![allow(unsafe_code)]

use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::{Arc, Weak};
use std::time::{Duration, SystemTime};

use super::cell::Cell;
use super::row::{Draft, Row};
use super::{FieldIndex, Fields, FromValue, GlobalStreamId, MessageId, TaskId, ValueRef, Values};
use crate::error::{Error, ErrorKind, Result};

/// The task and stream that tuples come from. Names stay here and do not travel with each tuple.
#[derive(Debug)]
pub(crate) struct Source {
    pub(crate) stream: GlobalStreamId,
    pub(crate) task: TaskId,
    pub(crate) fields: Fields,
}

/// What all tuples of one batch have in common, apart from their source.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Delivery {
    pub(crate) target: TaskId,
    /// Milliseconds since the Unix epoch.
    pub(crate) created_ms: u64,
}

/// Named values, with where they came from.
///
/// ```
/// # fn read(input: &squall::Tuple) -> squall::Result<()> {
/// let word: &str = input.get("word")?;
/// let count = input.get::<i64>(1)?;
/// let note: Option<&str> = input.get("note")?; // may be null
/// # Ok(()) }
/// ```
pub struct Tuple {
    extension: *const [Cell],
    plain: *const [Cell],
    source: *const Arc<Source>,
    delivery: Delivery,
}

// SAFETY: the pointers are only read, and what they point at is `Sync`.
unsafe impl Send for Tuple {}
// SAFETY: as above.
unsafe impl Sync for Tuple {}

impl Tuple {
    #[inline(always)]
    pub(crate) fn row(&self) -> Row<'_> {
        // SAFETY: the row outlives every reference to this tuple; see the module's notes.
        unsafe { Row { extension: &*self.extension, plain: &*self.plain } }
    }

    #[inline(always)]
    fn source(&self) -> &Arc<Source> {
        // SAFETY: as in `row`.
        unsafe { &*self.source }
    }

    /// Lends out a copy, for a rare call that is not inlined. Lending this tuple would make the
    /// compiler write it to memory for every row.
    #[inline(always)]
    pub(crate) fn with_copy<R>(&self, rare: impl FnOnce(&Self) -> R) -> R {
        std::hint::cold_path();
        rare(&Self { ..*self })
    }

    /// The value of a field, by name or position, as the type `T`.
    ///
    /// It is an error if there is no such field, or if the value is of another type.
    #[inline(always)]
    pub fn get<'a, T: FromValue<'a>>(&'a self, field: impl FieldIndex) -> Result<T> {
        let (cell, payload) = (self.cell(field)?, self.row().payload());
        match T::from_value_ref(ValueRef::new(cell, payload)) {
            Some(value) => Ok(value),
            // A closure, or a whole `ValueRef`, would be written to memory for every row.
            None => Err(wrong_type(self.source(), field, cell, payload, T::expected)),
        }
    }

    /// The value of a field, by name or position, whatever its type.
    #[inline(always)]
    pub fn value(&self, field: impl FieldIndex) -> Result<ValueRef<'_>> {
        Ok(ValueRef::new(self.cell(field)?, self.row().payload()))
    }

    #[inline(always)]
    fn cell(&self, field: impl FieldIndex) -> Result<&Cell> {
        match field.position(self.fields()).and_then(|position| self.row().values().get(position)) {
            Some(cell) => Ok(cell),
            None => Err(no_such_field(self.source(), field)),
        }
    }

    /// The values, in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = ValueRef<'_>> + Clone {
        let payload = self.row().payload();
        self.row().values().iter().map(move |cell| ValueRef::new(cell, payload))
    }

    /// An owned copy of the values.
    pub fn values(&self) -> Values {
        self.iter().map(ValueRef::to_value).collect()
    }

    /// An owned copy of the values that `selector` names, in its order.
    pub fn select(&self, selector: impl Into<Fields>) -> Result<Values> {
        selector.into().iter().map(|name| Ok(self.value(name)?.to_value())).collect()
    }

    /// The names of the values.
    #[inline(always)]
    pub fn fields(&self) -> &Fields {
        &self.source().fields
    }

    /// The number of values.
    pub fn len(&self) -> usize {
        self.fields().len()
    }

    /// Whether there are no values.
    pub fn is_empty(&self) -> bool {
        self.fields().is_empty()
    }

    /// Whether a field has this name.
    pub fn contains(&self, name: &str) -> bool {
        self.fields().contains(name)
    }

    /// The component that emitted this tuple.
    pub fn source_component(&self) -> &str {
        self.source().stream.component_id()
    }

    /// The task that emitted this tuple.
    pub fn source_task(&self) -> TaskId {
        self.source().task
    }

    /// The stream that this tuple came on.
    pub fn source_stream_id(&self) -> &str {
        self.source().stream.stream_id()
    }

    /// The component and stream that this tuple came from.
    pub fn source_global_stream_id(&self) -> &GlobalStreamId {
        &self.source().stream
    }

    /// Whether this is a tick, which the engine sends to bolts that ask for them.
    #[inline]
    pub fn is_tick(&self) -> bool {
        self.source().task == TaskId::SYSTEM
    }

    /// The trees that this tuple belongs to.
    pub fn message_id(&self) -> MessageId {
        MessageId(self.row().trees().map(|(root, edge)| (root.0, edge)).collect())
    }

    /// Whether this tuple may descend from a replay.
    ///
    /// Under [`Retries`](crate::Retries) the engine knows. Of a spout that replays by itself it
    /// does not, so it marks all that the spout emits after a failure or a restart, for a message
    /// timeout and until it can have caught up.
    pub fn may_be_replay(&self) -> bool {
        self.row().trees().any(|(root, _)| root.is_replay())
    }

    /// The task that this tuple was sent to.
    pub fn target_task(&self) -> TaskId {
        self.delivery.target
    }

    /// When this tuple was emitted, to within a few milliseconds: the clock is read once for
    /// all tuples that leave a task together.
    pub fn creation_time(&self) -> SystemTime {
        SystemTime::UNIX_EPOCH + Duration::from_millis(self.delivery.created_ms)
    }

    /// The id of the batch that this tuple belongs to, if any.
    pub fn batch_id(&self) -> Option<u64> {
        self.row().batch().map(|batch| batch.id)
    }
}

#[cold]
fn wrong_type(
    source: &Source,
    field: impl FieldIndex,
    cell: &Cell,
    payload: &[u8],
    expected: fn() -> String,
) -> Error {
    let value = ValueRef::new(cell, payload);
    let name = field.position(&source.fields).and_then(|at| source.fields.get(at));
    let (name, stream, found) =
        (name.unwrap_or_default(), &source.stream, value.to_value().describe());
    let message = format!("field {name:?} on {stream} is {found}; expected {}", expected());
    Error::new(ErrorKind::InvalidValue, message)
}

#[cold]
fn no_such_field(source: &Source, field: impl FieldIndex) -> Error {
    let message = format!("{} has {}", source.stream, field.describe_missing(&source.fields));
    Error::new(ErrorKind::NoSuchField, message)
}

impl fmt::Debug for Tuple {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.fields().iter().zip(self.iter())).finish()?;
        write!(f, " on {}", self.source().stream)
    }
}

/// A tuple in place, in the batch that carried it.
pub(crate) struct Borrowed<'a> {
    tuple: Tuple,
    lifetime: PhantomData<(Row<'a>, &'a Arc<Source>)>,
}

impl<'a> Borrowed<'a> {
    #[inline(always)]
    pub(crate) fn new(row: Row<'a>, source: &'a Arc<Source>, delivery: Delivery) -> Self {
        let tuple = Tuple { extension: row.extension, plain: row.plain, source, delivery };
        Self { tuple, lifetime: PhantomData }
    }
}

impl Deref for Borrowed<'_> {
    type Target = Tuple;

    #[inline(always)]
    fn deref(&self) -> &Tuple {
        &self.tuple
    }
}

/// A tuple with its own copy of its row.
pub(crate) struct Owned {
    tuple: Tuple,
    /// An `Arc`, since moving a `Box` would claim sole access to what `tuple` points at.
    storage: Arc<(Vec<Cell>, Arc<Source>)>,
}

impl Owned {
    pub(crate) fn copy_of(tuple: &Tuple) -> Self {
        let cells = [tuple.row().extension, tuple.row().plain].concat();
        Self::from_cells(cells, tuple.source().clone(), tuple.delivery)
    }

    /// `draft` must have as many values as `source` has fields.
    pub(crate) fn from_draft(draft: &Draft, source: Arc<Source>, delivery: Delivery) -> Self {
        let mut cells = vec![Cell::default(); draft.cells()];
        draft.write(&mut cells);
        Self::from_cells(cells, source, delivery)
    }

    fn from_cells(cells: Vec<Cell>, source: Arc<Source>, delivery: Delivery) -> Self {
        Self::in_storage(Arc::new((cells, source)), delivery)
    }

    pub(crate) fn downgrade(&self) -> WeakTuple {
        WeakTuple(Arc::downgrade(&self.storage))
    }

    fn in_storage(storage: Arc<(Vec<Cell>, Arc<Source>)>, delivery: Delivery) -> Self {
        let (cells, source) = &*storage;
        let (extension, plain) = cells.split_at(cells.len() - 1 - source.fields.len());
        Self { tuple: Tuple { extension, plain, source, delivery }, storage }
    }
}

/// Leads to the row of an [`Owned`] for as long as that lives.
#[derive(Clone)]
pub(crate) struct WeakTuple(Weak<(Vec<Cell>, Arc<Source>)>);

impl WeakTuple {
    pub(crate) fn is_alive(&self) -> bool {
        self.0.strong_count() > 0
    }

    /// The tuple, but for its delivery.
    pub(crate) fn upgrade(&self) -> Option<Owned> {
        Some(Owned::in_storage(
            self.0.upgrade()?,
            Delivery { target: TaskId::SYSTEM, created_ms: 0 },
        ))
    }
}

impl Clone for Owned {
    fn clone(&self) -> Self {
        Self { tuple: Tuple { ..self.tuple }, storage: self.storage.clone() }
    }
}

impl Deref for Owned {
    type Target = Tuple;

    #[inline]
    fn deref(&self) -> &Tuple {
        &self.tuple
    }
}
