//! The command's exit codes, besides 0 and 1. `cargo xtask api` lists them from this file.

/// A definition or the command line has a mistake. Clap gives the same.
pub const INVALID: u8 = 2;
/// A run ended, but records went missing.
pub const INCOMPLETE: u8 = 3;
/// What a shell gives for Ctrl-C.
pub const INTERRUPTED: u8 = 130;
