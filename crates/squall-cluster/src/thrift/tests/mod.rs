//! What no real client sends, against a Nimbus with no supervisor. The `squall` command's tests
//! have the real clients.

mod calls;
mod fuzz;
mod ports;
mod sockets;
mod submissions;
mod uploads;

use std::net::{Ipv4Addr, SocketAddr};

use ::thrift::protocol::{TMessageIdentifier, TMessageType};
use tempfile::TempDir;

use super::call::{self, Dialect};
use super::jstorm::JStorm;
use super::storm::Storm;
use super::uploads::Uploads;
use super::wire::{self, Item, Struct};
use crate::{NimbusOptions, NimbusServer};

const ANY_PORT: SocketAddr = SocketAddr::new(std::net::IpAddr::V4(Ipv4Addr::LOCALHOST), 0);

struct Rig {
    storm: Storm,
    jstorm: JStorm,
    server: NimbusServer,
    _folder: TempDir,
}

fn rig() -> Rig {
    let folder = tempfile::tempdir().unwrap();
    let mut options = NimbusOptions { listen: ANY_PORT, ..NimbusOptions::new(folder.path()) };
    options.thrift.storm_port = Some(0);
    let server = NimbusServer::start(options).unwrap();
    let (nimbus, uploads) = (server.nimbus(), Uploads::open(&folder.path().join("jars")).unwrap());
    let storm = Storm::new(nimbus.clone(), uploads, server.thrift().storm.unwrap());
    Rig { storm, jstorm: JStorm(nimbus.clone()), server, _folder: folder }
}

fn request(method: &str, arguments: &Struct) -> Vec<u8> {
    wire::encode(&TMessageIdentifier::new(method, TMessageType::Call, 7), arguments).unwrap()
}

#[derive(Debug, PartialEq)]
enum Reply {
    Returned(Option<Item>),
    Declared(i16, String),
    Application(i32, String),
}

fn reply_to(dialect: &dyn Dialect, frame: &[u8]) -> Reply {
    let answer = call::answer(dialect, frame).unwrap();
    assert_eq!(answer[..2], [0x80, 1], "answers have strict headers");
    let (header, body) = wire::decode(&answer).unwrap();
    assert_eq!(header.sequence_number, 7);
    let (body, text) =
        (body.unwrap(), |of: &Struct| of.required::<&str>(1, "").unwrap().to_owned());
    match (header.message_type, (1..4).find(|id| body.get(*id).is_some())) {
        (TMessageType::Exception, _) => {
            Reply::Application(body.required(2, "").unwrap(), text(&body))
        }
        (_, Some(id)) => Reply::Declared(id, text(body.required(id, "").unwrap())),
        (_, None) => Reply::Returned(body.get(0).cloned()),
    }
}

fn ask(dialect: &dyn Dialect, method: &str, arguments: Struct) -> Reply {
    reply_to(dialect, &request(method, &arguments))
}

fn member(id: i16) -> Struct {
    Struct::new().with(id, Struct::new())
}

fn shell(program: &str, script: &str) -> Struct {
    Struct::new().with(2, Struct::new().with(1, program).with(2, script))
}

/// A spout, and a bolt with this object and grouping.
fn topology(object: Struct, grouping: Struct) -> Struct {
    let component = |object, inputs: Vec<(Struct, Struct)>| {
        let stream = Struct::new().with(1, Item::list(["word"])).with(2, false);
        let common = Struct::new()
            .with(1, Item::map(inputs))
            .with(2, Item::map([("default", stream)]))
            .with(3, 2)
            .with(4, r#"{"own": 1}"#);
        Struct::new().with(1, object).with(2, common)
    };
    let input = (Struct::new().with(1, "words").with(2, "default"), grouping);
    Struct::new()
        .with(1, Item::map([("words", component(shell("python3", "words.py"), vec![]))]))
        .with(2, Item::map([("count", component(object, vec![input]))]))
        .with(3, Item::map(Vec::<(&str, Struct)>::new()))
}

fn submission(location: &str, topology: Struct) -> Struct {
    let options = Struct::new().with(1, 1);
    Struct::new().with(1, "job").with(2, location).with(3, "{}").with(4, topology).with(5, options)
}
