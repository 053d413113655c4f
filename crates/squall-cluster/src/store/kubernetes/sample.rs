//! The objects of the first layout, which every later Squall must open.

use k8s_openapi::api::coordination::v1::Lease;
use k8s_openapi::api::core::v1::Secret;
use kube::ResourceExt;
use serde::de::DeserializeOwned;

use super::{election, records};
use crate::store::Term;

fn objects<K: DeserializeOwned>(name: &str) -> Vec<K> {
    let path = crate::samples::sample("kubernetes-1").join(name);
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

fn selector_of(object: &impl ResourceExt) -> Vec<String> {
    object.labels().iter().map(|(label, value)| format!("{label}={value}")).collect()
}

#[test]
fn its_records_are_found_and_open() {
    let secrets = objects::<Secret>("secrets.json");
    assert!(secrets.iter().all(|secret| selector_of(secret).contains(&records::selector())));
    // The third is only reserved.
    assert_eq!(secrets.len(), 3);
    let found = records::decode(secrets).unwrap();
    crate::samples::assert_records(found.into_iter().map(|it| (it.key, it.bytes.unwrap())));
}

#[test]
fn its_master_and_its_term_are_known() {
    let leases = objects::<Lease>("leases.json");
    assert!(leases.iter().all(|lease| selector_of(lease).contains(&election::selector())));
    let master = election::master_of(&leases).unwrap().unwrap();
    assert_eq!(election::term_of(master), Term(7));
    let members = Vec::from_iter(leases.iter().filter_map(election::member_of));
    crate::samples::assert_members(&members);
    assert_eq!(election::holder(master), Some(&*members[0].id));
}

#[test]
fn a_newer_layout_is_refused() {
    let (mut leases, mut secrets) =
        (objects::<Lease>("leases.json"), objects::<Secret>("secrets.json"));
    leases[0].annotations_mut().insert("squall/layout".into(), "2".into());
    secrets[1].annotations_mut().insert("squall/layout".into(), "2".into());
    let refusals =
        [election::master_of(&leases).unwrap_err(), records::decode(secrets).unwrap_err()];
    for (refusal, object) in refusals.iter().zip(["Lease squall-master", "Secret squall-record-"]) {
        let text = refusal.to_string();
        assert!(text.contains(object) && text.contains("\"2\", which is a newer"), "{text}");
    }
}
