//! Reading text files as lines, however they were saved.
//!
//! Bytes are read in large chunks and cut after their last line end. Each such block decodes by
//! itself, with no state from the one before, so reading can resume at the start of any block.
//!
//! The file connectors read blocks, and go on past a bad line. The `squall` command's word count
//! reads [`Lines`], which stop at one. Nothing here is promised to other crates.
//!
//! | Module | Job |
//! |---|---|
//! | `source` | Opens a file or standard input |
//! | `detect` | Chooses the encoding, or refuses what is not text |
//! | `reader` | Cuts one source into blocks |
//! | `block` | Decodes a block and finds its lines |
//! | `lines` | Does all that on a thread, and hands out lines without blocking |
//! | `fingerprint` | Tells whether a source is still the one that a position was taken in |

mod block;
mod detect;
mod error;
mod fingerprint;
mod lines;
mod position;
mod reader;
mod source;
#[cfg(test)]
mod tests;

pub(crate) use block::Fault;
pub use detect::encoding_for_label;
pub(crate) use error::Problem;
pub use fingerprint::Fingerprint;
pub use lines::Lines;
pub use position::Position;
pub(crate) use reader::BlockReader;
pub use source::Source;

/// The longest line, as UTF-8 and without its line end. It bounds the memory that reading takes.
pub(crate) const MAX_LINE_BYTES: usize = 1 << 20;
