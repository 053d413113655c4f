//! `squall example`: topologies that ship in the binary. They use the library's public API only.

mod wordcount;

use std::process::ExitCode;

use clap::Subcommand;

use crate::CommandError;

#[derive(Subcommand)]
pub enum Example {
    /// Count the words in text files, and print `count<TAB>word` from the most frequent down
    ///
    /// A word is a run of characters other than whitespace, with its case and punctuation. Lines
    /// end with LF, CRLF or CR, and may be up to 1 MiB long. Ctrl-C stops reading and prints the
    /// counts so far, with exit status 130.
    Wordcount(wordcount::Options),
}

impl Example {
    pub fn run(self) -> Result<ExitCode, CommandError> {
        match self {
            Self::Wordcount(options) => wordcount::run(&options),
        }
    }
}
