//! Which calls have been woken, so that a turn polls only those.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::task::{Wake, Waker};

use parking_lot::Mutex;

pub(super) struct Wakeups {
    woken: Mutex<BTreeSet<u64>>,
    task: Waker,
}

struct CallWaker {
    call: u64,
    wakeups: Arc<Wakeups>,
}

impl Wakeups {
    pub(super) fn new(task: Waker) -> Arc<Self> {
        Arc::new(Self { woken: Mutex::default(), task })
    }

    pub(super) fn waker(self: &Arc<Self>, call: u64) -> Waker {
        Arc::new(CallWaker { call, wakeups: self.clone() }).into()
    }

    /// The calls woken since the last time, oldest first. Some may have ended.
    pub(super) fn take(&self) -> BTreeSet<u64> {
        std::mem::take(&mut self.woken.lock())
    }
}

impl Wake for CallWaker {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        self.wakeups.woken.lock().insert(self.call);
        self.wakeups.task.wake_by_ref();
    }
}
