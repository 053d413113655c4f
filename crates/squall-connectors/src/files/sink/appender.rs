//! Rolling files as a destination: each group is appended and synced.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use squall::Failure;

use super::grouped::Destination;
use super::repair::{self, Claim};
use super::series::{Namer, Series};

pub(super) struct Appender {
    series: Arc<Series>,
    namer: Namer,
    current: Option<Current>,
}

struct Current {
    path: PathBuf,
    file: File,
    /// All of these are durable.
    bytes: u64,
    started: Instant,
    claim: Claim,
}

impl Appender {
    pub(super) fn new(series: Arc<Series>) -> Self {
        Self { series, namer: Namer::new(), current: None }
    }

    pub(super) fn close(&mut self) {
        self.current.take().into_iter().for_each(|current| current.claim.release());
    }

    fn create(&mut self) -> io::Result<Current> {
        fs::create_dir_all(&self.series.folder)?;
        repair::mend_abandoned(&self.series);
        let name = self.namer.next(&self.series);
        let (claim, path) = (Claim::new(&self.series, &name)?, self.series.folder.join(name));
        let file = File::create_new(&path)?;
        self.series.sync_folder()?;
        Ok(Current { path, file, bytes: 0, started: Instant::now(), claim })
    }

    fn append(&mut self, text: &[u8]) -> io::Result<()> {
        let series = self.series.clone();
        // A file that was moved away is someone else's now.
        if self.current.as_ref().is_some_and(|current| {
            current.bytes > 0 && series.is_due_to_roll(current.bytes, current.started)
                || !current.path.exists()
        }) {
            self.close();
        }
        let mut current = self.current.take().map_or_else(|| self.create(), Ok)?;
        let header = if current.bytes == 0 { &series.header[..] } else { &[] };
        let written = current.append(&[header, &series.pack(text)].concat());
        // After a failed sync the text is written anew, since syncing again would prove nothing.
        if written.is_ok() || current.file.set_len(current.bytes).is_ok() {
            self.current = Some(current);
        }
        written
    }
}

impl Current {
    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.file.write_all_at(bytes, self.bytes)?;
        self.file.sync_data()?;
        if self.file.metadata()?.nlink() == 0 {
            return Err(io::Error::other("the file was deleted"));
        }
        self.bytes += bytes.len() as u64;
        Ok(())
    }
}

impl Destination for Appender {
    fn room(&self) -> usize {
        self.series.room(self.current.as_ref().map_or(0, |current| current.bytes))
    }

    fn write(&mut self, text: &mut Vec<u8>) -> Result<(), Failure> {
        self.append(text).map_err(|error| self.series.outage(&error))
    }
}
