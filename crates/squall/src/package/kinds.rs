//! What goes into each kind of package.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use super::{PackageBuilder, PackageError, Program, check_path, unreadable};

const REQUIREMENTS: &str = "requirements.txt";

impl PackageBuilder {
    /// An executable, or a script with a `#!` line, and the arguments to start it with.
    pub fn executable(file: &Path, args: Vec<String>) -> Result<Self, PackageError> {
        let (_, path) = split(file)?;
        let mut package = Self::new(Program::Executable { path: path.clone(), args });
        package.add_file(&path, file)?;
        Ok(package)
    }

    /// A YAML topology with all that its folder holds, and the values for its placeholders.
    /// A `requirements.txt` beside it names its Python requirements.
    pub fn yaml(
        file: &Path,
        properties: &[PathBuf],
        substitutions: BTreeMap<String, String>,
    ) -> Result<Self, PackageError> {
        Self::yaml_including(file, &[], properties, substitutions)
    }

    /// The same, with files that it includes. Each keeps its place relative to the YAML file, so the
    /// package may start above that one's folder.
    pub fn yaml_including(
        file: &Path,
        includes: &[PathBuf],
        properties: &[PathBuf],
        substitutions: BTreeMap<String, String>,
    ) -> Result<Self, PackageError> {
        let (folder, name) = split(file)?;
        let places = includes.iter().map(|include| place_of(include, file, &folder));
        let places = places.collect::<Result<Vec<_>, _>>()?;
        let holds_all = |root: &&Path| places.iter().all(|place| place.starts_with(root));
        let root = folder.ancestors().find(holds_all).unwrap_or(&folder);
        let within =
            |place: &Path| place.strip_prefix(root).unwrap_or(place).to_string_lossy().into_owned();
        let path = within(&folder.join(name));
        let names: Vec<_> =
            (0..properties.len()).map(|n| format!(".squall/{n}.properties")).collect();
        let mut package = Self::new(Program::Yaml {
            path: path.clone(),
            properties: names.clone(),
            substitutions,
        });
        package.add_file(&path, file)?;
        package.add_folder(&within(&folder), &folder)?;
        for (include, place) in includes.iter().zip(&places) {
            package.add_file(&within(place), include)?;
        }
        // As in Flux, an include may also be named from the working directory.
        for include in includes {
            let path = include.to_str().map(|path| path.trim_start_matches("./"));
            if let Some(path) = path.filter(|p| check_path(p).is_ok() && !package.has_file(p)) {
                package.add_file(path, include)?;
            }
        }
        names.iter().zip(properties).try_for_each(|(name, file)| package.add_file(name, file))?;
        let requirements = within(&folder.join(REQUIREMENTS));
        if package.has_file(&requirements) {
            package.require_python_file(requirements);
        }
        Ok(package)
    }

    /// The streamparse project that `file`, such as `topologies/NAME.py`, is part of. It requires
    /// streamparse, and what `virtualenvs/NAME.txt` names.
    pub fn streamparse(file: &Path, environment: Option<String>) -> Result<Self, PackageError> {
        let (folder, name) = split(file)?;
        let root = folder.ancestors().find(|folder| folder.join("config.json").is_file());
        let root = root.ok_or_else(|| {
            let file = file.display();
            PackageError(format!(
                "{file} is not in a streamparse project: no config.json is above it"
            ))
        })?;
        let within = folder.strip_prefix(root).unwrap_or(&folder).join(&name);
        let path = within.to_string_lossy().into_owned();
        let mut package = Self::new(Program::Streamparse { path: path.clone(), environment });
        package.add_file(&path, file)?;
        package.add_folder("", root)?;
        package.require_python_package("streamparse");

        let specs = requirements_folder(&root.join("config.json"))?;
        let requirements = format!("{specs}/{}.txt", name.strip_suffix(".py").unwrap_or(&name));
        if package.has_file(&requirements) {
            package.require_python_file(requirements);
        }
        Ok(package)
    }
}

fn requirements_folder(config: &Path) -> Result<String, PackageError> {
    let bytes = std::fs::read(config).map_err(|error| unreadable(config, error))?;
    let json: serde_json::Value =
        serde_json::from_slice(&bytes).map_err(|error| unreadable(config, error))?;
    let folder = json["virtualenv_specs"].as_str().unwrap_or("virtualenvs");
    Ok(folder.trim_start_matches("./").trim_end_matches('/').to_owned())
}

/// Where an include is if its path is followed from `main`'s real `folder` as if it had no links,
/// which a package has not.
fn place_of(include: &Path, main: &Path, folder: &Path) -> Result<PathBuf, PackageError> {
    let from_main = main.parent().and_then(|parent| include.strip_prefix(parent).ok());
    let Some(from_main) = from_main.filter(|path| path.is_relative()) else {
        return split(include).map(|(folder, name)| folder.join(name));
    };
    Ok(from_main.components().fold(folder.to_owned(), |mut place, part| {
        match part {
            Component::ParentDir => drop(place.pop()),
            Component::Normal(name) => place.push(name),
            _ => {}
        }
        place
    }))
}

/// A file's real folder, and its name.
fn split(file: &Path) -> Result<(PathBuf, String), PackageError> {
    std::fs::metadata(file).map_err(|error| unreadable(file, error))?;
    let name = file.file_name().and_then(|name| name.to_str());
    let name = name.ok_or_else(|| unreadable(file, "it is not a file with a name in UTF-8"))?;
    let folder = file.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
    Ok((folder.canonicalize().map_err(|error| unreadable(file, error))?, name.to_owned()))
}
