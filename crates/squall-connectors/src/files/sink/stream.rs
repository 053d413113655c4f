//! Standard output and standard error as destinations.

use std::io::{self, ErrorKind, Write};
use std::sync::{Arc, Mutex, PoisonError};

use squall::{Failure, TopologyContext};

use super::grouped::Destination;

pub(super) struct Stream {
    is_stderr: bool,
    /// What is left to write of the header, which all tasks share.
    header: Arc<Mutex<Vec<u8>>>,
    context: TopologyContext,
}

impl Stream {
    pub(super) fn new(
        is_stderr: bool,
        header: Arc<Mutex<Vec<u8>>>,
        context: TopologyContext,
    ) -> Self {
        Self { is_stderr, header, context }
    }

    fn write_to(&self, mut stream: impl Write, text: &mut Vec<u8>) -> io::Result<()> {
        let mut header = self.header.lock().unwrap_or_else(PoisonError::into_inner);
        for bytes in [&mut *header, text] {
            while !bytes.is_empty() {
                match stream.write(bytes) {
                    Ok(0) => return Err(ErrorKind::WriteZero.into()),
                    Ok(written) => drop(bytes.drain(..written)),
                    Err(error) if error.kind() == ErrorKind::Interrupted => {}
                    Err(error) => return Err(error),
                }
            }
        }
        stream.flush()
    }
}

impl Destination for Stream {
    fn write(&mut self, text: &mut Vec<u8>) -> Result<(), Failure> {
        let (name, written) = match self.is_stderr {
            true => ("standard error", self.write_to(io::stderr().lock(), text)),
            false => ("standard output", self.write_to(io::stdout().lock(), text)),
        };
        written.map_err(|error| {
            let why = format!("cannot write to {name}: {error}");
            if error.kind() != ErrorKind::BrokenPipe {
                return Failure::transient(why);
            }
            // The tuples still fail, so that no source takes them as delivered.
            self.context.kill_topology();
            Failure::quiet(why)
        })
    }
}
