//! The source of the word count.

use std::sync::mpsc::Sender;
use std::task::Poll;

use squall::{Component, Failure, Next, OutputFieldsDeclarer, Spout, SpoutOutputCollector};

use crate::text::{Lines, Position};

/// Emits each line of its input.
///
/// It never replays a line that fails, since some of its words may have been counted already.
/// The run is then not exact, and no totals are printed.
pub struct SentenceSpout {
    lines: Lines,
    stopped_at: Sender<Position>,
}

impl SentenceSpout {
    pub fn new(lines: Lines, stopped_at: Sender<Position>) -> Self {
        Self { lines, stopped_at }
    }
}

impl Component for SentenceSpout {
    fn declare_output_fields(declarer: &mut OutputFieldsDeclarer) {
        declarer.declare(["sentence"]);
    }
}

impl Spout for SentenceSpout {
    type MessageId = ();

    fn next_tuple(&mut self, out: &mut SpoutOutputCollector<()>) -> Result<Next, Failure> {
        match self.lines.poll_line().map_err(Failure::fatal)? {
            Poll::Ready(Some(line)) => {
                // Trying again would skip this line.
                out.emit((line,), ()).map_err(Failure::fatal)?;
                Ok(Next::More)
            }
            Poll::Ready(None) => Ok(Next::Done),
            Poll::Pending => Ok(Next::Wait),
        }
    }

    fn close(&mut self) -> Result<(), Failure> {
        Ok(self.stopped_at.send(self.lines.position())?)
    }
}
