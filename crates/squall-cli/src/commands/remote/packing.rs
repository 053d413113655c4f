//! From the command line to a package, for `submit` and `update`.

use clap::Args;
use squall::{Config, Package};

use crate::commands::definition_options::DefinitionOptions;
use crate::commands::file_kind::FileKind;
use crate::definition::Destination;
use crate::misuse::Misuse;
use crate::{CommandError, terminal};

#[derive(Args)]
#[command(
    mut_arg("file", |file| file.help(FileKind::HELP).value_name("PATH")),
    mut_arg("python", |python| python.hide(true)),
)]
pub struct PackageOptions {
    #[command(flatten)]
    pub definition: DefinitionOptions,

    /// For YAML: leave checking to the cluster, as when only that has its ${ENV-NAME} values. Only
    /// the file's own folder is packed
    #[arg(long)]
    no_validate: bool,

    /// For an executable: its arguments
    #[arg(index = 2, last = true)]
    args: Vec<String>,
}

impl PackageOptions {
    /// Only YAML is checked here, since this machine may be unable to run the other kinds.
    pub fn package(&self) -> Result<Package, CommandError> {
        let definition = &self.definition;
        if definition.names_an_interpreter() {
            let why = "a cluster builds its own Python environment, so --python has no use";
            return Err(Misuse(why.into()).into());
        }
        let (file, kind) = (&definition.file, FileKind::of(&definition.file)?);
        // Before a file that is missing is taken for YAML.
        file.metadata()
            .map_err(|error| Misuse(format!("cannot read {}: {error}", file.display())))?;
        kind.check_takes(&self.args)?;
        definition.check_flags_suit(kind)?;
        Ok(match kind {
            FileKind::Executable => Package::executable(file, &self.args),
            FileKind::Streamparse => definition
                .environment
                .iter()
                .fold(Package::streamparse(file), Package::with_environment),
            FileKind::Yaml => {
                let package = self.yaml()?;
                let package = definition.filter.iter().fold(package, Package::with_properties);
                let pairs = definition.set.iter();
                pairs.fold(package, |package, (key, value)| package.with_substitution(key, value))
            }
        })
    }

    pub fn config(&self) -> Config {
        self.definition.config_over(Config::new())
    }

    /// Loads the YAML, which finds its mistakes too.
    fn yaml(&self) -> Result<Package, CommandError> {
        let package = Package::yaml(&self.definition.file);
        if self.no_validate {
            return Ok(package);
        }
        let loaded = self.definition.load_for(Destination::Cluster, Config::new())?;
        if !loaded.warnings.is_empty() {
            terminal::note(format_args!("{}\n", loaded.warnings));
        }
        let for_pods =
            loaded.config.iter().filter(|(key, _)| key.starts_with("squall.kubernetes."));
        let for_pods = for_pods.map(|(key, value)| (key, value.clone())).collect();
        let package = loaded.files.iter().skip(1).fold(package, Package::with_include);
        Ok(package.with_launcher_config(for_pods))
    }
}
