//! One order over all values, so that a least, a greatest and a ranking never depend on chance.
//!
//! Null comes first, then booleans, numbers, text, bytes, lists and maps. Text that is a number
//! counts as that number, since CSV files and regular expressions give nothing but text.

use std::cmp::Ordering;

use squall::Value;

use crate::expression::{Expression, describe};

/// What a ranking, a least or a greatest goes by. It is never guessed from the values, or one
/// `N/A` among amounts would be the greatest.
#[derive(Clone, Copy)]
pub(super) enum Scale {
    Numbers,
    Text,
    Lists,
}

impl Scale {
    pub(super) fn of(expression: &Expression) -> Self {
        match expression {
            _ if expression.asks_for_text() => Self::Text,
            _ if expression.is_list() => Self::Lists,
            _ => Self::Numbers,
        }
    }

    pub(super) fn check(self, value: &Value) -> Result<(), String> {
        match (self, Number::of(value)) {
            (Self::Text | Self::Lists, _) | (_, Some(Number::Int(_))) => Ok(()),
            (_, Some(Number::Float(float))) if !float.is_nan() => Ok(()),
            _ => Err(format!(
                "cannot rank {} among numbers; to rank as text, write x | string",
                describe(value)
            )),
        }
    }

    pub(super) fn compare(self, a: &Value, b: &Value) -> Ordering {
        match (self, a, b) {
            (Self::Text, Value::String(a), Value::String(b)) => a.cmp(b),
            _ => compare(a, b),
        }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Number {
    Int(i64),
    Float(f64),
}

impl Number {
    pub(super) fn of(value: &Value) -> Option<Self> {
        match value {
            Value::Int(int) => Some(Self::Int(*int)),
            Value::Float(float) => Some(Self::Float(*float)),
            Value::String(text) => text.trim().parse().map(Self::Int).ok().or_else(|| {
                text.trim().parse().ok().filter(|float: &f64| float.is_finite()).map(Self::Float)
            }),
            _ => None,
        }
    }

    /// The nearest float, and then the integer for those that a float cannot tell apart.
    fn rank(self) -> (f64, i128) {
        match self {
            Self::Int(int) => (int as f64, int.into()),
            Self::Float(float) => (float, float as i128),
        }
    }
}

/// Only values that are the same are equal.
pub(super) fn compare(a: &Value, b: &Value) -> Ordering {
    let (a_number, b_number) = (Number::of(a).map(Number::rank), Number::of(b).map(Number::rank));
    let class = |value, number: Option<_>| number.map_or(kind(value), |_| kind(&Value::Int(0)));
    let by_number = || {
        a_number
            .zip(b_number)
            .map_or(Ordering::Equal, |(a, b)| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)))
    };
    class(a, a_number).cmp(&class(b, b_number)).then_with(by_number).then_with(|| match (a, b) {
        (Value::Bool(a), Value::Bool(b)) => a.cmp(b),
        (Value::String(a), Value::String(b)) => a.cmp(b),
        (Value::Bytes(a), Value::Bytes(b)) => a.cmp(b),
        (Value::List(a), Value::List(b)) => compare_all(a, b),
        (Value::Map(a), Value::Map(b)) => {
            a.keys().cmp(b.keys()).then_with(|| first_difference(a.values().zip(b.values())))
        }
        _ => kind(a).cmp(&kind(b)),
    })
}

pub(super) fn compare_all(a: &[Value], b: &[Value]) -> Ordering {
    first_difference(a.iter().zip(b)).then(a.len().cmp(&b.len()))
}

fn first_difference<'a>(pairs: impl Iterator<Item = (&'a Value, &'a Value)>) -> Ordering {
    pairs.map(|(a, b)| compare(a, b)).find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
}

fn kind(value: &Value) -> u8 {
    match value {
        Value::Null => 0,
        Value::Bool(_) => 1,
        Value::Int(_) => 2,
        Value::Float(_) => 3,
        Value::String(_) => 4,
        Value::Bytes(_) => 5,
        Value::List(_) => 6,
        _ => 7,
    }
}

/// Null, or the empty cell by which a CSV file says null.
pub(super) fn is_absent(value: &Value) -> bool {
    value.is_null() || value.as_str() == Some("")
}

#[cfg(test)]
mod tests {
    use squall::values;

    use super::*;

    #[test]
    fn every_pair_of_a_rising_list_is_in_order() {
        let rising = values![
            Value::Null,
            false,
            true,
            -1.5,
            9,
            9.0,
            "09",
            "9",
            "10",
            i64::MAX - 1,
            i64::MAX,
            i64::MAX as f64,
            f64::NAN,
            "",
            "1st",
            "a",
            &b"a"[..],
            vec![1],
            vec![1, 0],
            vec![2]
        ];
        for (i, a) in rising.iter().enumerate() {
            for (j, b) in rising.iter().enumerate() {
                assert_eq!(compare(a, b), i.cmp(&j), "{a:?} and {b:?}");
            }
        }
    }
}
