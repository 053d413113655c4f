//! Rust types that come out of a tuple.

use std::collections::BTreeMap;

use super::{Value, ValueRef};

/// A type that [`Tuple::get`](super::Tuple::get) can give.
///
/// These are `bool`, the integers of up to 64 bits but `u8`,
/// `f64`, `&str`, `String`, `&[u8]`, `Vec<u8>`,
/// [`Value`], [`ValueRef`], `Vec<T>` for a list, a tuple of two to four for a list of that length,
/// `BTreeMap<String, T>` for a map, and `Option<T>` where the value may be null. What is inside a
/// list or a map must be owned: `String`, not `&str`.
///
/// Nothing is parsed or rounded: an integer reads as a narrower
/// integer, or as a float, only if it fits exactly.
///
/// Only Squall implements this trait. Read your own types with [`Value::to_serde`] or
/// [`Tuple::to_serde`](super::Tuple::to_serde).
pub trait FromValue<'a>: Sized + private::Sealed {
    #[doc(hidden)]
    fn from_value_ref(value: ValueRef<'a>) -> Option<Self>;

    /// What the value should have been, to finish "expected ...".
    #[doc(hidden)]
    fn expected() -> String;
}

mod private {
    pub trait Sealed {}
}

macro_rules! from_value {
    ($($($target:ty),+: $expected:expr => |$value:ident| $decoded:expr;)+) => {$($(
        impl<'a> private::Sealed for $target {}

        impl<'a> FromValue<'a> for $target {
            #[inline(always)]
            fn from_value_ref($value: ValueRef<'a>) -> Option<Self> {
                $decoded
            }

            fn expected() -> String {
                $expected.into()
            }
        }
    )+)+};
}

from_value! {
    bool: "a boolean" => |value| value.as_bool();
    i64: "an integer" => |value| value.as_i64();
    i8, i16, i32, isize, u16, u32, u64, usize:
        format!("an integer that fits in {}", std::any::type_name::<Self>())
        => |value| value.as_i64()?.try_into().ok();
    f64: "a float" => |value| value.as_f64().or_else(|| exact_float(value.as_i64()?));
    &'a str: "a string" => |value| value.as_str();
    String: "a string" => |value| value.as_str().map(str::to_owned);
    &'a [u8]: "bytes" => |value| value.as_bytes();
    Vec<u8>: "bytes" => |value| value.as_bytes().map(<[u8]>::to_vec);
    Value: "any value" => |value| Some(value.to_value());
    ValueRef<'a>: "any value" => |value| Some(value);
}

fn exact_float(integer: i64) -> Option<f64> {
    let float = integer as f64;
    (float as i128 == i128::from(integer)).then_some(float)
}

impl<T: private::Sealed> private::Sealed for Option<T> {}

impl<'a, T: FromValue<'a>> FromValue<'a> for Option<T> {
    #[inline(always)]
    fn from_value_ref(value: ValueRef<'a>) -> Option<Self> {
        if value.is_null() { Some(None) } else { T::from_value_ref(value).map(Some) }
    }

    fn expected() -> String {
        format!("{} or null", T::expected())
    }
}

impl<T: private::Sealed> private::Sealed for Vec<T> {}

impl<'a, T: for<'e> FromValue<'e>> FromValue<'a> for Vec<T> {
    fn from_value_ref(value: ValueRef<'a>) -> Option<Self> {
        value.as_list()?.map(|element| T::from_value_ref(element.view())).collect()
    }

    fn expected() -> String {
        format!("a list in which each element is {}", T::expected())
    }
}

macro_rules! from_list {
    ($(($($element:ident),+))+) => {$(
        impl<$($element: private::Sealed),+> private::Sealed for ($($element,)+) {}

        impl<'a, $($element: for<'e> FromValue<'e>),+> FromValue<'a> for ($($element,)+) {
            fn from_value_ref(value: ValueRef<'a>) -> Option<Self> {
                let mut elements = value.as_list()?;
                let tuple = ($($element::from_value_ref(elements.next()?.view())?,)+);
                elements.next().is_none().then_some(tuple)
            }

            fn expected() -> String {
                format!("a list of exactly ({})", [$($element::expected()),+].join(", "))
            }
        }
    )+};
}

from_list! { (A, B) (A, B, C) (A, B, C, D) }

impl<T: private::Sealed> private::Sealed for BTreeMap<String, T> {}

impl<'a, T: for<'e> FromValue<'e>> FromValue<'a> for BTreeMap<String, T> {
    fn from_value_ref(value: ValueRef<'a>) -> Option<Self> {
        value.as_map()?.map(|(key, value)| Some((key, T::from_value_ref(value.view())?))).collect()
    }

    fn expected() -> String {
        format!("a map in which each value is {}", T::expected())
    }
}
