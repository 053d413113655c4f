//! The whole content of a tuple: owned, or as anything that can be emitted.

use std::ops::{Deref, DerefMut};

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::cell::{Cell, Encoded};
use super::{Fields, ToValue, Tuple, Value};
use crate::error::{Error, ErrorKind, Result};

/// The values of one tuple, owned. It is a `Vec<Value>` under Storm's name.
///
/// Use it when the number of values is known only at run time, or to keep values for later.
/// Otherwise emit a Rust tuple, which allocates nothing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Values(Vec<Value>);

/// Makes [`Values`] from anything that converts into a [`Value`]: `values!["whale", 3]`.
#[macro_export]
macro_rules! values {
    ($($value:expr),* $(,)?) => {
        $crate::Values::from(::std::vec![$($crate::Value::from($value)),*])
    };
}

impl Values {
    /// No values.
    pub fn new() -> Self {
        Self::default()
    }

    /// An owned copy of anything that can be emitted on a stream with these `fields`.
    pub(crate) fn capture(values: &impl IntoValues, fields: &Fields) -> Result<Self> {
        values.with_encoded(
            &mut &*fields,
            |fields| *fields,
            |_, encoded| {
                let owned = encoded.iter().map(|value| match value.why_unfit() {
                    None => Ok(value.view().to_value()),
                    Some(why) => Err(Error::new(
                        ErrorKind::InvalidValue,
                        format!("cannot send a value: {why}"),
                    )),
                });
                owned.collect()
            },
        )
    }
}

impl Deref for Values {
    type Target = Vec<Value>;

    fn deref(&self) -> &Vec<Value> {
        &self.0
    }
}

impl DerefMut for Values {
    fn deref_mut(&mut self) -> &mut Vec<Value> {
        &mut self.0
    }
}

impl From<Vec<Value>> for Values {
    fn from(values: Vec<Value>) -> Self {
        Self(values)
    }
}

impl From<Values> for Value {
    fn from(values: Values) -> Self {
        Self::List(values.0)
    }
}

impl<T: Into<Value>> FromIterator<T> for Values {
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
        Self(values.into_iter().map(Into::into).collect())
    }
}

impl IntoIterator for Values {
    type Item = Value;
    type IntoIter = std::vec::IntoIter<Value>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl<'a> IntoIterator for &'a Values {
    type Item = &'a Value;
    type IntoIter = std::slice::Iter<'a, Value>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.iter()
    }
}

/// Anything that can be emitted: a Rust tuple of up to twelve [`ToValue`]s, an array, slice or
/// `Vec` of them, [`Values`], a `&Tuple` to pass on, or a struct wrapped in
/// [`ByName`](super::ByName).
///
/// Only Squall implements this trait.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a list of values",
    note = "a tuple of one value needs a comma: `(value,)`"
)]
pub trait IntoValues {
    /// Calls `then` with the values. Both closures need `context`, so it is lent to each in turn.
    #[doc(hidden)]
    fn with_encoded<X, R>(
        &self,
        context: &mut X,
        fields: impl FnOnce(&X) -> &Fields,
        then: impl FnOnce(&mut X, &[Encoded<'_>]) -> Result<R>,
    ) -> Result<R>;

    /// Calls `then` with the values' cells, if each is inline and they are quick to make.
    #[doc(hidden)]
    #[inline(always)]
    fn with_inline_cells(&self, _then: impl FnOnce(&[Cell]) -> Option<()>) -> Option<()> {
        None
    }
}

macro_rules! tuple_into_values {
    ($(($($name:ident $index:tt),*))+) => {$(
        impl<$($name: ToValue),*> IntoValues for ($($name,)*) {
            #[inline(always)]
            fn with_encoded<X, R>(&self, context: &mut X, _: impl FnOnce(&X) -> &Fields, then: impl FnOnce(&mut X, &[Encoded<'_>]) -> Result<R>,
            ) -> Result<R> {
                then(context, &[$(self.$index.to_encoded()),*])
            }

            #[inline(always)]
            fn with_inline_cells(&self, then: impl FnOnce(&[Cell]) -> Option<()>) -> Option<()> {
                then(&[$(self.$index.inline_cell()?),*])
            }
        }
    )+};
}

tuple_into_values! {
    ()
    (A 0)
    (A 0, B 1)
    (A 0, B 1, C 2)
    (A 0, B 1, C 2, D 3)
    (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8, J 9)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8, J 9, K 10)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8, J 9, K 10, L 11)
}

macro_rules! list_into_values {
    ($([$($generics:tt)*] $list:ty => |$values:ident| $encoded:expr;)+) => {$(
        impl<$($generics)*> IntoValues for $list {
            #[inline]
            fn with_encoded<X, R>(&self, context: &mut X, _: impl FnOnce(&X) -> &Fields, then: impl FnOnce(&mut X, &[Encoded<'_>]) -> Result<R>,
            ) -> Result<R> {
                let $values = self;
                then(context, &$encoded.collect::<SmallVec<[Encoded<'_>; 16]>>())
            }
        }
    )+};
}

list_into_values! {
    [T: ToValue] [T] => |values| values.iter().map(T::to_encoded);
    [T: ToValue] Vec<T> => |values| values.iter().map(T::to_encoded);
    [T: ToValue, const N: usize] [T; N] => |values| values.iter().map(T::to_encoded);
    [] Values => |values| values.iter().map(Value::to_encoded);
    [] Tuple => |tuple| tuple.iter().map(|value| value.encoded());
}

impl<T: IntoValues + ?Sized> IntoValues for &T {
    #[inline(always)]
    fn with_encoded<X, R>(
        &self,
        context: &mut X,
        fields: impl FnOnce(&X) -> &Fields,
        then: impl FnOnce(&mut X, &[Encoded<'_>]) -> Result<R>,
    ) -> Result<R> {
        (**self).with_encoded(context, fields, then)
    }

    #[inline(always)]
    fn with_inline_cells(&self, then: impl FnOnce(&[Cell]) -> Option<()>) -> Option<()> {
        (**self).with_inline_cells(then)
    }
}
