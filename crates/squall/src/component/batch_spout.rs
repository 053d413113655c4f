//! Transactions: numbered batches that are replayed alike and committed in order.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{BatchOutputCollector, Component, FailKind, FailReason, Failure, Next, Spout};
use super::{SpoutOutputCollector, TopologyContext};
use crate::runtime::TaskCore;
use crate::state::{Journal, JournalError};
use crate::time::{Backoff, Time};

/// Enough for processing to overlap with commits, unless `topology.max.spout.pending` is set.
const USUAL_IN_FLIGHT: usize = 4;

/// A source of transactions: batches with ids from 1, each of which it can emit again alike.
///
/// The spout first *plans* a batch, for instance as a range of offsets. The engine records the
/// plan, has the batch emitted, and replays it after a failure or a restart. Bolts that
/// [finish in order](crate::BoltDeclarer::finish_in_order) see the ids strictly rising, and can
/// see only the latest twice. So a bolt that stores the id with its result, and skips a batch
/// whose id it has, applies each batch exactly once.
///
/// For transactions to outlive the process, set
/// [`Config::with_state_location`](crate::Config::with_state_location).
pub trait BatchSpout: Component + Send + 'static {
    /// What a batch consists of: enough to emit the same tuples again, in another process.
    type Plan: Serialize + DeserializeOwned + Clone + Send + 'static;

    /// Plans transaction `txid`, given the plan of the one before it.
    fn plan_batch(
        &mut self,
        txid: u64,
        previous: Option<&Self::Plan>,
    ) -> Result<NextBatch<Self::Plan>, Failure>;

    /// Emits the tuples of a plan; the same ones each time. `out` knows the transaction's id.
    fn emit_batch(
        &mut self,
        plan: &Self::Plan,
        out: &mut BatchOutputCollector,
    ) -> Result<(), Failure>;

    /// The transaction is committed and will never be replayed, so the source may forget it
    /// and all before it. After a crash the call for the latest may be missing. An error is only
    /// reported.
    fn committed(&mut self, _txid: u64, _plan: &Self::Plan) -> Result<(), Failure> {
        Ok(())
    }

    /// As [`Spout::close`].
    fn close(&mut self) -> Result<(), Failure> {
        Ok(())
    }
}

/// What [`BatchSpout::plan_batch`] has found.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum NextBatch<Plan> {
    /// The next transaction.
    Ready(Plan),
    /// Nothing now: poll, as for [`Next::Idle`].
    Idle,
    /// Nothing, ever again.
    Done,
}

/// What the journal keeps. This is a stored format.
#[derive(Serialize, Deserialize)]
struct Log<Plan> {
    /// The last transaction that was committed; 0 if none.
    committed: u64,
    committed_plan: Option<Plan>,
    /// The plans of the transactions after it, in order.
    planned: VecDeque<Plan>,
}

/// A transaction that is planned and not committed.
struct InFlight {
    /// When to emit it; `None` while it is out, and once it has succeeded.
    emit_at: Option<Time>,
    succeeded: bool,
    failures: usize,
    backoff: Backoff,
}

impl Default for InFlight {
    fn default() -> Self {
        Self {
            emit_at: Some(Time::START),
            succeeded: false,
            failures: 0,
            backoff: Backoff::for_outage(),
        }
    }
}

/// What the log has that the journal may not.
enum Change {
    Planned,
    Committed,
}

/// A [`BatchSpout`] as a [`Spout`].
pub(crate) struct Transactions<S: BatchSpout> {
    spout: S,
    task: Arc<TaskCore>,
    journal: Journal<Log<S::Plan>>,
    log: Log<S::Plan>,
    /// While this is set the log must not change, since a write that failed may have taken effect.
    unwritten: Option<Change>,
    in_flight: BTreeMap<u64, InFlight>,
    done: bool,
}

impl<S: BatchSpout> Transactions<S> {
    pub(crate) fn open(spout: S, context: &TopologyContext) -> Result<Self, Failure> {
        let task = context.task().clone();
        if task.plan().settings.checkpoints || context.task_count() > 1 {
            return Err("a batch spout needs one task, and acks in place of checkpoints".into());
        }
        // Topology names have no dots, so this folder is never another topology's.
        let escaped =
            task.component().id.replace('%', "%25").replace('/', "%2F").replace('\\', "%5C");
        let store = task.run().store(&format!(".{escaped}"))?;
        let opened = Journal::<Log<S::Plan>>::open(
            task.writer(),
            store,
            task.plan().settings.checkpoint_fallback,
        )
        .map_err(unrecorded)?;
        opened.passed_over.iter().for_each(|why| crate::log::warn(task.run().name(), why));
        let empty = || Log { committed: 0, committed_plan: None, planned: VecDeque::new() };
        let log = opened.latest.map_or_else(empty, |(_, log)| log);
        let in_flight =
            (log.committed + 1..).take(log.planned.len()).map(|txid| (txid, InFlight::default()));
        Ok(Self {
            spout,
            task,
            journal: opened.journal,
            in_flight: in_flight.collect(),
            log,
            unwritten: None,
            done: false,
        })
    }

