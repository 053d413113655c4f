//! What Nimbus's own threads sleep on.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use crate::Wake;

#[derive(Default)]
pub(super) struct Alarm {
    state: Mutex<State>,
    bell: Condvar,
}

#[derive(Default)]
struct State {
    has_rung: bool,
    is_stopped: bool,
}

impl Alarm {
    pub(super) fn ring(&self) {
        self.state.lock().has_rung = true;
        self.bell.notify_all();
    }

    pub(super) fn as_wake(self: &Arc<Self>) -> Wake {
        let alarm = self.clone();
        Arc::new(move || alarm.ring())
    }

    pub(super) fn stop(&self) {
        self.state.lock().is_stopped = true;
        self.bell.notify_all();
    }

    pub(super) fn is_stopped(&self) -> bool {
        self.state.lock().is_stopped
    }

    /// Sleeps until it rings, unless it has since the last sleep. Gives whether to go on.
    pub(super) fn sleep(&self, at_most: Duration) -> bool {
        let mut state = self.state.lock();
        self.bell.wait_while_for(&mut state, |state| !state.has_rung && !state.is_stopped, at_most);
        state.has_rung = false;
        !state.is_stopped
    }
}
