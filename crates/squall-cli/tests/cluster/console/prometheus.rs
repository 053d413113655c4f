//! A real Prometheus scrapes a cluster. `cargo xtask integration prometheus` runs this.

use std::fs::File;
use std::net::TcpListener;
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;
use squall::internal::routes::escape;

use super::{call, until_answer};
use crate::fixture::{Cluster, Folder, Numbers, Process, assert_mentions};

const TOKEN: &str = "a-token-of-enough-characters";

#[test]
#[ignore = "needs Prometheus: cargo xtask integration prometheus"]
fn prometheus_scrapes_a_cluster_and_promtool_finds_no_fault() {
    let programs = PathBuf::from(std::env::var_os("SQUALL_TEST_PROMETHEUS").unwrap());
    let folder = Folder::new();
    folder.write("token", TOKEN);
    let token = folder.path("token").to_str().unwrap().to_owned();
    let cluster = Cluster::start(&["--token-file", &token]);
    let numbers = Numbers::new(&cluster.folder);
    let submit = ["submit", "-n", "2", "--token-file", &token];
    cluster.run(&numbers.after(&submit, &[])).expect(0, &[]);

    let target = cluster.url.trim_start_matches("http://");
    let job = format!(
        "global: {{scrape_interval: 1s}}
scrape_configs:
  - job_name: squall
    authorization: {{credentials_file: token}}
    static_configs: [{{targets: ['{target}']}}]"
    );
    folder.write("prometheus.yml", &job);
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let mut command = Command::new(programs.join("prometheus"));
    command.args(["--config.file=prometheus.yml", "--storage.tsdb.path=series"]);
    command.current_dir(folder.path("")).arg(format!("--web.listen-address={address}"));
    let mut prometheus = Process::start(&mut command);
    prometheus.until("Server is ready");

    let positive = |query: &str| {
        let path = format!("/api/v1/query?query={}", escape(&format!("{query} > 0")));
        let found = |answer: &Value| answer["data"]["result"].get(0).is_some();
        until_answer(&format!("http://{address}"), &path, found)["data"]["result"][0].take()
    };
    positive(r#"rate(squall_trees_acked_total{topology="numbers",component="numbers"}[1m])"#);
    positive("histogram_quantile(0.99, rate(squall_complete_latency_seconds_bucket[1m]))");
    positive("squall_nimbus_master");
    for family in ["squall_user_events_total", "squall_user_level", "squall_user_values_count"] {
        assert_eq!(positive(family)["metric"]["component"], "sum");
    }
    assert_eq!(positive("squall_user_events_total")["metric"]["name"], "sum.starts");

    let (_, scraped) =
        call(&cluster.url, "GET /metrics", &[&format!("Authorization: Bearer {TOKEN}")]);
    let (head, text) = scraped.split_once("\r\n\r\n").unwrap();
    assert_mentions(head, &["text/plain; version=0.0.4"]);
    folder.write("scraped", text);
    let mut check = Command::new(programs.join("promtool"));
    check.args(["check", "metrics"]).stdin(File::open(folder.path("scraped")).unwrap());
    Process::start(&mut check).finish().expect(0, &[]);
}
