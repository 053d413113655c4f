//! What the files say, whichever form they said it in. Each part keeps its place for errors.

use std::collections::BTreeMap;
use std::path::PathBuf;

use squall::{Config, Grouping, Retries, Value, Watermarks};

use super::builtins::{AnySource, AnyStep};
use crate::yaml::{Location, Node};

#[derive(Clone, Debug)]
pub struct Located<T> {
    pub value: T,
    pub at: Location,
}

/// Config values by key, each at the place of its key.
pub type Settings = BTreeMap<String, Located<Value>>;

pub fn to_config(settings: &Settings) -> Config {
    settings.iter().map(|(key, setting)| (key.clone(), setting.value.clone())).collect()
}

#[derive(Default)]
pub struct Definition {
    pub name: Option<Located<String>>,
    pub config: Settings,
    /// No two have the same id.
    pub components: Vec<Component>,
    /// Flux's `streams`. Those that a bolt states with `from` are in its `inputs`.
    pub streams: Vec<(Located<String>, Input)>,
    pub folder: PathBuf,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Spout,
    Bolt,
}

pub struct Component {
    pub id: Located<String>,
    pub role: Role,
    /// Written with `className`. Where Flux lets a mistake pass, it draws only a warning.
    pub is_flux: bool,
    pub code: Code,
    pub parallelism: usize,
    pub config: Settings,
    pub retries: Option<Retries>,
    pub watermarks: Option<Watermarks>,
    pub inputs: Vec<Input>,
    /// All that was written, to find the words that the engine complains of.
    pub node: Node,
}

pub enum Code {
    Shell(Shell),
    LogInfo,
    Source(Builtin<dyn AnySource>),
    Step(Builtin<dyn AnyStep>),
    /// Its error has been reported.
    Broken,
}

pub struct Builtin<T: ?Sized> {
    pub key: &'static str,
    pub settings: Box<T>,
}

#[derive(Default)]
pub struct Shell {
    pub argv: Vec<String>,
    pub env: BTreeMap<String, String>,
    /// The fields of each stream.
    pub streams: BTreeMap<String, Vec<String>>,
    /// Flux's `changeChildCWD(false)`: it runs where `squall` was started.
    pub keeps_directory: bool,
}

/// A bolt's subscription to a stream.
#[derive(Clone)]
pub struct Input {
    pub from: Located<String>,
    pub stream: Located<String>,
    /// `None` leaves the choice to the bolt.
    pub grouping: Option<Located<Grouping>>,
    /// Where the grouping's fields are.
    pub field_places: Vec<Location>,
}

impl Component {
    pub fn describe(&self) -> String {
        match &self.code {
            Code::Shell(Shell { argv, .. }) => {
                let program = argv.first().and_then(|path| path.rsplit('/').next());
                let words = program.into_iter().chain(argv.iter().skip(1).map(String::as_str));
                Vec::from_iter(words).join(" ")
            }
            Code::LogInfo => "LogInfoBolt".to_owned(),
            Code::Source(Builtin { key, .. }) | Code::Step(Builtin { key, .. }) => {
                (*key).to_owned()
            }
            Code::Broken => String::new(),
        }
    }
}
