//! Files, standard input and standard output.
//!
//! | Module | Job |
//! |---|---|
//! | [`records`] | Turns bytes into records, in any format |
//! | [`source`] | Finds files, follows them, and keeps the positions that are settled |
//! | [`sink`] | Turns tuples into text, and makes it durable |

mod format;
mod records;
mod sink;
mod source;

pub use format::FileFormat;
pub use sink::{FileSink, StdoutSink};
pub use source::{FileSource, StdinSource};

/// The one field of a tuple that holds a whole JSON object or CSV row.
const RECORD_FIELD: &str = "record";
