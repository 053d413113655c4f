//! Real threads, tokio's sockets, and a server on loopback that goes down and comes back.

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use squall::{AsyncBolt, AsyncOutputCollector, Component, Config, Failure, Fields, LocalCluster};
use squall::{TopologyBuilder, TopologyContext, Tuple};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpSocket, TcpStream};
use tokio::task::{JoinHandle, JoinSet};

use crate::fixtures::*;

const PATIENCE: Duration = Duration::from_secs(60);

/// A bound socket that does not listen: it keeps the port ours, and connections are refused.
fn bind(address: SocketAddr) -> TcpSocket {
    let socket = TcpSocket::new_v4().unwrap();
    socket.set_reuseport(true).unwrap();
    socket.bind(address).unwrap();
    socket
}

fn reserve_port() -> (TcpSocket, SocketAddr) {
    let reserved = bind(([127, 0, 0, 1], 0).into());
    let address = reserved.local_addr().unwrap();
    (reserved, address)
}

/// Answers each number with its negative. Aborting it also drops the open connections.
fn serve(address: SocketAddr) -> JoinHandle<()> {
    let listener = bind(address).listen(128).unwrap();
    tokio::spawn(async move {
        let mut connections = JoinSet::new();
        while let Ok((mut stream, _)) = listener.accept().await {
            connections.spawn(async move {
                let n = stream.read_i64().await?;
                tokio::time::sleep(scattered(n) / 8).await;
                stream.write_i64(-n).await
            });
        }
    })
}

struct Client(SocketAddr);

impl Client {
    async fn ask(&self, n: i64) -> std::io::Result<i64> {
        let mut stream = TcpStream::connect(self.0).await?;
        stream.write_i64(n).await?;
        stream.read_i64().await
    }
}

impl Component for Client {}

impl AsyncBolt for Client {
    async fn prepare(&mut self, _: &TopologyContext) -> Result<(), Failure> {
        self.ask(0).await.map(drop).map_err(Failure::transient)
    }

    async fn execute(&self, input: &Tuple, out: &mut AsyncOutputCollector) -> Result<(), Failure> {
        let answer = self.ask(input.get("n")?).await.map_err(Failure::transient)?;
        Ok(out.emit((-answer,))?)
    }

    fn ordered_by(&self) -> Option<Fields> {
        Some(["key"].into())
    }
}

fn add_client(builder: &mut TopologyBuilder, address: SocketAddr) -> Log<i64> {
    let factory = move |_: &TopologyContext| {
        tokio::runtime::Handle::try_current()?;
        Ok(Client(address))
    };
    builder
        .set_async_bolt("service", factory, 2)
        .output_fields(["n"])
        .fields_grouping("numbers", ["key"]);
    add_sink(builder)
}

async fn until(what: &str, condition: impl Fn() -> bool) {
    let began = Instant::now();
    while !condition() {
        assert!(began.elapsed() < PATIENCE, "waited in vain until {what}");
        tokio::time::sleep(2 * MS).await;
    }
}

#[tokio::test]
async fn a_server_that_starts_late_goes_down_and_comes_back_loses_nothing() {
    let (_reserved, address) = reserve_port();
    let mut builder = TopologyBuilder::new();
    let numbers = builder.set_feed("numbers", ["key", "n"]);
    let seen = add_client(&mut builder, address);
    let cluster = LocalCluster::new().unwrap();
    let topology =
        cluster.submit("tcp", Config::new(), builder.create_topology().unwrap()).unwrap();
    let send = |range: std::ops::Range<i64>| {
        for n in range {
            numbers.send((n % KEYS, n)).unwrap();
        }
    };

    send(0..150);
    until("prepare has been refused", || topology.counts().errors > 0).await;
    let server = serve(address);
    until("some calls are answered", || seen.all().len() >= 50).await;
    server.abort();
    server.await.unwrap_err();
    let errors_before = topology.counts().errors;
    send(150..300);
    until("calls have been refused", || topology.counts().errors > errors_before + 20).await;
    assert!(seen.all().len() <= 150);

    let _server = serve(address);
    numbers.close();
    until("the run ends", || topology.wait_timeout(Duration::ZERO).is_some()).await;
    let counts = topology.wait().unwrap().counts();
    assert_eq!((counts.acked, counts.failed, counts.restarts), (300, 0, 0));
    assert_eq!(seen.sorted(), all_below(300));
    assert!(is_in_key_order(&seen.all()));
}

/// The worst case of a `#[tokio::main]`: its only thread is blocked until the topology ends.
#[tokio::test(flavor = "current_thread")]
async fn it_runs_while_the_callers_own_runtime_is_blocked() {
    let (_reserved, address) = reserve_port();
    let servers = tokio::runtime::Runtime::new().unwrap();
    let _server = {
        let _context = servers.enter();
        serve(address)
    };
    let mut builder = TopologyBuilder::new();
    builder.set_spout("numbers", Numbers::below(50).factory(), 1);
    let seen = add_client(&mut builder, address);
    let cluster = LocalCluster::new().unwrap();
    let topology =
        cluster.submit("tcp", Config::new(), builder.create_topology().unwrap()).unwrap();
    let outcome = topology.wait_timeout(PATIENCE);
    servers.shutdown_background();
    assert_eq!(outcome.expect("it never ended").unwrap().counts().acked, 50);
    assert_eq!(seen.sorted(), all_below(50));
}
