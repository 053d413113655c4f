//! A tuple as one record of text, which no value can break out of.

use std::borrow::Cow;

use squall::{Fields, Tuple, Value};

use crate::files::RECORD_FIELD;
use crate::files::format::check_names;
use crate::{FileFormat, SetupError, json};

/// The settings that the sinks have in common, as they were given.
pub(super) struct EncoderSettings {
    pub(super) format: FileFormat,
    pub(super) fields: Option<Vec<String>>,
    pub(super) delimiter: Option<char>,
    pub(super) header: Option<bool>,
    pub(super) escape_formulas: Option<bool>,
}

pub(super) struct Encoder {
    pub(super) format: FileFormat,
    names: Vec<String>,
    selection: Selection,
    delimiter: char,
    header: bool,
    escape_formulas: bool,
}

#[derive(PartialEq)]
enum Selection {
    Fields,
    /// Each tuple is a JSON object with all its fields, even those that other inputs lack.
    WholeTuple,
    /// The names are those of members of the input's one map.
    Members,
    /// The input's one map is the JSON object.
    WholeRecord,
}

impl EncoderSettings {
    pub(super) fn check(self, input: &Fields) -> Result<Encoder, SetupError> {
        let Self { format, fields, delimiter, header, escape_formulas } = self;
        let refuse = |setting, why: &str| Err(SetupError::in_setting(setting, why));
        format.check_delimiter(delimiter)?;
        for (setting, given) in [("header", header), ("escape_formulas", escape_formulas)] {
            if given.is_some() && format != FileFormat::Csv {
                return refuse(setting, "it is only for CSV; set format to csv");
            }
        }
        let selection = match (input.iter().eq([RECORD_FIELD]), &fields, &format) {
            (true, Some(names), _) if names != &[RECORD_FIELD] => Selection::Members,
            (true, None, FileFormat::JsonLines) => Selection::WholeRecord,
            (true, None, FileFormat::Csv) => {
                return refuse(
                    "fields",
                    "the input is one map, so name the members that are the columns",
                );
            }
            (false, None, FileFormat::JsonLines) => Selection::WholeTuple,
            _ => Selection::Fields,
        };
        let names = fields.unwrap_or_else(|| input.clone().into());
        if selection != Selection::WholeTuple {
            check_names("fields", &names)?;
        }
        if selection == Selection::Fields
            && let Some(error) = names.iter().find_map(|name| input.field_index(name).err())
        {
            return refuse("fields", &error.to_string());
        }
        if format == FileFormat::Lines && names.len() > 1 {
            let why = format!(
                "a line is one value, so name one of {names:?}, or set format to json_lines or csv"
            );
            return refuse("fields", &why);
        }
        Ok(Encoder {
            names,
            selection,
            delimiter: delimiter.unwrap_or(','),
            header: format == FileFormat::Csv && header.unwrap_or(true),
            format,
            escape_formulas: escape_formulas.unwrap_or(true),
        })
    }
}

impl Encoder {
    /// What comes before the first record, if anything.
    pub(super) fn header(&self) -> Vec<u8> {
        let mut out = Vec::new();
        if self.header {
            self.write_row(&mut out, &Vec::from_iter(self.names.iter().map(Cow::from)));
            out.push(b'\n');
        }
        out
    }

    /// Appends a record with its line end. An error appends nothing.
    pub(super) fn encode(&self, out: &mut Vec<u8>, tuple: &Tuple) -> Result<(), String> {
        match self.selection {
            Selection::WholeTuple => json::write_tuple(out, tuple)?,
            Selection::Fields => self.write_fields(out, tuple)?,
            Selection::Members | Selection::WholeRecord => self.write_members(out, tuple)?,
        }
        out.push(b'\n');
        Ok(())
    }

