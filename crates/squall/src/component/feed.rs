//! A spout that the program around the topology feeds.

use std::collections::{BTreeMap, VecDeque};
use std::fmt;
use std::sync::Arc;
use std::task::Waker;
use std::time::Duration;

use parking_lot::{Condvar, Mutex, MutexGuard};

use super::{Component, FailReason, Failure, Next, Spout, SpoutOutputCollector, TopologyContext};
use crate::error::{Error, ErrorKind, Result};
use crate::log;
use crate::tuple::{Fields, IntoValues, TaskId, Values};

/// How many tuples wait in a feed before `send` blocks.
const CAPACITY: usize = 1024;

/// A sender on a thread of its own may fill a feed just before the topology is submitted.
const SUBMIT_PATIENCE: Duration = Duration::from_secs(1);

/// A handle through which a program sends tuples into a topology.
///
/// [`TopologyBuilder::set_feed`](crate::TopologyBuilder::set_feed) gives one. Clones feed the same
/// spout, which is done when the feed is [closed](Self::close) or its last clone is dropped.
#[derive(Clone)]
pub struct Feed(Arc<ClosedOnDrop>);

struct ClosedOnDrop(Arc<Queue>);

impl Drop for ClosedOnDrop {
    fn drop(&mut self) {
        self.0.close();
    }
}

struct Queue {
    component: String,
    fields: Fields,
    state: Mutex<State>,
    room: Condvar,
}

#[derive(Default)]
struct State {
    waiting: VecDeque<(Parcel, Promise)>,
    sleepers: BTreeMap<TaskId, Waker>,
    closed: bool,
    submitted: bool,
    warned: bool,
    /// What became of the topology, to follow "its topology".
    fate: Option<String>,
}

impl State {
    fn blocks_senders(&self) -> bool {
        self.waiting.len() >= CAPACITY && !self.closed
    }
}

/// What gets one verdict.
enum Parcel {
    Tuple(Values),
    Batch(u64, Vec<Values>),
}

impl Queue {
    fn close(&self) {
        let mut state = self.state.lock();
        state.closed = true;
        std::mem::take(&mut state.sleepers).into_values().for_each(Waker::wake);
        self.room.notify_all();
    }

    /// Closes the feed and fails what is still in it, since nothing will ever take that.
    /// The first `fate` is the one that is kept.
    fn abandon(&self, fate: String) {
        self.state.lock().fate.get_or_insert(fate);
        self.close();
        self.state.lock().waiting.clear();
    }

    fn wait_for_room(&self, state: &mut MutexGuard<State>) {
        if !state.submitted {
            self.room.wait_while_for(state, |state| state.blocks_senders(), SUBMIT_PATIENCE);
            if state.blocks_senders() && !state.submitted && !state.warned {
                state.warned = true;
                let warning = format!(
                    "feed {:?} is full, at {CAPACITY} tuples, and send will wait until its \
                     topology runs; submit the topology to a LocalCluster first, or send from \
                     another thread",
                    self.component
                );
                MutexGuard::unlocked(state, || log::warn("not yet submitted", warning));
            }
        }
        self.room.wait_while(state, |state| state.blocks_senders());
    }
}

impl Feed {
    /// A feed, its topology's end of it, and the factory of the spout that it feeds.
    pub(crate) fn new(
        component: &str,
        fields: Fields,
    ) -> (Self, FeedOutlet, impl Fn(&TopologyContext) -> Result<FeedSpout, Failure> + use<>) {
        let (state, room) = Default::default();
        let queue = Arc::new(Queue { component: component.to_owned(), fields, state, room });
        let (feed, outlet) =
            (Self(Arc::new(ClosedOnDrop(queue.clone()))), FeedOutlet(queue.clone()));
        let factory = move |context: &TopologyContext| {
            Ok(FeedSpout { queue: queue.clone(), task: context.task_id(), waker: context.waker() })
        };
        (feed, outlet, factory)
    }

    /// Sends one tuple, and waits only if 1,024 are already waiting for the spout.
    ///
    /// It is an error if the values do not match the feed's fields, or if the feed is closed or
    /// its topology has stopped. If the topology failed, the error gives the cause.
    pub fn send(&self, values: impl IntoValues) -> Result<Receipt> {
        self.enqueue(Parcel::Tuple(self.capture(values)?))
    }

    /// As [`send`](Self::send), for any number of tuples as one batch, such as a request. The
    /// receipt says whether every [`BatchBolt`](crate::BatchBolt) has finished it. For `batch_id`
    /// and replays, see [`emit_batch`](SpoutOutputCollector::emit_batch).
    pub fn send_batch(
        &self,
        batch_id: u64,
        tuples: impl IntoIterator<Item = impl IntoValues>,
    ) -> Result<Receipt> {
        let tuples = tuples.into_iter().map(|values| self.capture(values));
        self.enqueue(Parcel::Batch(batch_id, tuples.collect::<Result<_>>()?))
    }

    fn capture(&self, values: impl IntoValues) -> Result<Values> {
        let queue = &self.0.0;
        let values = Values::capture(&values, &queue.fields)?;
        if values.len() != queue.fields.len() {
            let (name, fields) = (&queue.component, &queue.fields);
            let message =
                format!("feed {name:?} has the fields {fields:?} but was sent {:?}", *values);
            return Err(Error::new(ErrorKind::InvalidEmit, message));
        }
        Ok(values)
    }

