//! The text of the files that a definition is read from, however they were saved.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

const MAX_FILE_BYTES: usize = 1 << 20;

/// A file's text, with `\n` at the end of each line. What cannot be decoded is U+FFFD.
pub struct TextFile {
    pub path: PathBuf,
    pub text: String,
    pub is_malformed: bool,
}

impl TextFile {
    pub fn read(path: &Path) -> Result<Self, String> {
        Ok(Self::decode(path, &read_bytes(path)?))
    }

    pub fn decode(path: &Path, bytes: &[u8]) -> Self {
        // A definition starts with an ASCII character, which gives unmarked UTF-16 away.
        let unmarked: &'static Encoding = match bytes {
            [0, 1..=0x7f, ..] => UTF_16BE,
            [1..=0x7f, 0, ..] => UTF_16LE,
            _ => UTF_8,
        };
        let (text, _, is_malformed) = unmarked.decode(bytes);
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        Self { path: path.to_owned(), text, is_malformed }
    }

    /// The offset of the first thing in it that is not text, and what to say about that.
    pub fn flaw(&self) -> Option<(usize, String)> {
        let is_control = |c: char| c.is_ascii_control() && !matches!(c, '\n' | '\t');
        let is_flaw = |c: char| is_control(c) || self.is_malformed && c == '\u{fffd}';
        let (offset, flaw) = self.text.char_indices().find(|(_, c)| is_flaw(*c))?;
        let what = match is_control(flaw) {
            true => format!("there is a control character, {flaw:?}, here"),
            false => "this is not UTF-8 or UTF-16".to_owned(),
        };
        Some((offset, format!("{what}; save the file as plain text in UTF-8")))
    }
}

pub fn read_bytes(path: &Path) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes))
        .map_err(|error| format!("cannot read {}: {error}", path.display()))?;
    if bytes.len() > MAX_FILE_BYTES {
        let (path, most) = (path.display(), MAX_FILE_BYTES >> 20);
        return Err(format!("{path} is larger than {most} MiB, the most for a topology's file"));
    }
    Ok(bytes)
}
