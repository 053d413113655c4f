//! The jars that clients send in chunks, and name when they submit.
//!
//! A location is only a key here, never a path, so a client can name no other file.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use squall::internal::{ApiError, ErrorCode, MAX_PACKAGE_BYTES, Secret};

use crate::data_files;

pub(super) const MOST_UPLOADS: usize = 8;
/// From its last use. Until then `sparse submit -R` can name a jar again.
const LIFE: Duration = Duration::from_secs(3600);
/// An upload with no chunk for this long gives up its place to a new one.
const STALL: Duration = Duration::from_secs(60);

pub(super) struct Uploads {
    directory: PathBuf,
    pub(super) max_bytes: u64,
    by_location: Mutex<HashMap<String, Upload>>,
}

struct Upload {
    jar: Arc<Jar>,
    /// `None` once it is finished.
    writing: Option<File>,
    bytes: u64,
    used: Instant,
}

/// A file that is removed when this is dropped.
pub(super) struct Jar(pub(super) PathBuf);

impl Drop for Jar {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.0);
    }
}

impl Uploads {
    pub(super) fn open(directory: &Path) -> io::Result<Self> {
        if directory.exists() {
            fs::remove_dir_all(directory)?;
        }
        data_files::make_directory(directory)?;
        let (directory, by_location) = (directory.to_owned(), Mutex::default());
        Ok(Self { directory, max_bytes: MAX_PACKAGE_BYTES, by_location })
    }

    /// Gives the new upload's location.
    pub(super) fn begin(&self, now: Instant) -> Result<String, ApiError> {
        let mut uploads = self.by_location.lock();
        uploads.retain(|_, upload| now - upload.used < LIFE);
        if uploads.len() >= MOST_UPLOADS {
            let idle = uploads.iter().filter(|(_, u)| u.writing.is_none() || now - u.used > STALL);
            let oldest = idle.min_by_key(|(_, upload)| upload.used).map(|(key, _)| key.clone());
            uploads.remove(&oldest.ok_or_else(|| {
                let message =
                    format!("{MOST_UPLOADS} uploads are under way; try again in a minute");
                ApiError::new(ErrorCode::Unavailable, message)
            })?);
        }
        let location = format!("{}.jar", Secret::random().map_err(|e| self.failed(e))?.0);
        let path = self.directory.join(&location);
        let writing = Some(data_files::create(&path).map_err(|error| self.failed(error))?);
        let upload = Upload { jar: Arc::new(Jar(path)), writing, bytes: 0, used: now };
        uploads.insert(location.clone(), upload);
        Ok(location)
    }

    /// An upload that cannot take a chunk is dropped, so that no jar has a gap.
    pub(super) fn append(
        &self,
        location: &str,
        chunk: &[u8],
        now: Instant,
    ) -> Result<(), ApiError> {
        let mut uploads = self.by_location.lock();
        let Some(Upload { writing: Some(file), bytes, used, .. }) = uploads.get_mut(location)
        else {
            return Err(not_under_way(location));
        };
        (*bytes, *used) = (*bytes + chunk.len() as u64, now);
        let written = if *bytes > self.max_bytes {
            let message = format!("a jar may have at most {} MiB", self.max_bytes >> 20);
            Err(ApiError::new(ErrorCode::TooLarge, message))
        } else {
            file.write_all(chunk).map_err(|error| self.failed(error))
        };
        written.inspect_err(|_| drop(uploads.remove(location)))
    }

    pub(super) fn finish(&self, location: &str) -> Result<(), ApiError> {
        let file = self.by_location.lock().get_mut(location).and_then(|u| u.writing.take());
        file.map(drop).ok_or_else(|| not_under_way(location))
    }

    /// A finished upload.
    pub(super) fn claim(&self, location: &str, now: Instant) -> Result<Arc<Jar>, ApiError> {
        let mut uploads = self.by_location.lock();
        let upload = uploads.get_mut(location).filter(|upload| upload.writing.is_none());
        let upload = upload.ok_or_else(|| {
            let message = format!("Nimbus has no uploaded jar at {location:.200}; upload it again");
            ApiError::new(ErrorCode::InvalidPackage, message)
        })?;
        upload.used = now;
        Ok(upload.jar.clone())
    }

    fn failed(&self, error: io::Error) -> ApiError {
        let message = format!("cannot write to {}: {error}", self.directory.display());
        ApiError::new(ErrorCode::Internal, message)
    }
}

fn not_under_way(location: &str) -> ApiError {
    let message = format!("no upload to {location:.200} is under way; begin again");
    ApiError::new(ErrorCode::NotFound, message)
}
