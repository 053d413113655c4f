//! The packages that one Nimbus has: files named by their SHA-256.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use ring::digest::{Context, Digest, SHA256};
use squall::internal::{ApiError, ErrorCode, MAX_PACKAGE_BYTES, Secret, Uploaded};

use crate::data_files;

/// How long a package that no topology uses is kept, from when it was last uploaded or submitted.
const UNUSED_LIFE: Duration = Duration::from_secs(3600);

pub(crate) struct PackageStore {
    directory: PathBuf,
}

pub(crate) fn hexadecimal(digest: Digest) -> String {
    digest.as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}

fn is_checksum(text: &str) -> bool {
    text.len() == 64 && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

pub(crate) fn too_large() -> ApiError {
    let message = format!("a package may have at most {} MiB", MAX_PACKAGE_BYTES >> 20);
    ApiError::new(ErrorCode::TooLarge, message)
}

impl PackageStore {
    /// Makes the directory if need be, and clears away uploads that a crash cut short.
    pub(crate) fn open(directory: &Path) -> io::Result<Self> {
        data_files::make_directory(directory)?;
        for entry in fs::read_dir(directory)? {
            let path = entry?.path();
            if path.extension().is_some_and(|extension| extension == "partial") {
                fs::remove_file(path)?;
            }
        }
        Ok(Self { directory: directory.to_owned() })
    }

    /// The package's file, if it is here.
    pub(crate) fn find(&self, checksum: &str) -> Option<PathBuf> {
        is_checksum(checksum).then(|| self.directory.join(checksum)).filter(|path| path.is_file())
    }

    /// As `find`, and keeps it from being collected while it is submitted.
    pub(crate) fn claim(&self, checksum: &str) -> Option<PathBuf> {
        let path = self.find(checksum)?;
        File::open(&path).and_then(|file| file.set_modified(SystemTime::now())).ok().map(|()| path)
    }

    /// Keeps what `fill` writes, if that has the `expected` checksum or none is expected.
    pub(crate) fn receive(
        &self,
        expected: Option<&str>,
        fill: impl FnOnce(&mut dyn Write) -> Result<u64, ApiError>,
    ) -> Result<Uploaded, ApiError> {
        let failed = |error| {
            let message = format!("cannot write to {}: {error}", self.directory.display());
            ApiError::new(ErrorCode::Internal, message)
        };
        let path = self.directory.join(Secret::random().map_err(failed)?.0 + ".partial");
        let file = data_files::create(&path).map_err(failed)?;
        let mut incoming =
            Incoming { file, path, sum: Context::new(&SHA256), bytes: 0, fault: None };
        match (fill(&mut incoming), incoming.fault.take()) {
            _ if incoming.bytes > MAX_PACKAGE_BYTES => return Err(too_large()),
            (_, Some(fault)) => return Err(failed(fault)),
            (filled, None) => filled?,
        };
        let package = hexadecimal(incoming.sum.clone().finish());
        if let Some(expected) = expected.filter(|expected| *expected != package) {
            let message = format!("the package's checksum is {package}, not {expected}");
            return Err(ApiError::new(ErrorCode::InvalidPackage, message));
        }
        data_files::publish(&incoming.file, &incoming.path, &self.directory.join(&package))
            .map_err(failed)?;
        Ok(Uploaded { package, bytes: incoming.bytes })
    }

    /// Removes the old packages that are not `used`.
    pub(crate) fn collect(&self, used: &BTreeSet<String>, now: SystemTime) -> io::Result<()> {
        for entry in fs::read_dir(&self.directory)? {
            let entry = entry?;
            let is_unused = |name: &str| is_checksum(name) && !used.contains(name);
            if entry.file_name().to_str().is_some_and(is_unused)
                && now.duration_since(entry.metadata()?.modified()?).is_ok_and(|t| t > UNUSED_LIFE)
            {
                fs::remove_file(entry.path())?;
            }
        }
        Ok(())
    }
}

/// A package on its way in. Dropping it removes what is there of it.
struct Incoming {
    file: File,
    path: PathBuf,
    sum: Context,
    bytes: u64,
    /// Kept so that a full disk is not blamed on the sender.
    fault: Option<io::Error>,
}

impl Write for Incoming {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.bytes += bytes.len() as u64;
        if self.bytes > MAX_PACKAGE_BYTES {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        self.sum.update(bytes);
        self.file.write_all(bytes).map_err(|error| self.fault.insert(error).kind())?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for Incoming {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn put(store: &PackageStore, expected: Option<&str>, text: &str) -> Result<String, ApiError> {
        let fill = |sink: &mut dyn Write| Ok(sink.write(text.as_bytes()).unwrap() as u64);
        store.receive(expected, fill).map(|uploaded| uploaded.package)
    }

    #[test]
    fn a_package_is_kept_under_its_checksum_or_not_at_all() {
        let directory = tempfile::tempdir().unwrap();
        let store = PackageStore::open(directory.path()).unwrap();
        let abc = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
        assert_eq!(put(&store, Some(abc), "abd").unwrap_err().code, ErrorCode::InvalidPackage);
        assert_eq!(fs::read_dir(directory.path()).unwrap().count(), 0);
        assert_eq!(put(&store, None, "abc").unwrap(), abc);
        assert_eq!(fs::read(store.find(abc).unwrap()).unwrap(), b"abc");
        assert_eq!(store.find(&format!("./{abc}")), None);
    }

    #[test]
    fn an_upload_of_unknown_length_is_stopped_at_the_bound() {
        let directory = tempfile::tempdir().unwrap();
        let store = PackageStore::open(directory.path()).unwrap();
        let endless = |sink: &mut dyn Write| {
            let written = sink.write(&vec![0; MAX_PACKAGE_BYTES as usize + 1]);
            Err(ApiError::new(ErrorCode::BadRequest, written.unwrap_err().to_string()))
        };
        assert_eq!(store.receive(None, endless).unwrap_err().code, ErrorCode::TooLarge);
        assert_eq!(fs::read_dir(directory.path()).unwrap().count(), 0);
    }

    #[test]
    fn only_packages_that_are_old_and_unused_are_collected() {
        let directory = tempfile::tempdir().unwrap();
        let store = PackageStore::open(directory.path()).unwrap();
        let [used, unused] = ["used", "unused"].map(|text| put(&store, None, text).unwrap());
        let in_use = [used.clone()].into();
        store.collect(&in_use, SystemTime::now()).unwrap();
        assert!(store.find(&unused).is_some());
        store.collect(&in_use, SystemTime::now() + 2 * UNUSED_LIFE).unwrap();
        assert!(store.find(&used).is_some() && store.find(&unused).is_none());
    }
}
