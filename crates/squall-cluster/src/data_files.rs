//! Nimbus's files: for their owner alone, since they hold secrets and code, and written durably.

use std::fs::{self, DirBuilder, File, OpenOptions, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::Path;
use std::time::Duration;

/// Makes a directory whose name, like those of any new parents, survives a power cut.
pub(crate) fn make_directory(path: &Path) -> io::Result<()> {
    let path = std::path::absolute(path)?;
    let missing = path.ancestors().take_while(|ancestor| !ancestor.exists()).count();
    DirBuilder::new().recursive(true).mode(0o700).create(&path)?;
    path.ancestors().skip(1).take(missing).try_for_each(sync_directory)
}

pub(crate) fn sync_directory(path: &Path) -> io::Result<()> {
    File::open(path)?.sync_all()
}

pub(crate) fn create(path: &Path) -> io::Result<File> {
    OpenOptions::new().write(true).create(true).truncate(true).mode(0o600).open(path)
}

/// Gives the file at `partial` its real name, once its bytes are on the disk.
pub(crate) fn publish(file: &File, partial: &Path, path: &Path) -> io::Result<()> {
    file.sync_all()?;
    fs::rename(partial, path)?;
    path.parent().map_or(Ok(()), sync_directory)
}

/// Writes a file whole or not at all, by way of `partial`.
pub(crate) fn replace(partial: &Path, path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = create(partial)?;
    file.write_all(bytes)?;
    publish(&file, partial, path)
}

/// Makes `directory`, and holds it against other processes until the file is dropped.
pub(crate) fn lock(directory: &Path) -> Result<File, String> {
    let cannot = |error| format!("cannot use the data directory {}: {error}", directory.display());
    make_directory(directory).map_err(cannot)?;
    let file = create(&directory.join("nimbus.lock")).map_err(cannot)?;
    // A process that has just been killed holds the lock for a moment more.
    for _ in 0..50 {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(20)),
            Err(TryLockError::Error(error)) => return Err(cannot(error)),
        }
    }
    Err(format!(
        "another Squall is using {}; stop it, or give this one its own data directory",
        directory.display()
    ))
}
