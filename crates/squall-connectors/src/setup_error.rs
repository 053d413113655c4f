//! What is wrong with a connector's settings.

use std::fmt;

/// A mistake in a connector's settings, found before anything runs.
#[derive(Clone, PartialEq, Eq)]
pub struct SetupError {
    component: Option<String>,
    setting: Option<String>,
    message: String,
}

impl SetupError {
    /// A mistake in the settings as a whole.
    pub fn new(message: impl Into<String>) -> Self {
        Self { component: None, setting: None, message: message.into() }
    }

    /// A mistake in one setting, named by its key in a topology file. Dots lead to a nested one,
    /// as in `fields.total`.
    pub fn in_setting(setting: impl Into<String>, message: impl Into<String>) -> Self {
        Self { setting: Some(setting.into()), ..Self::new(message) }
    }

    /// The setting at fault, if it is one alone.
    pub fn setting(&self) -> Option<&str> {
        self.setting.as_deref()
    }

    /// What is wrong, without the component and the setting.
    pub fn message(&self) -> &str {
        &self.message
    }

    pub(crate) fn in_component(self, id: &str) -> Self {
        Self { component: Some(id.to_owned()), ..self }
    }
}

impl fmt::Display for SetupError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.component.iter().try_for_each(|id| write!(f, "{id:?}: "))?;
        self.setting.iter().try_for_each(|setting| write!(f, "{setting}: "))?;
        f.write_str(&self.message)
    }
}

// `main` and `unwrap` print the debug form, so it is the readable one too.
impl fmt::Debug for SetupError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for SetupError {}
