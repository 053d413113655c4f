//! Whether a record can be summed up, and what counts of it.

use squall::{Fields, MAX_DEPTH, Tuple, Value, ValueRef};

use super::Summary;
use crate::expression::describe;

/// An error is the reason of a dead letter.
pub(super) fn read<S: Summary>(
    summary: &S,
    key: &Fields,
    time: Option<&str>,
    input: &Tuple,
) -> Result<S::Item, String> {
    // A key of several fields is the list of their values, which is one level deeper than they.
    let is_deepest =
        |value: ValueRef| value.as_str().is_none() && depth(&value.to_value()) >= MAX_DEPTH;
    if key.len() > 1
        && let Some(field) = key.iter().find(|field| input.value(*field).is_ok_and(is_deepest))
    {
        return Err(format!("field {field:?} nests too deep to be part of a key"));
    }
    summary.read(input, time_of(input, time)?)
}

fn depth(value: &Value) -> usize {
    match value {
        Value::List(elements) => 1 + elements.iter().map(depth).max().unwrap_or(0),
        Value::Map(entries) => 1 + entries.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

/// A record's own time, or 0 if the step does not ask for it.
fn time_of(input: &Tuple, field: Option<&str>) -> Result<i64, String> {
    let Some(field) = field else { return Ok(0) };
    let value = input.value(field).map_err(|error| error.to_string())?;
    value.as_i64().ok_or_else(|| {
        format!(
            "field {field:?} is {}, not a time in whole milliseconds; compute one with | timestamp",
            describe(&value.to_value())
        )
    })
}
