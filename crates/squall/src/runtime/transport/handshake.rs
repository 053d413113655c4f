//! The greetings with which a connection begins.

use std::io::Read;
use std::sync::Arc;
use std::task::Waker;
use std::time::{Duration, Instant};

use super::frame::{Decoder, Encoder, Kind};
use super::mesh::{Mesh, Refusal};
use super::receiver::Receiver;
use super::sender::Sender;
use super::wire::{self, Greeting};

/// A connection that carries nothing for this long, not even heartbeats, is dead.
pub(super) const SILENCE: Duration = Duration::from_secs(5);

pub(crate) struct Handshake {
    mesh: Arc<Mesh>,
    encoder: Encoder,
    decoder: Decoder,
}

impl Handshake {
    pub(crate) fn new(mesh: Arc<Mesh>) -> Self {
        Self { mesh, encoder: Encoder::default(), decoder: Decoder::default() }
    }

    /// This worker's greeting. It holds the secret, so a caller must have shown that first.
    pub(crate) fn greet(&mut self, peer: usize) -> Result<Vec<u8>, Refusal> {
        let (mut bytes, greeting) = (Vec::new(), self.mesh.greeting(peer));
        let fill = |body: &mut Vec<u8>| wire::encode(&greeting, body);
        self.encoder.encode(Kind::Greeting, &mut bytes, fill).map_err(Refusal::Wrong)?;
        Ok(bytes)
    }

    /// The greeting of a worker of this topology.
    pub(crate) fn read_greeting(&mut self, reader: &mut impl Read) -> Result<Greeting, Refusal> {
        let (deadline, site) = (Instant::now() + SILENCE, &self.mesh.site);
        while Instant::now() < deadline {
            if let Some((_, body)) = self.decoder.next().map_err(Refusal::Wrong)? {
                let theirs: Greeting = wire::decode(body).map_err(Refusal::Wrong)?;
                if theirs.secret != site.secret || theirs.topology_id != site.topology_id {
                    return Err(Refusal::Wrong("it is not a worker of this topology".to_owned()));
                }
                return Ok(theirs);
            }
            if self.decoder.read_from(reader)? == 0 {
                break;
            }
        }
        Err(Refusal::Wrong("it did not greet this worker".to_owned()))
    }

    /// Makes the connection its link's current one. `sender` is woken when there is something to send.
    pub(crate) fn admit(
        self,
        theirs: &Greeting,
        sender: Waker,
    ) -> Result<(Sender, Receiver), Refusal> {
        self.mesh.admit(theirs, (self.encoder, self.decoder), sender)
    }
}
