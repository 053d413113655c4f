//! The sockets and threads of a worker's links.
//!
//! Each worker dials those before it, and is dialled by those after. A connection has a thread that
//! reads and a thread that writes.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream, ToSocketAddrs};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::task::{Wake, Waker};
use std::thread::{self, Thread};
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use super::handshake::{Handshake, SILENCE};
use super::mesh::Refusal;
use super::receiver::Receiver;
use super::sender::Sender;

use crate::runtime::Run;
use crate::time::Backoff;
use crate::worker::protocol::{Assignment, Peer};

const CONNECT_TIME: Duration = Duration::from_secs(1);
const LONGEST_REDIAL: Duration = Duration::from_millis(200);

/// Callers that have yet to show that they are peers, beyond one for each peer.
const MOST_STRANGERS: usize = 64;

pub(super) type Halves = (Box<dyn Read + Send>, Box<dyn Write + Send>);

/// Keeps a run's links connected for as long as it lives.
pub(crate) struct Network {
    shared: Arc<Shared>,
    address: SocketAddr,
}

struct Shared {
    run: Arc<Run>,
    #[cfg(feature = "tls")]
    tls: Option<super::tls::Tls>,
    /// By worker.
    addresses: Mutex<Vec<Option<String>>>,
    addresses_changed: Condvar,
    /// Why the last try to connect came to nothing.
    obstacle: Mutex<Option<String>>,
    callers: AtomicUsize,
    stopped: AtomicBool,
}

impl Network {
    pub(crate) fn start(run: Arc<Run>, assignment: &Assignment) -> Result<Self, String> {
        #[cfg(not(feature = "tls"))]
        if assignment.certificate.is_some() {
            return Err("this cluster's links need TLS; build with squall's feature `tls`".into());
        }
        let cannot_listen = |error| format!("cannot listen on {}: {error}", assignment.listen);
        let listener = TcpListener::bind(&assignment.listen).map_err(cannot_listen)?;
        let address = listener.local_addr().map_err(cannot_listen)?;
        let shared = Arc::new(Shared {
            run,
            #[cfg(feature = "tls")]
            tls: assignment.certificate.as_ref().map(super::tls::Tls::new).transpose()?,
            addresses: Mutex::new(vec![None; assignment.peers.len()]),
            addresses_changed: Condvar::new(),
            obstacle: Mutex::default(),
            callers: AtomicUsize::new(0),
            stopped: AtomicBool::new(false),
        });
        let network = Self { shared: shared.clone(), address };
        network.set_peers(&assignment.peers);
        let dialling = (0..assignment.worker)
            .try_for_each(|peer| shared.spawn("link", move |shared| shared.keep_dialling(peer)));
        dialling
            .and_then(|()| shared.spawn("listener", move |shared| shared.listen(&listener)))
            .map_err(|error| format!("cannot start a thread: {error}"))?;
        Ok(network)
    }

    pub(crate) fn port(&self) -> u16 {
        self.address.port()
    }

    pub(crate) fn set_peers(&self, peers: &[Peer]) {
        let Some(site) = self.shared.run.site() else { return };
        let mut addresses = self.shared.addresses.lock();
        for (worker, (known, peer)) in addresses.iter_mut().zip(peers).enumerate() {
            if worker != site.worker && site.note_epoch(worker, peer.epoch) {
                known.clone_from(&peer.address);
            }
        }
        drop(addresses);
        self.shared.run.mesh().inspect(|mesh| mesh.drop_replaced());
        self.shared.addresses_changed.notify_all();
    }

    /// What has lately stood in the way of a connection.
    pub(crate) fn obstacle(&self) -> Option<String> {
        self.shared.obstacle.lock().clone()
    }
}

impl Drop for Network {
    fn drop(&mut self) {
        self.shared.stopped.store(true, SeqCst);
        self.shared.addresses_changed.notify_all();
        // Only a caller makes the listener look up.
        let _ = TcpStream::connect_timeout(&self.address, CONNECT_TIME);
    }
}

impl Shared {
    fn spawn(
        self: &Arc<Self>,
        name: &str,
        work: impl FnOnce(&Arc<Self>) + Send + 'static,
    ) -> io::Result<()> {
        let shared = self.clone();
        thread::Builder::new().name(format!("squall-{name}")).spawn(move || work(&shared)).map(drop)
    }

