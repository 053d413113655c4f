//! JSON to values and back. A value arrives exactly, or is refused with the reason.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::fmt;
use std::io::Write;

use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use squall::{MAX_DEPTH, Tuple, Value, ValueRef};

/// The longest text that is parsed. Its values can take sixteen times the memory.
pub(crate) const MAX_BYTES: usize = 8 << 20;

/// The value of one JSON text. Of a key that is given twice, the last value counts.
pub(crate) fn parse(text: impl AsRef<[u8]>) -> Result<Value, String> {
    let text = text.as_ref();
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    if text.len() > MAX_BYTES {
        return Err(format!("the JSON is longer than the limit of {} MiB", MAX_BYTES >> 20));
    }
    let saw_huge_number = Cell::new(false);
    let mut parser = serde_json::Deserializer::from_slice(text);
    let value = Reader { depth: 0, saw_huge_number: &saw_huge_number }
        .deserialize(&mut parser)
        .and_then(|value| parser.end().map(|()| value))
        .map_err(|error| {
            let why = error.to_string().replace(" at line 1 column ", " at column ");
            if error.is_data() { why } else { format!("not valid JSON: {why}") }
        })?;
    match saw_huge_number.get().then(|| first_wide_integer(text)).flatten() {
        Some(digits) => Err(format!(
            "the integer {digits:.40} is more than a signed 64-bit integer holds; send it as a string"
        )),
        None => Ok(value),
    }
}

/// Appends a tuple as an object, with its fields in order. An error appends nothing.
pub(crate) fn write_tuple(out: &mut Vec<u8>, tuple: &Tuple) -> Result<(), String> {
    write_object(out, tuple.fields().iter().zip(tuple.iter()))
}

/// Appends named values as an object, in their order. An error appends nothing.
pub(crate) fn write_object<'a>(
    out: &mut Vec<u8>,
    members: impl IntoIterator<Item = (&'a str, ValueRef<'a>)>,
) -> Result<(), String> {
    all_or_nothing(out, |out| {
        write_each(out, *b"{}", members, |out, (name, value)| {
            write_str(out, name);
            out.push(b':');
            write_ref(out, value).map_err(|why| format!("field {name:?}: {why}"))
        })
    })
}

/// Appends one value of a tuple. An error appends nothing.
pub(crate) fn write_ref(out: &mut Vec<u8>, value: ValueRef) -> Result<(), String> {
    match value.as_str() {
        Some(text) => {
            write_str(out, text);
            Ok(())
        }
        None => write_value(out, &value.to_value()),
    }
}

/// Appends a value. A float keeps its point, so it is read back as one. An error appends nothing.
pub(crate) fn write_value(out: &mut Vec<u8>, value: &Value) -> Result<(), String> {
    all_or_nothing(out, |out| write_nested(out, value, 0))
}

/// Appends text as a string, with its quotes.
pub(crate) fn write_str(out: &mut Vec<u8>, text: &str) {
    serde_json::to_writer(out, text).expect("any string can be written to memory");
}

fn write_nested(out: &mut Vec<u8>, value: &Value, depth: usize) -> Result<(), String> {
    match value {
        Value::Null | Value::Bool(_) | Value::Int(_) => {
            write!(out, "{value}").map_err(|error| error.to_string())
        }
        Value::Float(number) if number.is_finite() => {
            serde_json::to_writer(out, number).map_err(|error| error.to_string())
        }
        Value::String(text) => {
            write_str(out, text);
            Ok(())
        }
        Value::List(_) | Value::Map(_) if depth >= MAX_DEPTH => Err(too_deep()),
        Value::List(elements) => {
            write_each(out, *b"[]", elements, |out, value| write_nested(out, value, depth + 1))
        }
        Value::Map(entries) => write_each(out, *b"{}", entries, |out, (key, value)| {
            write_str(out, key);
            out.push(b':');
            write_nested(out, value, depth + 1)
        }),
        Value::Bytes(_) => Err("JSON cannot carry bytes; make them text first".to_owned()),
        other => Err(format!("JSON cannot carry {other}")),
    }
}

fn write_each<T>(
    out: &mut Vec<u8>,
    [open, close]: [u8; 2],
    items: impl IntoIterator<Item = T>,
    write: impl Fn(&mut Vec<u8>, T) -> Result<(), String>,
) -> Result<(), String> {
    out.push(open);
    for (index, item) in items.into_iter().enumerate() {
        if index > 0 {
            out.push(b',');
        }
        write(out, item)?;
    }
    out.push(close);
    Ok(())
}

