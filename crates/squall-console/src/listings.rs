//! The routes and what they take, for `cargo xtask api`.

use std::path::Path;

use serde::de::DeserializeOwned;
use squall::internal::{KillRequest, LogRequest, RebalanceRequest, SubmitRequest, UpdateRequest};
use squall_cluster::{NimbusOptions, NimbusServer};

use crate::routes::{DeadLettersQuery, HistoryQuery, MetricsQuery, TapQuery};

pub(crate) fn write(name: &str, lines: impl IntoIterator<Item = String>) {
    let folder = std::env::var_os("SQUALL_LISTINGS").expect("run `cargo xtask api`");
    std::fs::write(Path::new(&folder).join(name), Vec::from_iter(lines).join("\n")).unwrap();
}

pub(crate) fn nimbus(data: &Path) -> NimbusServer {
    let mut options = NimbusOptions::new(data);
    options.listen.set_port(0);
    options.routes = Some(Box::new(crate::for_nimbus));
    NimbusServer::start(options).unwrap()
}

/// A router tells of its routes only in its debug form, which has the methods and then the path of
/// each id.
#[test]
#[ignore = "not a test: `cargo xtask api` runs it"]
fn routes() {
    let data = tempfile::tempdir().unwrap();
    let shown = format!("{:?}", nimbus(data.path()).router());
    let (router, _) = shown.split_once("fallback_router").unwrap();
    let (endpoints, paths) = router.split_once("paths:").unwrap();
    let mut lines = Vec::new();
    for endpoint in endpoints.split("RouteId(").skip(1) {
        let id = format!("RouteId({}): \"", endpoint.split_once(')').unwrap().0);
        let (path, _) = paths.split_once(&id).unwrap().1.split_once('"').unwrap();
        // The page's own files are no promise, and supervisors have a protocol with a version.
        if path.starts_with("/assets/") || path.contains("/v1/supervisors/") {
            continue;
        }
        let methods = ["get", "post", "put", "patch", "delete"]
            .into_iter()
            .filter(|method| !endpoint.contains(&format!(" {method}: None")));
        lines.extend(methods.map(|method| format!("{path} {}", method.to_uppercase())));
    }
    write("routes.txt", lines);
}

/// Serde names the fields in refusing one that is not among them.
fn fields<T: DeserializeOwned>() -> Vec<String> {
    let refusal = serde_json::from_str::<T>(r#"{"?": 0}"#).err().unwrap().to_string();
    let name = std::any::type_name::<T>().rsplit("::").next().unwrap();
    let (_, known) = refusal.split_once("expected").unwrap();
    known.split('`').skip(1).step_by(2).map(|field| format!("{name}::{field}")).collect()
}

#[test]
#[ignore = "not a test: `cargo xtask api` runs it"]
fn requests() {
    let all = [
        fields::<SubmitRequest>(),
        fields::<RebalanceRequest>(),
        fields::<UpdateRequest>(),
        fields::<KillRequest>(),
        fields::<LogRequest>(),
        fields::<MetricsQuery>(),
        fields::<HistoryQuery>(),
        fields::<DeadLettersQuery>(),
        fields::<TapQuery>(),
    ];
    write("requests.txt", all.concat());
}
