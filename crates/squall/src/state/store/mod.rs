//! Places that keep named objects durably.

mod directory;
mod memory;

use std::io;
use std::path::Path;
use std::sync::Arc;

pub(crate) use memory::MemoryStore;

/// One folder of objects. Calls block.
pub(crate) trait Store: Send + Sync {
    /// The names of all objects; none if the folder does not exist yet.
    fn list(&self) -> io::Result<Vec<String>>;

    /// The error is `NotFound` if there is no such object.
    fn read(&self, name: &str) -> io::Result<Vec<u8>>;

    /// Writes an object durably, whole or not at all. The error is `AlreadyExists` if there is
    /// one of that name, which is then untouched.
    fn create(&self, name: &str, bytes: &[u8]) -> io::Result<()>;

    fn delete(&self, name: &str) -> io::Result<()>;

    /// The path or address of an object, for a message; of the folder, if `name` is empty.
    fn describe(&self, name: &str) -> String;
}

/// The store for `folder` under `location`, which is a directory or an address. It touches
/// nothing yet.
pub(crate) fn open(location: &str, folder: &str) -> Result<Arc<dyn Store>, String> {
    match location.split_once("://") {
        None => Ok(Arc::new(directory::Directory::new(Path::new(location).join(folder)))),
        Some(("file", path)) => open(path, folder),
        Some((scheme, _)) => Err(format!("state cannot be kept at {scheme}://; give a directory")),
    }
}
