//! Sleeping on the engine's clock, which is virtual in a simulation.

use std::collections::BTreeMap;
use std::future::poll_fn;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::task::{Poll, Waker};
use std::time::Duration;

use parking_lot::Mutex;

use crate::runtime::TaskCore;
use crate::time::Time;

/// When it rings, and a number that keeps equal times apart.
type AlarmId = (Time, u64);

/// The sleepers of one instance of a bolt.
pub(super) struct Alarms {
    task: Arc<TaskCore>,
    sleepers: Mutex<BTreeMap<AlarmId, Waker>>,
    made: AtomicU64,
}

/// Takes its alarm away when a sleep ends or is dropped.
struct Alarm<'a>(&'a Alarms, AlarmId);

impl Drop for Alarm<'_> {
    fn drop(&mut self) {
        let _waker = self.0.sleepers.lock().remove(&self.1);
    }
}

impl Alarms {
    pub(super) fn new(task: Arc<TaskCore>) -> Arc<Self> {
        Arc::new(Self { task, sleepers: Mutex::default(), made: AtomicU64::new(0) })
    }

    /// The time is counted from the first poll.
    pub(super) async fn sleep(&self, duration: Duration) {
        let alarm = Alarm(self, (self.task.now() + duration, self.made.fetch_add(1, Relaxed)));
        poll_fn(|context| {
            if self.task.now() >= alarm.1.0 {
                return Poll::Ready(());
            }
            self.set(alarm.1, context.waker().clone());
            Poll::Pending
        })
        .await;
    }

    fn set(&self, id: AlarmId, waker: Waker) {
        let earliest = self.earliest();
        let _replaced = self.sleepers.lock().insert(id, waker);
        // The sleep may have been spawned, and the task be idle until some later time.
        if id.0 < earliest {
            self.task.mailbox().wake();
        }
    }

    pub(super) fn earliest(&self) -> Time {
        self.sleepers.lock().first_key_value().map_or(Time::NEVER, |((at, _), _)| *at)
    }

    /// Wakes the sleepers whose time has come.
    pub(super) fn ring(&self, now: Time) {
        let due: Vec<_> =
            self.sleepers.lock().extract_if(..=(now, u64::MAX), |_, _| true).collect();
        due.into_iter().for_each(|(_, waker)| waker.wake());
    }
}
