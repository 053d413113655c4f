//! The packages that a machine has fetched, unpacked, by checksum.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ring::digest;
use squall::internal::{FILES_FOLDER, MANIFEST_ENTRY, MAX_PACKAGE_BYTES, Manifest, PackageError};

use super::inventory::Inventory;
use super::shelf::{Hold, Shelf, remove};
use super::{Inspection, Platform, Progress, file_error, unpack};

/// Writes the package with some checksum to a sink, or says why it cannot.
pub type Download<'a> = &'a dyn Fn(&mut dyn Write) -> Result<(), String>;

/// A folder of unpacked packages. Any number of threads may use it, but only one process.
pub struct PackageCache(Shelf);

/// An unpacked package, which is not collected while this exists.
#[derive(Clone, Debug)]
pub struct CachedPackage {
    /// Its SHA-256.
    pub checksum: String,
    /// Its manifest.
    pub manifest: Manifest,
    hold: Arc<Hold>,
}

impl CachedPackage {
    /// The folder with its files.
    pub fn files(&self) -> PathBuf {
        self.hold.folder.join(FILES_FOLDER.trim_end_matches('/'))
    }
}

impl PackageCache {
    /// The folder is made when it is needed.
    pub fn new(folder: &Path) -> Self {
        Self(Shelf::new(folder))
    }

    /// The package with this SHA-256. It is downloaded only if its files are not all here and whole.
    pub fn fetch(
        &self,
        checksum: &str,
        download: Download,
        progress: &Progress,
    ) -> Result<CachedPackage, PackageError> {
        if checksum.len() != 64 || !checksum.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Err(PackageError(format!("{checksum:?} is not the checksum of a package")));
        }
        let hold = self.0.hold(checksum)?;
        let (turn, folder) = (hold.turn(progress)?, &hold.folder);
        let inventory = Inventory::load(folder);
        let damaged = inventory.as_ref().and_then(|inventory| inventory.damaged(folder).next());
        if let Some(path) = damaged {
            progress.note(&format!(
                "the package's {path} is damaged, or a program has changed it; fetching it again"
            ));
        }
        if inventory.is_none() || damaged.is_some() {
            (progress.doing)("fetching the package");
            let zip = folder.with_extension("zip");
            let outcome =
                receive(checksum, download, &zip, progress).and_then(|()| install(&zip, folder));
            remove(&zip);
            outcome?;
        }
        let path = folder.join(MANIFEST_ENTRY);
        let manifest =
            Manifest::parse(&fs::read(&path).map_err(|e| file_error("read", &path, e))?)?;
        drop(turn);
        Ok(CachedPackage { checksum: checksum.to_owned(), manifest, hold })
    }

    /// Removes the packages that are not in use, but for the four that were used last.
    pub fn collect(&self) {
        self.0.collect();
    }
}

/// The SHA-256 of `bytes`, in lower-case hexadecimal.
pub fn checksum_of(bytes: &[u8]) -> String {
    hexadecimal(digest::digest(&digest::SHA256, bytes))
}

fn hexadecimal(digest: digest::Digest) -> String {
    digest.as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}

fn receive(
    checksum: &str,
    download: Download,
    zip: &Path,
    progress: &Progress,
) -> Result<(), PackageError> {
    remove(zip);
    let file = File::create(zip).map_err(|error| file_error("write", zip, error))?;
    let mut sink = Receiver {
        file: BufWriter::with_capacity(256 << 10, file),
        digest: digest::Context::new(&digest::SHA256),
        bytes: 0,
        is_cancelled: progress.is_cancelled,
    };
    download(&mut sink).map_err(|why| PackageError(format!("cannot fetch the package: {why}")))?;
    sink.flush().map_err(|error| file_error("write", zip, error))?;
    match hexadecimal(sink.digest.finish()) {
        found if found == checksum => Ok(()),
        found => Err(PackageError(format!(
            "the package arrived damaged: its SHA-256 is {found}, and should be {checksum}"
        ))),
    }
}

fn install(zip: &Path, folder: &Path) -> Result<(), PackageError> {
    Inspection::of(zip)?.check_platforms(&[Platform::here()])?;
    if !folder.is_dir() {
        remove(folder);
        return unpack(zip, folder).map(drop);
    }
    let fresh = folder.with_extension("fresh");
    remove(&fresh);
    let outcome = unpack(zip, &fresh).and_then(|_| repair(folder, &fresh));
    remove(&fresh);
    outcome
}

/// File by file, since workers may be running in `folder`, and may have written to it.
fn repair(folder: &Path, fresh: &Path) -> Result<(), PackageError> {
    let inventory = Inventory::load(fresh)
        .ok_or_else(|| PackageError(format!("{} was damaged at once", fresh.display())))?;
    for path in inventory.damaged(folder) {
        let target = folder.join(path);
        // The topology may have changed it on purpose.
        let _ = fs::rename(&target, target.with_added_extension("damaged"));
        fs::create_dir_all(target.parent().unwrap_or(folder))
            .and_then(|()| fs::rename(fresh.join(path), &target))
            .map_err(|error| file_error("restore", &target, error))?;
    }
    inventory.save(folder)
}

struct Receiver<'a> {
    file: BufWriter<File>,
    digest: digest::Context,
    bytes: u64,
    is_cancelled: &'a dyn Fn() -> bool,
}

impl Write for Receiver<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.bytes += bytes.len() as u64;
        if self.bytes > MAX_PACKAGE_BYTES {
            return Err(io::Error::other("it is larger than any package"));
        }
        if (self.is_cancelled)() {
            return Err(io::Error::other("it is no longer wanted"));
        }
        self.digest.update(bytes);
        self.file.write_all(bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}
