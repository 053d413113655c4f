//! A sink's files: their names, their packing, and when the next one starts.

use std::borrow::Cow;
use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use flate2::Compression;
use flate2::write::GzEncoder;
use squall::Failure;

use super::encoder::Encoder;
use super::grouped::GROUP_BYTES;
use crate::{FileFormat, SetupError};

pub(super) struct Series {
    pub(super) folder: PathBuf,
    pub(super) stem: String,
    /// With its dot, and `.gz` if that applies.
    pub(super) extension: String,
    pub(super) gzip: bool,
    pub(super) is_csv: bool,
    /// What each file starts with, packed.
    pub(super) header: Vec<u8>,
    roll_bytes: u64,
    roll_every: Duration,
}

/// Names one task's files, in an order that sorts as they were written.
pub(super) struct Namer {
    writer: u32,
    last_millis: u128,
}

impl Series {
    pub(super) fn new(
        path: &Path,
        gzip: bool,
        roll_bytes: Option<u64>,
        roll_every: Option<Duration>,
        encoder: &Encoder,
    ) -> Result<Self, SetupError> {
        let is_folder = path.as_os_str().as_encoded_bytes().ends_with(b"/");
        let name = path.file_name().and_then(|name| name.to_str());
        let Some(name) = name.filter(|name| !is_folder && !name.starts_with('.')) else {
            return Err(SetupError::in_setting(
                "path",
                "it must end in a name for the files, as in out/events.jsonl",
            ));
        };
        for (setting, is_zero) in [
            ("roll_bytes", roll_bytes == Some(0)),
            ("roll_every", roll_every == Some(Duration::ZERO)),
        ] {
            if is_zero {
                return Err(SetupError::in_setting(setting, "it must be more than 0"));
            }
        }
        let gzip = gzip || name.ends_with(".gz");
        let name = name.strip_suffix(".gz").unwrap_or(name);
        let (stem, extension) = name.split_at(name.rfind('.').unwrap_or(name.len()));
        let folder =
            path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
        let mut series = Self {
            folder: folder.to_owned(),
            stem: stem.to_owned(),
            extension: format!("{extension}{}", if gzip { ".gz" } else { "" }),
            gzip,
            is_csv: encoder.format == FileFormat::Csv,
            header: Vec::new(),
            roll_bytes: roll_bytes.unwrap_or(128 << 20),
            roll_every: roll_every.unwrap_or(Duration::from_secs(3600)),
        };
        series.header = series.pack(&encoder.header()).into_owned();
        Ok(series)
    }

    /// Text as it is stored. Each piece is a whole gzip member, so a file is valid after each.
    pub(super) fn pack<'a>(&self, text: &'a [u8]) -> Cow<'a, [u8]> {
        if !self.gzip || text.is_empty() {
            return text.into();
        }
        let mut packer = GzEncoder::new(Vec::new(), Compression::new(3));
        let packed = packer.write_all(text).and_then(|()| packer.finish());
        packed.expect("writing to memory cannot fail").into()
    }

    pub(super) fn is_due_to_roll(&self, bytes: u64, started: Instant) -> bool {
        bytes >= self.roll_bytes || started.elapsed() >= self.roll_every
    }

    /// How much text to gather for a file of this size, or for the next if it is full.
    pub(super) fn room(&self, bytes: u64) -> usize {
        let left = if bytes < self.roll_bytes { self.roll_bytes - bytes } else { self.roll_bytes };
        left.min(GROUP_BYTES as u64) as usize
    }

    /// Makes new and changed names durable.
    pub(super) fn sync_folder(&self) -> io::Result<()> {
        File::open(&self.folder)?.sync_all()
    }

    /// The names in the folder that start with `prefix` and end with `suffix`.
    pub(super) fn names(&self, prefix: &str, suffix: &str) -> io::Result<Vec<String>> {
        let names = fs::read_dir(&self.folder)?
            .flatten()
            .filter_map(|entry| entry.file_name().into_string().ok());
        Ok(names.filter(|name| name.starts_with(prefix) && name.ends_with(suffix)).collect())
    }

    pub(super) fn describe(&self, error: &io::Error) -> String {
        format!("cannot write in {}: {error}", self.folder.display())
    }

    /// A disk that is full or away is waited for.
    pub(super) fn outage(&self, error: &io::Error) -> Failure {
        Failure::transient(self.describe(error))
    }
}

impl Namer {
    pub(super) fn new() -> Self {
        Self { writer: RandomState::new().hash_one(0) as u32, last_millis: 0 }
    }

    pub(super) fn next(&mut self, series: &Series) -> String {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis();
        self.last_millis = now.max(self.last_millis + 1);
        format!("{}-{:013}-{:08x}{}", series.stem, self.last_millis, self.writer, series.extension)
    }
}
