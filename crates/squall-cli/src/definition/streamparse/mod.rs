//! A streamparse project, described by Python in Flux's terms.

mod interpreter;

use std::path::Path;

use serde::Deserialize;

use super::files::TextFile;
use super::model::Definition;
use super::read::{Objects, document};
use super::{Diagnostics, Options, folder_of};
use crate::yaml::{self, Kind, Location, Node, Problem};

const TOPOLOGY_FILE: usize = 0;

/// What `describe.py` prints, beside the topology under `flux`.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Description {
    /// The interpreter has no streamparse.
    missing: bool,
    error: Option<Remark>,
    warnings: Vec<Remark>,
    config_file: Option<String>,
}

#[derive(Deserialize)]
struct Remark {
    message: String,
    file: Option<String>,
    place: Option<Place>,
}

/// Line, column and width.
#[derive(Clone, Copy, Deserialize)]
struct Place(usize, usize, usize);

impl Place {
    fn in_file(self, file: usize) -> Location {
        Location { file, line: self.0, column: self.1, width: self.2 }
    }
}

pub fn describe(
    path: &Path,
    options: &Options,
    diagnostics: &mut Diagnostics,
) -> Option<Definition> {
    let file = diagnostics.keep(TextFile::read(path).map_err(Problem::new))?;
    diagnostics.add_file(file);
    let topologies = diagnostics.keep(folder_of(path))?;
    let project = topologies.parent().unwrap_or(&topologies);
    let (description, root) = diagnostics.keep(ask_python(path, project, options))?;

    if let Some(Ok(file)) = description.config_file.map(|path| TextFile::read(Path::new(&path))) {
        diagnostics.add_file(file);
    }
    for warning in description.warnings {
        let warning = locate(warning, diagnostics);
        diagnostics.warn(warning);
    }
    if let Some(error) = description.error {
        let error = locate(error, diagnostics);
        return diagnostics.keep(Err(error));
    }
    let mut flux = root.get("flux")?.clone();
    place_in_python(&mut flux, Location::start_of(TOPOLOGY_FILE));
    let sources = project.join("src");
    let folder = if sources.is_dir() { sources } else { project.to_owned() };
    Some(Definition { folder, ..document(&flux, &Objects::default(), diagnostics) })
}

/// Tries each interpreter until one has streamparse.
fn ask_python(
    path: &Path,
    project: &Path,
    options: &Options,
) -> Result<(Description, Node), Problem> {
    let candidates = interpreter::candidates(project, options.python.as_deref());
    for python in &candidates {
        let json = interpreter::describe(python, path, options.environment.as_deref())
            .map_err(Problem::new)?;
        let unreadable = |problem| {
            Problem::new(format!(
                "{} gave a description that cannot be read: {problem}",
                python.display()
            ))
        };
        let root = yaml::parse(&json, TOPOLOGY_FILE, &mut |scalar| scalar).map_err(unreadable)?;
        match root.read::<Description>().map_err(unreadable)? {
            Description { missing: true, .. } => {}
            Description { error: None, .. } if root.get("flux").is_none() => {
                return Err(unreadable(Problem::new("it has no topology")));
            }
            description => return Ok((description, root)),
        }
    }
    let tried = Vec::from_iter(candidates.iter().map(|python| python.display().to_string()));
    let found = match tried.as_slice() {
        [] => "there is no python3 on the PATH".to_owned(),
        tried => format!("streamparse is not installed for {}", tried.join(", nor for ")),
    };
    let venv = project.join(".venv");
    Err(Problem::new(format!(
        "a .py file is read as a streamparse topology, but {found}; activate its virtualenv, pass \
         --python, or run: python3 -m venv {0} && {0}/bin/pip install streamparse",
        venv.display()
    )))
}

fn locate(remark: Remark, diagnostics: &mut Diagnostics) -> Problem {
    let file = match &remark.file {
        None => Some(TOPOLOGY_FILE),
        Some(path) => TextFile::read(Path::new(path)).ok().map(|file| diagnostics.add_file(file)),
    };
    let at = remark.place.zip(file).map(|(place, file)| place.in_file(file));
    Problem { at, message: remark.message }
}

/// Nobody sees the description, so each part of it takes the place of the Python that it came
/// from, which the nearest `x-place` gives.
fn place_in_python(node: &mut Node, around: Location) {
    let own = node.get("x-place").and_then(|place| place.read::<Place>().ok());
    node.at = own.map_or(around, |place| place.in_file(TOPOLOGY_FILE));
    match &mut node.kind {
        Kind::Plain(_) | Kind::Quoted(_) => {}
        Kind::List(items) => items.iter_mut().for_each(|item| place_in_python(item, node.at)),
        Kind::Map(entries) => {
            entries.retain(|entry| entry.key != "x-place");
            for entry in entries {
                entry.at = node.at;
                place_in_python(&mut entry.value, node.at);
            }
        }
    }
}
