//! Storm's REST API. streamparse reads it in `thrift::clients`.

mod shapes;

use serde_json::{Value, json};
use squall::TopologyStatus;

use crate::fixture::{Cluster, Folder, assert_mentions, until};
use crate::terminal::ORDERS;

fn call(cluster: &Cluster, method: &str, path: &str) -> (u16, Value) {
    let (status, rest) =
        crate::console::call(&cluster.url, &format!("{method} /api/v1{path}"), &[]);
    let (_, body) = rest.split_once("\r\n\r\n").unwrap();
    (status, serde_json::from_str(body).expect(body))
}

#[track_caller]
fn get(cluster: &Cluster, path: &str) -> Value {
    let (status, body) = call(cluster, "GET", path);
    assert_eq!((status, body.get("error")), (200, None), "{body}");
    body
}

#[track_caller]
fn assert_refused((status, body): (u16, Value), expected: &str, mention: &str) {
    assert_eq!((status.to_string().as_str(), &body["error"]), (&expected[..3], &json!(expected)));
    assert_mentions(body["errorMessage"].as_str().unwrap(), &[mention]);
}

/// The only row of a list with this value in this field.
#[track_caller]
fn row<'a>(list: &'a Value, field: &str, value: &str) -> &'a Value {
    let rows = Vec::from_iter(list.as_array().unwrap().iter().filter(|row| row[field] == value));
    assert_eq!(rows.len(), 1, "{field} = {value} in {list:#}");
    rows[0]
}

fn decimal(value: &Value) -> f64 {
    value.as_str().unwrap().parse().unwrap()
}

fn check_the_cluster(cluster: &Cluster) {
    let summary = get(cluster, "/cluster/summary");
    shapes::check(&summary, "cluster");
    let counts =
        ["supervisors", "topologies", "slotsTotal", "slotsUsed", "slotsFree", "tasksTotal"];
    assert_eq!(counts.map(|field| summary[field].clone()), [1, 1, 16, 2, 14, 9]);
    assert_eq!(summary["stormVersion"], "2.8.0");
    assert!(get(cluster, "/cluster/configuration").is_object());
    shapes::check(row(&get(cluster, "/nimbus/summary")["nimbuses"], "status", "Leader"), "nimbus");

    let supervisor = &get(cluster, "/supervisor/summary")["supervisors"][0];
    shapes::check(supervisor, "supervisor");
    for by in ["id", "host"] {
        let page = get(cluster, &format!("/supervisor?{by}={}", supervisor[by].as_str().unwrap()));
        shapes::check(&page["supervisors"][0], "supervisor");
        shapes::check(&page["workers"][1], "worker");
    }
}

fn check_the_topology(cluster: &Cluster, path: &str) {
    shapes::check(
        row(&get(cluster, "/topology/summary")["topologies"], "name", "orders"),
        "summary",
    );
    let page = get(cluster, path);
    shapes::check(&page, "topology");
    assert_eq!([&page["window"], &page["windowHint"]], [":all-time", "All time"]);
    assert_eq!([&page["msgTimeout"], &page["workersTotal"]], [5, 2]);
    let windows = [
        ("600", "10m 0s"),
        ("10800", "3h 0m 0s"),
        ("86400", "1d 0h 0m 0s"),
        (":all-time", "All time"),
    ];
    for (window, pretty) in windows {
        let totals = row(&page["topologyStats"], "window", window);
        assert_eq!(totals["windowPretty"], pretty);
        assert!(totals["acked"].as_u64() > Some(0) && decimal(&totals["completeLatency"]) >= 30.0);
    }
    // It sleeps for 30 ms or more.
    let slow = row(&page["bolts"], "boltId", "fraud-check");
    assert!(decimal(&slow["executeLatency"]) >= 20.0 && decimal(&slow["capacity"]) > 0.0, "{slow}");
    assert_eq!(
        [&slow["lastError"], &slow["errorTime"], &slow["failed"]],
        [&json!(""), &json!(null), &json!(0)]
    );
    let failing = row(&page["bolts"], "boltId", "charge");
    assert_mentions(failing["lastError"].as_str().unwrap(), &["card declined"]);

    let minute = get(cluster, &format!("{path}/metrics?window=60&sys=true"));
    shapes::check(&minute, "topology");
    assert_eq!([&minute["window"], &minute["windowHint"]], ["60", "1m 0s"]);
    let places = &get(cluster, &path.replace("topology/", "topology-workers/"))["hostPortList"];
    shapes::check(&places[1], "place");
    assert_ne!(places[0], places[1]);
}

