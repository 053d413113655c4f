//! A slot's port, and whether some other program has it.

use std::net::{SocketAddr, TcpListener};
use std::time::Duration;

use super::machine::Time;

/// Longer than the worker of a supervisor that was killed can hold on to it.
const PATIENCE: Duration = Duration::from_secs(3);

pub(super) struct Port {
    listen: SocketAddr,
    /// Why it cannot be had, and since when.
    trouble: Option<(String, Time)>,
}

impl Port {
    pub(super) fn new(listen: SocketAddr) -> Self {
        Self { listen, trouble: None }
    }

    /// Tries to listen on it, and says why that fails. Call it only while the slot has no process.
    pub(super) fn probe(&mut self, now: Time) -> Option<String> {
        let (listen, since) = (self.listen, self.trouble.take().map_or(now, |(_, since)| since));
        let why = match TcpListener::bind(listen).err()? {
            error if error.kind() == std::io::ErrorKind::AddrInUse => {
                format!(
                    "port {} is taken by another program; stop that, or give the supervisor other ports",
                    listen.port()
                )
            }
            error => format!("workers cannot listen on {listen}: {error}"),
        };
        self.trouble = Some((why.clone(), since));
        Some(why)
    }

    pub(super) fn note_free(&mut self) {
        self.trouble = None;
    }

    pub(super) fn is_in_doubt(&self) -> bool {
        self.trouble.is_some()
    }

    pub(super) fn obstacle(&self, now: Time) -> Option<String> {
        self.trouble
            .as_ref()
            .filter(|(_, since)| now - *since >= PATIENCE)
            .map(|(why, _)| why.clone())
    }
}
