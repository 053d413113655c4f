//! The nodes of the first layout, which every later Squall must open.

use std::collections::BTreeMap;

use super::election::{self, Candidate};
use super::{Ensemble, layout};

#[test]
fn its_records_and_its_master_are_found() {
    let text = std::fs::read(crate::samples::sample("zookeeper-1/nodes.json")).unwrap();
    let nodes: BTreeMap<String, String> = serde_json::from_slice(&text).unwrap();
    let ensemble = Ensemble::parse("127.0.0.1").unwrap();
    let children = |parent: String| {
        let names = nodes.keys().filter_map(|path| path.strip_prefix(&format!("{parent}/")));
        Vec::from_iter(names)
    };
    assert!(layout::is_known(nodes[&ensemble.records()].as_bytes()));
    assert!(!layout::is_known(b"squall 2"));

    let keys = children(ensemble.records()).into_iter().filter_map(layout::key_of);
    let read = |key: String| (key.clone(), nodes[&ensemble.record(&key)].clone().into_bytes());
    crate::samples::assert_records(keys.map(read));

    let path = format!("{}/{}", ensemble.nimbuses(), children(ensemble.nimbuses())[0]);
    let node =
        Candidate { path: path.clone(), created: 7, data: nodes[&path].clone().into_bytes() };
    let membership = election::decide(vec![node], &path).unwrap();
    crate::samples::assert_members(&membership.members);
    assert_eq!(membership.master.as_ref(), membership.members.first());
}
