//! A daemon's log.

use std::io::{self, Write};

use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

use crate::display;

/// One line for each event of level info and above.
pub fn to_standard_error() {
    let log = tracing_subscriber::fmt().with_target(false).log_internal_errors(false);
    // That client tells of each attempt to connect, and the store says once what they come to.
    let shown = Targets::new().with_default(LevelFilter::INFO);
    let shown = shown.with_target("zookeeper_client", LevelFilter::OFF);
    // It fails only if there is a subscriber already.
    let _ = log.with_writer(|| Escaping).finish().with(shown).try_init();
}

/// Events quote what workers printed. Each comes in one write.
struct Escaping;

impl Write for Escaping {
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        let text = display::escaped(&String::from_utf8_lossy(event));
        let text = text.trim_end().replace('\n', "\n    ") + "\n";
        io::stderr().write_all(text.as_bytes()).map(|()| event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
