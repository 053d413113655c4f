//! Lines from a list of sources, without blocking.
//!
//! A read from a pipe can last for ever, and a spout stuck in one could not be drained. So a
//! thread reads and decodes, a bounded number of blocks ahead.

use std::io;
use std::sync::mpsc::{self, Receiver, SyncSender, TryRecvError};
use std::task::{Poll, Waker};
use std::thread;

use encoding_rs::Encoding;

use super::block::Block;
use super::error::{Problem, TextError};
use super::reader::BlockReader;
use super::{Position, Source};

const BLOCKS_AHEAD: usize = 4;

enum Message {
    /// A block, and the position before the first line to take from it.
    Block(Position, Block),
    Failed(TextError),
    End,
}

/// The lines of several sources, one after another. No line spans two sources.
pub struct Lines {
    messages: Receiver<Message>,
    block: Block,
    position: Position,
    ended: bool,
}

impl Lines {
    /// Starts reading at `from`. `declared` is the encoding of sources that have no byte order
    /// mark. `waker` is woken whenever there is more to poll.
    ///
    /// Once this is dropped, the thread ends after the read that it is in.
    pub fn start(
        sources: Vec<Source>,
        declared: Option<&'static Encoding>,
        from: Position,
        waker: Waker,
    ) -> io::Result<Self> {
        let (sender, messages) = mpsc::sync_channel(BLOCKS_AHEAD);
        let read_ahead = ReadAhead { declared, sender, waker };
        thread::Builder::new()
            .name("text reader".into())
            .spawn(move || read_ahead.run(&sources, from))?;
        Ok(Self { messages, block: Block::default(), position: from, ended: false })
    }

    /// The next line without its line end, or `None` after the last. An error ends the reading.
    #[inline]
    pub fn poll_line(&mut self) -> io::Result<Poll<Option<&str>>> {
        while self.position.lines_after >= self.block.line_count() {
            if self.ended {
                return Ok(Poll::Ready(None));
            }
            match self.messages.try_recv() {
                Ok(Message::Block(position, block)) => {
                    (self.position, self.block) = (position, block)
                }
                Ok(Message::End) => self.ended = true,
                Ok(Message::Failed(error)) => return Err(io::Error::other(error)),
                Err(TryRecvError::Empty) => return Ok(Poll::Pending),
                Err(TryRecvError::Disconnected) => {
                    return Err(io::Error::other("reading stopped before the end of the input"));
                }
            }
        }
        self.position.lines_after += 1;
        Ok(Poll::Ready(Some(self.block.line(self.position.lines_after - 1))))
    }

    /// The place after the last line handed out. Starting there gives the lines that follow it.
    pub fn position(&self) -> Position {
        self.position
    }
}

/// The reading thread.
struct ReadAhead {
    declared: Option<&'static Encoding>,
    sender: SyncSender<Message>,
    waker: Waker,
}

impl ReadAhead {
    fn run(&self, sources: &[Source], from: Position) {
        for (index, source) in sources.iter().enumerate().skip(from.source) {
            let beginning = Position { source: index, ..Position::default() };
            match self.read(source, if index == from.source { from } else { beginning }) {
                Ok(true) => {}
                Ok(false) => return,
                Err(problem) => {
                    self.send(Message::Failed(TextError { source: source.clone(), problem }));
                    return;
                }
            }
        }
        self.send(Message::End);
    }

    /// Sends the blocks of one source. Gives whether anyone still listens.
    fn read(&self, source: &Source, from: Position) -> Result<bool, Problem> {
        let mut reader = BlockReader::new(source.open_at(from.offset)?, from, self.declared);
        while let Some((start, block)) = reader.next_block()? {
            // Blocks need not be cut where they were when `from` was taken.
            let lines_after = from.line_number().saturating_sub(start.lines_before);
            if lines_after < block.line_count()
                && !self.send(Message::Block(Position { lines_after, ..start }, block))
            {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn send(&self, message: Message) -> bool {
        let heard = self.sender.send(message).is_ok();
        self.waker.wake_by_ref();
        heard
    }
}
