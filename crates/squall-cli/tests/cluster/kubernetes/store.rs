//! The store, on the real API server.

use std::sync::Arc;

use squall_cluster::kubernetes;
use squall_cluster::store::{KubernetesStore, Member, Store, StoreError, suite};

use super::fixture::Namespace;
use crate::fixture::until;

fn connect(namespace: &Namespace) -> Arc<dyn Store> {
    let way = kubernetes::Namespace::from_kubeconfig(&namespace.kubeconfig, &namespace.name);
    Arc::new(KubernetesStore::new(way.unwrap()))
}

#[test]
#[ignore = "needs Kubernetes: cargo xtask integration kubernetes"]
fn it_passes_the_tests_of_any_store() {
    let namespace = Namespace::create("store");
    suite::check_records(&|| connect(&namespace));
    suite::check_election(&|| connect(&namespace));
    assert_eq!(
        namespace.run("get secrets,leases -o name"),
        "lease.coordination.k8s.io/squall-master\n"
    );
}

#[test]
#[ignore = "needs Kubernetes: cargo xtask integration kubernetes"]
fn a_master_that_has_lost_its_lease_can_change_nothing() {
    let namespace = Namespace::create("fence");
    let store = connect(&namespace);
    store.join(Member { id: "a".repeat(32), ..Member::default() }, Arc::new(|| ())).unwrap();
    let await_term = |after| {
        until(|| store.membership().term.filter(|it| Some(*it) > after).ok_or_else(String::new))
    };
    let first = await_term(None);
    let version = store.put(first, "key", None, b"one").unwrap();

    // It has had no time to notice.
    let give_lease = |to| {
        namespace
            .run(&format!(r#"patch lease squall-master -p {{"spec":{{"holderIdentity":"{to}"}}}}"#))
    };
    give_lease("another");
    assert_eq!(store.put(first, "key", Some(&version), b"two"), Err(StoreError::Deposed));
    assert_eq!(store.put(first, "new", None, b""), Err(StoreError::Deposed));
    assert_eq!(store.delete(first, "key", &version), Err(StoreError::Deposed));

    // A write that had passed the look at the Lease would come with this version.
    give_lease("");
    let second = await_term(Some(first));
    assert_eq!(store.put(second, "key", Some(&version), b"two"), Err(StoreError::Conflict));
    assert_eq!(store.records().unwrap().remove(0).bytes.unwrap(), b"one");
    store.leave();
}

#[test]
#[ignore = "needs Kubernetes: cargo xtask integration kubernetes"]
fn records_of_a_newer_layout_are_refused_before_the_lease_is_taken() {
    let namespace = Namespace::create("layout");
    let join = |id: &str| {
        let store = connect(&namespace);
        let member = Member { id: id.repeat(32), ..Member::default() };
        store.join(member, Arc::new(|| ())).map(|()| store)
    };
    let store = join("a").unwrap();
    let term = until(|| store.membership().term.ok_or_else(String::new));
    store.put(term, "key", None, b"one").unwrap();
    store.leave();
    namespace.run("annotate secrets --all --overwrite squall/layout=2");

    // By the whole path, since kubectl gives the matches of `..` in no fixed order.
    let versions =
        || namespace.run("get secrets,leases -o jsonpath={.items[*].metadata.resourceVersion}");
    let before = versions();
    assert_eq!(before.split(' ').count(), 2, "the record and the Lease: {before:?}");
    let refusal = join("b").err().unwrap().to_string();
    assert!(refusal.contains("layout \"2\", which is a newer Squall's"), "{refusal}");
    assert_eq!(versions(), before);
}
