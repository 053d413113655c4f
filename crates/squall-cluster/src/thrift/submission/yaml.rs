//! Writes YAML that means exactly the given value.

use std::fmt::Write;

use serde_json::Value;

/// JSON is YAML, and quotes all text. Beyond that, `$` is escaped so that no placeholder is seen,
/// and so is each character that YAML forbids or takes for a line's end. JSON has those only in text.
pub(in crate::thrift) fn literal(document: &Value) -> String {
    let mut yaml = String::new();
    for character in format!("{document:#}\n").chars() {
        match character {
            '$'
            | '\u{7f}'..='\u{9f}'
            | '\u{2028}'
            | '\u{2029}'
            | '\u{feff}'
            | '\u{fffe}'
            | '\u{ffff}' => {
                let _ = write!(yaml, "\\u{:04x}", u32::from(character));
            }
            _ => yaml.push(character),
        }
    }
    yaml
}
