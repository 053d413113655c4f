//! Calls that librdkafka may never return from.

use std::sync::mpsc::{self, Receiver};
use std::{io, thread};

/// Makes `call` on a thread that can be left behind.
///
/// What `call` owns is dropped before its outcome is sent, so a caller that has heard is the one to
/// close a client that they share.
pub(in crate::kafka) fn call_aside<T: Send + 'static>(
    name: &str,
    call: impl FnOnce() -> T + Send + 'static,
) -> io::Result<Receiver<T>> {
    let (done, outcome) = mpsc::sync_channel(1);
    thread::Builder::new().name(name.into()).spawn(move || drop(done.send(call())))?;
    Ok(outcome)
}
