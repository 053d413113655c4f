//! Cutting off the torn record that a crash can leave at the end of a file.
//!
//! A writer holds a lock on a hidden claim beside its file. A claim that nobody holds is a dead
//! writer's. Its torn record was never acked, so the source sends it again.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, ErrorKind, Seek};
use std::path::{Path, PathBuf};

use flate2::bufread::GzDecoder;

use super::series::Series;

const CLAIM: &str = ".writing";

pub(super) struct Claim {
    path: PathBuf,
    _lock: File,
}

impl Claim {
    pub(super) fn new(series: &Series, name: &str) -> io::Result<Self> {
        let path = series.folder.join(format!(".{name}{CLAIM}"));
        loop {
            let lock = File::create(&path)?;
            lock.lock()?;
            // Until it was locked, another task could take it for abandoned.
            if path.try_exists()? {
                return Ok(Self { path, _lock: lock });
            }
        }
    }

    /// Says that the file is whole. If that cannot be said, it is only checked once more.
    pub(super) fn release(self) {
        let _ = fs::remove_file(&self.path);
    }
}

/// What cannot be mended now keeps its claim, for the next try.
pub(super) fn mend_abandoned(series: &Series) {
    let (prefix, suffix) = (format!(".{}-", series.stem), format!("{}{CLAIM}", series.extension));
    for name in series.names(&prefix, &suffix).unwrap_or_default() {
        let path = series.folder.join(&name);
        let Some(lock) = File::open(&path).ok().filter(|lock| lock.try_lock().is_ok()) else {
            continue;
        };
        match mend(series, &series.folder.join(&name[1..name.len() - CLAIM.len()])) {
            Err(error) if error.kind() != ErrorKind::NotFound => {}
            _ => Claim { path, _lock: lock }.release(),
        }
    }
}

fn mend(series: &Series, path: &Path) -> io::Result<()> {
    let file = File::options().read(true).write(true).open(path)?;
    let reader = BufReader::new(&file);
    match if series.gzip { whole_members(reader)? } else { whole_records(reader, series.is_csv)? } {
        0 => fs::remove_file(path),
        whole => file.set_len(whole).and_then(|()| file.sync_data()),
    }
}

fn whole_records(mut reader: impl BufRead, is_csv: bool) -> io::Result<u64> {
    let (mut whole, mut offset, mut in_quotes) = (0, 0, false);
    while let bytes @ [_, ..] = reader.fill_buf()? {
        for at in memchr::memchr2_iter(b'\n', b'"', bytes) {
            match bytes[at] {
                b'"' => in_quotes ^= is_csv,
                _ if in_quotes => {}
                _ => whole = offset + at as u64 + 1,
            }
        }
        let length = bytes.len();
        offset += length as u64;
        reader.consume(length);
    }
    Ok(whole)
}

fn whole_members(mut reader: impl BufRead + Seek) -> io::Result<u64> {
    loop {
        let whole = reader.stream_position()?;
        match io::copy(&mut GzDecoder::new(&mut reader), &mut io::sink()) {
            Ok(_) => {}
            Err(error) if error.raw_os_error().is_some() => return Err(error),
            Err(_) => return Ok(whole),
        }
    }
}
