//! Telling the group how far the task has come.
//!
//! While the brokers are away, librdkafka's commit waits without end, and its asynchronous form
//! gives no outcome. So each commit has a thread, and only one is under way at a time.

use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use rdkafka::Offset;
use rdkafka::consumer::{CommitMode, Consumer};
use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode as Code};

use super::Fetcher;
use crate::kafka::client::{PATIENCE, call_aside, lock};
use crate::kafka::source::ledger::Positions;

const INTERVAL: Duration = Duration::from_secs(1);

pub(super) type Outcome = Receiver<KafkaResult<Positions>>;

impl Fetcher {
    /// Begins a commit of what is new, unless the last is still under way.
    pub(super) fn commit(&mut self) {
        self.commit_at = Instant::now() + INTERVAL;
        if self.hear_outcome(Duration::ZERO) {
            let mut news = lock(&self.tray).committable();
            news.retain(|at, position| self.committed.get(at) != Some(position));
            self.committing = self.begin_commit(news);
        }
    }

    /// Commits all that is settled now, and waits for that within reason.
    pub(super) fn commit_and_wait(&mut self) {
        let answered = self.hear_outcome(PATIENCE / 2) && {
            self.commit();
            self.hear_outcome(PATIENCE / 2)
        };
        if !answered {
            self.report("no answer to a commit of offsets, so some records may be read again");
        }
    }

    pub(super) fn begin_commit(&self, positions: Positions) -> Option<Outcome> {
        let offsets = positions.iter().map(|(at, next)| (*at, Offset::Offset(*next)));
        let list = self.offsets().list(offsets).ok().filter(|list| list.count() > 0)?;
        let consumer = self.consumer.clone();
        let commit = move || consumer.commit(&list, CommitMode::Sync).map(|()| positions);
        call_aside("kafka-commit", commit)
            .map_err(|error| self.report(format_args!("cannot commit offsets: {error}")))
            .ok()
    }

    /// Says whether the last commit is over.
    fn hear_outcome(&mut self, wait: Duration) -> bool {
        let Some(outcome) = &self.committing else { return true };
        match outcome.recv_timeout(wait) {
            Err(RecvTimeoutError::Timeout) => return false,
            Err(RecvTimeoutError::Disconnected) => {}
            Ok(Ok(positions)) => self.committed.extend(positions),
            // The next commit, or the one as the partitions are given up, makes up for it.
            Ok(Err(KafkaError::ConsumerCommit(Code::RebalanceInProgress))) => {}
            Ok(Err(KafkaError::ConsumerCommit(Code::UnknownMemberId))) if self.share.is_some() => {
                self.report("cannot commit offsets while other consumers are in the group");
            }
            Ok(Err(error)) => self.report(format_args!("cannot commit offsets: {error}")),
        }
        self.committing = None;
        true
    }
}
