//! Taking fields out of text with a regular expression.

use regex::{CaptureLocations, Regex};
use serde::{Deserialize, Deserializer};
use squall::{BoltDeclarer, Fields, TopologyBuilder, Tuple};

use super::{Output, Shape, Stop, Transform, in_field, text_in};
use crate::settings::{ShortForm, short_or_long, text_field};
use crate::{SetupError, Step};

/// Adds a field for each named group of a regular expression: its text in the first match, or null
/// if it took no part. In a topology file: `regex: '(?<user>\w+)@(?<host>\S+)'`.
///
/// Matching takes time in proportion to the text, whatever the text is.
#[derive(Clone, Debug)]
#[must_use]
pub struct Extract(Settings);

/// What an [`Extract`] does with a record that does not match.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Unmatched {
    /// It becomes a dead letter.
    #[default]
    DeadLetter,
    /// It is acked, and goes no further.
    Drop,
    /// It is passed on, with null for every group.
    Keep,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Settings {
    pattern: String,
    field: Option<String>,
    #[serde(default)]
    unmatched: Unmatched,
}

impl Extract {
    /// `pattern` has the syntax of the `regex` crate.
    pub fn new(pattern: impl Into<String>) -> Self {
        Self(Settings { pattern: pattern.into(), field: None, unmatched: Unmatched::default() })
    }

    /// The field to search. The default is the only one, or else `line` or `value`.
    pub fn field(self, field: impl Into<String>) -> Self {
        Self(Settings { field: Some(field.into()), ..self.0 })
    }

    /// What to do with a record that does not match.
    pub fn unmatched(self, unmatched: Unmatched) -> Self {
        Self(Settings { unmatched, ..self.0 })
    }
}

impl ShortForm for Settings {
    const EXPECTED: &str = "a pattern, or a map of pattern, field and unmatched";

    fn from_text(pattern: &str) -> Self {
        Extract::new(pattern).0
    }
}

impl<'de> Deserialize<'de> for Extract {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        short_or_long(from).map(Self)
    }
}

impl Step for Extract {
    fn declare<'b>(
        self,
        builder: &'b mut TopologyBuilder,
        id: &str,
        parallelism: usize,
        input: &Fields,
    ) -> Result<BoltDeclarer<'b>, SetupError> {
        let Settings { pattern, field, unmatched } = self.0;
        let (field, pattern) = (text_field(field.as_deref(), input)?, compile(&pattern)?);
        let groups: Vec<_> =
            pattern.capture_names().enumerate().filter_map(|(at, name)| name.map(|_| at)).collect();
        if groups.is_empty() && (pattern.captures_len() > 1 || unmatched == Unmatched::Keep) {
            let why = "it has no named group, so it adds no field; write one as (?<name>...)";
            return Err(SetupError::in_setting("pattern", why));
        }
        let shape = Shape::new(input, pattern.capture_names().flatten());
        let found = pattern.capture_locations();
        let extracting = Extracting { field, pattern, groups, found, unmatched };
        Ok(super::declare(builder, id, parallelism, shape, extracting))
    }
}

pub(super) fn compile(pattern: &str) -> Result<Regex, SetupError> {
    Regex::new(pattern).map_err(|error| SetupError::in_setting("pattern", error.to_string()))
}

#[derive(Clone)]
struct Extracting {
    field: String,
    pattern: Regex,
    /// The numbers of the named groups.
    groups: Vec<usize>,
    found: CaptureLocations,
    unmatched: Unmatched,
}

impl Transform for Extracting {
    fn apply(&mut self, input: &Tuple, out: &mut Output) -> Result<(), Stop> {
        let text = match input.value(&self.field)?.is_null() {
            true => None,
            false => Some(text_in(input, &self.field)?),
        };
        let matched =
            text.filter(|text| self.pattern.captures_read(&mut self.found, text).is_some());
        match (matched, self.unmatched) {
            (None, Unmatched::Drop) => Ok(()),
            (None, Unmatched::DeadLetter) => {
                let why =
                    "the pattern does not match; to allow that, set unmatched to drop or keep";
                Err(in_field(&self.field, why).into())
            }
            _ => {
                let group = |group: &usize| {
                    let (start, end) = self.found.get(*group)?;
                    matched?.get(start..end)
                };
                Ok(out.emit(&self.groups.iter().map(group).collect::<Vec<_>>())?)
            }
        }
    }
}
