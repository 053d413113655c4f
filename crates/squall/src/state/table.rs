//! The table of a state spout. A process has one copy, which its subscribers share.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use parking_lot::RwLock;

use super::KeyedMap;
use crate::error::{Error, ErrorKind, Result};
use crate::runtime::TaskCore;
use crate::tuple::row::Draft;
use crate::tuple::view::{Delivery, Owned};
use crate::tuple::{IntoValues, ToValue, Tuple, Value};

/// The rows of a [`StateSpout`](crate::StateSpout), as a subscriber reads them. It is cheap to
/// clone, and always shows the latest rows.
#[derive(Clone, Default)]
pub struct Table(Arc<Shared>);

#[derive(Default)]
struct Shared {
    rows: RwLock<KeyedMap<TableRow>>,
    /// 0 until the table is loaded.
    version: AtomicU64,
}

/// One row of a [`Table`], which reads as a [`Tuple`]. Later changes to the table do not alter it.
#[derive(Clone)]
pub struct TableRow(Owned);

impl Table {
    /// The row with this key.
    pub fn get(&self, key: impl ToValue) -> Option<TableRow> {
        self.0.rows.read().get(key).cloned()
    }

    /// Every key with its row, in no particular order.
    pub fn rows(&self) -> Vec<(Value, TableRow)> {
        self.0.rows.read().iter().map(|(key, row)| (key.to_value(), row.clone())).collect()
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.0.rows.read().len()
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// A number that rises with every change, for a task that keeps something derived from the
    /// rows, such as compiled rules. Read it before the rows.
    pub fn version(&self) -> u64 {
        self.0.version.load(SeqCst)
    }

    pub(crate) fn is_loaded(&self) -> bool {
        self.version() > 0
    }

    fn change(&self, change: impl FnOnce(&mut KeyedMap<TableRow>)) {
        change(&mut self.0.rows.write());
        self.0.version.fetch_add(1, SeqCst);
    }
}

impl fmt::Debug for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.rows.read().fmt(f)
    }
}

impl Deref for TableRow {
    type Target = Tuple;

    fn deref(&self) -> &Tuple {
        &self.0
    }
}

impl fmt::Debug for TableRow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Changes the table of a [`StateSpout`](crate::StateSpout). Once the table is loaded,
/// subscribers see each change at once.
pub struct TableWriter {
    task: Arc<TaskCore>,
    table: Table,
    /// Rows that are not yet published. Until they are, readers keep those of the last instance.
    unpublished: Option<KeyedMap<TableRow>>,
    pub(crate) changes: u64,
}

impl TableWriter {
    pub(crate) fn new(task: Arc<TaskCore>, table: Table) -> Self {
        Self { task, table, unpublished: Some(KeyedMap::new()), changes: 0 }
    }

    /// Adds the row with this key, or replaces it. It needs one value for each declared field.
    pub fn set(&mut self, key: impl ToValue, values: impl IntoValues) -> Result<()> {
        let row = self.row(&key, &values)?;
        self.change(|rows| drop(rows.insert(key, row)));
        Ok(())
    }

    /// Removes the row with this key, if there is one.
    pub fn remove(&mut self, key: impl ToValue) {
        self.change(|rows| drop(rows.remove(key)));
    }

    /// Begins a new, empty table, to replace the present one when it is [published](Self::publish).
    /// Subscribers go on reading the present one meanwhile.
    pub fn start_over(&mut self) {
        self.unpublished = Some(KeyedMap::new());
    }

    /// Says that the table is loaded. Any answer but [`Next::More`](crate::Next::More) does this
    /// too, so call it only before blocking in `next_rows`.
    pub fn publish(&mut self) {
        let Some(mut rows) = self.unpublished.take() else { return };
        let first = !self.table.is_loaded();
        self.table.change(|published| std::mem::swap(published, &mut rows));
        if first {
            self.task.deployment().wake_all();
        }
    }

    fn change(&mut self, change: impl FnOnce(&mut KeyedMap<TableRow>)) {
        self.changes += 1;
        match &mut self.unpublished {
            Some(rows) => change(rows),
            None => self.table.change(change),
        }
    }

    fn row(&self, key: &impl ToValue, values: &impl IntoValues) -> Result<TableRow> {
        let (source, id) = (&self.task.sources()[0], &self.task.component().id);
        let refuse = |kind, why| Err(Error::new(kind, format!("{id:?} cannot set a row: {why}")));
        values.with_encoded(
            &mut &source.fields,
            |fields| *fields,
            |fields, values| {
                if values.len() != fields.len() {
                    let why = format!(
                        "it declares the fields {fields:?} and gave {} values",
                        values.len()
                    );
                    return refuse(ErrorKind::InvalidEmit, why);
                }
                if let Some(why) =
                    values.iter().chain([&key.to_encoded()]).find_map(|value| value.why_unfit())
                {
                    return refuse(ErrorKind::InvalidValue, why.into_owned());
                }
                let created_ms = self.task.mailbox().executor().driver().epoch_ms();
                let delivery = Delivery { target: self.task.id(), created_ms };
                let draft = Draft { stream: None, batch: None, trees: &[], values };
                Ok(TableRow(Owned::from_draft(&draft, source.clone(), delivery)))
            },
        )
    }
}
