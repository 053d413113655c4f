//! Tells Nimbus how the supervisor stands.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::mpsc::Receiver;
use std::time::Duration;

use super::Shared;
use crate::launcher::Node;
use crate::protocol::{HEARTBEAT_INTERVAL, Heartbeat, VERSION};

const RETRY_PAUSE: Duration = Duration::from_millis(250);

/// Goes on while workers are stopping, so that none is moved while it still runs.
pub(super) fn send(shared: &Shared, woken: &Receiver<()>) {
    while !shared.has_stopped.load(SeqCst) {
        // Why it fails is told by the loop that asks for orders.
        let pause = shared.link.heartbeat(&of(shared)).map_or(RETRY_PAUSE, |()| HEARTBEAT_INTERVAL);
        let _ = woken.recv_timeout(pause);
    }
}

/// A slot with an obstacle is not offered, so that Nimbus finds its worker another.
pub(super) fn of(shared: &Shared) -> Heartbeat {
    let (mut slots, mut obstacles) = (Vec::new(), Vec::new());
    for (number, slot) in &shared.slots {
        match slot.obstacle() {
            Some(obstacle) => obstacles.push(obstacle),
            None => slots.push(*number),
        }
    }
    let node = Node {
        slots,
        uptime_secs: shared.began.elapsed().as_secs(),
        error: (!obstacles.is_empty()).then(|| obstacles.join("; ")),
        ..shared.node.clone()
    };
    let workers = shared.slots.values().filter_map(|slot| slot.state()).collect();
    Heartbeat { protocol: VERSION, node, workers }
}
