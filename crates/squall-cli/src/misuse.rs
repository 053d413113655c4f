//! A mistake on the command line that clap cannot see.

use std::fmt;

/// It ends the command with [`INVALID`](crate::exit_codes::INVALID), since trying again cannot help.
#[derive(Debug)]
pub struct Misuse(pub String);

impl fmt::Display for Misuse {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Misuse {}
