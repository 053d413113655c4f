//! What a source reads, and the fields that it emits.

use encoding_rs::Encoding;

use crate::files::RECORD_FIELD;
use crate::files::format::check_names;
use crate::{FileFormat, SetupError, text};

/// The settings that the sources have in common, as they were given.
pub(in crate::files) struct ShapeSettings {
    pub format: FileFormat,
    pub fields: Option<Vec<String>>,
    pub encoding: Option<String>,
    pub delimiter: Option<char>,
    pub header: Option<bool>,
    pub path_field: Option<String>,
    pub line_number_field: Option<String>,
}

/// The same, checked.
pub(in crate::files) struct Shape {
    pub output: Vec<String>,
    pub(super) format: FileFormat,
    pub(super) fields: Option<Vec<String>>,
    pub(super) encoding: Option<&'static Encoding>,
    pub(super) delimiter: Option<char>,
    pub(super) header: bool,
    pub(super) with_path: bool,
    pub(super) with_line_number: bool,
}

impl ShapeSettings {
    pub fn check(self) -> Result<Shape, SetupError> {
        let Self { format, fields, delimiter, header, .. } = self;
        let refuse = |setting, why: &str| Err(SetupError::in_setting(setting, why));
        format.check_delimiter(delimiter)?;
        let mut output = match (&fields, &format) {
            (Some(names), FileFormat::Lines) if names.len() > 1 => {
                return refuse("fields", "a line is one value; set format to csv or json_lines");
            }
            (Some(names), _) => names.clone(),
            (None, FileFormat::Lines) => vec!["line".to_owned()],
            (None, _) => vec![RECORD_FIELD.to_owned()],
        };
        check_names("fields", &output)?;
        for (setting, name) in
            [("path_field", &self.path_field), ("line_number_field", &self.line_number_field)]
        {
            output.extend(name.clone());
            check_names(setting, &output)?;
        }
        if header.is_some() && format != FileFormat::Csv {
            return refuse("header", "only CSV has one; set format to csv");
        }
        if header == Some(false) && fields.is_none() {
            return refuse("header", "without a header, fields must name the columns in order");
        }
        let encoding = self.encoding.as_deref().map(text::encoding_for_label).transpose();
        Ok(Shape {
            output,
            format,
            fields,
            encoding: encoding.map_err(|why| SetupError::in_setting("encoding", why))?,
            delimiter,
            header: header.unwrap_or(true),
            with_path: self.path_field.is_some(),
            with_line_number: self.line_number_field.is_some(),
        })
    }
}
