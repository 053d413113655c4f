//! Places that keep named objects durably.

mod directory;
mod memory;
#[cfg(feature = "s3")]
mod s3;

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
        #[cfg(feature = "s3")]
        Some(("s3", address)) => Ok(Arc::new(s3::S3::new(address, folder, s3::environment())?)),
        #[cfg(not(feature = "s3"))]
        Some(("s3", _)) => {
            Err(format!("{location} needs the cargo feature `s3`; build with --features s3"))
        }
        Some((scheme, _)) => Err(format!(
            "state cannot be kept at {scheme}://; give a directory or s3://bucket/prefix"
        )),
    }
}
