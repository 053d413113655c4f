//! Virtual environments for packages that name Python requirements, one for each set of them.
//!
//! An environment cannot be moved once it is made. So it is built where it will stay, and counts as
//! there only when its inventory, which is written last, is.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::{Duration, Instant};

use squall::internal::{PackageError, PythonRequirements, Secret};

use super::inventory::Inventory;
use super::shelf::{Hold, Shelf, remove};
use super::{CachedPackage, Progress, checksum_of, file_error};
use crate::child::{self, Group, Output};

const MAX_REQUIREMENTS_BYTES: u64 = 4 << 20;

/// A folder of environments. Any number of threads may use it, but only one process.
pub struct PythonEnvironments {
    shelf: Shelf,
    interpreter: PathBuf,
    time_limit: Duration,
    token: Option<Secret>,
}

/// An environment, which is not collected while this exists.
#[derive(Clone, Debug)]
pub struct PythonEnvironment(Arc<Hold>);

impl PythonEnvironment {
    /// Its folder.
    pub fn folder(&self) -> &Path {
        &self.0.folder
    }

    /// Does for `command` what `bin/activate` does for a shell.
    pub fn activate(&self, command: &mut Command) {
        put_first_on_path(&self.folder().join("bin"), command);
        command.env("VIRTUAL_ENV", self.folder()).env_remove("PYTHONHOME");
    }
}

/// Lets `command` find the program for whose sake no environment was built.
pub(crate) fn use_installed(requirements: &PythonRequirements, command: &mut Command) {
    let program = requirements.unless_installed.as_deref().map(Path::new);
    if let Some(folder) = program.and_then(Path::parent).filter(|folder| folder.is_absolute()) {
        put_first_on_path(folder, command);
    }
}

/// An absolute path is the same whatever folder it is joined to.
fn is_installed(program: &str) -> bool {
    std::env::split_paths(&own_path()).any(|folder| folder.join(program).is_file())
}

fn put_first_on_path(folder: &Path, command: &mut Command) {
    let mut path = OsString::from(folder);
    path.push(":");
    path.push(own_path());
    command.env("PATH", path);
}

fn own_path() -> OsString {
    std::env::var_os("PATH").unwrap_or_else(|| "/usr/bin:/bin".into())
}

impl PythonEnvironments {
    /// `interpreter` makes them, each within `time_limit`. Installers do not get to see `token`.
    pub fn new(
        folder: &Path,
        interpreter: &Path,
        time_limit: Duration,
        token: Option<Secret>,
    ) -> Self {
        Self { shelf: Shelf::new(folder), interpreter: interpreter.to_owned(), time_limit, token }
    }

    /// The environment that `package` asks for, if any. It is built only if it is not here and whole.
    pub fn provide(
        &self,
        package: &CachedPackage,
        progress: &Progress,
    ) -> Result<Option<PythonEnvironment>, PackageError> {
        let Some(requirements) = &package.manifest.python else { return Ok(None) };
        if requirements.unless_installed.as_deref().is_some_and(is_installed) {
            return Ok(None);
        }
        let hold = self.shelf.hold(&self.hash(package, requirements)?)?;
        let (turn, folder) = (hold.turn(progress)?, &hold.folder);
        let inventory = Inventory::load(folder);
        let damaged = inventory.as_ref().and_then(|inventory| inventory.damaged(folder).next());
        if let Some(path) = damaged {
            progress
                .note(&format!("the Python environment's {path} is damaged; building it again"));
        }
        if inventory.is_none() || damaged.is_some() {
            (progress.doing)("installing its Python requirements");
            remove(folder);
            self.build(folder, package, requirements, progress).inspect_err(|_| remove(folder))?;
        }
        drop(turn);
        Ok(Some(PythonEnvironment(hold)))
    }

    /// Removes the environments that are not in use, but for the four that were used last.
    pub fn collect(&self) {
        self.shelf.collect();
    }

