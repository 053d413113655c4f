//! Reads the end of a log, or what follows a cursor.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use squall::LogChunk;
use squall::internal::Blank;

use super::files_in;
use crate::protocol::MAX_LOG_CHUNK_BYTES;

/// Each byte that is not UTF-8 becomes three.
const MOST: u64 = MAX_LOG_CHUNK_BYTES as u64 / 3 - 100;

/// A log that does not exist yet is empty.
pub(super) fn chunk(folder: &Path, lines: usize, cursor: Option<&str>) -> Result<LogChunk, String> {
    let cursor =
        cursor.map(|text| text.parse::<u64>().map_err(|_| format!("{text:?} is not a cursor")));
    let (cursor, files) = (cursor.transpose()?, files_in(folder));
    let size = |path: &Path| path.metadata().map_or(0, |metadata| metadata.len());
    let end = files.last().map_or(0, |(offset, path)| offset + size(path));
    // A cursor past the end is from a log that has been removed, or from another machine's.
    let wanted =
        cursor.map_or(end.saturating_sub(MOST), |cursor| if cursor > end { 0 } else { cursor });
    let (start, bytes) = read_from(&files, wanted)
        .map_err(|error| format!("cannot read the log in {}: {error}", folder.display()))?;

    let bytes = without_partial_character(&bytes);
    let mut chunk = LogChunk::blank();
    chunk.cursor = (start + bytes.len() as u64).to_string();
    if cursor.is_some() && start > wanted {
        chunk.text = format!("squall: {} bytes were rotated away unread\n", start - wanted);
    }
    chunk.text +=
        &String::from_utf8_lossy(if cursor.is_some() { bytes } else { last_lines(bytes, lines) });
    Ok(chunk)
}

/// The first run of bytes that there is at or after `start`, and where it begins.
fn read_from(files: &[(u64, PathBuf)], mut start: u64) -> io::Result<(u64, Vec<u8>)> {
    let mut bytes = Vec::new();
    for (offset, path) in files {
        if bytes.is_empty() {
            start = start.max(*offset);
        }
        let Some(within) = (start + bytes.len() as u64).checked_sub(*offset) else { break };
        let mut file = match File::open(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => continue,
            other => other?,
        };
        file.seek(SeekFrom::Start(within))?;
        file.take(MOST - bytes.len() as u64).read_to_end(&mut bytes)?;
    }
    Ok((start, bytes))
}

fn last_lines(bytes: &[u8], lines: usize) -> &[u8] {
    let kept = bytes.split_inclusive(|byte| *byte == b'\n').rev().take(lines).map(<[u8]>::len);
    &bytes[bytes.len() - kept.sum::<usize>()..]
}

fn without_partial_character(bytes: &[u8]) -> &[u8] {
    let last = bytes.utf8_chunks().last().map_or(&[][..], |chunk| chunk.invalid());
    let is_partial = str::from_utf8(last).is_err_and(|error| error.error_len().is_none());
    &bytes[..bytes.len() - if is_partial { last.len() } else { 0 }]
}
