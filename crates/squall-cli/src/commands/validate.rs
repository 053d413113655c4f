//! `squall validate`.

use std::process::ExitCode;

use squall::Config;

use super::definition_options::DefinitionOptions;
use crate::{CommandError, terminal};

pub fn run(options: &DefinitionOptions) -> Result<ExitCode, CommandError> {
    let loaded = options.load(Config::new())?;
    if !loaded.warnings.is_empty() {
        terminal::note(format_args!("{}\n", loaded.warnings));
    }
    let spec = loaded.topology.spec();
    let (spouts, bolts) = (spec.spouts().len(), spec.bolts().len());
    let files = Vec::from_iter(loaded.files.iter().map(|path| path.display().to_string()));
    let keys = Vec::from_iter(loaded.substitutions.keys());
    terminal::print(|out| {
        writeln!(out, "{} is valid (spouts: {spouts}, bolts: {bolts})", loaded.name)?;
        writeln!(out, "  read from {}", files.join(", "))?;
        if !keys.is_empty() {
            writeln!(out, "  with values for {}", keys.join(", "))?;
        }
        writeln!(out, "  runs in {}", loaded.folder.display())
    })?;
    Ok(ExitCode::SUCCESS)
}
