//! The formats, and the settings that sources and sinks check alike.

use serde::Deserialize;

use crate::SetupError;

/// How records are written as text.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FileFormat {
    /// Each line is a record of one value.
    #[serde(alias = "text")]
    Lines,
    /// Each line is a JSON object.
    #[serde(alias = "jsonl", alias = "ndjson", alias = "json")]
    JsonLines,
    /// Rows with delimiters and quotes, as in RFC 4180.
    Csv,
}

impl FileFormat {
    /// The format that a path's or a pattern's extension stands for.
    pub(super) fn of_path(path: &str) -> Self {
        match extension(path).as_str() {
            "jsonl" | "ndjson" | "json" => Self::JsonLines,
            "csv" | "tsv" => Self::Csv,
            _ => Self::Lines,
        }
    }

    pub(super) fn check_delimiter(&self, delimiter: Option<char>) -> Result<(), SetupError> {
        let why = match delimiter {
            Some(_) if *self != Self::Csv => "only CSV has one; set format to csv",
            Some('"' | '\r' | '\n' | '\0') => "it cannot be a quote, a line end or a NUL",
            _ => return Ok(()),
        };
        Err(SetupError::in_setting("delimiter", why))
    }
}

/// The extension in lower case, whatever rotation or compression has added after it.
pub(super) fn extension(path: &str) -> String {
    let path = path.to_lowercase();
    let base = without_rotation(path.trim_end_matches(['*', '?', '.']));
    base.rsplit_once('.').map_or("", |(_, extension)| extension).to_owned()
}

/// `app.log` for `app.log.2.gz` and for `app.log-20250131`.
pub(super) fn without_rotation(path: &str) -> &str {
    let path = path.strip_suffix(".gz").unwrap_or(path);
    path.trim_end_matches(|c: char| c.is_ascii_digit() || ".-_".contains(c))
}

pub(super) fn check_names(setting: &str, names: &[String]) -> Result<(), SetupError> {
    let repeated = names.iter().enumerate().find(|(at, name)| names[..*at].contains(name));
    match repeated {
        Some((_, name)) => Err(SetupError::in_setting(setting, format!("{name:?} is named twice"))),
        None if names.is_empty() => Err(SetupError::in_setting(setting, "name at least one")),
        None => Ok(()),
    }
}
