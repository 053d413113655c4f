//! Objects as files in a directory.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::Store;

pub(super) struct Directory(PathBuf);

impl Directory {
    pub(super) fn new(path: PathBuf) -> Self {
        Self(path)
    }
}

/// Makes a directory whose name, like those of any new parents, survives a power cut.
fn make_durably(directory: &Path) -> io::Result<()> {
    let directory = std::path::absolute(directory)?;
    let missing = directory.ancestors().take_while(|ancestor| !ancestor.exists()).count();
    fs::create_dir_all(&directory)?;
    directory
        .ancestors()
        .skip(1)
        .take(missing)
        .try_for_each(|parent| File::open(parent)?.sync_all())
}

impl Store for Directory {
    fn list(&self) -> io::Result<Vec<String>> {
        match fs::read_dir(&self.0) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
            entries => entries?
                .map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()))
                .collect(),
        }
    }

    fn read(&self, name: &str) -> io::Result<Vec<u8>> {
        fs::read(self.0.join(name))
    }

    /// The file gets its name by a hard link, which unlike a rename fails if the name is taken.
    fn create(&self, name: &str, bytes: &[u8]) -> io::Result<()> {
        make_durably(&self.0).map_err(io::Error::other)?;
        let partial = self.0.join(format!("{name}.{:016x}.partial", crate::random::entropy()));
        let linked = File::create(&partial)
            .and_then(|mut file| file.write_all(bytes).and_then(|()| file.sync_all()))
            .and_then(|()| fs::hard_link(&partial, self.0.join(name)));
        let _ = fs::remove_file(&partial);
        // Also if the name was taken: that may be by an earlier try whose sync failed.
        File::open(&self.0)?.sync_all()?;
        linked
    }

    fn delete(&self, name: &str) -> io::Result<()> {
        fs::remove_file(self.0.join(name))
    }

    fn describe(&self, name: &str) -> String {
        self.0.join(name).display().to_string()
    }
}
