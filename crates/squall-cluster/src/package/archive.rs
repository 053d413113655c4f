//! A zip file whose names and sizes have been checked.
//!
//! Every entry is a plain file or a folder with a path of its own below the top, and none gives more
//! bytes than it declared. So whatever is written from it stays in one folder, within the limits.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::rc::Rc;

use squall::internal::{FILES_FOLDER, MANIFEST_ENTRY, MAX_MANIFEST_BYTES, MAX_PACKAGE_BYTES};
use squall::internal::{MAX_PACKAGE_ENTRIES, Manifest, PackageError, check_path};
use zip::ZipArchive;

use super::file_error;

/// The zip file's own list of entries is held in memory.
const MAX_LISTING_BYTES: u64 = 64 << 20;
/// What is larger than `ANY_RATIO_BYTES` may be only this many times as large as its zip file.
const MAX_RATIO: u64 = 100;
const ANY_RATIO_BYTES: u64 = 32 << 20;

pub(super) struct Archive {
    zip: ZipArchive<Rationed>,
    /// By path, without the prefix.
    pub(super) files: BTreeMap<String, Member>,
    /// Those that the files imply too. Each comes after its parent.
    pub(super) folders: BTreeSet<String>,
}

#[derive(Clone, Copy)]
pub(super) struct Member {
    index: usize,
    pub(super) size: u64,
    pub(super) crc: u32,
    pub(super) executable: bool,
}

impl Archive {
    pub(super) fn open_package(file: &Path) -> Result<(Self, Manifest), PackageError> {
        let mut archive = Self::open(file, FILES_FOLDER)?;
        if archive.zip.has_duplicate_names() {
            return Err(PackageError("the package has two entries of the same name".to_owned()));
        }
        let entry = archive.zip.by_name(MANIFEST_ENTRY).map_err(|_| {
            PackageError(format!("this is not a Squall package: it has no {MANIFEST_ENTRY}"))
        })?;
        let mut json = Vec::new();
        entry.take(MAX_MANIFEST_BYTES as u64).read_to_end(&mut json).map_err(damaged)?;
        let manifest = Manifest::parse(&json)?;
        manifest.check(|path| archive.files.contains_key(path))?;
        Ok((archive, manifest))
    }

    /// Passes over the entries whose names do not start with `prefix`.
    pub(super) fn open(path: &Path, prefix: &str) -> Result<Self, PackageError> {
        let file = File::open(path).map_err(|error| file_error("read", path, error))?;
        let packed = file.metadata().map_err(|error| file_error("read", path, error))?.len();
        let ration = Rc::new(Cell::new(MAX_LISTING_BYTES));
        let zip = ZipArchive::new(Rationed { file: BufReader::new(file), left: ration.clone() })
            .map_err(|error| {
                PackageError(format!("the package is not a whole zip file: {error}"))
            })?;
        ration.set(u64::MAX);

        let mut archive = Self { zip, files: BTreeMap::new(), folders: BTreeSet::new() };
        (0..archive.zip.len()).try_for_each(|index| archive.list(index, prefix))?;
        if let Some(path) = archive.files.keys().find(|path| archive.folders.contains(*path)) {
            return Err(PackageError(format!("{path} is both a file and a folder in the package")));
        }
        let size = archive.files.values().map(|file| file.size).fold(0, u64::saturating_add);
        let most = packed.saturating_mul(MAX_RATIO).clamp(ANY_RATIO_BYTES, MAX_PACKAGE_BYTES);
        if size > most {
            return Err(PackageError(format!(
                "the package would unpack to {} MiB, and the most for one of its size is {} MiB",
                size.div_ceil(1 << 20),
                most >> 20,
            )));
        }
        Ok(archive)
    }

    fn list(&mut self, index: usize, prefix: &str) -> Result<(), PackageError> {
        let entry = self.zip.by_index_data(index).map_err(damaged)?;
        let name = entry.name().map_err(damaged)?;
        let Some(path) = name.strip_prefix(prefix).filter(|path| !path.is_empty()) else {
            return Ok(());
        };
        let (path, is_folder) = path.strip_suffix('/').map_or((path, false), |path| (path, true));
        check_path(path)?;
        let mode = entry.unix_mode().unwrap_or(0);
        // No kind, a folder, or a plain file.
        if !matches!(mode >> 12, 0 | 0o04 | 0o10) {
            let why = "is a link or a device, and a package holds only files and folders";
            return Err(PackageError(format!("{path} {why}")));
        }
        self.folders.extend(path.match_indices('/').map(|(end, _)| path[..end].to_owned()));
        let member =
            Member { index, size: entry.size(), crc: entry.crc32(), executable: mode & 0o111 != 0 };
        if is_folder {
            self.folders.insert(path.to_owned());
        } else if self.files.insert(path.to_owned(), member).is_some() {
            return Err(PackageError(format!("{path} is in the package twice")));
        }
        // The builder's limit does not count the folders that files imply.
        if self.files.len().max(self.folders.len()) > MAX_PACKAGE_ENTRIES {
            let why = format!("the package has over {MAX_PACKAGE_ENTRIES} files or folders");
            return Err(PackageError(why));
        }
        Ok(())
    }

    pub(super) fn copy(&mut self, path: &str, sink: &mut dyn Write) -> Result<(), PackageError> {
        let Member { index, size, .. } = self.files[path];
        let failed =
            |why: &dyn std::fmt::Display| PackageError(format!("cannot unpack {path}: {why}"));
        let mut entry = self.zip.by_index(index).map_err(|error| failed(&error))?;
        let copied =
            io::copy(&mut (&mut entry).take(size), sink).map_err(|error| failed(&error))?;
        // Coming to the end is what checks the CRC.
        match entry.read(&mut [0]).map_err(|error| failed(&error))? {
            0 if copied == size => Ok(()),
            _ => Err(failed(&"its size is not what the zip file says")),
        }
    }

    pub(super) fn start_of(&mut self, path: &str, bytes: u64) -> Result<Vec<u8>, PackageError> {
        let (entry, mut start) = (self.zip.by_index(self.files[path].index), Vec::new());
        entry.map_err(damaged)?.take(bytes).read_to_end(&mut start).map_err(damaged)?;
        Ok(start)
    }
}

fn damaged(error: impl std::fmt::Display) -> PackageError {
    PackageError(format!("the package is damaged: {error}"))
}

/// A file of which only so much may be read.
struct Rationed {
    file: BufReader<File>,
    left: Rc<Cell<u64>>,
}

impl Read for Rationed {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.file.read(buffer)?;
        let left = self.left.get().checked_sub(read as u64);
        self.left.set(left.ok_or_else(|| io::Error::other("its list is missing or too long"))?);
        Ok(read)
    }
}

impl Seek for Rationed {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.file.seek(to)
    }

    fn stream_position(&mut self) -> io::Result<u64> {
        self.file.stream_position()
    }
}
