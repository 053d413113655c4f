//! An [`AckHandler`] on an executor of its own, sharing the spout's ledger.

use std::sync::Arc;

use parking_lot::Mutex;

use super::verdicts::Verdicts;
use crate::component::{AckHandler, Failure};
use crate::runtime::TaskCore;
use crate::runtime::ack::{Heard, Ledger, Trees};
use crate::runtime::scheduler::{Executor, Progress, Task, Turn};
use crate::runtime::task::supervised::{discard, guarded};
use crate::time::Time;

/// The spout task's end. Dropping it ends the handler.
pub(super) struct HandlerLink {
    news: Arc<Mutex<News>>,
    executor: Arc<Executor>,
    core: Arc<TaskCore>,
}

#[derive(Default)]
struct News {
    heard: Heard,
    panic: Option<Failure>,
    /// The spout's instance has died, so nobody is owed a verdict.
    retired: bool,
}

impl HandlerLink {
    pub(super) fn start<Id: Send + 'static>(
        core: &Arc<TaskCore>,
        handler: Box<dyn AckHandler<Id>>,
        ledger: Ledger<Id>,
    ) -> (Self, Trees<Id>) {
        let executor = Executor::new(core.mailbox().executor().driver().clone());
        let ledger = Arc::new(Mutex::new(ledger));
        let trees = || Trees::shared(ledger.clone(), executor.clone(), core.settings().acking);
        let link = Self { news: Arc::default(), executor: executor.clone(), core: core.clone() };
        let (news, verdicts) = (link.news.clone(), Verdicts::default());
        let state = HandlerState { core: core.clone(), handler, trees: trees(), verdicts, news };
        core.deployment().task_began(core.id());
        core.mailbox().send_acks_to(Some(executor.clone()));
        executor.start(vec![Box::new(HandlerTask(Some(state)))]);
        (link, trees())
    }

    /// What the handler has heard since the last call, or its panic.
    pub(super) fn take_heard(&self) -> Result<Heard, Failure> {
        let mut news = self.news.lock();
        news.panic.take().map_or(Ok(std::mem::take(&mut news.heard)), Err)
    }
}

impl Drop for HandlerLink {
    fn drop(&mut self) {
        self.news.lock().retired = !self.core.mailbox().is_closed();
        self.core.mailbox().send_acks_to(None);
        self.executor.wake();
    }
}

/// Holds its state until it ends, so that the handler is dropped before the task counts as ended.
struct HandlerTask<Id>(Option<HandlerState<Id>>);

struct HandlerState<Id> {
    core: Arc<TaskCore>,
    handler: Box<dyn AckHandler<Id>>,
    trees: Trees<Id>,
    verdicts: Verdicts,
    news: Arc<Mutex<News>>,
}

impl<Id: Send + 'static> HandlerState<Id> {
    fn turn(&mut self, turn: &mut Turn) -> Progress {
        let Self { core, handler, trees, verdicts, news } = self;
        if news.lock().retired {
            return Progress::Done;
        }
        let stopping = core.mailbox().is_closed();
        if stopping {
            verdicts.collect(core, trees);
            trees.with(Ledger::fail_all);
        }
        let heard = verdicts.deliver(core, trees, turn, |id, verdict| {
            let result = match &verdict {
                Ok(()) => handler.ack(id),
                Err(reason) => handler.fail(id, reason),
            };
            // Noted before the tree stops counting as pending, so that the spout cannot see
            // nothing pending and yet miss a failure.
            let heard = &mut news.lock().heard;
            *if verdict.is_ok() { &mut heard.acks } else { &mut heard.fails } += 1;
            result
        });
        let needs_spout = |ledger: &mut Ledger<Id>| {
            ledger.chore_due_at() < Time::NEVER || ledger.has_blocked_batches()
        };
        if heard.acks + heard.fails > 0 || trees.with(needs_spout) {
            core.mailbox().wake();
        }
        match verdicts.due_at(trees, turn.now) {
            time if time <= turn.now => Progress::Again,
            _ if stopping && trees.with(|ledger| ledger.unanswered()) > 0 => Progress::Again,
            _ if stopping => Progress::Done,
            time => Progress::IdleUntil(time),
        }
    }
}

impl<Id: Send + 'static> Task for HandlerTask<Id> {
    fn turn(&mut self, turn: &mut Turn) -> Progress {
        let Some(state) = &mut self.0 else { return Progress::Done };
        let progress = guarded(|| Ok(state.turn(turn))).unwrap_or_else(|panic| {
            state.news.lock().panic = Some(panic);
            state.core.mailbox().wake();
            Progress::Done
        });
        if progress == Progress::Done {
            let core = state.core.clone();
            discard(self.0.take());
            core.deployment().task_ended(core.id());
        }
        progress
    }
}
