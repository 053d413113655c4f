//! Looks up the name of each user at a service on loopback, which fails its first requests.

use std::net::SocketAddr;

use squall::{AsyncBolt, AsyncOutputCollector, Component, Config, Failure, OutputFieldsDeclarer};
use squall::{TopologyBuilder, Tuple};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

struct Names {
    service: SocketAddr,
}

impl Names {
    async fn look_up(&self, user: i64) -> std::io::Result<String> {
        let mut connection = TcpStream::connect(self.service).await?;
        connection.write_i64(user).await?;
        let mut name = vec![0; connection.read_u8().await?.into()];
        connection.read_exact(&mut name).await?;
        String::from_utf8(name).map_err(std::io::Error::other)
    }
}

impl Component for Names {
    fn declare_output_fields(declarer: &mut OutputFieldsDeclarer) {
        declarer.declare(["user", "name"]);
    }
}

impl AsyncBolt for Names {
    async fn execute(&self, input: &Tuple, out: &mut AsyncOutputCollector) -> Result<(), Failure> {
        let user = input.get("user")?;
        let name = self.look_up(user).await.map_err(Failure::transient)?;
        Ok(out.emit((user, name))?)
    }
}

/// Hangs up on three clients, as a service that is still starting would, and answers the rest.
async fn serve(listener: TcpListener) -> std::io::Result<()> {
    for _ in 0..3 {
        listener.accept().await?;
    }
    loop {
        let (mut connection, _) = listener.accept().await?;
        let name = format!("user-{}", connection.read_i64().await?);
        connection.write_u8(name.len() as u8).await?;
        connection.write_all(name.as_bytes()).await?;
    }
}

#[tokio::main]
async fn main() -> Result<(), Failure> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let service = listener.local_addr()?;
    tokio::spawn(serve(listener));

    let mut builder = TopologyBuilder::new();
    let users = builder.set_feed("users", ["user"]);
    builder.set_async_bolt("names", move || Names { service }, 1).shuffle_grouping("users");
    let print = |input: &Tuple, _: &mut squall::BasicOutputCollector| {
        println!("{} is {}", input.get::<i64>("user")?, input.get::<&str>("name")?);
        Ok(())
    };
    builder.set_fn_bolt("print", print, 1).shuffle_grouping("names");

    for user in 1..=10 {
        users.send((user,))?;
    }
    users.close();
    let counts = squall::run("enrichment", Config::new(), builder.create_topology()?)?.counts();
    println!("{} users named, after {} failed requests", counts.acked, counts.errors);
    assert_eq!((counts.acked, counts.errors, counts.failed), (10, 3, 0));
    Ok(())
}

#[test]
fn every_user_gets_a_name() {
    main().unwrap();
}
