//! The command's exit codes, besides 0 and 1. `cargo xtask api` lists them from this file.

/// A definition has mistakes. Clap gives the same for a command line with one.
pub const INVALID: u8 = 2;
/// A run ended, but records went missing.
pub const INCOMPLETE: u8 = 3;
/// What a shell gives for Ctrl-C.
pub const INTERRUPTED: u8 = 130;