    fn listen(self: &Arc<Self>, listener: &TcpListener) {
        let most_callers = self.addresses.lock().len() + MOST_STRANGERS;
        while !self.stopped.load(SeqCst) {
            match listener.accept() {
                Ok((socket, from)) if self.callers.load(SeqCst) < most_callers => {
                    self.callers.fetch_add(1, SeqCst);
                    let spawned = self.spawn("link", move |shared| {
                        if let Err(Refusal::Wrong(why)) = shared.converse(&socket, None) {
                            shared.note_obstacle(format!("refused {}: {why}", from.ip()));
                        }
                        shared.callers.fetch_sub(1, SeqCst);
                    });
                    self.callers.fetch_sub(usize::from(spawned.is_err()), SeqCst);
                }
                Ok(_) => {}
                // Out of file descriptors, most likely.
                Err(_) => thread::sleep(LONGEST_REDIAL),
            }
        }
    }

    fn keep_dialling(&self, peer: usize) {
        let mut backoff = Backoff::up_to(LONGEST_REDIAL);
        while !self.stopped.load(SeqCst) {
            let address = self.addresses.lock()[peer].clone();
            if let Some(address) = &address {
                match connect(address).and_then(|socket| self.converse(&socket, Some(peer))) {
                    Ok(()) => backoff.reset(),
                    Err(Refusal::NotYet) => {}
                    Err(Refusal::Wrong(why)) => self.note_obstacle(format!("{address}: {why}")),
                }
            }
            let mut addresses = self.addresses.lock();
            if addresses[peer] == address {
                self.addresses_changed.wait_for(&mut addresses, backoff.next_wait());
            }
        }
    }

    fn note_obstacle(&self, why: String) {
        *self.obstacle.lock() = Some(why);
    }

    /// Runs one connection from start to end. `dialled` is the peer, if this end began it.
    fn converse(&self, socket: &TcpStream, dialled: Option<usize>) -> Result<(), Refusal> {
        let (mut reader, mut writer) = self.open(socket, dialled.is_some())?;
        let mut handshake = Handshake::new(self.run.mesh().ok_or(Refusal::NotYet)?);
        if let Some(peer) = dialled {
            writer.write_all(&handshake.greet(peer)?)?;
        }
        let theirs = handshake.read_greeting(&mut reader)?;
        if dialled.is_none() {
            writer.write_all(&handshake.greet(theirs.from)?)?;
        }
        thread::scope(|scope| {
            let (hand_over, take_over) = std::sync::mpsc::channel();
            let writing = thread::Builder::new().name("squall-link".into());
            let writing = writing.spawn_scoped(scope, move || {
                take_over.recv().into_iter().for_each(|sender| self.write(sender, &mut writer));
                let _ = socket.shutdown(Shutdown::Both);
            })?;
            let waker = Waker::from(Arc::new(Unpark(writing.thread().clone())));
            let (sender, receiver) = handshake.admit(&theirs, waker)?;
            *self.obstacle.lock() = None;
            let _ = hand_over.send(sender);
            read(receiver, &mut reader);
            let _ = socket.shutdown(Shutdown::Both);
            Ok(())
        })
    }

    fn open(&self, socket: &TcpStream, _dialled: bool) -> io::Result<Halves> {
        socket.set_nodelay(true)?;
        socket.set_read_timeout(Some(SILENCE))?;
        #[cfg(feature = "tls")]
        if let Some(tls) = &self.tls {
            return tls.open(socket, _dialled);
        }
        Ok((Box::new(socket.try_clone()?), Box::new(socket.try_clone()?)))
    }

    fn write(&self, mut sender: Sender, writer: &mut impl Write) {
        const KEPT_BYTES: usize = 1 << 20;
        let mut bytes = Vec::new();
        while let Some(again_at) = sender.fill(&mut bytes) {
            if bytes.is_empty() {
                thread::park_timeout(again_at - self.run.now());
            } else if let Err(error) = writer.write_all(&bytes) {
                return sender.close(&error.to_string());
            }
            bytes.clear();
            bytes.shrink_to(KEPT_BYTES);
        }
    }
}

fn connect(address: &str) -> Result<TcpStream, Refusal> {
    let mut outcome = Err(io::Error::other("the name has no address"));
    for address in address.to_socket_addrs()? {
        outcome = outcome.or_else(|_| TcpStream::connect_timeout(&address, CONNECT_TIME));
    }
    Ok(outcome?)
}

fn read(mut receiver: Receiver, reader: &mut impl Read) {
    while receiver.deliver() {
        match receiver.read_from(reader) {
            Ok(0) => receiver.close("it closed the connection"),
            Ok(_) => {}
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut) => {
                receiver.close(&format!("it has been silent for {SILENCE:?}"));
            }
            Err(error) => receiver.close(&error.to_string()),
        }
    }
}

impl From<io::Error> for Refusal {
    fn from(error: io::Error) -> Self {
        Self::Wrong(error.to_string())
    }
}

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}
