//! A line of JSON as a record.

use squall::Value;

use crate::json;

/// The members that `fields` names, with null for those that are missing, or else the whole object.
pub(super) fn values(line: &str, fields: Option<&[String]>) -> Result<Vec<Value>, String> {
    let Value::Map(mut members) = json::parse(line)? else {
        return Err("it is JSON, but not an object".to_owned());
    };
    Ok(match fields {
        Some(names) => names.iter().map(|name| members.remove(name).unwrap_or_default()).collect(),
        None => vec![Value::Map(members)],
    })
}

/// Refuses a JSON document, of which every line would be a dead letter, or worse, a record.
pub(super) fn check_first_line(line: &str, source: &str) -> Result<(), String> {
    let mut tokens = line.chars().filter(|c| !c.is_whitespace());
    let (what, filter) = match (tokens.next(), tokens.next()) {
        (Some('['), None | Some('{' | ']')) => ("a JSON array", "'.[]'"),
        (Some('{'), None) => ("JSON spread over many lines", "."),
        _ => return Ok(()),
    };
    Err(format!("{source} is {what}, not one object on each line; convert it with jq -c {filter}"))
}
