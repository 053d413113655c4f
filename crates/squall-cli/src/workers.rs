//! This command as several workers: starting them, and being one.

use std::env;
use std::process::Command;

use clap::builder::RangedI64ValueParser;
use squall::internal::{Fleet, refuse_to_serve};
use squall::{Completion, Config, ErrorKind, Topology};

use crate::CommandError;

/// Reads the value of `--workers`.
pub fn count() -> RangedI64ValueParser<u16> {
    clap::value_parser!(u16).range(1..=256)
}

/// Workers that each run this same command line, and so build the same topology.
pub fn of_this_command(workers: u16) -> Result<Fleet, CommandError> {
    let program =
        env::current_exe().map_err(|error| format!("cannot tell where squall is: {error}"))?;
    let mut command = Command::new(program);
    command.args(env::args_os().skip(1));
    Ok(Fleet::new(command, workers.into(), Config::new())?)
}

/// Runs this worker's share of the topology that `build` gives, with its name and configuration.
/// `None` is a failure that the launcher has been told of, and will show.
pub fn serve(
    build: impl FnOnce() -> Result<(String, Config, Topology), CommandError>,
) -> Result<Option<Completion>, CommandError> {
    let (name, config, topology) = match build() {
        Ok(built) => built,
        Err(error) if refuse_to_serve(&error.to_string()) => return Ok(None),
        Err(error) => return Err(error),
    };
    match squall::run(&name, config, topology) {
        Ok(completion) => Ok(Some(completion)),
        // Such as that the launcher cannot be reached.
        Err(error) if error.kind() == ErrorKind::System => Err(error.into()),
        Err(_) => Ok(None),
    }
}
