//! Outliving the way that Storm stops a child, which is to send `SIGTERM` and at the same moment
//! close all three pipes. The component is still owed `finish` and `cleanup`.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::net::UnixStream;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use signal_hook::consts::SIGTERM;
use signal_hook::low_level::{emulate_default_handler, pipe};

use crate::config::{Config, Settings};

/// The pipes close one after another.
const BETWEEN_PIPES: Timespec = Timespec { tv_sec: 0, tv_nsec: 200_000_000 };

/// From now on `SIGTERM` ends the process only if it has not ended itself within the grace.
pub(super) fn delay_termination(conf: &Config) -> io::Result<()> {
    let grace = Settings::parse(conf, &mut Vec::new()).shell.grace;
    let (mut signals, handlers_end) = UnixStream::pair()?;
    std::thread::Builder::new().name("squall-sigterm".into()).spawn(move || {
        if signals.read_exact(&mut [0]).is_ok() {
            std::thread::sleep(grace);
            let _ = emulate_default_handler(SIGTERM);
        }
    })?;
    pipe::register(SIGTERM, handlers_end).map(drop)
}

/// Discards what the program prints if nobody reads it any more, since `println!` would panic.
pub(super) fn mute_if_unheard() {
    let stderr = io::stderr();
    let mut watched = [PollFd::new(&stderr, PollFlags::empty())];
    let is_broken = rustix::io::retry_on_intr(|| poll(&mut watched, Some(&BETWEEN_PIPES)));
    if is_broken == Ok(1)
        && let Ok(nowhere) = File::options().write(true).open("/dev/null")
    {
        let _ = rustix::stdio::dup2_stdout(&nowhere);
        let _ = rustix::stdio::dup2_stderr(&nowhere);
    }
}
