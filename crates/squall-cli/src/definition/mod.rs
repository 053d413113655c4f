//! A topology's definition: from a YAML file or a streamparse project to a checked [`Topology`].
//!
//! [`load`] is the one way in. It starts no component and leaves the process as it was.
//!
//! | Module | Job |
//! |---|---|
//! | [`files`], [`substitution`] | Give a file's YAML, with its placeholders filled |
//! | [`streamparse`] | Has Python describe a project in Flux's terms |
//! | [`read`] | Reads Flux and the short form, with includes, into the [`model`] |
//! | [`builtins`] | Lists the components that need no code |
//! | [`written_paths`] | Keeps a cluster's output out of its package cache |
//! | [`assemble`] | Checks the graph, and builds it |
//! | [`diagnostics`] | Collects every mistake with its place |

mod assemble;
mod builtins;
mod diagnostics;
mod files;
mod log_bolt;
mod model;
pub mod pystorm_logs;
mod read;
mod streamparse;
mod substitution;
#[cfg(test)]
mod tests;
mod written_paths;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use squall::{Config, Topology};

pub use diagnostics::Diagnostics;
pub use substitution::Substitutions;

use crate::yaml::{self, Problem};

/// What is said about a definition from outside its files.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub substitutions: Substitutions,
    /// In place of the file's.
    pub name: Option<String>,
    /// Over the file's.
    pub config: Config,
    /// Which of a streamparse project's environments to use.
    pub environment: Option<String>,
    /// The interpreter of a streamparse project.
    pub python: Option<PathBuf>,
    pub destination: Destination,
}

/// Where a topology is to run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Destination {
    #[default]
    ThisProcess,
    /// In its own folder, under a launcher, which may give it a place for state.
    LocalWorker,
    /// The same, but in a cached copy of its folder, where nothing that it writes would last.
    Cluster,
}

/// A topology that has passed every check that can be made without running it.
pub struct Loaded {
    pub name: String,
    pub config: Config,
    pub topology: Topology,
    /// An absolute path. Commands run here, and so must the process that runs the topology, since
    /// built-in components take relative paths from the working directory.
    pub folder: PathBuf,
    /// The files that were read: the one named, then its includes or its `config.json`.
    pub files: Vec<PathBuf>,
    /// Those that were used. Loading again with only these gives the same topology.
    pub substitutions: Substitutions,
    /// What each component is, by id: a command, or the key of a built-in one.
    pub descriptions: BTreeMap<String, String>,
    pub warnings: Diagnostics,
}

/// Reads a YAML file, or the `.py` file of a streamparse topology, which it runs.
pub fn load(path: &Path, options: &Options) -> Result<Loaded, Diagnostics> {
    let (mut diagnostics, mut used) = (Diagnostics::default(), Substitutions::default());
    let definition = if path.extension().is_some_and(|extension| extension == "py") {
        streamparse::describe(path, options, &mut diagnostics)
    } else {
        read::with_includes(path, &options.substitutions, &mut used, &mut diagnostics)
    };
    let Some(mut definition) = definition else { return Err(diagnostics) };

    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let name = match (&options.name, &definition.name) {
        (Some(name), _) | (None, Some(model::Located { value: name, .. })) => name.clone(),
        (None, None) => stem.replace(['.', ':', '\\'], "-"),
    };
    definition.name.take_if(|_| options.name.is_some());
    definition.config.retain(|key, _| options.config.get(key).is_none());
    pystorm_logs::forget_missing_folder(&mut definition, &mut diagnostics);
    if options.destination == Destination::Cluster {
        written_paths::refuse_relative(&definition, &mut diagnostics);
    }
    let mut config = model::to_config(&definition.config);
    options.config.iter().for_each(|(key, value)| config.set(key, value.clone()));

    let descriptions = definition.components.iter().map(|c| (c.id.value.clone(), c.describe()));
    let (descriptions, folder) = (descriptions.collect(), definition.folder.clone());
    let mut checked = config.clone();
    if options.destination != Destination::ThisProcess
        && config.get("squall.state.location").is_none()
    {
        checked = checked.with_state_location("the cluster's");
    }
    match assemble::topology(definition, &name, &checked, &mut diagnostics) {
        Some(topology) if diagnostics.error_count() == 0 => Ok(Loaded {
            name,
            config,
            topology,
            folder,
            files: diagnostics.paths(),
            substitutions: used,
            descriptions,
            warnings: diagnostics,
        }),
        _ => Err(diagnostics),
    }
}

/// A config value as it would be read in a file. What is not a YAML value is text.
pub fn config_value(text: &str) -> squall::Value {
    let is_collection = text.starts_with(['[', '{', '"', '\'']);
    let parsed = is_collection.then(|| yaml::parse(text, 0, &mut |scalar| scalar).ok()).flatten();
    let plain =
        || yaml::Node { at: yaml::Location::start_of(0), kind: yaml::Kind::Plain(text.into()) };
    parsed.unwrap_or_else(plain).to_value()
}

/// The absolute path of the folder that holds `file`.
fn folder_of(file: &Path) -> Result<PathBuf, Problem> {
    let folder = file.parent().filter(|parent| !parent.as_os_str().is_empty());
    let folder = folder.unwrap_or(Path::new(".")).canonicalize();
    folder.map_err(|error| Problem::new(format!("cannot find {}: {error}", file.display())))
}
