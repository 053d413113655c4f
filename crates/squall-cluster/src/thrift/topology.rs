//! A running topology, in the structs that both dialects share. Secrets in it are masked.

use squall::internal::{ApiError, ErrorCode};
use squall::{ComponentCommon, ComponentObject, Config, Grouping, StormTopology, TopologyInfo};

use super::call::Fault;
use super::wire::{Item, Struct};
use crate::Nimbus;

/// Whose groupings a client knows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Groupings {
    Storm,
    /// With `localFirst`, which Storm cannot read.
    JStorm,
}

/// The topology whose id is a call's first argument.
pub(super) fn by_id(nimbus: &Nimbus, arguments: &Struct) -> Result<TopologyInfo, Fault> {
    let id: &str = arguments.required(1, "id")?;
    let found = nimbus.cluster_summary()?.topologies.into_iter().find(|each| each.id == id);
    let found = found.ok_or_else(|| {
        ApiError::new(ErrorCode::NoSuchTopology, format!("no topology has the id {id:.250}"))
    });
    found.and_then(|found| nimbus.topology_info(&found.name)).map_err(Fault::or_not_alive)
}

pub(super) fn json(config: &Config) -> String {
    serde_json::to_string(config).unwrap_or_else(|_| "{}".to_owned())
}

pub(super) fn config(info: &TopologyInfo) -> String {
    json(&info.config.clone().with("topology.name", info.summary.name.as_str()))
}

/// `StormTopology`.
pub(super) fn graph(spec: &StormTopology, known: Groupings) -> Struct {
    let component = |code, rest| Struct::new().with(1, object(code)).with(2, common(rest, known));
    let spouts = spec.spouts().iter().map(|(id, s)| (id, component(s.spout_object(), s.common())));
    let bolts = spec.bolts().iter().map(|(id, b)| (id, component(b.bolt_object(), b.common())));
    let state_spouts = spec.state_spouts().iter();
    let state_spouts =
        state_spouts.map(|(id, s)| (id, component(s.state_spout_object(), s.common())));
    Struct::new()
        .with(1, Item::map(spouts))
        .with(2, Item::map(bolts))
        .with(3, Item::map(state_spouts))
}

/// `ComponentObject`. Its only member with a name in it is `java_object`, so Rust types go there.
fn object(object: &ComponentObject) -> Struct {
    match object {
        ComponentObject::Shell(shell) => {
            let mut argv = shell.argv().iter().map(String::as_str);
            let program = argv.next().unwrap_or_default();
            let script = Vec::from_iter(argv).join(" ");
            Struct::new().with(2, Struct::new().with(1, program).with(2, script))
        }
        ComponentObject::Rust(name) => Struct::new().with(3, java_object(name, [])),
        _ => Struct::new().with(3, java_object("unknown", [])),
    }
}

fn java_object<'a>(class: &str, arguments: impl IntoIterator<Item = &'a str>) -> Struct {
    let arguments = arguments.into_iter().map(|text| Struct::new().with(3, text));
    Struct::new().with(1, class).with(2, Item::list(arguments))
}

/// `ComponentCommon`.
fn common(common: &ComponentCommon, known: Groupings) -> Struct {
    let inputs = common.inputs().map(|(stream, how)| {
        let stream = Struct::new().with(1, stream.component_id()).with(2, stream.stream_id());
        (stream, grouping(how, known))
    });
    let streams = common.streams().iter().map(|(id, stream)| {
        let fields = Item::list(stream.output_fields().iter());
        (id, Struct::new().with(1, fields).with(2, stream.is_direct()))
    });
    Struct::new()
        .with(1, Item::map(inputs))
        .with(2, Item::map(streams))
        .with(3, common.parallelism_hint())
        .with(4, json(common.config()))
}

pub(super) fn grouping(grouping: &Grouping, known: Groupings) -> Struct {
    let plain = |id| Struct::new().with(id, Struct::new());
    match grouping {
        Grouping::Fields(fields) => Struct::new().with(1, Item::list(fields.iter())),
        Grouping::Global => Struct::new().with(1, Item::list([""; 0])),
        Grouping::Shuffle => plain(2),
        Grouping::All => plain(3),
        Grouping::Direct => plain(5),
        Grouping::PartialKey(fields) => {
            Struct::new().with(6, java_object("PartialKeyGrouping", fields.iter()))
        }
        Grouping::Custom(name) => Struct::new().with(6, java_object(name, [])),
        Grouping::LocalFirst if known == Groupings::JStorm => plain(9),
        Grouping::LocalOrShuffle | Grouping::LocalFirst => plain(8),
        _ => plain(4),
    }
}
