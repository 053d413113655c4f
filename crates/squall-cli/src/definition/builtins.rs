//! The components that a file can name by a key. To add a connector, add a row.

use serde::de::DeserializeOwned;
use squall::{BoltDeclarer, Fields, SpoutDeclarer, TopologyBuilder};
use squall_connectors::{self as connectors, SetupError, Source, Step};

use super::model::{Builtin, Code, Role};
use crate::yaml::{Entry, Kind, Node, Problem};

pub type Reader = fn(&'static str, &Node) -> Result<Code, Problem>;

const SOURCES: &[(&str, Reader)] = &[
    ("files", |key, node| source::<connectors::FileSource>(key, &long_form("path", node))),
    ("stdin", |key, node| source::<connectors::StdinSource>(key, &long_form("format", node))),
    #[cfg(feature = "kafka")]
    ("kafka", source::<connectors::KafkaSource>),
    #[cfg(not(feature = "kafka"))]
    ("kafka", left_out),
];

const STEPS: &[(&str, Reader)] = &[
    ("parse_json", step::<connectors::ParseJson>),
    ("regex", step::<connectors::Extract>),
    ("split", step::<connectors::Split>),
    ("filter", step::<connectors::Filter>),
    ("compute", step::<connectors::Compute>),
    ("aggregate", step::<connectors::Aggregate>),
    ("top", step::<connectors::TopN>),
    ("http", step::<connectors::HttpSink>),
    ("files", |key, node| step::<connectors::FileSink>(key, &long_form("path", node))),
    ("stdout", |key, node| step::<connectors::StdoutSink>(key, &long_form("format", node))),
    #[cfg(feature = "kafka")]
    ("kafka", step::<connectors::KafkaSink>),
    #[cfg(not(feature = "kafka"))]
    ("kafka", left_out),
];

/// Each key, with what reads its settings.
pub fn of(role: Role) -> &'static [(&'static str, Reader)] {
    match role {
        Role::Spout => SOURCES,
        Role::Bolt => STEPS,
    }
}

#[cfg(not(feature = "kafka"))]
fn left_out(key: &'static str, settings: &Node) -> Result<Code, Problem> {
    Err(settings.at.problem(format!(
        "this build of squall has no {key:?}; install it again with --features {key}, or --all-features"
    )))
}

/// Settings whose `main` one may have been written alone, as in `files: in.csv`.
fn long_form(main: &str, node: &Node) -> Node {
    if node.is_map() {
        return node.clone();
    }
    let only = Entry { key: main.to_owned(), at: node.at, value: node.clone() };
    Node { at: node.at, kind: Kind::Map(vec![only]) }
}

fn source<S: Source + DeserializeOwned + 'static>(
    key: &'static str,
    settings: &Node,
) -> Result<Code, Problem> {
    Ok(Code::Source(Builtin { key, settings: Box::new(settings.read::<S>()?) }))
}

fn step<S: Step + DeserializeOwned + 'static>(
    key: &'static str,
    settings: &Node,
) -> Result<Code, Problem> {
    Ok(Code::Step(Builtin { key, settings: Box::new(settings.read::<S>()?) }))
}

/// A [`Source`] of any type.
pub trait AnySource {
    fn declare<'b>(
        self: Box<Self>,
        builder: &'b mut TopologyBuilder,
        id: &str,
        parallelism: usize,
    ) -> Result<SpoutDeclarer<'b>, SetupError>;
}

impl<S: Source> AnySource for S {
    fn declare<'b>(
        self: Box<Self>,
        builder: &'b mut TopologyBuilder,
        id: &str,
        parallelism: usize,
    ) -> Result<SpoutDeclarer<'b>, SetupError> {
        Source::declare(*self, builder, id, parallelism)
    }
}

/// A [`Step`] of any type.
pub trait AnyStep {
    fn declare<'b>(
        self: Box<Self>,
        builder: &'b mut TopologyBuilder,
        id: &str,
        parallelism: usize,
        input: &Fields,
    ) -> Result<BoltDeclarer<'b>, SetupError>;
}

impl<S: Step> AnyStep for S {
    fn declare<'b>(
        self: Box<Self>,
        builder: &'b mut TopologyBuilder,
        id: &str,
        parallelism: usize,
        input: &Fields,
    ) -> Result<BoltDeclarer<'b>, SetupError> {
        Step::declare(*self, builder, id, parallelism, input)
    }
}
