//! The arguments of every command that loads a definition.

use std::path::PathBuf;

use clap::Args;
use squall::Config;

use super::file_kind::FileKind;
use crate::definition::{self, Destination, Diagnostics, Loaded, Options, Substitutions};
use crate::misuse::Misuse;

#[derive(Args)]
pub struct DefinitionOptions {
    /// A YAML file, or topologies/NAME.py in a streamparse project
    #[arg(index = 1)]
    pub file: PathBuf,

    /// Fill ${KEY} in the YAML
    #[arg(long, short = 's', value_name = "KEY=VALUE", value_parser = pair)]
    pub set: Vec<(String, String)>,

    /// Fill placeholders from a Java properties file
    #[arg(long, short = 'f', value_name = "FILE")]
    pub filter: Vec<PathBuf>,

    /// Accepted for Flux's sake: ${ENV-NAME} is always filled
    #[arg(long)]
    env_filter: bool,

    /// Set a config key, over the file's
    #[arg(long, short = 'c', value_name = "KEY=VALUE", value_parser = pair)]
    config: Vec<(String, String)>,

    /// The topology's name [default: the one in the file, or the file's own]
    #[arg(long)]
    pub name: Option<String>,

    /// For streamparse: the environment in config.json, if it has several
    #[arg(long, short = 'e', value_name = "NAME")]
    pub environment: Option<String>,

    /// For streamparse: the interpreter [default: the first that has streamparse]
    #[arg(long, value_name = "PATH")]
    python: Option<PathBuf>,
}

impl DefinitionOptions {
    /// `config` is from the command's own flags. What `-c` says goes over it.
    pub fn load(&self, config: Config) -> Result<Loaded, Diagnostics> {
        self.load_for(Destination::ThisProcess, config)
    }

    /// `config`, with what `-c` says over it.
    pub fn config_over(&self, config: Config) -> Config {
        with_pairs(config, &self.config)
    }

    /// Refuses the flags that mean nothing for this kind of file.
    pub fn check_flags_suit(&self, kind: FileKind) -> Result<(), Misuse> {
        let flags = [
            ("--set", !self.set.is_empty(), FileKind::Yaml),
            ("--filter", !self.filter.is_empty(), FileKind::Yaml),
            ("--environment", self.environment.is_some(), FileKind::Streamparse),
            ("--python", self.python.is_some(), FileKind::Streamparse),
        ];
        match flags.iter().find(|(_, is_given, suits)| *is_given && *suits != kind) {
            Some((flag, _, suits)) => {
                Err(Misuse(format!("{flag} is for {suits}, and {} is {kind}", self.file.display())))
            }
            None => Ok(()),
        }
    }

    pub fn names_an_interpreter(&self) -> bool {
        self.python.is_some()
    }

    pub fn load_for(
        &self,
        destination: Destination,
        config: Config,
    ) -> Result<Loaded, Diagnostics> {
        let mut substitutions = Substitutions::default();
        substitutions.add_environment();
        self.filter.iter().try_for_each(|path| substitutions.add_properties(path))?;
        self.set.iter().for_each(|(key, value)| substitutions.set(key, value));
        let options = Options {
            substitutions,
            name: self.name.clone(),
            config: self.config_over(config),
            environment: self.environment.clone(),
            python: self.python.clone(),
            destination,
        };
        definition::load(&self.file, &options)
    }
}

pub fn with_pairs(mut config: Config, pairs: &[(String, String)]) -> Config {
    pairs.iter().for_each(|(key, value)| config.set(key, definition::config_value(value)));
    config
}

pub fn pair(argument: &str) -> Result<(String, String), &'static str> {
    let pair = argument.split_once('=').filter(|(key, _)| !key.is_empty());
    pair.map(|(key, value)| (key.to_owned(), value.to_owned())).ok_or("expected KEY=VALUE")
}