fn all_or_nothing(
    out: &mut Vec<u8>,
    write: impl FnOnce(&mut Vec<u8>) -> Result<(), String>,
) -> Result<(), String> {
    let start = out.len();
    write(out).inspect_err(|_| out.truncate(start))
}

fn too_deep() -> String {
    format!("lists and objects nest deeper than the limit of {MAX_DEPTH}")
}

/// The parser rounds an integer that is too wide to a float, so only the valid text can tell the
/// two apart.
fn first_wide_integer(mut text: &[u8]) -> Option<&str> {
    while let Some(&first) = text.first() {
        let mut length = 1;
        if first == b'"' {
            while *text.get(length)? != b'"' {
                length += if text[length] == b'\\' { 2 } else { 1 };
            }
            length += 1;
        } else if first == b'-' || first.is_ascii_digit() {
            length = text.iter().take_while(|byte| b"+-.eE0123456789".contains(byte)).count();
            let number = str::from_utf8(&text[..length]).ok()?;
            if !number.contains(['.', 'e', 'E']) && number.parse::<i64>().is_err() {
                return Some(number);
            }
        }
        text = &text[length..];
    }
    None
}

#[derive(Clone, Copy)]
struct Reader<'a> {
    depth: usize,
    saw_huge_number: &'a Cell<bool>,
}

impl Reader<'_> {
    fn deeper<E: de::Error>(self) -> Result<Self, E> {
        match self.depth < MAX_DEPTH {
            true => Ok(Self { depth: self.depth + 1, ..self }),
            false => Err(E::custom(too_deep())),
        }
    }
}

impl<'de> DeserializeSeed<'de> for Reader<'_> {
    type Value = Value;

    fn deserialize<D: de::Deserializer<'de>>(self, parser: D) -> Result<Value, D::Error> {
        parser.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Reader<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<Value, E> {
        i64::try_from(value).map_or_else(|_| self.visit_f64(value as f64), |fits| Ok(fits.into()))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Value, E> {
        self.saw_huge_number.update(|saw| saw || value.abs() >= i64::MAX as f64);
        Ok(value.into())
    }

    fn visit_str<E>(self, value: &str) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut elements: A) -> Result<Value, A::Error> {
        let (inner, mut list) = (self.deeper()?, Vec::new());
        while let Some(element) = elements.next_element_seed(inner)? {
            list.push(element);
        }
        Ok(Value::List(list))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let (inner, mut map) = (self.deeper()?, BTreeMap::new());
        while let Some(key) = entries.next_key()? {
            map.insert(key, entries.next_value_seed(inner)?);
        }
        Ok(Value::Map(map))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_come_back_as_they_were_written() {
        let text = r#"{"a":[-9223372036854775808,9223372036854775807,1.0,0.1,-0.0,null,true],"b":"\"\n99999999999999999999","c":1e+300}"#;
        let mut out = Vec::new();
        write_value(&mut out, &parse(text).unwrap()).unwrap();
        assert_eq!(String::from_utf8(out).unwrap(), text);
    }

    #[test]
    fn what_cannot_be_read_exactly_is_refused_with_the_reason() {
        let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
        assert!(parse(nested(MAX_DEPTH)).is_ok());
        for (text, reason) in [
            ("9223372036854775808", "64-bit"),
            ("[1e30, -9223372036854775809]", "-9223372036854775809 is more"),
            ("123456789012345678901234567890", "64-bit"),
            ("1e999", "out of range"),
            ("{} x", "not valid JSON: trailing characters at column 4"),
            (&nested(MAX_DEPTH + 1), "limit of 64"),
            (&" ".repeat(MAX_BYTES + 1), "limit of 8 MiB"),
        ] {
            let error = parse(text).unwrap_err();
            assert!(error.contains(reason), "{error}");
        }
    }

    #[test]
    fn what_json_cannot_carry_is_refused_and_leaves_nothing() {
        for (value, reason) in [(Value::Float(f64::NAN), "NaN"), (Value::Bytes(vec![1]), "bytes")] {
            let mut out = b"kept".to_vec();
            let error = write_value(&mut out, &Value::List(vec![1.into(), value])).unwrap_err();
            assert!(error.contains(reason), "{error}");
            assert_eq!(out, b"kept");
        }
    }
}
