//! A list of what a folder held when it was made, by which damage is found.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use serde::{Deserialize, Serialize};
use squall::internal::PackageError;

use super::file_error;

/// Its number is the format's. A folder with another is made again.
const FILE: &str = "inventory-1.json";

/// By path within the folder.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Inventory(BTreeMap<String, Item>);

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Item {
    /// Without one, it only has to exist.
    pub(super) size: Option<u64>,
    pub(super) crc: Option<u32>,
    pub(super) executable: bool,
    /// A topology may append to a file that it came with, and that is output, not damage.
    pub(super) may_grow: bool,
}

impl Inventory {
    pub(super) fn add(&mut self, path: String, item: Item) {
        self.0.insert(path, item);
    }

    /// The sizes of what `folder` holds now, but for Python's caches.
    pub(super) fn take(folder: &Path) -> io::Result<Self> {
        let (mut inventory, mut unread) = (Self::default(), vec![folder.to_owned()]);
        while let Some(next) = unread.pop() {
            for entry in fs::read_dir(next)? {
                let (path, metadata) =
                    entry.and_then(|entry| Ok((entry.path(), entry.metadata()?)))?;
                if metadata.is_dir() {
                    unread.extend(Some(path).filter(|path| !path.ends_with("__pycache__")));
                } else if let Some(name) = path.strip_prefix(folder).ok().and_then(Path::to_str)
                    && path.exists()
                {
                    // What a link leads to, such as the system's Python, may be upgraded.
                    let size = metadata.is_file().then_some(metadata.len());
                    let executable = size.is_some() && is_executable(&metadata);
                    inventory.add(name.to_owned(), Item { size, executable, ..Item::default() });
                }
            }
        }
        Ok(inventory)
    }

    pub(super) fn load(folder: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(folder.join(FILE)).ok()?).ok()
    }

    pub(super) fn save(&self, folder: &Path) -> Result<(), PackageError> {
        let (path, json) = (folder.join(FILE), serde_json::to_vec(self).map_err(io::Error::from));
        json.and_then(|json| fs::write(&path, json)).map_err(|e| file_error("write", &path, e))
    }

    /// The paths that are missing from `folder`, or are not as they were.
    pub(super) fn damaged(&self, folder: &Path) -> impl Iterator<Item = &str> {
        let is_damaged =
            |path: &str, item: &Item| !item.is_whole(&folder.join(path)).unwrap_or(false);
        self.0
            .iter()
            .filter(move |(path, item)| is_damaged(path, item))
            .map(|(path, _)| path.as_str())
    }
}

impl Item {
    fn is_whole(&self, path: &Path) -> io::Result<bool> {
        let metadata = fs::metadata(path)?;
        let Some(size) = self.size else { return Ok(true) };
        let fits = metadata.len() == size || (self.may_grow && metadata.len() > size);
        if !metadata.is_file() || !fits || (self.executable && !is_executable(&metadata)) {
            return Ok(false);
        }
        let Some(crc) = self.crc else { return Ok(true) };
        let (mut file, mut hasher) = (File::open(path)?.take(size), crc32fast::Hasher::new());
        let mut buffer = vec![0; size.min(256 << 10) as usize];
        loop {
            match file.read(&mut buffer)? {
                0 => return Ok(hasher.finalize() == crc),
                read => hasher.update(&buffer[..read]),
            }
        }
    }
}

fn is_executable(metadata: &fs::Metadata) -> bool {
    metadata.permissions().mode() & 0o100 != 0
}
