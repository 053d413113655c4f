//! The Thrift ports.

mod clients;

use crate::fixture::Cluster;

#[test]
fn a_thrift_port_that_cannot_open_stops_the_start_with_the_flag_to_change() {
    let mut cluster = Cluster::start(&[]);
    let address = cluster.announced("jstorm");
    let taken = address.strip_prefix("127.0.0.1:").unwrap();
    let start = ["cluster", "--data-dir", "other", "--port", "0", "--thrift-port", "0"];
    let run = |more: &[&str]| cluster.run(&[&start[..], more].concat());
    run(&["--jstorm-port", taken]).expect(1, &[&address, "--jstorm-port"]);
    run(&["--no-thrift"]).expect(2, &["--no-thrift"]);
}
