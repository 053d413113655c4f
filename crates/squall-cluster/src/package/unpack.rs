//! Writes a package's files to a folder, all or none.

use std::fs::{self, OpenOptions};
use std::io::{BufWriter, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use squall::internal::{FILES_FOLDER, MANIFEST_ENTRY, Manifest, PackageError};

use super::archive::Archive;
use super::file_error;
use super::inventory::{Inventory, Item};

/// Makes `folder`, which must not exist, with the manifest and with the files in `files`. It appears
/// whole or not at all.
pub fn unpack(package: &Path, folder: &Path) -> Result<Manifest, PackageError> {
    let (mut archive, manifest) = Archive::open_package(package)?;
    let staging = folder.with_added_extension("unpacking");
    let _ = fs::remove_dir_all(&staging);
    write(&mut archive, &manifest, &staging)
        .and_then(|()| {
            fs::rename(&staging, folder).map_err(|error| file_error("make", folder, error))
        })
        .inspect_err(|_| drop(fs::remove_dir_all(&staging)))?;
    Ok(manifest)
}

/// Nothing is synced, since the inventory shows what a loss of power has cost.
fn write(archive: &mut Archive, manifest: &Manifest, folder: &Path) -> Result<(), PackageError> {
    let files = folder.join(FILES_FOLDER);
    for folder in [files.clone()].into_iter().chain(archive.folders.iter().map(|f| files.join(f))) {
        fs::create_dir_all(&folder).map_err(|error| file_error("make", &folder, error))?;
    }
    let mut inventory = Inventory::default();
    for (path, member) in archive.files.clone() {
        let target = files.join(&path);
        let executable = member.executable || path == manifest.program.path();
        let mode = if executable { 0o755 } else { 0o644 };
        let file = OpenOptions::new().write(true).create_new(true).mode(mode).open(&target);
        let file = file.map_err(|error| file_error("write", &target, error))?;
        let mut file = BufWriter::with_capacity(256 << 10, file);
        archive.copy(&path, &mut file)?;
        file.flush().map_err(|error| file_error("write", &target, error))?;
        let may_grow = path != manifest.program.path();
        let item = Item { size: Some(member.size), crc: Some(member.crc), executable, may_grow };
        inventory.add(format!("{FILES_FOLDER}{path}"), item);
    }

    let json = serde_json::to_vec(manifest).map_err(|error| PackageError(error.to_string()))?;
    let target = folder.join(MANIFEST_ENTRY);
    fs::write(&target, &json).map_err(|error| file_error("write", &target, error))?;
    let (size, crc) = (Some(json.len() as u64), Some(crc32fast::hash(&json)));
    inventory.add(MANIFEST_ENTRY.to_owned(), Item { size, crc, ..Item::default() });
    inventory.save(folder)
}
