//! The `squall` command.

mod commands;
mod definition;
#[cfg(test)]
mod dice;
mod display;
mod examples;
mod exit_codes;
#[cfg(test)]
mod listings;
mod misuse;
mod suggest;
mod terminal;
mod workers;
mod yaml;

use std::process::ExitCode;

use clap::{Parser, Subcommand, ValueEnum};

/// Why a command failed, in words for the person who ran it.
type CommandError = Box<dyn std::error::Error>;

/// Storm's model of stream processing, in Rust
#[derive(Parser)]
#[command(name = "squall", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,

    /// How to write log lines, here and in workers [default: SQUALL_LOG_FORMAT, or text]
    #[arg(long, global = true, value_name = "FORMAT", display_order = 900)]
    log_format: Option<LogFormat>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum LogFormat {
    Text,
    Json,
}

#[derive(Subcommand)]
enum Command {
    /// Run a topology until its input ends, or Ctrl-C
    Run(commands::run::Options),
    /// Check a topology without running it
    Validate(commands::definition_options::DefinitionOptions),
    /// Draw a topology in Mermaid or DOT
    Graph(commands::graph::Options),
    /// Make a project that runs as it is
    New(commands::new::Options),
    /// Run a bundled topology
    #[command(subcommand)]
    Example(examples::Example),
    #[command(flatten)]
    Daemon(commands::daemons::Command),
    #[command(flatten)]
    Remote(commands::remote::Command),
}

fn main() -> ExitCode {
    let Arguments { command, log_format } = Arguments::parse();
    if let Some(format) = log_format {
        squall::internal::set_log_is_json(format == LogFormat::Json);
    }
    let outcome = match command {
        Command::Run(options) => commands::run::run(&options),
        Command::Validate(options) => commands::validate::run(&options),
        Command::Graph(options) => commands::graph::run(&options),
        Command::New(options) => commands::new::run(&options),
        Command::Example(example) => example.run(),
        Command::Daemon(command) => command.run(),
        Command::Remote(command) => command.run(),
    };
    match outcome {
        Ok(code) => code,
        Err(error) if error.is::<definition::Diagnostics>() => {
            terminal::note(error);
            exit_codes::INVALID.into()
        }
        Err(error) => {
            terminal::note(format_args!("error: {}", display::escaped(&error.to_string())));
            if error.is::<misuse::Misuse>() {
                exit_codes::INVALID.into()
            } else {
                ExitCode::FAILURE
            }
        }
    }
}

#[test]
fn the_command_line_is_consistent() {
    <Arguments as clap::CommandFactory>::command().debug_assert();
}
