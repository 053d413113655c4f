//! Between the values of tuples and those of expressions.

use std::borrow::Cow;

use minijinja::Value as Operand;
use minijinja::value::ValueKind;
use squall::{MAX_DEPTH, MAX_TUPLE_BYTES, Value, ValueRef};

use crate::json;

pub(super) fn operand_of_ref(value: ValueRef) -> Operand {
    value.as_str().map_or_else(|| operand(&value.to_value()), Operand::from)
}

pub(super) fn operand(value: &Value) -> Operand {
    match value {
        Value::Bool(flag) => (*flag).into(),
        Value::Int(number) => (*number).into(),
        Value::Float(number) => (*number).into(),
        Value::String(text) => text.as_str().into(),
        Value::Bytes(bytes) => Operand::from_bytes(bytes.clone()),
        Value::List(elements) => elements.iter().map(operand).collect::<Vec<_>>().into(),
        Value::Map(entries) => {
            Operand::from_pairs(entries.iter().map(|(key, value)| (key.as_str(), operand(value))))
        }
        _ => ().into(),
    }
}

/// What is missing becomes null.
pub(super) fn value(operand: &Operand) -> Result<Value, String> {
    value_within(operand, MAX_DEPTH, &mut { MAX_TUPLE_BYTES })
}

/// Operands share their parts and values do not, so a small operand can be a vast value.
fn value_within(operand: &Operand, depth: usize, room: &mut usize) -> Result<Value, String> {
    let bytes = size_of::<Value>() + operand.as_bytes().map_or(0, <[u8]>::len);
    *room = room.checked_sub(bytes).ok_or("the result is larger than a tuple may be")?;
    let inner = || depth.checked_sub(1).ok_or("the result nests deeper than a tuple may");
    let elements = || operand.try_iter().map_err(|error| super::explain(&error));
    Ok(match operand.kind() {
        ValueKind::Undefined | ValueKind::None => Value::Null,
        ValueKind::Bool => Value::Bool(operand.is_true()),
        ValueKind::Number if operand.is_integer() => Value::Int(
            operand
                .as_i64()
                .ok_or_else(|| format!("{operand} does not fit in a 64-bit integer"))?,
        ),
        ValueKind::Number => Value::Float(f64::try_from(operand.clone()).unwrap_or(f64::NAN)),
        ValueKind::String => operand.as_str().unwrap_or_default().into(),
        ValueKind::Bytes => operand.as_bytes().unwrap_or_default().into(),
        ValueKind::Seq | ValueKind::Iterable => Value::List(
            elements()?
                .map(|each| value_within(&each, inner()?, room))
                .collect::<Result<_, _>>()?,
        ),
        ValueKind::Map => {
            let entry = |key: Operand| {
                let value = operand.get_item(&key).unwrap_or_default();
                let key = text_of(&value_within(&key, inner()?, room)?)?.into_owned();
                Ok((key, value_within(&value, inner()?, room)?))
            };
            Value::Map(elements()?.map(entry).collect::<Result<_, String>>()?)
        }
        _ => return Err(format!("{:.200} is not a value", operand.to_string())),
    })
}

/// A value as it is written into text: null as nothing, and lists and maps as JSON.
pub(crate) fn text_of(value: &Value) -> Result<Cow<'_, str>, String> {
    match value {
        Value::Null => Ok("".into()),
        Value::String(text) => Ok(text.into()),
        Value::Bytes(bytes) => {
            str::from_utf8(bytes).map(Cow::from).map_err(|_| "the bytes are not UTF-8".to_owned())
        }
        Value::List(_) | Value::Map(_) => {
            let mut text = Vec::new();
            json::write_value(&mut text, value)?;
            Ok(String::from_utf8_lossy(&text).into_owned().into())
        }
        other => Ok(other.to_string().into()),
    }
}

/// The kind and the start of a value, for an error.
pub(crate) fn describe(value: &Value) -> String {
    match value {
        Value::String(text) => format!("the text {:?}", format!("{text:.60}")),
        Value::Int(_) | Value::Float(_) => format!("the number {value}"),
        Value::Bytes(_) => "bytes".to_owned(),
        Value::List(_) => "a list".to_owned(),
        Value::Map(_) => "a map".to_owned(),
        other => other.to_string(),
    }
}

pub(super) fn describe_operand(operand: &Operand) -> String {
    value(operand).map_or_else(|_| format!("a {}", operand.kind()), |value| describe(&value))
}
