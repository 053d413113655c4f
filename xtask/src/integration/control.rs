//! How a test stops and starts its server: it connects to `SQUALL_TEST_CONTROL`, sends the line
//! `stop NAME` or `start NAME`, and reads `ok` once that is done, or else the reason.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpListener};
use std::time::Duration;

use super::server::Running;

pub(super) struct Control(TcpListener);

impl Control {
    pub(super) fn listen() -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        listener.set_nonblocking(true)?;
        Ok(Self(listener))
    }

    pub(super) fn address(&self) -> io::Result<String> {
        Ok(self.0.local_addr()?.to_string())
    }

    /// Carries out an order, if one is waiting.
    pub(super) fn serve(&self, server: &mut Running) -> io::Result<()> {
        let mut stream = match self.0.accept() {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => return Ok(()),
            accepted => accepted?.0,
        };
        stream.set_nonblocking(false)?;
        stream.set_read_timeout(Some(Duration::from_secs(10)))?;
        let mut order = String::new();
        BufReader::new((&stream).take(100)).read_line(&mut order)?;
        let outcome = match order.trim().split_once(' ').filter(|(_, name)| *name == server.name())
        {
            Some(("stop", _)) => {
                server.stop();
                Ok(())
            }
            Some(("start", _)) => server.restart(),
            _ => Err(format!("{order:?} is not an order for {}", server.name()).into()),
        };
        stream.write_all(outcome.map_or_else(|why| why.to_string(), |()| "ok".into()).as_bytes())
    }
}
