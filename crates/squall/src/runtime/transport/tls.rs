//! TLS for a link, whose two directions run on two threads.
//!
//! The certificate shows a caller that it has reached a worker of its topology. The secret in its
//! greeting then shows the same of the caller.

use std::io::{self, ErrorKind, Read, Write};
use std::net::TcpStream;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use rustls::{ClientConfig, ClientConnection, Connection, RootCertStore};
use rustls::{ServerConfig, ServerConnection};

use super::handshake::SILENCE;
use super::tcp::Halves;
use crate::worker::protocol::LinkCertificate;

const NAME: &str = "squall-worker";

pub(super) struct Tls {
    client: Arc<ClientConfig>,
    server: Arc<ServerConfig>,
}

impl Tls {
    pub(super) fn new(shared: &LinkCertificate) -> Result<Self, String> {
        Self::configure(shared).map_err(|error| format!("the links' certificate is bad: {error}"))
    }

    fn configure(shared: &LinkCertificate) -> Result<Self, Box<dyn std::error::Error>> {
        let certificate = CertificateDer::from_pem_slice(shared.certificate.as_bytes())?;
        let key = PrivateKeyDer::from_pem_slice(shared.key.0.as_bytes())?;
        #[expect(deprecated, reason = "it has no post-quantum key exchange, but is a light build")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let (mut roots, versions) = (RootCertStore::empty(), [&rustls::version::TLS13]);
        roots.add(certificate.clone())?;
        let client = ClientConfig::builder_with_provider(provider.clone())
            .with_protocol_versions(&versions)?
            .with_root_certificates(roots)
            .with_no_client_auth();
        let server = ServerConfig::builder_with_provider(provider)
            .with_protocol_versions(&versions)?
            .with_no_client_auth()
            .with_single_cert(vec![certificate], key)?;
        Ok(Self { client: Arc::new(client), server: Arc::new(server) })
    }

    pub(super) fn open(&self, mut socket: &TcpStream, dialled: bool) -> io::Result<Halves> {
        let deadline = Instant::now() + SILENCE;
        let session = match dialled {
            true => {
                let name = ServerName::try_from(NAME).map_err(io::Error::other)?;
                ClientConnection::new(self.client.clone(), name).map(Connection::from)
            }
            false => ServerConnection::new(self.server.clone()).map(Connection::from),
        };
        let mut session = session.map_err(io::Error::other)?;
        while session.is_handshaking() || session.wants_write() {
            if session.wants_write() {
                session.write_tls(&mut socket)?;
            } else if Instant::now() > deadline || session.read_tls(&mut socket)? == 0 {
                return Err(io::Error::other("it did not finish the TLS handshake"));
            } else {
                session.process_new_packets().map_err(io::Error::other)?;
            }
        }
        let session = Arc::new(Mutex::new(session));
        let half = || {
            let (session, socket) = (session.clone(), socket.try_clone()?);
            io::Result::Ok(Box::new(Half { session, socket, records: Vec::new() }))
        };
        Ok((half()?, half()?))
    }
}

/// Reads or writes. Neither holds the session's lock while it waits for the socket.
struct Half {
    session: Arc<Mutex<Connection>>,
    socket: TcpStream,
    records: Vec<u8>,
}

impl Read for Half {
    fn read(&mut self, plain: &mut [u8]) -> io::Result<usize> {
        let mut chunk = [0; 16 << 10];
        loop {
            let mut session = self.session.lock();
            match session.reader().read(plain) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                read => return read,
            }
            if self.records.is_empty() {
                drop(session);
                match self.socket.read(&mut chunk)? {
                    0 => return Ok(0),
                    read => self.records.extend_from_slice(&chunk[..read]),
                }
            } else {
                let taken = session.read_tls(&mut &self.records[..])?;
                self.records.drain(..taken);
                session.process_new_packets().map_err(io::Error::other)?;
            }
        }
    }
}

impl Write for Half {
    fn write(&mut self, plain: &[u8]) -> io::Result<usize> {
        let mut session = self.session.lock();
        let written = session.writer().write(plain)?;
        self.records.clear();
        while session.wants_write() {
            session.write_tls(&mut self.records)?;
        }
        drop(session);
        self.socket.write_all(&self.records).map(|()| written)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
