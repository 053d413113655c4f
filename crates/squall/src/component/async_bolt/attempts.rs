//! The life of one call: attempts with a time limit, and waits between them during an outage.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::task::Poll;
use std::time::Duration;

use super::alarms::Alarms;
use super::{AsyncBolt, AsyncOutputCollector};
use crate::component::{Failure, HeldTuple};
use crate::runtime::TaskCore;
use crate::time::Backoff;

/// The emits of the attempt that succeeded, or why the call failed for good.
pub(super) type Outcome = Result<AsyncOutputCollector, Failure>;

/// The user's bolt, with what all of its calls share.
pub(super) struct Caller<B> {
    pub(super) bolt: B,
    pub(super) task: Arc<TaskCore>,
    pub(super) alarms: Arc<Alarms>,
    pub(super) timeout: Duration,
    /// How many calls have had a transient failure and have not ended.
    retrying: AtomicUsize,
}

impl<B: AsyncBolt> Caller<B> {
    pub(super) fn new(bolt: B, task: Arc<TaskCore>, timeout: Duration) -> Arc<Self> {
        let (alarms, retrying) = (Alarms::new(task.clone()), AtomicUsize::new(0));
        Arc::new(Self { bolt, task, alarms, timeout, retrying })
    }

    pub(super) fn is_retrying(&self) -> bool {
        self.retrying.load(Relaxed) > 0
    }

    /// Calls `execute`, or `finish` if there is no input, until the result is not transient.
    pub(super) async fn call(self: Arc<Self>, input: Option<Arc<HeldTuple>>) -> Outcome {
        let mut backoff = Backoff::for_outage();
        loop {
            let attempt = u64::from(backoff.tries()) + 1;
            let mut out =
                AsyncOutputCollector::new(self.task.clone(), self.alarms.clone(), attempt);
            let result = match &input {
                Some(input) => self.in_time("execute", self.bolt.execute(input, &mut out)).await,
                None => self.in_time("finish", self.bolt.finish(&mut out)).await,
            };
            match result {
                Err(failure) if failure.is_transient() => self.task.report(&failure),
                result => {
                    self.retrying.fetch_sub(usize::from(backoff.tries() > 0), Relaxed);
                    return result.map(|()| out);
                }
            }
            drop(out);
            self.retrying.fetch_add(usize::from(backoff.tries() == 0), Relaxed);
            self.alarms.sleep(backoff.next_wait()).await;
        }
    }

    async fn in_time(
        &self,
        method: &str,
        attempt: impl Future<Output = Result<(), Failure>>,
    ) -> Result<(), Failure> {
        let (mut attempt, mut limit) = (pin!(attempt), pin!(self.alarms.sleep(self.timeout)));
        poll_fn(|context| match attempt.as_mut().poll(context) {
            Poll::Pending => {
                limit.as_mut().poll(context).map(|()| Err(timed_out(method, self.timeout)))
            }
            ready => ready,
        })
        .await
    }
}

pub(super) fn timed_out(method: &str, timeout: Duration) -> Failure {
    format!("{method} did not return within {timeout:?}, so the call was dropped").into()
}
