//! The program behind a shell spout or bolt.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// A program that speaks Storm's multilang protocol. Each task runs one process of it.
///
/// ```
/// use squall::{ShellComponent, TopologyBuilder};
///
/// let split = ShellComponent::new(["python3", "split.py"]).current_dir("resources");
/// let mut builder = TopologyBuilder::new();
/// builder.set_shell_bolt("split", split, 4).output_fields(["word"]).shuffle_grouping("lines");
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ShellComponent {
    argv: Vec<String>,
    #[serde(default)]
    current_dir: Option<PathBuf>,
    #[serde(default)]
    env: BTreeMap<String, String>,
}

impl ShellComponent {
    /// The program and its arguments. No shell reads them.
    pub fn new(argv: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let argv = argv.into_iter().map(Into::into).collect();
        Self { argv, current_dir: None, env: BTreeMap::new() }
    }

    /// The directory that it runs in, and where a program such as `./split` is looked for. The
    /// default is that of this process.
    #[must_use]
    pub fn current_dir(mut self, directory: impl Into<PathBuf>) -> Self {
        self.current_dir = Some(directory.into());
        self
    }

    /// Sets a variable, over those of this process and of `topology.environment`.
    #[must_use]
    pub fn env(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.env.insert(name.into(), value.into());
        self
    }

    /// The program and its arguments.
    pub fn argv(&self) -> &[String] {
        &self.argv
    }

    /// What [`current_dir`](Self::current_dir) set.
    pub fn get_current_dir(&self) -> Option<&Path> {
        self.current_dir.as_deref()
    }

    /// What [`env`](Self::env) set.
    pub fn get_envs(&self) -> &BTreeMap<String, String> {
        &self.env
    }
}

/// The program and its arguments, with spaces between them.
impl fmt::Display for ShellComponent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.argv.join(" "))
    }
}
