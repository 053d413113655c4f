//! What a reading thread tells its spout.

use std::io;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, SyncSender};
use std::task::Waker;
use std::thread;
use std::time::Duration;

use super::mark::Mark;
use crate::files::records::Record;

const EVENTS_AHEAD: usize = 4;

pub(super) enum Event {
    /// With their file's mark, whose position is after the last. Standard input has no mark.
    Records(Vec<Record>, Option<Arc<Mark>>),
    /// A file has a new name, or has been read to its end.
    Moved(Arc<Mark>),
    /// The file with this key is gone, or is another task's.
    Forgotten(u64),
    /// Something is wrong, and reading goes on.
    Trouble(String),
    Failed(String),
    Ended,
}

/// Why a reading thread stops early.
pub(super) enum Stop {
    /// The spout is gone.
    Unheard,
    Failed(String),
}

/// The thread's end.
pub(super) struct Outbox {
    events: SyncSender<Event>,
    waker: Waker,
    spout: Receiver<()>,
}

/// The spout's end. Dropping it ends the thread, after the read that it is in.
pub(super) struct Inbox {
    pub(super) events: Receiver<Event>,
    _listening: Sender<()>,
}

impl Inbox {
    pub(super) fn spawn(
        waker: Waker,
        read: impl FnOnce(&Outbox) -> Result<(), Stop> + Send + 'static,
    ) -> io::Result<Self> {
        let ((sender, events), (_listening, spout)) =
            (mpsc::sync_channel(EVENTS_AHEAD), mpsc::channel());
        thread::Builder::new().name("file reader".into()).spawn(move || {
            let outbox = Outbox { events: sender, waker, spout };
            let _ = match read(&outbox) {
                Ok(()) => outbox.send(Event::Ended),
                Err(Stop::Failed(why)) => outbox.send(Event::Failed(why)),
                Err(Stop::Unheard) => Ok(()),
            };
        })?;
        Ok(Self { events, _listening })
    }
}

impl Outbox {
    pub(super) fn send(&self, event: Event) -> Result<(), Stop> {
        self.events.send(event).map_err(|_| Stop::Unheard)?;
        self.waker.wake_by_ref();
        Ok(())
    }

    pub(super) fn sleep(&self, time: Duration) -> Result<(), Stop> {
        match self.spout.recv_timeout(time) {
            Err(RecvTimeoutError::Disconnected) => Err(Stop::Unheard),
            _ => Ok(()),
        }
    }
}