fn check_the_components(cluster: &Cluster, path: &str) {
    let spout = get(cluster, &format!("{path}/component/orders"));
    shapes::check(&spout, "spout page");
    assert_eq!([&spout["componentType"], &spout["componentErrors"]], [&json!("spout"), &json!([])]);
    let all_time = row(&spout["spoutSummary"], "window", ":all-time");
    let acked = |stream| row(&spout["outputStats"], "stream", stream)["acked"].as_u64().unwrap();
    assert_eq!(all_time["acked"], acked("default") + acked("dead_letter"));

    let bolt = get(cluster, &format!("{path}/component/charge"));
    shapes::check(&bolt, "bolt page");
    let input = row(&bolt["inputStats"], "component", "fraud-check");
    assert!(input["failed"].as_u64() > Some(0), "{input}");
    assert_eq!(input["executed"], row(&bolt["boltStats"], "window", ":all-time")["executed"]);
    let slow = get(cluster, &format!("{path}/component/fraud-check"));
    assert_eq!([0, 1].map(|at| slow["executorStats"][at]["id"].clone()), ["[2-2]", "[3-3]"]);
}

#[test]
fn every_route_has_storms_fields_with_storms_types_and_the_operations_work() {
    let cluster = Cluster::start(&[]);
    cluster.run(&["submit", ORDERS, "--workers", "2"]).expect(0, &[]);
    let id = cluster.info("orders").summary.id;
    let path = format!("/topology/{id}");
    until(|| {
        let page = get(&cluster, &path);
        let has_run = |bolt| row(&page["bolts"], "boltId", bolt)["acked"].as_u64() >= Some(40);
        let has_settled = page["spouts"][0]["acked"].as_u64() >= Some(40);
        let is_ready = has_settled && has_run("fraud-check") && has_run("charge");
        is_ready.then_some(()).ok_or(page.to_string())
    });
    check_the_cluster(&cluster);
    check_the_topology(&cluster, &path);
    check_the_components(&cluster, &path);

    for (method, path, mention) in [
        ("GET", "/topology/orders".to_owned(), id.as_str()),
        ("GET", format!("{path}/component/chrge"), r#"did you mean "charge"?"#),
        ("GET", format!("{path}?window=soon"), ":all-time"),
        ("GET", "/supervisor?id=none".to_owned(), "no supervisor"),
        ("POST", format!("{path}/kill/soon"), "whole seconds"),
    ] {
        assert_refused(call(&cluster, method, &path), "500 Internal Server Error", mention);
    }
    assert_refused(call(&cluster, "GET", &format!("{path}/kill/0")), "404 Not Found", "GET");
    assert_refused(call(&cluster, "GET", &format!("{path}/lag")), "404 Not Found", "/lag");

    let operate = |operation: &str, wait: &str| {
        let done = json!({"topologyOperation": operation, "topologyId": id, "status": "success"});
        assert_eq!(call(&cluster, "POST", &format!("{path}/{operation}{wait}")), (200, done));
    };
    operate("deactivate", "");
    assert_eq!(get(&cluster, &path)["status"], "INACTIVE");
    operate("activate", "");
    let before = cluster.until("orders", |info| info.summary.status == TopologyStatus::Active);
    operate("rebalance", "/0");
    cluster.until("orders", |info| {
        info.summary.status == TopologyStatus::Active
            && info.workers[0].pid != before.workers[0].pid
    });
    operate("kill", "/0");
    until(|| cluster.client().topology_info("orders").err().ok_or("it is listed".to_owned()));
}

#[test]
fn a_missing_token_is_refused_in_storms_form() {
    let folder = Folder::new();
    folder.write("token", "sixteen-characters-or-more");
    let cluster = Cluster::start(&["--token-file", folder.path("token").to_str().unwrap()]);
    assert_refused(call(&cluster, "GET", "/cluster/summary"), "401 Unauthorized", "token");
    assert_refused(call(&cluster, "POST", "/topology/a/kill/0"), "401 Unauthorized", "token");
}
