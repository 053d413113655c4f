//! Taking partitions on and giving them up.

use std::thread;
use std::time::{Duration, Instant};

use rdkafka::Offset;
use rdkafka::consumer::Consumer;
use rdkafka::error::KafkaResult;

use super::Fetcher;
use crate::kafka::KafkaStart;
use crate::kafka::client::{PATIENCE, lock};
use crate::kafka::source::ledger::Partition;
use crate::kafka::source::offsets::Share;
use crate::kafka::source::rebalance::Change;

/// How long a partition that moves waits for its records in flight, which would come twice.
const HANDOVER: Duration = Duration::from_secs(5);

impl Fetcher {
    /// Does what is due. After an error, it can be called again.
    pub(super) fn follow_assignment(&mut self) -> KafkaResult<()> {
        if self.seeds.is_none() {
            self.seed()?;
        }
        if self.discover_at.is_some_and(|at| at <= Instant::now()) {
            match self.share {
                Some(share) => self.discover(share)?,
                None => {
                    let topics = self.reading.topics.iter().map(String::as_str);
                    self.consumer.subscribe(&topics.collect::<Vec<_>>())?;
                    self.discover_at = None;
                }
            }
        }
        let Some(change) = lock(&self.consumer.context().changes).front().cloned() else {
            return Ok(());
        };
        let partitions = self.offsets().partitions_in(&change.partitions);
        if change.is_gain {
            self.take_on(&partitions)?
        } else {
            self.give_up(&partitions)?
        }
        lock(&self.consumer.context().changes).pop_front();
        Ok(())
    }

    /// Commits where the topics that are new to the group begin. So a restart does not ask what
    /// "latest" is once more, and a partition with no offset is one that was added later, all of
    /// which is wanted.
    fn seed(&mut self) -> KafkaResult<()> {
        let seeds = self.offsets().seeds(&self.reading.start)?;
        // An offset that is out of range must not outlive the setting that named it.
        if self.offsets().are_in_range(&seeds)?
            && let Some(outcome) = self.begin_commit(seeds.clone())
        {
            // A group with members refuses this. Each task then commits its own, once assigned.
            let _ = outcome.recv_timeout(PATIENCE);
        }
        self.seeds = Some(seeds);
        Ok(())
    }

    fn discover(&mut self, share: Share) -> KafkaResult<()> {
        let mut new = Vec::new();
        for (topic, name) in self.reading.topics.iter().enumerate() {
            let all = self.offsets().partitions_of(topic)?.into_iter();
            new.extend(all.filter(|at| share.has(name, at.number) && !self.taken.contains(at)));
        }
        let mut empty = Vec::new();
        if self.reading.until_end {
            let beginnings = self.offsets().beginnings(&new)?;
            self.ends = self.offsets().ends(&new)?;
            empty.extend(new.iter().filter(|at| beginnings.get(at) == self.ends.get(at)));
        }
        if !new.is_empty() {
            self.take_on(&new)?;
        }
        self.taken.extend(new);
        let interval = self.reading.connection.number("topic.metadata.refresh.interval.ms");
        let interval = interval.filter(|ms| *ms > 0 && !self.reading.until_end);
        self.discover_at = interval.map(|ms| Instant::now() + Duration::from_millis(ms));

        // Any other position is left to the broker, which may find it out of range.
        let positions = lock(&self.tray).ledger.positions();
        let is_at_end = |(at, end): (&Partition, &i64)| {
            positions.get(at).map_or(empty.contains(at), |next| next == end).then_some(*at)
        };
        self.finish(&self.ends.iter().filter_map(is_at_end).collect::<Vec<_>>())
    }

    /// Begins each partition at the checkpoint's offset, or the group's, or the seed, or else at
    /// its oldest record.
    fn take_on(&mut self, partitions: &[Partition]) -> KafkaResult<()> {
        self.set_paused(false)?;
        let committed = self.offsets().committed(partitions)?;
        let mut starts = self.seeds.clone().unwrap_or_default();
        if matches!(self.reading.start, KafkaStart::Offset(_)) {
            // It may be out of range, so it is not committed until it has been passed.
            self.committed.extend(starts.iter().filter(|(at, _)| partitions.contains(at)));
        }
        starts.extend(&committed);
        starts.extend(lock(&self.tray).ledger.positions());
        let offset =
            |at: &Partition| starts.get(at).map_or(Offset::Beginning, |it| Offset::Offset(*it));
        let list = self.offsets().list(partitions.iter().map(|at| (*at, offset(at))))?;
        match self.share {
            Some(_) => self.consumer.incremental_assign(&list)?,
            None => Change { is_gain: true, partitions: list }.answer(&self.consumer)?,
        }
        self.committed.extend(committed);
        let mut tray = lock(&self.tray);
        partitions.iter().for_each(|at| tray.ledger.assign(*at, starts.get(at).copied()));
        Ok(())
    }

    fn give_up(&mut self, partitions: &[Partition]) -> KafkaResult<()> {
        self.set_paused(false)?;
        let withdrawn = lock(&self.tray).withdraw(partitions);
        // If the group has dropped us, others read these partitions already.
        if !self.consumer.assignment_lost() {
            let deadline = Instant::now() + HANDOVER;
            let is_handed_over = || {
                let tray = lock(&self.tray);
                let positions = tray.ledger.positions();
                let is_done = |at: &Partition| {
                    tray.ledger.is_settled(*at) || positions.get(at) == withdrawn.get(at)
                };
                tray.closing || partitions.iter().all(is_done)
            };
            while !is_handed_over() && Instant::now() < deadline {
                thread::sleep(Duration::from_millis(10));
            }
            self.commit_and_wait();
        }
        for at in partitions {
            lock(&self.tray).ledger.revoke(*at);
            self.committed.remove(at);
        }
        let list = self.offsets().list(partitions.iter().map(|at| (*at, Offset::Invalid)))?;
        Change { is_gain: false, partitions: list }.answer(&self.consumer)
    }

    /// rdkafka names no topic when a partition ends. Where that leaves a doubt, the position
    /// decides alone.
    pub(super) fn only_partition_numbered(&self, number: i32) -> Option<Partition> {
        let mut alike = self.taken.iter().filter(|at| at.number == number);
        alike.next().copied().filter(|_| alike.next().is_none())
    }

    /// Stops reading partitions that have reached their ends.
    pub(super) fn finish(&mut self, partitions: &[Partition]) -> KafkaResult<()> {
        for at in partitions {
            if let Some(end) = self.ends.remove(at) {
                lock(&self.tray).ledger.skip_to(*at, end);
                self.consumer
                    .incremental_unassign(&self.offsets().list([(*at, Offset::Invalid)])?)?;
            }
        }
        let is_over = self.reading.until_end && self.discover_at.is_none() && self.ends.is_empty();
        if is_over && !std::mem::replace(&mut lock(&self.tray).ended, true) {
            self.spout.wake_by_ref();
        }
        Ok(())
    }
}
