//! The settings of the sources.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;
use serde::de::{self, Deserializer, SeqAccess, Visitor};
use squall::{Retries, SpoutDeclarer, TopologyBuilder};

use super::listing::Patterns;
use super::spout::{Files, Origin, RecordSpout};
use crate::files::records::ShapeSettings;
use crate::{FileFormat, SetupError, Source};

/// Reads the files that match a path or a glob, as lines, JSON Lines or CSV.
///
/// Each record is processed at least once under acks, and exactly once under checkpoints. One that
/// cannot be decoded is a dead letter that names its file and line.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[must_use]
pub struct FileSource {
    #[serde(alias = "paths", deserialize_with = "one_or_more")]
    path: Vec<String>,
    #[serde(default)]
    follow: bool,
    position_file: Option<PathBuf>,
    format: Option<FileFormat>,
    fields: Option<Vec<String>>,
    encoding: Option<String>,
    delimiter: Option<char>,
    header: Option<bool>,
    path_field: Option<String>,
    line_number_field: Option<String>,
}

/// Reads standard input until it ends, as lines, JSON Lines or CSV.
///
/// A record that fails is replayed, but what was read before a crash cannot be read again. So
/// checkpoints refuse this source.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
#[must_use]
pub struct StdinSource {
    format: Option<FileFormat>,
    fields: Option<Vec<String>>,
    encoding: Option<String>,
    delimiter: Option<char>,
    header: Option<bool>,
    line_number_field: Option<String>,
}

// Serde cannot both flatten a shared struct and refuse unknown keys.
macro_rules! shared_setters {
    () => {
        /// The format. Unless it is given, a file's extension decides, and the rest is lines.
        pub fn format(self, format: FileFormat) -> Self {
            Self { format: Some(format), ..self }
        }

        /// The members or columns to emit as fields, in place of one map named `record`. For
        /// lines, a name in place of `line`.
        pub fn fields(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
            Self { fields: Some(names.into_iter().map(Into::into).collect()), ..self }
        }

        /// The encoding of text that is neither UTF-8 nor UTF-16, such as `windows-1252`.
        pub fn encoding(self, label: impl Into<String>) -> Self {
            Self { encoding: Some(label.into()), ..self }
        }

        /// CSV's delimiter. Unless it is given, the first lines decide.
        pub fn delimiter(self, delimiter: char) -> Self {
            Self { delimiter: Some(delimiter), ..self }
        }

        /// Whether CSV has a header. If not, [`fields`](Self::fields) names every column in order.
        pub fn header(self, header: bool) -> Self {
            Self { header: Some(header), ..self }
        }

        /// Adds a field with the number of the line that a record starts on, counting from 1.
        pub fn line_number_field(self, name: impl Into<String>) -> Self {
            Self { line_number_field: Some(name.into()), ..self }
        }
    };
}

impl FileSource {
    /// Reads a file, or those that match a glob such as `logs/**/*.log`.
    pub fn new(path: impl AsRef<Path>) -> Self {
        let nothing = Self {
            path: Vec::new(),
            follow: false,
            position_file: None,
            format: None,
            fields: None,
            encoding: None,
            delimiter: None,
            header: None,
            path_field: None,
            line_number_field: None,
        };
        nothing.path(path)
    }

    /// Reads another file or glob too.
    pub fn path(mut self, path: impl AsRef<Path>) -> Self {
        self.path.push(path.as_ref().to_string_lossy().into_owned());
        self
    }

    /// Whether to wait for more lines and more files, through rotation, and never end.
    pub fn follow(self, follow: bool) -> Self {
        Self { follow, ..self }
    }

    /// Keeps the settled positions in this file, for the next run to resume from. Under
    /// checkpoints it is not used, since they keep the positions.
    pub fn position_file(self, path: impl Into<PathBuf>) -> Self {
        Self { position_file: Some(path.into()), ..self }
    }

    /// Adds a field with the path of a record's file.
    pub fn path_field(self, name: impl Into<String>) -> Self {
        Self { path_field: Some(name.into()), ..self }
    }

    shared_setters!();
}

impl StdinSource {
    /// Reads lines.
    pub fn new() -> Self {
        Self::default()
    }

    shared_setters!();
}

impl Source for FileSource {
    fn declare<'b>(
        self,
        builder: &'b mut TopologyBuilder,
        id: &str,
        parallelism: usize,
    ) -> Result<SpoutDeclarer<'b>, SetupError> {
        let Self {
            path,
            follow,
            position_file,
            format,
            fields,
            encoding,
            delimiter,
            header,
            path_field,
            line_number_field,
        } = self;
        let patterns = Patterns::new(&path).map_err(|why| SetupError::in_setting("path", why))?;
        let implied = FileFormat::of_path(&path[0]);
        if format.is_none() && path.iter().any(|path| FileFormat::of_path(path) != implied) {
            return Err(SetupError::in_setting(
                "format",
                "the paths' extensions differ, so name it",
            ));
        }
        let format = format.unwrap_or(implied);
        let shape = ShapeSettings {
            format,
            fields,
            encoding,
            delimiter,
            header,
            path_field,
            line_number_field,
        };
        let origin = Origin::Files(Arc::new(Files { patterns, follow, position_file }));
        add_spout(builder, id, parallelism, origin, shape)
    }
}

impl Source for StdinSource {
    fn declare<'b>(
        self,
        builder: &'b mut TopologyBuilder,
        id: &str,
        parallelism: usize,
    ) -> Result<SpoutDeclarer<'b>, SetupError> {
        if parallelism > 1 {
            return Err(SetupError::new(
                "only one task can read standard input; set its parallelism to 1",
            ));
        }
        let Self { format, fields, encoding, delimiter, header, line_number_field } = self;
        let format = format.unwrap_or(FileFormat::Lines);
        let shape = ShapeSettings {
            format,
            fields,
            encoding,
            delimiter,
            header,
            path_field: None,
            line_number_field,
        };
        add_spout(builder, id, parallelism, Origin::Stdin, shape)
    }
}

fn add_spout<'b>(
    builder: &'b mut TopologyBuilder,
    id: &str,
    parallelism: usize,
    origin: Origin,
    shape: ShapeSettings,
) -> Result<SpoutDeclarer<'b>, SetupError> {
    let shape = Arc::new(shape.check()?);
    let fields = shape.output.clone();
    let spout = move || RecordSpout::new(origin.clone(), shape.clone());
    let declarer = builder.set_spout(id, spout, parallelism).output_fields(fields);
    Ok(declarer.dead_letters().retries(Retries::up_to(3).as_default()))
}

fn one_or_more<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    struct Paths;

    impl<'de> Visitor<'de> for Paths {
        type Value = Vec<String>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("a path or a list of paths")
        }

        fn visit_str<E>(self, path: &str) -> Result<Vec<String>, E> {
            Ok(vec![path.to_owned()])
        }

        fn visit_seq<A: SeqAccess<'de>>(self, paths: A) -> Result<Vec<String>, A::Error> {
            Vec::deserialize(de::value::SeqAccessDeserializer::new(paths))
        }
    }

    from.deserialize_any(Paths)
}
