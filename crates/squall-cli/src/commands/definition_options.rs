//! The arguments of every command that loads a definition.

use std::path::PathBuf;

use clap::Args;
use squall::Config;

use crate::definition::{self, Diagnostics, Loaded, Options, Substitutions};

#[derive(Args)]
pub struct DefinitionOptions {
    /// A YAML file, or topologies/NAME.py in a streamparse project
    pub file: PathBuf,

    /// Fill ${KEY} in the YAML
    #[arg(long, short = 's', value_name = "KEY=VALUE", value_parser = pair)]
    set: Vec<(String, String)>,

    /// Fill placeholders from a Java properties file
    #[arg(long, short = 'f', value_name = "FILE")]
    filter: Vec<PathBuf>,

    /// Accepted for Flux's sake: ${ENV-NAME} is always filled
    #[arg(long)]
    env_filter: bool,

    /// Set a config key, over the file's
    #[arg(long, short = 'c', value_name = "KEY=VALUE", value_parser = pair)]
    config: Vec<(String, String)>,

    /// The topology's name [default: the one in the file, or the file's own]
    #[arg(long)]
    name: Option<String>,

    /// For streamparse: the environment in config.json, if it has several
    #[arg(long, short = 'e', value_name = "NAME")]
    environment: Option<String>,

    /// For streamparse: the interpreter [default: the first that has streamparse]
    #[arg(long, value_name = "PATH")]
    python: Option<PathBuf>,
}

impl DefinitionOptions {
    /// `config` is from the command's own flags. What `-c` says goes over it.
    pub fn load(&self, mut config: Config) -> Result<Loaded, Diagnostics> {
        let mut substitutions = Substitutions::default();
        substitutions.add_environment();
        self.filter.iter().try_for_each(|path| substitutions.add_properties(path))?;
        self.set.iter().for_each(|(key, value)| substitutions.set(key, value));
        self.config
            .iter()
            .for_each(|(key, value)| config.set(key, definition::config_value(value)));
        let options = Options {
            substitutions,
            name: self.name.clone(),
            config,
            environment: self.environment.clone(),
            python: self.python.clone(),
        };
        definition::load(&self.file, &options)
    }
}

fn pair(argument: &str) -> Result<(String, String), &'static str> {
    let pair = argument.split_once('=').filter(|(key, _)| !key.is_empty());
    pair.map(|(key, value)| (key.to_owned(), value.to_owned())).ok_or("expected KEY=VALUE")
}
