//! Adds a whole folder to a package.

use std::fs;
use std::path::{Path, PathBuf};

use super::ignore::Ignore;
use super::{PackageBuilder, PackageError, unreadable};

impl PackageBuilder {
    /// Adds what the folder `source` holds under `path`, or at the top if that is empty. Hidden
    /// files, build output, Python environments and what its `.squallignore` names are left out.
    /// A symbolic link is packed as what it leads to.
    pub fn add_folder(&mut self, path: &str, source: &Path) -> Result<(), PackageError> {
        let ignore = Ignore::of(source)?;
        Walk { package: self, under: path, ignore, ancestors: Vec::new() }.folder("", source)
    }
}

struct Walk<'a> {
    package: &'a mut PackageBuilder,
    under: &'a str,
    ignore: Ignore,
    /// The real paths of the folders that the walk is in.
    ancestors: Vec<PathBuf>,
}

impl Walk<'_> {
    fn folder(&mut self, path: &str, source: &Path) -> Result<(), PackageError> {
        let real = source.canonicalize().map_err(|error| unreadable(source, error))?;
        if self.ancestors.iter().any(|ancestor| ancestor.starts_with(&real)) {
            return Err(refusal(source, "is a link to a folder that it is in"));
        }
        self.ancestors.push(real);
        for entry in fs::read_dir(source).map_err(|error| unreadable(source, error))? {
            let entry = entry.map_err(|error| unreadable(source, error))?;
            let (name, source) = (entry.file_name(), entry.path());
            let path = join(path, &name.to_string_lossy());
            if self.ignore.leaves_out(&path, &source) {
                continue;
            }
            if name.to_str().is_none() {
                return Err(refusal(&source, "has a name that is not UTF-8"));
            }
            let metadata = fs::metadata(&source)
                .map_err(|error| refusal(&source, &format!("cannot be read ({error})")))?;
            if metadata.is_dir() {
                self.package.add_empty_folder(&join(self.under, &path))?;
                self.folder(&path, &source)?;
            } else if metadata.is_file() {
                self.package.add_file(&join(self.under, &path), &source)?;
            }
        }
        self.ancestors.pop();
        Ok(())
    }
}

fn join(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.to_owned() } else { format!("{folder}/{name}") }
}

fn refusal(source: &Path, flaw: &str) -> PackageError {
    PackageError(format!("{} {flaw}; remove it, or name it in .squallignore", source.display()))
}
