use squall::Grouping;

use super::*;
use crate::NimbusStatus;
use crate::store::Member;
use crate::thrift::storm::leader;
use crate::thrift::topology::{Groupings, grouping};

const UNKNOWN_METHOD: i32 = 1;
const PROTOCOL_ERROR: i32 = 7;

fn named(name: &str) -> Struct {
    Struct::new().with(1, name)
}

/// A call whose arguments are these bytes.
fn raw(method: &str, arguments: &[u8]) -> Vec<u8> {
    let empty = request(method, &Struct::new());
    [&empty[..empty.len() - 1], arguments].concat()
}

#[test]
fn a_header_that_is_not_strict_is_read_and_unknown_fields_are_skipped() {
    let method = b"isTopologyNameAllowed";
    let frame = [
        &[0, 0, 0, method.len() as u8][..],
        method,
        &[1, 0, 0, 0, 7],
        // A double, a set of one i64, the name, and a struct that holds an i16.
        &[4, 0, 50, 0, 0, 0, 0, 0, 0, 0, 0],
        &[14, 0, 51, 10, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 9],
        &[11, 0, 1, 0, 0, 0, 2, b'o', b'k'],
        &[12, 0, 52, 6, 0, 1, 0, 3, 0, 0],
    ];
    let storm = &rig().storm;
    assert_eq!(reply_to(storm, &frame.concat()), Reply::Returned(Some(true.into())));
    let malformed = ask(storm, "isTopologyNameAllowed", named("a/b"));
    assert_eq!(malformed, Reply::Returned(Some(false.into())));
}

#[test]
fn a_method_that_a_dialect_lacks_is_an_application_exception() {
    let rig = rig();
    for (dialect, method) in
        [(&rig.storm as &dyn Dialect, "setLogConfig"), (&rig.jstorm, "activate")]
    {
        let reply = ask(dialect, method, named("job"));
        assert!(matches!(&reply, Reply::Application(UNKNOWN_METHOD, why) if why.contains(method)));
    }
}

#[test]
fn a_topology_that_is_not_there_is_not_alive() {
    let rig = rig();
    let storm = ["killTopology", "killTopologyWithOpts", "activate", "deactivate", "rebalance"];
    let jstorm = ["getTopologyId", "getTopologyConf", "getTopology", "getTopologyInfoByName"];
    for (dialect, methods) in [(&rig.storm as &dyn Dialect, &storm[..]), (&rig.jstorm, &jstorm)] {
        for method in methods {
            let reply = ask(dialect, method, named("absent").with(2, Struct::new()));
            assert!(
                matches!(&reply, Reply::Declared(1, why) if why.contains("absent")),
                "{reply:?}"
            );
        }
    }
}

#[test]
fn arguments_beyond_a_bound_or_of_the_wrong_shape_are_refused_with_the_reason() {
    let storm = &rig().storm;
    let bools = [&[15, 0, 9, 2][..], &150_000_i32.to_be_bytes(), &[1; 150_000]].concat();
    for (arguments, reason) in [
        ([12, 0, 1].repeat(100_000), "nested more than 32"),
        ([&[14, 0, 1][..], &[14, 0, 0, 0, 1].repeat(100_000)].concat(), "cannot parse past"),
        (bools.repeat(2), "more than 200000 values"),
        (vec![15, 0, 1, 12, 0x7f, 0xff, 0xff, 0xff], "exceeds maximum"),
        (vec![11, 0, 1, 0x7f, 0xff, 0xff, 0xff], "exceeds maximum"),
        (vec![11, 0, 1, 0xff, 0xff, 0xff, 0xff], "Negative"),
        (vec![11, 0, 1, 0, 0, 0, 3, b'a'], "ends too early"),
        (vec![11, 0, 1, 0, 0, 0, 1, 0xff, 0], "name (field 1) has the wrong type"),
        (vec![0], "name (field 1) is missing"),
    ] {
        let reply = reply_to(storm, &raw("activate", &arguments));
        let is_right =
            matches!(&reply, Reply::Application(PROTOCOL_ERROR, why) if why.contains(reason));
        assert!(is_right, "{reason}: {reply:?}");
    }
}

#[test]
fn a_standby_names_the_master_as_the_leader() {
    let member = |host: &str, thrift_port| {
        let (id, url) = (host.to_owned(), format!("http://{host}"));
        Member { id, host: host.to_owned(), url, thrift_port, ..Member::default() }
    };
    let ask = |master| {
        leader(&NimbusStatus { this: member("a", Some(1)), master, members: vec![] }, ANY_PORT)
    };
    let fields = |summary: Struct| [1, 2, 4].map(|id| summary.get(id).cloned().unwrap());
    let other = ask(Some(member("b", Some(2)))).unwrap();
    assert_eq!(fields(other), ["b".into(), 2.into(), true.into()]);
    // A master whose Thrift is on loopback cannot be reached by its public name.
    let itself = ask(Some(member("a", Some(1)))).unwrap();
    assert_eq!(fields(itself), ["127.0.0.1".into(), 1.into(), true.into()]);
    assert!(ask(Some(member("b", None))).unwrap_err().message.contains("http://b, has no Thrift"));
    assert!(ask(None).unwrap_err().message.contains("no Nimbus is the master"));
}

#[test]
fn only_jstorm_is_told_of_local_first() {
    assert_eq!(grouping(&Grouping::LocalFirst, Groupings::JStorm), member(9));
    assert_eq!(grouping(&Grouping::LocalFirst, Groupings::Storm), member(8));
}
