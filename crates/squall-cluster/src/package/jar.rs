//! The files that Storm's clients send in a jar.

use std::path::Path;

use squall::internal::{PackageBuilder, PackageError};

use super::archive::Archive;

const RESOURCES: &str = "resources";

/// Adds the jar's `resources` folder to `package`, under that name, within a package's limits.
pub fn add_jar_resources(package: &mut PackageBuilder, jar: &Path) -> Result<(), PackageError> {
    let mut archive = Archive::open(jar, &format!("{RESOURCES}/"))?;
    package.add_empty_folder(RESOURCES)?;
    for folder in &archive.folders {
        package.add_empty_folder(&format!("{RESOURCES}/{folder}"))?;
    }
    for (path, member) in archive.files.clone() {
        let mut bytes = Vec::new();
        archive.copy(&path, &mut bytes)?;
        package.add_bytes(&format!("{RESOURCES}/{path}"), bytes, member.executable)?;
    }
    Ok(())
}
