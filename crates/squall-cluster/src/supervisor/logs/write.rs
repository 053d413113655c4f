//! Appends to a log, and drops its oldest files.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::SystemTime;

use parking_lot::Mutex;

use super::{FILES_KEPT, files_in};

pub(in crate::supervisor) struct Log {
    folder: PathBuf,
    file_bytes: u64,
    writer: Mutex<Writer>,
}

#[derive(Default)]
struct Writer {
    /// With the room that it has left.
    file: Option<(File, u64)>,
    is_within_line: bool,
    is_failing: bool,
}

impl Log {
    pub(super) fn new(folder: PathBuf, file_bytes: u64) -> Self {
        Self { folder, file_bytes, writer: Mutex::default() }
    }

    /// What cannot be written is dropped, since a full disk should not stop a worker.
    pub(in crate::supervisor) fn write(&self, bytes: &[u8]) {
        let mut writer = self.writer.lock();
        let outcome = self.append(&mut writer, bytes);
        if let (Err(error), false) = (&outcome, writer.is_failing) {
            tracing::warn!("cannot write the log in {}: {error}", self.folder.display());
        }
        writer.is_failing = outcome.is_err();
        writer.is_within_line = !bytes.ends_with(b"\n");
    }

    /// Adds a line of the supervisor's own.
    pub(in crate::supervisor) fn note(&self, text: &str) {
        let start = if self.writer.lock().is_within_line { "\n" } else { "" };
        let time = humantime::format_rfc3339_millis(SystemTime::now().max(SystemTime::UNIX_EPOCH));
        self.write(format!("{start}squall: {time} {text}\n").as_bytes());
    }

    fn append(&self, writer: &mut Writer, bytes: &[u8]) -> io::Result<()> {
        let open = writer.file.take().filter(|(_, room)| *room > 0);
        let (mut file, room) = open.map_or_else(|| self.open_last(), Ok)?;
        file.write_all(bytes)?;
        writer.file = Some((file, room.saturating_sub(bytes.len() as u64)));
        Ok(())
    }

    /// The last file if it has room, and otherwise a new one.
    fn open_last(&self) -> io::Result<(File, u64)> {
        fs::create_dir_all(&self.folder)?;
        let files = files_in(&self.folder);
        let (mut offset, mut size) = match files.last() {
            Some((offset, path)) => (*offset, path.metadata()?.len()),
            None => (0, 0),
        };
        if size >= self.file_bytes {
            (offset, size) = (offset + size, 0);
            files
                .iter()
                .rev()
                .skip(FILES_KEPT - 1)
                .for_each(|(_, path)| drop(fs::remove_file(path)));
        }
        let path = self.folder.join(format!("{offset:016}.log"));
        Ok((OpenOptions::new().create(true).append(true).open(path)?, self.file_bytes - size))
    }
}
