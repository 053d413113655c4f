//! Choosing an encoding from a source's first bytes.
//!
//! A wrong guess would give wrong text without a word, so only strong evidence counts. What gets
//! past here as UTF-8 and is not meets the checks for NULs and malformed bytes in each block.
//! That leaves only unmarked UTF-16 with no space or line end whose bytes happen to be printable
//! UTF-8, such as a word or two of Chinese. Nothing can tell that from UTF-8.

use encoding_rs::{Encoding, ISO_2022_JP, UTF_8, UTF_16BE, UTF_16LE};

use super::error::Problem;

/// Enough bytes to tell every byte order mark from the others.
pub(super) const MARK_BYTES: usize = 4;
const SAMPLE_BYTES: usize = 4096;

const CONVERT: &str = "convert it first: iconv -f UTF-32 -t UTF-8";
const EXTRACT: &str = "extract its text first";

/// How a file starts, what it is, and what to do about it.
const SIGNATURES: &[(&[u8], &str, &str)] = &[
    (b"\xff\xfe\0\0", "UTF-32", CONVERT),
    (b"\0\0\xfe\xff", "UTF-32", CONVERT),
    (b"\x1f\x8b", "gzip data", "pipe it through gzip -dc, and read {stdin} instead"),
    (b"\x28\xb5\x2f\xfd", "zstd data", "pipe it through zstd -dc, and read {stdin} instead"),
    (b"\xfd7zXZ\0", "xz data", "pipe it through xz -dc, and read {stdin} instead"),
    (b"BZh91AY&SY", "bzip2 data", "pipe it through bzip2 -dc, and read {stdin} instead"),
    (b"PK\x03\x04", "a zip archive or an office document", EXTRACT),
    (b"%PDF-", "a PDF document", EXTRACT),
];

/// The encoding with this WHATWG label, such as `latin1` or `utf-16be`.
pub fn encoding_for_label(label: &str) -> Result<&'static Encoding, &'static str> {
    match Encoding::for_label_no_replacement(label.as_bytes()) {
        // Its state carries over from line to line, so blocks would not decode by themselves.
        Some(encoding) if encoding == ISO_2022_JP => {
            Err("this encoding is not supported; convert the file to UTF-8 with iconv")
        }
        Some(encoding) => Ok(encoding),
        None => Err("not a supported encoding; some that are: utf-8, utf-16le, utf-16be, \
                     windows-1252, macintosh, koi8-r, shift_jis, gbk, big5, euc-kr"),
    }
}

/// The encoding of a source that starts with `head`. A byte order mark overrules `declared`, so
/// that one command can read marked files along with unmarked ones.
pub(super) fn detect(
    head: &[u8],
    declared: Option<&'static Encoding>,
) -> Result<&'static Encoding, Problem> {
    let head = &head[..head.len().min(SAMPLE_BYTES)];
    if let Some(&(_, what, fix)) = SIGNATURES.iter().find(|(start, ..)| head.starts_with(start)) {
        return Err(Problem::Unreadable { what, fix });
    }
    if let Some((marked, _)) = Encoding::for_bom(head) {
        return Ok(marked);
    }
    let orders = [UTF_16LE, UTF_16BE];
    let evident = orders.into_iter().find(|order| is_latin_utf16(head, order));
    match (declared, evident) {
        (Some(declared), Some(evident)) if declared != evident => Err(Problem::Unreadable {
            what: evident.name(),
            fix: "leave out {encoding}, or make it agree",
        }),
        (Some(encoding), _) | (None, Some(encoding)) => Ok(encoding),
        (None, None) if orders.iter().any(|order| is_one_utf16_word(head, order)) => {
            Err(Problem::Unreadable {
                what: "UTF-16 without a byte order mark",
                fix: "pass {encoding} utf-16le or utf-16be, or utf-8 if it is not",
            })
        }
        (None, None) => Ok(UTF_8),
    }
}

fn units(bytes: &[u8], order: &'static Encoding) -> impl ExactSizeIterator<Item = u16> {
    let unit = if order == UTF_16LE { u16::from_le_bytes } else { u16::from_be_bytes };
    bytes.as_chunks().0.iter().map(move |pair| unit(*pair))
}

/// Whether, as UTF-16, this is mostly ASCII, with whitespace and no other control characters.
fn is_latin_utf16(head: &[u8], order: &'static Encoding) -> bool {
    let ascii =
        || units(head, order).filter_map(|unit| u8::try_from(unit).ok()).filter(u8::is_ascii);
    // The first character rules out UTF-8 to which some tool has appended UTF-16.
    units(head, order).next().is_some_and(|first| first < 0x100)
        && ascii().count() > head.len() / 4
        && ascii().any(|byte| byte.is_ascii_whitespace())
        && ascii().all(|byte| byte.is_ascii_whitespace() || !byte.is_ascii_control())
}

/// UTF-16 in Greek, Cyrillic, Hebrew or Arabic has no NUL until its first space or line end, and
/// can be valid UTF-8 in which every other byte is a control character.
fn is_one_utf16_word(head: &[u8], order: &'static Encoding) -> bool {
    head.len() >= 2
        && head.len().is_multiple_of(2)
        && units(head, order).all(|unit| (0x100..0x900).contains(&unit))
}
