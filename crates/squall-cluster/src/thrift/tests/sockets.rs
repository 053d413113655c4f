use std::io::{ErrorKind, Read, Write};
use std::net::TcpStream;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use tokio::runtime::Runtime;

use super::*;
use crate::thrift::call::Fault;
use crate::thrift::connections::{Bounds, serve};

const MOMENT: Duration = Duration::from_millis(100);

#[derive(Default)]
struct Counter(AtomicUsize);

impl Dialect for Counter {
    fn call(&self, _: &str, _: &Struct) -> Result<Option<Item>, Fault> {
        Ok(Some(self.0.fetch_add(1, SeqCst).into()))
    }
}

fn listen(bounds: Bounds) -> (Runtime, SocketAddr, Arc<Counter>) {
    let (runtime, calls) = (Runtime::new().unwrap(), Arc::<Counter>::default());
    let listener = runtime.block_on(tokio::net::TcpListener::bind(ANY_PORT)).unwrap();
    let address = listener.local_addr().unwrap();
    runtime.spawn(serve(listener, calls.clone(), bounds));
    (runtime, address, calls)
}

fn framed(method: &str) -> Vec<u8> {
    let message = request(method, &Struct::new());
    [&(message.len() as u32).to_be_bytes()[..], &message].concat()
}

fn send(address: SocketAddr, bytes: &[u8]) -> TcpStream {
    let mut stream = TcpStream::connect(address).unwrap();
    stream.set_read_timeout(Some(Duration::from_secs(45))).unwrap();
    stream.write_all(bytes).unwrap();
    stream
}

fn answer(stream: &mut TcpStream) -> Struct {
    let mut length = [0; 4];
    stream.read_exact(&mut length).unwrap();
    let mut frame = vec![0; u32::from_be_bytes(length) as usize];
    stream.read_exact(&mut frame).unwrap();
    wire::decode(&frame).unwrap().1.unwrap()
}

#[track_caller]
fn assert_closed_in_silence(mut stream: TcpStream) {
    let read = stream.read(&mut [0]).map_err(|error| error.kind());
    assert!(matches!(read, Ok(0) | Err(ErrorKind::ConnectionReset)), "{read:?}");
}

#[test]
fn nimbus_names_the_port_that_it_took() {
    let rig = rig();
    let address = rig.server.thrift().storm.unwrap();
    let reply = answer(&mut send(address, &framed("getLeader")));
    let leader: &Struct = reply.required(0, "").unwrap();
    assert_eq!(leader.get(2), Some(&address.port().into()));
    assert_eq!(rig.server.thrift().jstorm, None);
}

#[test]
fn what_a_web_page_can_send_does_nothing_even_with_a_call_inside() {
    let (_runtime, address, calls) = listen(Bounds::default());
    let heads: [&[u8]; 5] = [
        b"POST / HTTP/1.1\r\nHost: localhost\r\nContent-Type: text/plain\r\n\r\n",
        b"GET / HTTP/1.1\r\nUpgrade: websocket\r\n\r\n",
        b"OPTIONS / HTTP/1.1\r\n\r\n",
        // The start of TLS; and of STUN, which passes for a frame that is no call.
        &[0x16, 3, 1, 0],
        &[0, 0, 0, 4, 0x21, 0x12, 0xa4, 0x42],
    ];
    for head in heads {
        assert_closed_in_silence(send(address, &[head, &framed("killTopology")].concat()));
    }
    assert_eq!(calls.0.load(SeqCst), 0);
    let mut twice = send(address, &framed("killTopology").repeat(2));
    assert_eq!([0, 1].map(|n| Struct::new().with(0, n)), [answer(&mut twice), answer(&mut twice)]);
}

#[test]
fn a_peer_that_is_silent_or_stops_inside_a_frame_is_cut_off() {
    let (_runtime, address, _) = listen(Bounds { idle: MOMENT, ..Bounds::default() });
    assert_closed_in_silence(send(address, &[]));
    let (_runtime, address, _) = listen(Bounds { frame: MOMENT, ..Bounds::default() });
    assert_closed_in_silence(send(address, &framed("getLeader")[..9]));
}

#[test]
fn a_connection_over_the_limit_waits_for_a_place() {
    let (_runtime, address, calls) = listen(Bounds { connections: 1, ..Bounds::default() });
    let mut first = send(address, &framed("a"));
    answer(&mut first);
    let mut second = send(address, &framed("b"));
    std::thread::sleep(MOMENT);
    assert_eq!(calls.0.load(SeqCst), 1);
    drop(first);
    assert_eq!(answer(&mut second), Struct::new().with(0, 1));
}
