//! Reading standard input.

use std::io::{self, BufRead, Read};
use std::sync::Arc;
use std::time::Duration;

use flate2::read::MultiGzDecoder;

use super::content::GZIP_START;
use super::events::{Event, Outbox, Stop};
use crate::files::records::{Flow, ReadError, Records, Shape};
use crate::text::Position;

const NAME: &str = "standard input";

pub(super) fn read(shape: &Arc<Shape>, outbox: &Outbox) -> Result<(), Stop> {
    let failed = |error| Stop::Failed(format!("cannot read {NAME}: {error}"));
    let mut records = Records::new(open().map_err(failed)?, NAME, shape, Position::default(), None);
    loop {
        let (read, flow) = records.read().map_err(|error| match error {
            ReadError::Io(error) => failed(error),
            ReadError::Refused(why) => Stop::Failed(why),
        })?;
        outbox.send(Event::Records(read, None))?;
        match flow {
            Flow::More => {}
            Flow::Paused => outbox.sleep(Duration::from_millis(20))?,
            Flow::Ended => return Ok(()),
        }
    }
}

fn open() -> io::Result<Box<dyn Read>> {
    let mut stdin = io::stdin().lock();
    Ok(match stdin.fill_buf() {
        // A terminal would be asked for its end a second time.
        Ok([]) => Box::new(io::empty()),
        Ok(start) if start.starts_with(GZIP_START) => Box::new(MultiGzDecoder::new(stdin)),
        Err(error) if error.kind() != io::ErrorKind::WouldBlock => return Err(error),
        _ => Box::new(stdin),
    })
}
