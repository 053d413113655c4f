//! From the ack updates in a spout's mailbox to its `ack` and `fail` callbacks.

use super::inquest::{Inquest, Loss};
use crate::component::{FailKind, Failure};
use crate::runtime::TaskCore;
use crate::runtime::ack::{AckUpdate, Heard, Tracker, Trees, Verdict};
use crate::runtime::queue::AckMessage;
use crate::runtime::scheduler::Turn;
use crate::time::Time;
use crate::tuple::row::Root;

#[derive(Default)]
pub(super) struct Verdicts {
    messages: Vec<AckMessage>,
    /// When to look for timeouts; unset while no tree is open.
    expire_at: Option<Time>,
    inquest: Inquest,
}

impl Verdicts {
    /// Applies the updates that wait in the mailbox.
    pub(super) fn collect<Id>(&mut self, core: &TaskCore, trees: &mut Trees<Id>) {
        core.mailbox().take_acks(&mut self.messages);
        for message in self.messages.drain(..) {
            trees.with(|ledger| match message {
                AckMessage::One(root, AckUpdate::Fail(reason, tuple)) => {
                    let loss = Loss { tuple, ..Loss::of(1, &reason) };
                    loss.inflict(core, &mut ledger.tracker, root, core.now());
                }
                AckMessage::One(root, update) => ledger.tracker.update(root, update),
                AckMessage::AllFailed(reason) => {
                    let (root, open) = ledger.tracker.census();
                    Loss { root, ..Loss::of(open, &reason) }.note(core, core.now());
                    ledger.tracker.fail_all(|| reason.clone());
                }
                AckMessage::Found(worker, found) => self.inquest.hear(worker, found),
                AckMessage::Batch(batch) => {
                    batch
                        .cells()
                        .iter()
                        .for_each(|cell| ledger.tracker.xor(Root(cell.low), cell.high));
                }
            });
        }
        trees.with(|ledger| time_completed(core, &mut ledger.tracker));
    }

    /// Applies updates and timeouts, and calls `callback` with the verdicts that follow, until
    /// there are none or the turn is interrupted.
    pub(super) fn deliver<Id>(
        &mut self,
        core: &TaskCore,
        trees: &mut Trees<Id>,
        turn: &mut Turn,
        mut callback: impl FnMut(Id, Verdict) -> Result<(), Failure>,
    ) -> Heard {
        self.collect(core, trees);
        if self.expire_at.take_if(|at| *at <= turn.now).is_some() {
            if is_any_bolt_paused(core) {
                trees.with(|ledger| ledger.tracker.extend_all(turn.now));
            } else {
                self.inquest.expire(core, trees, turn.now);
                trees.with(|ledger| {
                    ledger.fail_blocked_batches(turn.now, core.settings().message_timeout);
                });
            }
        }
        let (executor, debug) = (&**core.mailbox().executor(), core.settings().debug);
        while let Some((id, verdict)) = trees.with(|ledger| ledger.take_verdict(turn.now)) {
            if debug {
                core.log_debug(format_args!("hears {verdict:?}"));
            }
            // The ledger decides these by itself. The others were noted as their trees failed.
            if let Err(reason) = &verdict
                && [FailKind::Stopped, FailKind::EarlierBatchFailed].contains(&reason.kind())
            {
                Loss::of(1, reason).note(core, turn.now);
            }
            callback(id, verdict).unwrap_or_else(|failure| core.report(&failure));
            trees.with(|ledger| ledger.delivered());
            if executor.is_interrupted() {
                break;
            }
        }
        let heard = count_heard(core, trees);
        turn.calls += (heard.acks + heard.fails) as usize;
        heard
    }

    /// When to call [`deliver`](Self::deliver) again, if no update comes first.
    pub(super) fn due_at<Id>(&mut self, trees: &mut Trees<Id>, now: Time) -> Time {
        trees.with(|ledger| match ledger.tracker.expiry_interval() {
            _ if ledger.has_verdicts() => Time::START,
            Some(interval) if ledger.unanswered() > 0 => {
                *self.expire_at.get_or_insert(now + interval)
            }
            _ => Time::NEVER,
        })
    }
}

/// Adds the verdicts that the spout has heard since the last call to its metrics.
pub(super) fn count_heard<Id>(core: &TaskCore, trees: &mut Trees<Id>) -> Heard {
    let count = |origin, of: Heard| core.meter().count_verdicts(origin, of.acks, of.fails);
    trees.with(|ledger| ledger.count_heard(count))
}

fn time_completed<Id>(core: &TaskCore, tracker: &mut Tracker<Id>) {
    // With acking off, a tree is over as soon as it is emitted.
    if !core.settings().acking || !core.meters().is_on {
        return tracker.take_completed(|_, _, _| {});
    }
    let (meter, mut recording) = (core.meter(), None);
    tracker.take_completed(|origin, born, trees| {
        let (now, times) = recording.get_or_insert_with(|| (core.now(), meter.times.lock()));
        times.complete[meter.output_of(origin)].record((*now - born).as_secs_f64(), trees);
    });
}

/// While a bolt waits out an outage, replaying the tuples on their way to it would not help.
fn is_any_bolt_paused(core: &TaskCore) -> bool {
    let bolts = core.downstream_bolts();
    bolts.flat_map(|bolt| &bolt.tasks).any(|task| core.mailbox_of(*task).is_paused())
}