    fn write_fields(&self, out: &mut Vec<u8>, tuple: &Tuple) -> Result<(), String> {
        let values = self.names.iter().map(|name| tuple.value(name).map_err(|e| e.to_string()));
        let values = values.collect::<Result<Vec<_>, _>>()?;
        if self.format == FileFormat::JsonLines {
            return json::write_object(out, self.names.iter().map(String::as_str).zip(values));
        }
        let texts = values.into_iter().map(|value| match value.as_str() {
            Some(text) => Ok(text.into()),
            None => text_of(value.to_value()),
        });
        self.write_texts(out, texts)
    }

    fn write_members(&self, out: &mut Vec<u8>, tuple: &Tuple) -> Result<(), String> {
        let record = tuple.value(RECORD_FIELD).map_err(|error| error.to_string())?.to_value();
        let mut members = match record {
            Value::Map(members) => members,
            _ if self.selection == Selection::WholeRecord => return json::write_tuple(out, tuple),
            _ => return Err(format!("field {RECORD_FIELD:?} is not a map")),
        };
        let mut take = |name: &String| members.remove(name).unwrap_or_default();
        if self.format != FileFormat::JsonLines {
            return self.write_texts(out, self.names.iter().map(|name| text_of(take(name))));
        }
        if self.selection == Selection::Members {
            members = self.names.iter().map(|name| (name.clone(), take(name))).collect();
        }
        json::write_value(out, &Value::Map(members))
    }

    fn write_texts<'a>(
        &self,
        out: &mut Vec<u8>,
        texts: impl Iterator<Item = Result<Cow<'a, str>, String>>,
    ) -> Result<(), String> {
        let is_line = self.format == FileFormat::Lines;
        let checked = texts.zip(&self.names).map(|(text, name)| {
            let text = text.and_then(|text| match &*text {
                text if text.contains('\0') => Err("only JSON Lines can carry a NUL".to_owned()),
                text if is_line && text.contains(['\r', '\n']) => {
                    Err("a line cannot carry a line end; write JSON Lines or CSV".to_owned())
                }
                _ => Ok(text),
            });
            text.map_err(|why| format!("field {name:?}: {why}"))
        });
        let texts = checked.collect::<Result<Vec<_>, _>>()?;
        if is_line {
            out.extend_from_slice(texts[0].as_bytes());
        } else {
            self.write_row(out, &texts);
        }
        Ok(())
    }

    fn write_row(&self, out: &mut Vec<u8>, cells: &[Cow<str>]) {
        // Quotes keep a row from passing for an empty one, and every usual delimiter is quoted so
        // that a reader that has to guess is not misled.
        let is_blank = cells.iter().all(|cell| cell.trim().is_empty());
        let is_special = |c| {
            c == self.delimiter
                || matches!(c, '"' | '\r' | '\n' | ',' | ';' | '\t' | '|' | '\u{feff}')
        };
        for (index, cell) in cells.iter().enumerate() {
            if index > 0 {
                out.extend_from_slice(self.delimiter.encode_utf8(&mut [0; 4]).as_bytes());
            }
            let escape = if self.escape_formulas && is_formula(cell) { "'" } else { "" };
            if is_blank || cell.contains(is_special) {
                out.extend_from_slice(
                    format!("\"{escape}{}\"", cell.replace('"', "\"\"")).as_bytes(),
                );
            } else {
                out.extend_from_slice(escape.as_bytes());
                out.extend_from_slice(cell.as_bytes());
            }
        }
    }
}

/// A string as it is, null as nothing, and anything else as JSON.
fn text_of(value: Value) -> Result<Cow<'static, str>, String> {
    match value {
        Value::String(text) => Ok(text.into()),
        Value::Null => Ok("".into()),
        Value::Float(number) if !number.is_finite() => Ok(number.to_string().into()),
        Value::Bytes(_) => Err("text cannot carry bytes; make them text first".to_owned()),
        other => {
            let mut text = Vec::new();
            json::write_value(&mut text, &other)?;
            Ok(String::from_utf8_lossy(&text).into_owned().into())
        }
    }
}

/// Whether a spreadsheet may run this. A number with a sign is only a number.
fn is_formula(text: &str) -> bool {
    let starts_one =
        text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@']);
    starts_one && !text.parse::<f64>().is_ok_and(f64::is_finite)
}
