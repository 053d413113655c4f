//! What workers print, kept within bounds.
//!
//! A worker's log is one stream of bytes through all its restarts, in `NAME/worker-INDEX/`. Each file
//! there is named after its offset in the stream and is never renamed, so a reader's cursor is just
//! an offset, and reading needs no lock.

mod read;
mod write;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use squall::LogChunk;
use squall::internal::check_path;

pub(super) use write::Log;

use crate::launcher::WorkerId;
use crate::package::checksum_of;

const FILE_BYTES: u64 = 16 << 20;
const FILES_KEPT: usize = 4;
/// The logs of workers that have gone stay this long, and up to this size together.
const OLD_LOG_LIFE: Duration = Duration::from_secs(7 * 24 * 3600);
const OLD_LOGS_BYTES: u64 = 1 << 30;

pub(super) struct Logs {
    folder: PathBuf,
    /// A worker that moves between slots is in both for a moment.
    open: Mutex<BTreeMap<PathBuf, Weak<Log>>>,
}

impl Logs {
    pub(super) fn new(folder: PathBuf) -> Self {
        Self { folder, open: Mutex::default() }
    }

    pub(super) fn open(&self, worker: &WorkerId) -> Arc<Log> {
        let (folder, mut open) = (self.folder_of(worker), self.open.lock());
        let log = open.get(&folder).and_then(Weak::upgrade);
        let log = log.unwrap_or_else(|| Arc::new(Log::new(folder.clone(), FILE_BYTES)));
        open.insert(folder, Arc::downgrade(&log));
        log
    }

    pub(super) fn read(
        &self,
        worker: &WorkerId,
        lines: usize,
        cursor: Option<&str>,
    ) -> Result<LogChunk, String> {
        read::chunk(&self.folder_of(worker), lines, cursor)
    }

    pub(super) fn collect(&self) {
        let children =
            |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten().map(|e| e.path());
        let mut open = self.open.lock();
        open.retain(|_, log| log.strong_count() > 0);
        let mut old = Vec::new();
        for folder in children(&self.folder).flat_map(|topology| children(&topology)) {
            let files: Vec<_> = children(&folder).filter_map(|file| file.metadata().ok()).collect();
            let written = files.iter().filter_map(|file| file.modified().ok()).max();
            let idle = written.unwrap_or(SystemTime::UNIX_EPOCH).elapsed().unwrap_or_default();
            if !open.contains_key(&folder) {
                old.push((idle, files.iter().map(fs::Metadata::len).sum::<u64>(), folder));
            }
        }
        old.sort();
        let mut total = 0;
        for (idle, bytes, folder) in old {
            total += bytes;
            if idle > OLD_LOG_LIFE || total > OLD_LOGS_BYTES {
                let _ = fs::remove_dir_all(&folder).map(|()| folder.parent().map(fs::remove_dir));
            }
        }
    }

    fn folder_of(&self, worker: &WorkerId) -> PathBuf {
        let is_plain = check_path(&worker.name).is_ok() && !worker.name.contains('/');
        let name = if is_plain { worker.name.clone() } else { checksum_of(worker.name.as_bytes()) };
        self.folder.join(name).join(format!("worker-{}", worker.index))
    }
}

/// Each file's offset and path, in order.
fn files_in(folder: &Path) -> Vec<(u64, PathBuf)> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let offset = |entry: &fs::DirEntry| {
        entry.file_name().to_str()?.strip_suffix(".log")?.parse::<u64>().ok()
    };
    let numbered = entries.filter_map(|entry| Some((offset(&entry)?, entry.path())));
    let mut files: Vec<_> = numbered.filter(|(offset, _)| *offset < 1 << 62).collect();
    files.sort();
    files
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_follower_gets_every_byte_once_through_rotations_and_restarts() {
        let folder = tempfile::tempdir().unwrap();
        let (mut written, mut followed, mut cursor) =
            (String::new(), String::new(), "0".to_owned());
        for round in 0..50 {
            let (log, line) =
                (Log::new(folder.path().to_owned(), 64), format!("línea {round} ✓\n"));
            written += &line;
            for byte in line.bytes() {
                log.write(&[byte]);
                let chunk = read::chunk(folder.path(), 0, Some(&cursor)).unwrap();
                followed += &chunk.text;
                cursor = chunk.cursor;
            }
        }
        assert_eq!(followed, written);
        assert_eq!(files_in(folder.path()).len(), FILES_KEPT);

        let tail = |lines| read::chunk(folder.path(), lines, None).unwrap();
        assert_eq!(tail(2).text, "línea 48 ✓\nlínea 49 ✓\n");
        assert_eq!((tail(0).text.as_str(), &tail(0).cursor), ("", &cursor));
        assert_eq!(tail(12).text.lines().next(), Some("línea 38 ✓"));
        let behind = read::chunk(folder.path(), 0, Some("1")).unwrap().text;
        assert!(behind.contains("rotated away") && behind.ends_with("49 ✓\n"), "{behind}");
    }

    #[test]
    fn old_logs_are_collected_unless_they_are_open() {
        let folder = tempfile::tempdir().unwrap();
        let logs = Logs::new(folder.path().to_owned());
        let ids = ["open", "old", "recent", "../odd"]
            .map(|name| WorkerId { name: name.into(), ..Default::default() });
        let _open = logs.open(&ids[0]);
        ids.iter().for_each(|id| logs.open(id).note("hello"));
        for id in &ids[..2] {
            let file = fs::File::open(&files_in(&logs.folder_of(id))[0].1).unwrap();
            file.set_modified(SystemTime::now() - 2 * OLD_LOG_LIFE).unwrap();
        }
        logs.collect();
        let is_kept = |id: WorkerId| logs.read(&id, 1, None).unwrap().text.contains("hello");
        assert_eq!(ids.map(is_kept), [true, false, true, true]);
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 3);
    }
}
