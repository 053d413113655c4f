//! What unquoted text means when nothing says which type is wanted.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Meaning {
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Text,
}

/// YAML 1.2's core schema, except that digits stay text where a number would lose some of them:
/// after a leading zero, or past 64 bits.
pub fn meaning(text: &str) -> Meaning {
    let digits = text.strip_prefix(['-', '+']).unwrap_or(text);
    let is_whole = digits.bytes().all(|byte| byte.is_ascii_digit() || byte == b'_');
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Meaning::Null,
        "true" | "True" | "TRUE" => Meaning::Bool(true),
        "false" | "False" | "FALSE" => Meaning::Bool(false),
        _ if is_whole && digits.len() > 1 && digits.starts_with('0') => Meaning::Text,
        _ => match integer(text) {
            Some(integer) => Meaning::Int(integer),
            None if is_whole => Meaning::Text,
            None => float(text).map_or(Meaning::Text, Meaning::Float),
        },
    }
}

/// With the spellings of YAML 1.1, which Flux reads.
pub fn boolean(text: &str) -> Option<bool> {
    match text.to_ascii_lowercase().as_str() {
        "true" | "yes" | "on" => Some(true),
        "false" | "no" | "off" => Some(false),
        _ => None,
    }
}

pub fn integer(text: &str) -> Option<i64> {
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    let (radix, digits) = match unsigned.split_at_checked(2) {
        Some(("0x", digits)) => (16, digits),
        Some(("0o", digits)) => (8, digits),
        _ => (10, unsigned),
    };
    if !digits.starts_with(|first: char| first.is_digit(radix)) {
        return None;
    }
    let size = i128::from_str_radix(&digits.replace('_', ""), radix).ok()?;
    i64::try_from(if text.starts_with('-') { -size } else { size }).ok()
}

pub fn float(text: &str) -> Option<f64> {
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    match unsigned {
        ".inf" | ".Inf" | ".INF" | ".nan" | ".NaN" | ".NAN" => text.replace('.', "").parse().ok(),
        _ => text.parse().ok().filter(|number: &f64| number.is_finite()),
    }
}