    /// Plans a transaction if another may be in flight.
    fn plan(&mut self) -> Result<(), Failure> {
        let most = self.task.settings().max_spout_pending.unwrap_or(USUAL_IN_FLIGHT);
        if self.done || self.in_flight.len() >= most {
            return Ok(());
        }
        let txid = self.log.committed + self.log.planned.len() as u64 + 1;
        let previous = self.log.planned.back().or(self.log.committed_plan.as_ref());
        match self.spout.plan_batch(txid, previous)? {
            NextBatch::Ready(plan) => {
                self.log.planned.push_back(plan);
                self.unwritten = Some(Change::Planned);
                self.in_flight.insert(txid, InFlight::default());
            }
            NextBatch::Idle => {}
            NextBatch::Done => self.done = true,
        }
        Ok(())
    }

    fn write_log(&mut self) -> Result<(), Failure> {
        if self.unwritten.is_some() {
            self.journal.append(&self.log).map_err(unrecorded)?;
        }
        if let (Some(Change::Committed), Some(plan)) =
            (self.unwritten.take(), &self.log.committed_plan)
        {
            let told = self.spout.committed(self.log.committed, plan);
            told.unwrap_or_else(|failure| self.task.report(&failure));
        }
        Ok(())
    }
}

/// Going on without the record could commit a transaction twice after a restart, so the task
/// waits for a store that is away.
fn unrecorded(error: JournalError) -> Failure {
    let message = format!("its transactions cannot be recorded: {error}");
    match error {
        JournalError::Unavailable(_) => Failure::transient(message),
        JournalError::Refused(_) => Failure::fatal(message),
    }
}

impl<S: BatchSpout> Component for Transactions<S> {}

impl<S: BatchSpout> Spout for Transactions<S> {
    type MessageId = u64;

    fn next_tuple(&mut self, out: &mut SpoutOutputCollector<u64>) -> Result<Next, Failure> {
        // Replays go first, and nothing new is planned meanwhile: it could only wait behind them.
        if self.in_flight.values().all(|transaction| transaction.emit_at.is_none()) {
            self.plan()?;
        }
        // A plan is recorded before it is emitted, so that a replay after a restart is alike.
        self.write_log()?;
        let mut unsent =
            self.in_flight.iter_mut().filter_map(|(txid, t)| Some((*txid, t.emit_at?, t)));
        let Some((txid, emit_at, transaction)) = unsent.next() else {
            return Ok(if self.done { Next::Done } else { Next::Idle });
        };
        let wait = emit_at - self.task.now();
        if wait > Duration::ZERO {
            return Ok(Next::After(wait));
        }
        let plan = &self.log.planned[(txid - self.log.committed - 1) as usize];
        out.emit_batch(txid, txid, |batch| self.spout.emit_batch(plan, batch))?;
        transaction.emit_at = None;
        Ok(Next::More)
    }

    fn ack(&mut self, txid: u64) -> Result<(), Failure> {
        self.in_flight.entry(txid).and_modify(|transaction| transaction.succeeded = true);
        Ok(())
    }

    fn record_progress(&mut self) -> Result<(), Failure> {
        self.write_log()?;
        while let Some(first) = self.in_flight.first_entry().filter(|first| first.get().succeeded) {
            (self.log.committed, _) = first.remove_entry();
            self.log.committed_plan = self.log.planned.pop_front();
            self.unwritten = Some(Change::Committed);
            self.write_log()?;
        }
        Ok(())
    }

    fn fail(&mut self, txid: u64, reason: &FailReason) -> Result<(), Failure> {
        let Some(transaction) = self.in_flight.get_mut(&txid) else { return Ok(()) };
        let blameless = [
            FailKind::Transient,
            FailKind::Disconnected,
            FailKind::EarlierBatchFailed,
            FailKind::Stopped,
        ];
        transaction.failures += usize::from(!blameless.contains(&reason.kind()));
        transaction.emit_at = Some(self.task.now() + transaction.backoff.next_wait());
        match transaction.failures {
            failures if failures > self.task.settings().transaction_retries => {
                Err(Failure::fatal(format!("transaction {txid} failed {failures} times: {reason}")))
            }
            _ => Ok(()),
        }
    }

    fn close(&mut self) -> Result<(), Failure> {
        // A commit that goes unrecorded here is repeated by the next run.
        self.record_progress().unwrap_or_else(|failure| self.task.report(&failure));
        self.spout.close()
    }
}