    fn hash(
        &self,
        package: &CachedPackage,
        wanted: &PythonRequirements,
    ) -> Result<String, PackageError> {
        let mut text = wanted.packages.join("\n");
        if let Some(path) = wanted.file.as_ref().map(|file| package.files().join(file)) {
            if path.metadata().is_ok_and(|metadata| metadata.len() > MAX_REQUIREMENTS_BYTES) {
                return Err(PackageError("the requirements file is larger than 4 MiB".to_owned()));
            }
            let bytes = std::fs::read(&path).map_err(|error| file_error("read", &path, error))?;
            text.extend(["\n", &String::from_utf8_lossy(&bytes)]);
        }
        let files = if text.lines().all(is_self_contained) { "" } else { &package.checksum };
        // The folder counts because the environment's scripts have it in their first lines.
        let parts = format!("{:?}", (&self.interpreter, self.shelf.folder(), files, text));
        // Short, since such a line has a limit.
        Ok(checksum_of(parts.as_bytes())[..24].to_owned())
    }

    fn build(
        &self,
        folder: &Path,
        package: &CachedPackage,
        wanted: &PythonRequirements,
        progress: &Progress,
    ) -> Result<(), PackageError> {
        let began = Instant::now();
        let mut venv = Command::new(&self.interpreter);
        venv.args(["-I", "-m", "venv"]).arg(folder);
        self.run(venv, began, progress).map_err(|why| {
            let python = self.interpreter.display();
            let need = "the package needs Python 3 with venv and pip on every supervisor";
            PackageError(format!("{need}, but `{python} -m venv` {why}"))
        })?;
        if wanted.file.is_some() || !wanted.packages.is_empty() {
            let mut pip = Command::new(folder.join("bin/python"));
            pip.args(["-I", "-u", "-m", "pip", "install", "--no-input", "--progress-bar=off"]);
            pip.arg("--disable-pip-version-check").current_dir(package.files());
            pip.args(wanted.file.iter().map(|file| format!("--requirement={file}")));
            pip.arg("--").args(&wanted.packages);
            self.run(pip, began, progress).map_err(|why| {
                PackageError(format!("cannot install the Python requirements: pip {why}"))
            })?;
        }
        Inventory::take(folder).map_err(|error| file_error("read", folder, error))?.save(folder)
    }

    fn run(&self, mut command: Command, began: Instant, progress: &Progress) -> Result<(), String> {
        child::withhold(&mut command, self.token.as_ref());
        let unstarted = |error| format!("cannot be started: {error}");
        let mut group = Group::around(&mut command).map_err(unstarted)?;
        let output =
            Output::capture(&mut command, progress.log.clone(), || ()).map_err(unstarted)?;
        let mut child = command.spawn().map_err(unstarted)?;
        drop(command);
        group.admit(&child);
        let failure = loop {
            match child.try_wait() {
                Ok(Some(status)) if status.success() => return Ok(()),
                Ok(Some(status)) => break child::ending(status),
                Err(error) => break format!("was lost: {error}"),
                Ok(None) if (progress.is_cancelled)() => break "was no longer wanted".to_owned(),
                Ok(None) if began.elapsed() > self.time_limit => {
                    break format!("did not finish within {:?}", self.time_limit);
                }
                Ok(None) => std::thread::sleep(Duration::from_millis(20)),
            }
        };
        group.kill();
        let _ = child.kill().and_then(|()| child.wait());
        Err(failure + &output.last_words())
    }
}

/// Whether a line of requirements surely means the same whatever other files the package has.
fn is_self_contained(line: &str) -> bool {
    let line = line.split('#').next().unwrap_or_default().trim().trim_end_matches('\\');
    let is_archive = [".whl", ".zip", ".tar", ".tgz"].iter().any(|ending| line.contains(ending));
    let is_name = line.starts_with(|c: char| c.is_ascii_alphanumeric())
        && !is_archive
        && !line.contains(['/', '@', '\0']);
    is_name || line.is_empty() || line.starts_with("--hash")
}

#[cfg(test)]
mod tests {
    use super::is_self_contained;

    #[test]
    fn only_lines_that_name_no_file_let_packages_share_an_environment() {
        let shared = [
            "",
            "# see a/b",
            "pystorm==3.1.4 \\",
            "  --hash=sha256:00",
            "a[b]>=1; python_version<'4'",
        ];
        assert_eq!(shared.map(is_self_contained), [true; 5]);
        let own = [
            "-r base.txt",
            "-e .",
            ".",
            "vendor/a",
            "a-1.whl",
            "a @ file:a",
            "--find-links wheels",
        ];
        assert_eq!(own.map(is_self_contained), [false; 7]);
    }
}
