//! Sending a task's watermark when it changes.

use super::TaskCore;
use crate::component::Watermark;
use crate::runtime::Emitter;
use crate::runtime::markers::Marker;
use crate::time::Time;

#[derive(Default)]
pub(super) struct WatermarkOutlet {
    sent: Watermark,
}

impl WatermarkOutlet {
    /// Sends the task's own watermark if it makes them, and otherwise `inherited`. The emitter
    /// must have flushed. Gives the time at which to call again.
    pub(super) fn send(
        &mut self,
        core: &TaskCore,
        emitter: &mut Emitter,
        inherited: Watermark,
        held_back: bool,
    ) -> Time {
        let (mut watermark, again_at) = match &mut emitter.watermarks {
            Some(source) => source.poll(core.now(), held_back || core.mailbox().is_congested()),
            None => (inherited, Time::NEVER),
        };
        // A restarted instance knows nothing of what its forerunner promised.
        watermark.time = watermark.time.max(self.sent.time);
        if std::mem::replace(&mut self.sent, watermark) != watermark {
            core.broadcast(&Marker::Watermark(watermark));
        }
        again_at
    }

    /// The task has sent rows, by which its receivers take it to be active again.
    pub(super) fn on_rows_sent(&mut self) {
        self.sent.idle = false;
    }
}
