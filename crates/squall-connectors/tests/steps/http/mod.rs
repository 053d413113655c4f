//! The HTTP sink, against a server on loopback.

mod answers;
mod requests;
mod server;

use std::time::Duration;

use squall::*;
use squall_connectors::HttpSink;

use crate::fixtures::{Chain, Outputs};

const PATIENCE: Duration = Duration::from_secs(120);

struct Sending {
    topology: TopologyHandle,
    outputs: Outputs,
    _cluster: LocalCluster,
}

impl Sending {
    /// Sends a record with the one field `x` for each value.
    fn start<T: Into<Value>>(sink: HttpSink, xs: impl IntoIterator<Item = T>) -> Self {
        let ((topology, feed, outputs), cluster) =
            (Chain::new(["x"]).then(sink).build(), LocalCluster::new().unwrap());
        xs.into_iter().for_each(|x| drop(feed.send((x.into(),)).unwrap()));
        feed.close();
        let topology = cluster.submit("t", Config::new(), topology).unwrap();
        Self { topology, outputs, _cluster: cluster }
    }

    fn wait(&self) -> Result<Counts> {
        Ok(self.topology.wait_timeout(PATIENCE).expect("the run should end")?.counts())
    }

    fn errors(&self) -> String {
        self.topology.errors().iter().map(|error| format!("{error}\n")).collect()
    }

    /// The reasons of the dead letters, once all is acked.
    fn dead_letters(&self) -> Vec<String> {
        assert_eq!(self.wait().unwrap().failed, 0);
        self.outputs.errors()
    }
}

#[track_caller]
fn wait_until(condition: impl Fn() -> bool) {
    let started = std::time::Instant::now();
    while !condition() {
        assert!(started.elapsed() < PATIENCE, "it never happened");
        std::thread::sleep(Duration::from_millis(10));
    }
}
