//! The names of a stream's values.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::cell::Cell;
use super::{Value, Values};
use crate::error::{Error, ErrorKind, Result};
use crate::suggest;

/// The names of a stream's values, in order.
///
/// Names must be unique; a topology that repeats one is refused when it is built. Wherever
/// fields are wanted an array of names will do: `["word", "count"]`.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Vec<String>", into = "Vec<String>")]
pub struct Fields {
    names: Vec<String>,
    /// Each short name as a cell, so that finding a literal name is two comparisons a field. The
    /// first few lie here, where looking through them needs no loop.
    first_cells: [Cell; FIRST],
    later_cells: Vec<Cell>,
}

const FIRST: usize = 4;

impl Fields {
    /// Fields with these names.
    pub fn new(names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let names: Vec<String> = names.into_iter().map(Into::into).collect();
        let matches_no_name = Cell { low: 0, high: u64::MAX };
        let mut cells = names.iter().map(|name| Cell::short_text(name).unwrap_or(matches_no_name));
        let first_cells = std::array::from_fn(|_| cells.next().unwrap_or(matches_no_name));
        Self { first_cells, later_cells: cells.collect(), names }
    }

    /// The number of fields.
    #[inline]
    pub fn len(&self) -> usize {
        self.names.len()
    }

    /// Whether there are no fields.
    pub fn is_empty(&self) -> bool {
        self.names.is_empty()
    }

    /// The name at `index`.
    pub fn get(&self, index: usize) -> Option<&str> {
        self.names.get(index).map(String::as_str)
    }

    /// Whether a field has this name.
    pub fn contains(&self, name: &str) -> bool {
        name.position(self).is_some()
    }

    /// The position of the field with this name.
    pub fn field_index(&self, name: &str) -> Result<usize> {
        name.position(self).ok_or_else(|| {
            let message =
                format!("there is no field {name:?}; {}", suggest::hint(name, self.iter()));
            Error::new(ErrorKind::NoSuchField, message)
        })
    }

    /// The names, in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &str> + Clone {
        self.names.iter().map(String::as_str)
    }

    /// Those of `values`, which these fields name, that `selector` asks for, in its order.
    pub fn select(&self, selector: &Fields, values: &[Value]) -> Result<Values> {
        let selected = selector.iter().map(|name| {
            values.get(self.field_index(name)?).cloned().ok_or_else(|| {
                let message = format!("{} values are too few to have {name:?}", values.len());
                Error::new(ErrorKind::NoSuchField, message)
            })
        });
        selected.collect()
    }
}

impl Default for Fields {
    fn default() -> Self {
        Self::new([""; 0])
    }
}

impl fmt::Debug for Fields {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.names.fmt(f)
    }
}

impl<S: Into<String>, const N: usize> From<[S; N]> for Fields {
    fn from(names: [S; N]) -> Self {
        Self::new(names)
    }
}

impl<S: Into<String>> From<Vec<S>> for Fields {
    fn from(names: Vec<S>) -> Self {
        Self::new(names)
    }
}

impl From<&Fields> for Fields {
    fn from(fields: &Fields) -> Self {
        fields.clone()
    }
}

impl From<Fields> for Vec<String> {
    fn from(fields: Fields) -> Self {
        fields.names
    }
}

/// A way to pick one field of a tuple: its position (`usize`) or its name (`&str`).
///
/// Only Squall implements this trait.
pub trait FieldIndex: Copy + private::Sealed {
    #[doc(hidden)]
    fn position(self, fields: &Fields) -> Option<usize>;

    #[doc(hidden)]
    fn describe_missing(self, fields: &Fields) -> String;
}

mod private {
    pub trait Sealed {}
    impl Sealed for usize {}
    impl Sealed for &str {}
    impl Sealed for &String {}
}

impl FieldIndex for usize {
    #[inline(always)]
    fn position(self, _: &Fields) -> Option<usize> {
        Some(self)
    }

    fn describe_missing(self, fields: &Fields) -> String {
        format!("no field {self}; its fields are {fields:?}")
    }
}

impl FieldIndex for &str {
    #[inline(always)]
    fn position(self, fields: &Fields) -> Option<usize> {
        match Cell::short_text(self) {
            Some(wanted) => {
                let among = |cells: &[Cell]| cells.iter().position(|cell| *cell == wanted);
                among(&fields.first_cells).or_else(|| Some(FIRST + among(&fields.later_cells)?))
            }
            None => fields.names.iter().position(|name| name == self),
        }
    }

    fn describe_missing(self, fields: &Fields) -> String {
        format!("no field {self:?}; {}", suggest::hint(self, fields.iter()))
    }
}

impl FieldIndex for &String {
    #[inline]
    fn position(self, fields: &Fields) -> Option<usize> {
        self.as_str().position(fields)
    }

    fn describe_missing(self, fields: &Fields) -> String {
        self.as_str().describe_missing(fields)
    }
}
