//! The settings of the sinks.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde::Deserialize;
use squall::{BoltDeclarer, Failure, Fields, TopologyBuilder, TopologyContext};

use super::encoder::EncoderSettings;
use super::file_bolt::FileBolt;
use super::grouped::Grouped;
use super::series::Series;
use super::stream::Stream;
use crate::files::format::extension;
use crate::{FileFormat, SetupError, Step, duration};

/// Writes tuples to rolling files, as lines, JSON Lines or CSV.
///
/// Under acks a tuple is acked once it is on disk, so it is written at least once. Under
/// checkpoints it is written exactly once. One that the format cannot carry is a dead letter.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[must_use]
pub struct FileSink {
    path: PathBuf,
    roll_bytes: Option<u64>,
    #[serde(default, deserialize_with = "duration::optional")]
    roll_every: Option<Duration>,
    #[serde(default)]
    gzip: bool,
    format: Option<FileFormat>,
    fields: Option<Vec<String>>,
    delimiter: Option<char>,
    header: Option<bool>,
    escape_formulas: Option<bool>,
}

/// Writes tuples to standard output, as JSON Lines, lines or CSV.
///
/// A tuple is acked once it is written, so it is written at least once, also under checkpoints. If
/// the reader leaves, as `head` does, the topology is killed without an error.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
#[must_use]
pub struct StdoutSink {
    #[serde(default)]
    stderr: bool,
    format: Option<FileFormat>,
    fields: Option<Vec<String>>,
    delimiter: Option<char>,
    header: Option<bool>,
    escape_formulas: Option<bool>,
}

// Serde cannot both flatten a shared struct and refuse unknown keys.
macro_rules! shared_setters {
    () => {
        /// The format. Unless it is given, a file's extension decides, and a stream gets JSON Lines.
        pub fn format(self, format: FileFormat) -> Self {
            Self { format: Some(format), ..self }
        }

        /// The fields to write, in order, in place of all. If the input's only field is `record`,
        /// these name the members of that map.
        pub fn fields(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
            Self { fields: Some(names.into_iter().map(Into::into).collect()), ..self }
        }

        /// CSV's delimiter, in place of a comma.
        pub fn delimiter(self, delimiter: char) -> Self {
            Self { delimiter: Some(delimiter), ..self }
        }

        /// Whether CSV starts with a header. It does by default.
        pub fn header(self, header: bool) -> Self {
            Self { header: Some(header), ..self }
        }

        /// Whether CSV gets a `'` before text that a spreadsheet would run as a formula. It does by
        /// default; turn that off if only programs read it.
        pub fn escape_formulas(self, escape: bool) -> Self {
            Self { escape_formulas: Some(escape), ..self }
        }
    };
}

impl FileSink {
    /// Writes files named after `path`: `out/events.csv` gives `out/events-TIME-WRITER.csv`.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self {
            path: path.into(),
            roll_bytes: None,
            roll_every: None,
            gzip: false,
            format: None,
            fields: None,
            delimiter: None,
            header: None,
            escape_formulas: None,
        }
    }

    /// Starts a new file once one has this many bytes. The default is 128 MiB.
    pub fn roll_bytes(self, bytes: u64) -> Self {
        Self { roll_bytes: Some(bytes), ..self }
    }

    /// Starts a new file once one is this old. The default is an hour.
    pub fn roll_every(self, age: Duration) -> Self {
        Self { roll_every: Some(age), ..self }
    }

    /// Whether to compress the files. A path that ends in `.gz` says so too.
    pub fn gzip(self, gzip: bool) -> Self {
        Self { gzip, ..self }
    }

    shared_setters!();
}

impl StdoutSink {
    /// Writes JSON Lines.
    pub fn new() -> Self {
        Self::default()
    }

    /// Whether to write to standard error instead.
    pub fn stderr(self, stderr: bool) -> Self {
        Self { stderr, ..self }
    }

    shared_setters!();
}

impl Step for FileSink {
    fn declare<'b>(
        self,
        builder: &'b mut TopologyBuilder,
        id: &str,
        parallelism: usize,
        input: &Fields,
    ) -> Result<BoltDeclarer<'b>, SetupError> {
        let Self {
            path,
            roll_bytes,
            roll_every,
            gzip,
            format,
            fields,
            delimiter,
            header,
            escape_formulas,
        } = self;
        let name = path.to_string_lossy();
        let format = format.unwrap_or_else(|| FileFormat::of_path(&name));
        let is_tsv = format == FileFormat::Csv && extension(&name) == "tsv";
        let delimiter = delimiter.or(is_tsv.then_some('\t'));
        let encoder =
            EncoderSettings { format, fields, delimiter, header, escape_formulas }.check(input)?;
        let series = Arc::new(Series::new(&path, gzip, roll_bytes, roll_every, &encoder)?);
        let (encoder, has_started) = (Arc::new(encoder), AtomicBool::new(false));
        let bolt =
            move || FileBolt::new(encoder.clone(), series.clone(), !has_started.swap(true, SeqCst));
        Ok(builder.set_bolt(id, bolt, parallelism).dead_letters())
    }
}

impl Step for StdoutSink {
    fn declare<'b>(
        self,
        builder: &'b mut TopologyBuilder,
        id: &str,
        parallelism: usize,
        input: &Fields,
    ) -> Result<BoltDeclarer<'b>, SetupError> {
        let Self { stderr, format, fields, delimiter, header, escape_formulas } = self;
        let format = format.unwrap_or(FileFormat::JsonLines);
        let encoder =
            EncoderSettings { format, fields, delimiter, header, escape_formulas }.check(input)?;
        let (header, encoder) = (Arc::new(Mutex::new(encoder.header())), Arc::new(encoder));
        let bolt = move |context: &TopologyContext| -> Result<_, Failure> {
            Ok(Grouped::new(encoder.clone(), Stream::new(stderr, header.clone(), context.clone())))
        };
        Ok(builder.set_bolt(id, bolt, parallelism).dead_letters())
    }
}
