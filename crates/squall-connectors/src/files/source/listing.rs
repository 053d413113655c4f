//! The files that match, as they are now.

use std::collections::HashSet;
use std::fs::{self, Metadata};
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use glob::{MatchOptions, Pattern};
use serde::{Deserialize, Serialize};

use crate::files::format::without_rotation;

/// The device and the inode.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct FileId(u64, u64);

/// Changes whenever a file is written to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Stamp {
    modified: (i64, i64),
    pub(super) bytes: u64,
}

#[derive(Clone)]
pub(super) struct Found {
    pub(super) path: String,
    pub(super) file: FileId,
    pub(super) stamp: Stamp,
}

#[derive(Default)]
pub(super) struct Listing {
    /// By name, except that the rotations of one file come oldest first.
    pub(super) files: Vec<Found>,
    /// Paths and folders that are missing or cannot be read.
    pub(super) problems: Vec<String>,
    /// The globs that match nothing.
    pub(super) unmatched: Vec<String>,
}

pub(super) struct Patterns(Vec<String>);

impl FileId {
    pub(super) fn of(metadata: &Metadata) -> Self {
        Self(metadata.dev(), metadata.ino())
    }
}

impl Stamp {
    pub(super) fn of(metadata: &Metadata) -> Self {
        Self { modified: (metadata.mtime(), metadata.mtime_nsec()), bytes: metadata.len() }
    }
}

impl Found {
    fn new(path: &Path, metadata: &Metadata) -> Self {
        let path = path.to_string_lossy().into_owned();
        Self { path, file: FileId::of(metadata), stamp: Stamp::of(metadata) }
    }

    /// The files in the folder of `path`, where rotation leaves what it has renamed.
    pub(super) fn beside(path: &str) -> Vec<Self> {
        let folder = Path::new(path).parent().unwrap_or(Path::new(""));
        let entries = fs::read_dir(Path::new(".").join(folder)).into_iter().flatten().flatten();
        let paths = entries.map(|entry| folder.join(entry.file_name()));
        paths
            .filter_map(|path| {
                Some(Self::new(&path, &path.metadata().ok().filter(Metadata::is_file)?))
            })
            .collect()
    }
}

impl Patterns {
    pub(super) fn new(patterns: &[String]) -> Result<Self, String> {
        if patterns.is_empty() || patterns.iter().any(String::is_empty) {
            return Err("name a file or a glob".to_owned());
        }
        for pattern in patterns {
            Pattern::new(pattern)
                .map_err(|error| format!("{pattern:?} is not a glob: {}", error.msg))?;
        }
        Ok(Self(patterns.to_vec()))
    }

    /// Leaves out `position_file`, which a glob may well match.
    pub(super) fn list(&self, position_file: Option<&Path>) -> Listing {
        let mut listing = Listing::default();
        for pattern in &self.0 {
            let start = listing.files.len();
            listing.add(pattern);
            listing.files[start..].sort_by(|a, b| {
                (without_rotation(&a.path), a.stamp).cmp(&(without_rotation(&b.path), b.stamp))
            });
        }
        let own = position_file.and_then(|path| path.metadata().ok());
        let mut seen: HashSet<FileId> = own.iter().map(FileId::of).collect();
        listing.files.retain(|found| seen.insert(found.file));
        listing
    }
}

impl Listing {
    fn add(&mut self, pattern: &str) {
        let is_glob = |text: &str| text.contains(['*', '?', '[']);
        let problem = match fs::metadata(pattern) {
            Ok(metadata) if metadata.is_file() => {
                return self.files.push(Found::new(Path::new(pattern), &metadata));
            }
            Ok(metadata) if metadata.is_dir() => {
                let all = Path::new(pattern).join("*");
                format!("{pattern} is a directory; name the files in it, as in {}", all.display())
            }
            Ok(_) => format!("{pattern} is a pipe or a device; read it as standard input"),
            Err(error) if !is_glob(pattern) => format!("cannot read {pattern}: {error}"),
            Err(_) => {
                let fixed =
                    Path::new(pattern).iter().take_while(|part| !is_glob(&part.to_string_lossy()));
                let folder: PathBuf = fixed.collect();
                match fs::metadata(Path::new(".").join(&folder)) {
                    Ok(_) => return self.add_matches(pattern),
                    Err(error) => format!(
                        "no file matches {pattern}: cannot read {}: {error}",
                        folder.display()
                    ),
                }
            }
        };
        self.problems.push(problem);
    }

    fn add_matches(&mut self, pattern: &str) {
        // The crate's own rule for hidden files panics at a name that is not UTF-8.
        let is_hidden = |path: &Path| {
            path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
        };
        let (before, wants_hidden) = (self.files.len(), is_hidden(Path::new(pattern)));
        for entry in glob::glob_with(pattern, MatchOptions::new()).into_iter().flatten() {
            let (path, metadata) = match entry {
                Ok(path) if is_hidden(&path) && !wants_hidden => continue,
                Ok(path) => (path.clone(), path.metadata()),
                Err(error) => (error.path().to_owned(), Err(error.into())),
            };
            match metadata {
                Ok(metadata) if metadata.is_file() => self.files.push(Found::new(&path, &metadata)),
                Err(error) if error.kind() != ErrorKind::NotFound => {
                    self.problems.push(format!("cannot read {}: {error}", path.display()));
                }
                _ => {}
            }
        }
        if self.files.len() == before {
            self.unmatched.push(format!("no file matches {pattern}"));
        }
    }
}
