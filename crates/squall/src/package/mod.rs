//! Packages: what a topology is shipped to a cluster as.
//!
//! A package is a zip file with a [`Manifest`] at [`MANIFEST_ENTRY`], and the topology's files
//! under [`FILES_FOLDER`], which becomes its workers' current directory. This module packs them.
//! Unpacking is the cluster's.

mod builder;
mod folder;
mod ignore;
mod kinds;
mod manifest;

use std::fmt;

pub use builder::PackageBuilder;
pub use manifest::{Manifest, Program, PythonRequirements, check_path};

/// The name of the manifest in the zip file.
pub const MANIFEST_ENTRY: &str = "squall-package.json";
/// What the names of all other entries start with.
pub const FILES_FOLDER: &str = "files/";
/// A file that marks a daemon's data directory, which no package takes in.
pub const DATA_MARK: &str = ".squall-data";
/// The most that a package may hold, packed or unpacked.
pub const MAX_PACKAGE_BYTES: u64 = 1 << 30;
/// The most files and folders that a package may hold.
pub const MAX_PACKAGE_ENTRIES: usize = 60_000;
/// The most that a manifest may take.
pub const MAX_MANIFEST_BYTES: usize = 1 << 20;

/// Why a package cannot be made or used, in words for the person who submits it.
#[derive(Clone, PartialEq, Eq)]
pub struct PackageError(pub String);

impl fmt::Display for PackageError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

// `main` and `unwrap` print the debug form, so it is the readable one too.
impl fmt::Debug for PackageError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for PackageError {}

impl From<PackageError> for String {
    fn from(error: PackageError) -> Self {
        error.0
    }
}

fn unreadable(path: &std::path::Path, error: impl fmt::Display) -> PackageError {
    PackageError(format!("cannot read {}: {error}", path.display()))
}
