//! Rust types that go into a tuple.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::cell::{Cell, Encoded};
use super::{MAX_DEPTH, Value, ValueRef, Values};

/// A type that can be one value of a tuple, or the key of a [`KeyedMap`](crate::KeyedMap).
///
/// | Rust | Value |
/// |---|---|
/// | `None` | null |
/// | `bool` | boolean |
/// | integers of up to 64 bits, but not `u8` | integer; an emit refuses one above `i64::MAX` |
/// | `f32`, `f64` | float |
/// | `str`, `String` | string |
/// | `[u8]`, `Vec<u8>` | bytes |
/// | other slices and `Vec`s, [`Values`], tuples of two to four | list |
/// | `BTreeMap` and `HashMap` with string keys | map |
/// | [`Value`], [`ValueRef`] | itself |
///
/// Only Squall implements this trait. Convert your own types with [`Value::from_serde`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a value in a tuple",
    note = "convert a serde type with `Value::from_serde`, or emit it whole with `ByName`"
)]
pub trait ToValue {
    #[doc(hidden)]
    fn to_encoded(&self) -> Encoded<'_>;

    /// The value's cell, if that is all of it and is quick to make.
    #[doc(hidden)]
    #[inline(always)]
    fn inline_cell(&self) -> Option<Cell> {
        None
    }
}

macro_rules! to_value {
    ($($($source:ty),+ => |$value:ident| $encoded:expr, $cell:expr;)+) => {$($(
        impl ToValue for $source {
            #[inline(always)]
            fn to_encoded(&self) -> Encoded<'_> {
                let $value = self;
                $encoded
            }

            #[inline(always)]
            #[allow(unused_variables, reason = "some types never fit a cell")]
            fn inline_cell(&self) -> Option<Cell> {
                let $value = self;
                $cell
            }
        }
    )+)+};
}

to_value! {
    bool => |value| Encoded::bool(*value), Some(value.to_encoded().cell());
    i64 => |value| Encoded::int(*value), Some(value.to_encoded().cell());
    i8, i16, i32, u16, u32 => |value| Encoded::int(i64::from(*value)), Some(value.to_encoded().cell());
    u64, usize, isize => |value| match i64::try_from(*value) {
        Ok(fitting) => Encoded::int(fitting),
        Err(_) => too_large_an_integer(*value as i128),
    }, i64::try_from(*value).ok()?.inline_cell();
    f64 => |value| Encoded::float(*value), Some(value.to_encoded().cell());
    f32 => |value| Encoded::float(f64::from(*value)), Some(value.to_encoded().cell());
    str, String, Cow<'_, str> => |value| Encoded::text(value), Cell::short_text(value);
    [u8], Vec<u8> => |value| Encoded::bytes(value), None;
    ValueRef<'_> => |value| value.encoded(), value.cell().if_inline();
    Value => |value| encode_at_depth(value, 0), None;
    Values => |values| <[Value] as ToValue>::to_encoded(values), None;
}

#[cold]
fn too_large_an_integer(value: i128) -> Encoded<'static> {
    Encoded::unfit(format!("{value} is more than a signed 64-bit integer holds; cast it to i64"))
}

/// Stops at the depth limit on the way down, so that no value can exhaust the stack.
fn encode_at_depth(value: &Value, depth: usize) -> Encoded<'_> {
    let inner = |value| encode_at_depth(value, depth + 1);
    match value {
        Value::Null => Encoded::null(),
        Value::Bool(value) => Encoded::bool(*value),
        Value::Int(value) => Encoded::int(*value),
        Value::Float(value) => Encoded::float(*value),
        Value::String(value) => Encoded::text(value),
        Value::Bytes(value) => Encoded::bytes(value),
        Value::List(_) | Value::Map(_) if depth >= MAX_DEPTH => Encoded::too_deep(),
        Value::List(elements) => Encoded::list(elements.iter().map(inner)),
        Value::Map(entries) => {
            Encoded::map(entries.iter().map(|(key, value)| (key.as_str(), inner(value))))
        }
    }
}

macro_rules! to_value_through {
    ($($pointer:ty),+) => {$(
        impl<T: ToValue + ?Sized> ToValue for $pointer {
            #[inline(always)]
            fn to_encoded(&self) -> Encoded<'_> {
                (**self).to_encoded()
            }

            #[inline(always)]
            fn inline_cell(&self) -> Option<Cell> {
                (**self).inline_cell()
            }
        }
    )+};
}

to_value_through!(&T, &mut T, Box<T>, Arc<T>);

impl<T: ToValue> ToValue for Option<T> {
    #[inline(always)]
    fn to_encoded(&self) -> Encoded<'_> {
        self.as_ref().map_or_else(Encoded::null, T::to_encoded)
    }

    #[inline(always)]
    fn inline_cell(&self) -> Option<Cell> {
        self.as_ref().map_or(Some(Encoded::null().cell()), T::inline_cell)
    }
}

impl<const N: usize> ToValue for [u8; N] {
    #[inline]
    fn to_encoded(&self) -> Encoded<'_> {
        Encoded::bytes(self)
    }
}

impl<T: ToValue> ToValue for [T] {
    fn to_encoded(&self) -> Encoded<'_> {
        Encoded::list(self.iter().map(T::to_encoded))
    }
}

impl<T: ToValue> ToValue for Vec<T> {
    fn to_encoded(&self) -> Encoded<'_> {
        self.as_slice().to_encoded()
    }
}

impl<K: AsRef<str>, V: ToValue> ToValue for BTreeMap<K, V> {
    fn to_encoded(&self) -> Encoded<'_> {
        encode_entries(self)
    }
}

impl<K: AsRef<str>, V: ToValue, S> ToValue for HashMap<K, V, S> {
    fn to_encoded(&self) -> Encoded<'_> {
        encode_entries(self)
    }
}

fn encode_entries<'a, K: AsRef<str> + 'a, V: ToValue + 'a>(
    entries: impl IntoIterator<Item = (&'a K, &'a V)>,
) -> Encoded<'a> {
    let sorted: BTreeMap<&str, &V> = entries.into_iter().map(|(k, v)| (k.as_ref(), v)).collect();
    Encoded::map(sorted.into_iter().map(|(key, value)| (key, value.to_encoded())))
}

macro_rules! tuple_to_list {
    ($(($($name:ident $index:tt),+))+) => {$(
        impl<$($name: ToValue),+> ToValue for ($($name,)+) {
            fn to_encoded(&self) -> Encoded<'_> {
                Encoded::list([$(self.$index.to_encoded()),+])
            }
        }
    )+};
}

tuple_to_list!((A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3));
