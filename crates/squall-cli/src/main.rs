//! The `squall` command.

mod examples;
mod terminal;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Why a command failed, in words for the person who ran it.
type CommandError = Box<dyn std::error::Error>;

/// Storm's model of stream processing, in Rust
#[derive(Parser)]
#[command(name = "squall", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run a bundled topology in this process
    #[command(subcommand)]
    Example(examples::Example),
}

fn main() -> ExitCode {
    let outcome = match Arguments::parse().command {
        Command::Example(example) => example.run(),
    };
    match outcome {
        Ok(code) => code,
        Err(error) => {
            terminal::note(format_args!("error: {error}"));
            ExitCode::FAILURE
        }
    }
}
