//! The command line of the word count.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, value_parser};
use encoding_rs::Encoding;

use squall_connectors::internal::{Source, encoding_for_label};

const SAMPLE: Source = Source::Builtin(
    "the wind backs and the glass falls\n\
     a squall comes over the water\n\
     the crew takes in a reef and the boat runs on\n\
     the rain passes and the wind drops\n",
);

#[derive(Args)]
pub struct Options {
    /// Files to read, with - for standard input [default: a few built-in sentences]
    #[arg(value_name = "FILE")]
    pub files: Vec<PathBuf>,

    /// Print the N most frequent words
    #[arg(long, value_name = "N", default_value_t = 20)]
    top: usize,

    /// Print every word
    #[arg(long, conflicts_with = "top")]
    all: bool,

    /// Tasks that split lines, and as many that count words, from 1 to 64
    #[arg(long, value_name = "N", default_value_t = 2, value_parser = value_parser!(u16).range(1..=64))]
    pub parallelism: u16,

    /// Divide the tasks among this many processes
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = crate::workers::count())]
    pub workers: u16,

    /// Do not track each line until its words are counted, which is a little faster
    #[arg(long)]
    pub no_ack: bool,

    /// The encoding of files that have no byte order mark, such as windows-1252 or shift_jis
    /// [default: UTF-8, or UTF-16 where that is evident]
    #[arg(long, value_name = "LABEL", value_parser = encoding_for_label)]
    pub encoding: Option<&'static Encoding>,

    /// Take checkpoints in this directory, or at s3://bucket/prefix, and resume from the last
    #[arg(long, value_name = "DIR", conflicts_with = "no_ack")]
    pub checkpoint_dir: Option<PathBuf>,

    /// Seconds from one checkpoint to the next, or a time such as 500ms or 5m
    #[arg(long, value_name = "SECS", default_value = "1", requires = "checkpoint_dir", value_parser = crate::commands::run::time)]
    pub checkpoint_interval: Duration,

    #[command(flatten)]
    pub ui: crate::commands::ui_options::UiOptions,
}

impl Options {
    pub fn sources(&self) -> Vec<Source> {
        if self.files.is_empty() {
            return vec![SAMPLE];
        }
        self.files.iter().map(|path| Source::from_argument(path)).collect()
    }

    pub fn most_rows(&self) -> usize {
        if self.all { usize::MAX } else { self.top }
    }
}
