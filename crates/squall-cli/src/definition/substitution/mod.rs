//! The values that fill `${placeholders}`.

mod placeholders;
mod properties;

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

pub(super) use placeholders::parse_filled;

use super::Diagnostics;
use super::files::{self, TextFile};
use crate::yaml::Problem;

const ENVIRONMENT_PREFIX: &str = "ENV-";

/// Values by key. A later value replaces an earlier one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Substitutions(BTreeMap<String, Substitute>);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Substitute {
    text: String,
    /// Flux pastes a property into the YAML, so its users write quotes that are not part of it.
    is_property: bool,
}

impl Substitutions {
    pub fn set(&mut self, key: impl Into<String>, value: impl Into<String>) {
        self.0.insert(key.into(), Substitute { text: value.into(), is_property: false });
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    /// Adds each variable of this process as `ENV-NAME`.
    pub fn add_environment(&mut self) {
        for (name, value) in std::env::vars_os() {
            if let (Some(name), Some(value)) = (name.to_str(), value.to_str()) {
                self.set(format!("{ENVIRONMENT_PREFIX}{name}"), value);
            }
        }
    }

    /// Adds what a Java properties file holds.
    pub fn add_properties(&mut self, path: &Path) -> Result<(), Diagnostics> {
        let bytes = files::read_bytes(path).map_err(Problem::new)?;
        let mut file = TextFile::decode(path, &bytes);
        if file.is_malformed {
            // Java's own encoding for these files.
            file = TextFile::decode(path, encoding_rs::mem::decode_latin1(&bytes).as_bytes());
        }
        let properties = properties::parse(&file.text).map_err(|problem| {
            let mut diagnostics = Diagnostics::from(problem);
            diagnostics.add_file(file);
            diagnostics
        })?;
        for (key, text) in properties {
            self.0.insert(key, Substitute { text, is_property: true });
        }
        Ok(())
    }
}
