//! A place in a file, with what it takes to know the file again. Checkpoints and position files
//! store marks.

use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::content::Seen;
use super::listing::{FileId, Found, Stamp};
use crate::files::records::Layout;
use crate::text::Position;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Mark {
    /// Stays the same through renames and copies.
    pub(super) key: u64,
    pub(super) path: String,
    pub(super) file: FileId,
    pub(super) seen: Seen,
    pub(super) position: Position,
    pub(super) layout: Option<Arc<Layout>>,
    /// The file as it was when nothing in it was left to read.
    pub(super) finished: Option<Stamp>,
}

impl Mark {
    pub(super) fn at_start_of(found: &Found) -> Self {
        Self {
            key: xxh3_64(found.path.as_bytes()),
            path: found.path.clone(),
            file: found.file,
            seen: Seen::default(),
            position: Position::default(),
            layout: None,
            finished: None,
        }
    }
}

/// One task's share of the files. Tasks work it out without talking to each other.
#[derive(Clone, Copy)]
pub(super) struct Share {
    pub(super) task: usize,
    pub(super) tasks: usize,
    pub(super) follow: bool,
}

impl Share {
    /// A file that is followed must stay with its task when rotation renames or copies it, so only
    /// its folder and the letters of its name count.
    pub(super) fn has(&self, mark: &Mark) -> bool {
        let hash = if self.follow {
            let path = Path::new(mark.path.strip_suffix(".gz").unwrap_or(&mark.path));
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let letters: String = name.chars().filter(|c| c.is_alphabetic()).collect();
            xxh3_64(path.with_file_name(letters).as_os_str().as_encoded_bytes())
        } else {
            mark.key
        };
        hash % self.tasks as u64 == self.task as u64
    }
}
