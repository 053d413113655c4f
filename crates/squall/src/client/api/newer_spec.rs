//! Reading the graph of a topology that uses what this version does not know.
//!
//! Only a client is so lenient. Whoever runs or stores a graph must know all of it.

use serde::Deserialize;
use serde::de::{Deserializer, Error};
use serde_json::{Value as Json, json};

use crate::grouping::Grouping;
use crate::topology::{Batching, ComponentObject, StormTopology};

pub(super) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<StormTopology, D::Error> {
    let mut spec = Json::deserialize(from)?;
    for component in members(&mut spec).flat_map(|(_, of_kind)| members(of_kind)).map(|it| it.1) {
        for (name, part) in members(component) {
            match name.as_str() {
                "spout_object" | "bolt_object" | "state_spout_object"
                    if ComponentObject::deserialize(&*part).is_err() =>
                {
                    *part = json!(ComponentObject::Unknown);
                }
                "batching" if Batching::deserialize(&*part).is_err() => {
                    *part = json!(Batching::AnyOrder);
                }
                "common" => replace_unknown_groupings(part),
                _ => {}
            }
        }
    }
    StormTopology::deserialize(spec).map_err(D::Error::custom)
}

fn replace_unknown_groupings(common: &mut Json) {
    let inputs = common.get_mut("inputs").and_then(Json::as_array_mut).into_iter().flatten();
    for grouping in inputs.filter_map(|input| input.get_mut(1)) {
        if Grouping::deserialize(&*grouping).is_err() {
            let name = grouping.as_str().or_else(|| Some(grouping.as_object()?.keys().next()?));
            *grouping = json!(Grouping::Custom(name.unwrap_or_default().to_owned()));
        }
    }
}

fn members(object: &mut Json) -> impl Iterator<Item = (&String, &mut Json)> {
    object.as_object_mut().into_iter().flatten()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::client::api::{Blank, ComponentInfo, ComponentKind, TopologyInfo};
    use crate::{Config, TopologyBuilder};

    fn info() -> TopologyInfo {
        let mut builder = TopologyBuilder::new();
        let _feeds = ["a", "b", "c"].map(|id| builder.set_feed(id, ["n"]));
        builder
            .set_fn_bolt("sink", |_, _| Ok(()), 1)
            .config(Config::new().with("share", 0.1).with("sizes", vec![1_i64, 2]))
            .shuffle_grouping("a")
            .global_grouping("b")
            .fields_grouping("c", ["n"]);
        let spec = builder.create_topology().unwrap().spec().clone();
        TopologyInfo { spec, components: vec![ComponentInfo::blank()], ..Blank::blank() }
    }

    #[test]
    fn a_graph_of_this_version_is_read_as_it_is() {
        assert_eq!(TopologyInfo::deserialize(json!(info())).unwrap(), info());
    }

    #[test]
    fn what_a_newer_version_adds_does_not_spoil_the_rest() {
        let mut answer = json!(info());
        answer["components"][0]["kind"] = json!("table");
        let sink = &mut answer["spec"]["bolts"]["sink"];
        sink["bolt_object"] = json!({"wasm": {"module": "sink.wasm"}});
        sink["batching"] = json!("by_key");
        sink["common"]["inputs"][0][1] = json!("nearest");
        sink["common"]["inputs"][1][1] = json!({"range": ["n"]});
        assert!(StormTopology::deserialize(&answer["spec"]).is_err());

        let info = TopologyInfo::deserialize(answer).unwrap();
        let sink = &info.spec.bolts()["sink"];
        assert_eq!(info.components[0].kind, ComponentKind::Unknown);
        assert_eq!(sink.bolt_object(), &ComponentObject::Unknown);
        let custom = |name: &str| Grouping::Custom(name.into());
        assert_eq!(
            Vec::from_iter(sink.common().inputs().map(|(_, grouping)| grouping.clone())),
            [custom("nearest"), custom("range"), Grouping::Fields(["n"].into())]
        );
    }
}
