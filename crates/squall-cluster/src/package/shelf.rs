//! A folder of things that can be made again, each in a folder named by its hash.
//!
//! What is held is never collected, and one thread at a time works on each.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::{Duration, SystemTime};

use parking_lot::{Mutex, MutexGuard};
use squall::internal::PackageError;

use super::{Progress, file_error};

/// So many stay when nothing holds them, for a rollback or a second submission.
const SPARES: usize = 4;
const SPARE_LIFE: Duration = Duration::from_secs(7 * 24 * 3600);

pub(super) struct Shelf {
    folder: PathBuf,
    held: Mutex<BTreeMap<String, Weak<Hold>>>,
}

#[derive(Debug)]
pub(super) struct Hold {
    pub(super) folder: PathBuf,
    work: Mutex<()>,
}

impl Shelf {
    pub(super) fn new(folder: &Path) -> Self {
        // What is in it is used from other current directories.
        let folder = std::path::absolute(folder).unwrap_or_else(|_| folder.to_owned());
        Self { folder, held: Mutex::default() }
    }

    pub(super) fn folder(&self) -> &Path {
        &self.folder
    }

    pub(super) fn hold(&self, hash: &str) -> Result<Arc<Hold>, PackageError> {
        fs::create_dir_all(&self.folder)
            .map_err(|error| file_error("make", &self.folder, error))?;
        let mut held = self.held.lock();
        let hold = held.get(hash).and_then(Weak::upgrade).unwrap_or_else(|| {
            Arc::new(Hold { folder: self.folder.join(hash), work: Mutex::new(()) })
        });
        held.insert(hash.to_owned(), Arc::downgrade(&hold));
        hold.note_use();
        Ok(hold)
    }

    /// Removes all that is not held, but for a few that were used lately.
    pub(super) fn collect(&self) {
        let mut held = self.held.lock();
        held.retain(|_, hold| hold.strong_count() > 0);
        let (mut spares, mut waste) = (Vec::new(), Vec::new());
        for entry in fs::read_dir(&self.folder).into_iter().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            // Work in progress has the hash and an extension.
            let hash = name.split('.').next().unwrap_or_default();
            let used = entry.metadata().and_then(|metadata| metadata.modified()).ok();
            match used.map(|used| used.elapsed().unwrap_or_default()) {
                _ if held.contains_key(hash) => {}
                Some(idle) if hash == name && idle < SPARE_LIFE => {
                    spares.push((idle, entry.path()))
                }
                _ => waste.push(entry.path()),
            }
        }
        spares.sort();
        waste.extend(spares.into_iter().skip(SPARES).map(|(_, path)| path));
        // Removing takes long, so it is done without the lock, under names that nobody will hold.
        for path in &mut waste {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let aside = self.folder.join(format!(".{}", name.trim_start_matches('.')));
            let _ = fs::rename(&path, &aside);
            *path = aside;
        }
        drop(held);
        waste.iter().for_each(|path| remove(path));
    }
}

impl Hold {
    /// Waits until no other thread works on it.
    pub(super) fn turn(&self, progress: &Progress) -> Result<MutexGuard<'_, ()>, PackageError> {
        while !(progress.is_cancelled)() {
            if let Some(turn) = self.work.try_lock_for(Duration::from_millis(100)) {
                return Ok(turn);
            }
        }
        Err(PackageError("it is no longer wanted".to_owned()))
    }

    fn note_use(&self) {
        let _ = File::open(&self.folder).and_then(|folder| folder.set_modified(SystemTime::now()));
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        self.note_use();
    }
}

/// Removes a file or a folder, if it can.
pub(super) fn remove(path: &Path) {
    let _ = fs::remove_dir_all(path).or_else(|_| fs::remove_file(path));
}