    fn enqueue(&self, parcel: Parcel) -> Result<Receipt> {
        let queue = &self.0.0;
        let mut state = queue.state.lock();
        queue.wait_for_room(&mut state);
        if state.closed {
            let message = match &state.fate {
                Some(fate) => {
                    format!("feed {:?} is closed, since its topology {fate}", queue.component)
                }
                None => format!("feed {:?} is closed", queue.component),
            };
            return Err(Error::new(ErrorKind::Stopped, message));
        }
        let receipt = Receipt(Arc::default());
        state.waiting.push_back((parcel, Promise(receipt.0.clone())));
        let sleeper = state.sleepers.pop_first();
        drop(state);
        sleeper.into_iter().for_each(|(_, waker)| waker.wake());
        Ok(receipt)
    }

    /// Ends the input. What was sent before is still processed.
    pub fn close(&self) {
        self.0.0.close();
    }
}

impl fmt::Debug for Feed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Feed").field(&self.0.0.component).finish()
    }
}

/// The topology's end of a feed, which it drops when it ends.
pub(crate) struct FeedOutlet(Arc<Queue>);

impl FeedOutlet {
    pub(crate) fn component(&self) -> &str {
        &self.0.component
    }

    pub(crate) fn note_submitted(&self) {
        self.0.state.lock().submitted = true;
    }

    /// Closes the feed, and gives its senders the error that ended the topology.
    pub(crate) fn fail(&self, cause: &Error) {
        self.0.abandon(format!("failed: {cause}"));
    }
}

impl Drop for FeedOutlet {
    fn drop(&mut self) {
        let submitted = self.0.state.lock().submitted;
        self.0.abandon(if submitted { "has stopped" } else { "never ran" }.to_owned());
    }
}

/// The verdict on one tuple or batch sent to a [`Feed`]. It can be dropped unread.
#[derive(Debug)]
pub struct Receipt(Arc<Slot>);

#[derive(Debug, Default)]
struct Slot {
    verdict: Mutex<Option<Result<(), FailReason>>>,
    filled: Condvar,
}

impl Receipt {
    /// Waits until the tuple's tree is acked or has failed.
    pub fn wait(&self) -> Result<(), FailReason> {
        loop {
            if let Some(verdict) = self.wait_timeout(Duration::from_secs(3600)) {
                return verdict;
            }
        }
    }

    /// As [`wait`](Self::wait), but gives `None` if there is no verdict within `timeout`.
    pub fn wait_timeout(&self, timeout: Duration) -> Option<Result<(), FailReason>> {
        let mut verdict = self.0.verdict.lock();
        self.0.filled.wait_while_for(&mut verdict, |verdict| verdict.is_none(), timeout);
        verdict.clone()
    }
}

/// The spout's end of a [`Receipt`]. Dropped unkept, it says that the spout stopped.
pub(crate) struct Promise(Arc<Slot>);

impl Promise {
    fn keep(&self, verdict: impl FnOnce() -> Result<(), FailReason>) {
        self.0.verdict.lock().get_or_insert_with(verdict);
        self.0.filled.notify_all();
    }
}

impl Drop for Promise {
    fn drop(&mut self) {
        self.keep(|| Err(FailReason::stopped()));
    }
}

pub(crate) struct FeedSpout {
    queue: Arc<Queue>,
    task: TaskId,
    waker: Waker,
}

impl Component for FeedSpout {}

impl Spout for FeedSpout {
    /// Shared, so that the promise outlives an emit that is refused.
    type MessageId = Arc<Promise>;

    fn next_tuple(
        &mut self,
        out: &mut SpoutOutputCollector<Arc<Promise>>,
    ) -> Result<Next, Failure> {
        let mut state = self.queue.state.lock();
        let Some((parcel, promise)) = state.waiting.pop_front() else {
            if state.closed {
                return Ok(Next::Done);
            }
            state.sleepers.insert(self.task, self.waker.clone());
            return Ok(Next::Wait);
        };
        // Waking senders at every tuple would cost a system call for each.
        if state.waiting.len() <= CAPACITY / 2 {
            self.queue.room.notify_all();
        }
        drop(state);
        let promise = Arc::new(promise);
        let emitted = match parcel {
            Parcel::Tuple(values) => out.emit(values, promise.clone()),
            Parcel::Batch(batch_id, tuples) => {
                out.emit_batch_with(batch_id, promise.clone(), |batch| {
                    tuples.into_iter().try_for_each(|values| batch.emit(values))
                })
            }
        };
        match emitted {
            Err(error) if error.kind() != ErrorKind::Stopped => {
                promise.keep(|| Err(FailReason::refused(&error)));
                out.give_up_on_tuple(error);
            }
            sent => sent?,
        }
        Ok(Next::More)
    }

    fn ack(&mut self, promise: Arc<Promise>) -> Result<(), Failure> {
        promise.keep(|| Ok(()));
        Ok(())
    }

    fn fail(&mut self, promise: Arc<Promise>, reason: &FailReason) -> Result<(), Failure> {
        promise.keep(|| Err(reason.clone()));
        Ok(())
    }
}
