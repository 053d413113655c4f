//! The worker's end of the connection to whoever started it.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use super::protocol::{FromWorker, GREETING, MAX_LINE_BYTES, ToWorker, VERSION, WORKER_VARIABLE};
use crate::error::{Error, ErrorKind, Result};

/// A launcher that takes nothing for this long is as good as gone.
const PATIENCE: Duration = Duration::from_secs(60);

/// Whether Squall started this program, so that [`run`](crate::run) will make it a worker.
pub fn is_worker() -> bool {
    std::env::var_os(WORKER_VARIABLE).is_some_and(|value| !value.is_empty())
}

pub(crate) struct Launcher {
    socket: TcpStream,
    /// Disconnected once the launcher is gone.
    pub(super) orders: Receiver<ToWorker>,
}

impl Launcher {
    /// `None` if the program was started by hand, and after the first call: a program is the worker
    /// of one topology, and runs any other by itself.
    pub(crate) fn of_this_process() -> Result<Option<Self>> {
        static TAKEN: AtomicBool = AtomicBool::new(false);
        if !is_worker() || TAKEN.swap(true, SeqCst) {
            return Ok(None);
        }
        Self::connect(&std::env::var(WORKER_VARIABLE).unwrap_or_default()).map(Some).map_err(|why| {
            let message = format!(
                "{WORKER_VARIABLE} is set, but the launcher that it names cannot be reached: {why}; \
                 unset it to run the topology here"
            );
            Error::new(ErrorKind::System, message)
        })
    }

    fn connect(variable: &str) -> io::Result<Self> {
        let parts = variable.split_once('/').and_then(|(address, token)| {
            Some((address.parse().ok().filter(|a: &SocketAddr| a.ip().is_loopback())?, token))
        });
        let (address, token) = parts.ok_or_else(|| io::Error::other("it is malformed"))?;
        let mut socket = TcpStream::connect_timeout(&address, PATIENCE)?;
        socket.set_nodelay(true)?;
        socket.set_write_timeout(Some(PATIENCE))?;
        socket.write_all(format!("{GREETING} {VERSION} {token}\n").as_bytes())?;
        let (mut reader, (sender, orders)) =
            (BufReader::new(socket.try_clone()?), mpsc::sync_channel(16));
        std::thread::Builder::new().name("squall-orders".into()).spawn(move || {
            let mut line = Vec::new();
            while reader.by_ref().take(MAX_LINE_BYTES as u64).read_until(b'\n', &mut line).is_ok()
                && line.ends_with(b"\n")
                && !serde_json::from_slice(&line).is_ok_and(|order| sender.send(order).is_err())
            {
                line.clear();
            }
        })?;
        Ok(Self { socket, orders })
    }

    /// If this fails, the orders end too.
    pub(super) fn tell(&mut self, message: &FromWorker) {
        let mut line = serde_json::to_vec(message).unwrap_or_default();
        line.push(b'\n');
        if self.socket.write_all(&line).is_err() {
            let _ = self.socket.shutdown(std::net::Shutdown::Both);
        }
    }
}
