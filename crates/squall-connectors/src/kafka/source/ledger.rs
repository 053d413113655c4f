//! How far each partition is settled.
//!
//! A partition's position is the offset of its first unsettled record, or else the offset after
//! all that was read. Nothing counts offsets, so the gaps that compaction and transactions leave
//! hold nothing up.

use std::collections::BTreeMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Partition {
    /// Its place in the source's list of topics.
    pub(super) topic: usize,
    pub(super) number: i32,
}

/// For each partition, the offset to read next.
pub(super) type Positions = BTreeMap<Partition, i64>;

/// One reading of one record. If the partition is lost and read again, it settles nothing.
#[derive(Clone, Copy, Debug)]
pub(super) struct Ticket {
    pub(super) partition: Partition,
    pub(super) offset: i64,
    serial: u64,
}

#[derive(Default)]
pub(super) struct Ledger {
    accounts: BTreeMap<Partition, Account>,
    serial: u64,
}

#[derive(Default)]
struct Account {
    /// Offsets by serial, which is the order of reading.
    unsettled: BTreeMap<u64, i64>,
    /// Unknown until the first record, for a partition that is read from its oldest.
    next: Option<i64>,
}

impl Ledger {
    pub(super) fn assign(&mut self, partition: Partition, start: Option<i64>) {
        self.accounts.insert(partition, Account { next: start, ..Account::default() });
    }

    pub(super) fn revoke(&mut self, partition: Partition) {
        self.accounts.remove(&partition);
    }

    /// Notes a record that was read, unless its partition is not ours.
    pub(super) fn open(&mut self, partition: Partition, offset: i64) -> Option<Ticket> {
        let account = self.accounts.get_mut(&partition)?;
        self.serial += 1;
        account.unsettled.insert(self.serial, offset);
        account.next = Some(offset.saturating_add(1));
        Some(Ticket { partition, offset, serial: self.serial })
    }

    /// Notes that every record before `offset` has been opened.
    pub(super) fn skip_to(&mut self, partition: Partition, offset: i64) {
        if let Some(account) = self.accounts.get_mut(&partition) {
            account.next = account.next.max(Some(offset));
        }
    }

    pub(super) fn settle(&mut self, ticket: Ticket) {
        if let Some(account) = self.accounts.get_mut(&ticket.partition) {
            account.unsettled.remove(&ticket.serial);
        }
    }

    pub(super) fn is_settled(&self, partition: Partition) -> bool {
        self.accounts.get(&partition).is_none_or(|account| account.unsettled.is_empty())
    }

    pub(super) fn positions(&self) -> Positions {
        let position =
            |account: &Account| account.unsettled.values().next().copied().or(account.next);
        self.accounts.iter().filter_map(|(at, account)| Some((*at, position(account)?))).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const AT: Partition = Partition { topic: 0, number: 0 };

    fn position(ledger: &Ledger) -> Option<i64> {
        ledger.positions().get(&AT).copied()
    }

    #[test]
    fn in_every_order_of_acks_the_position_is_the_first_unsettled_record() {
        let offsets = [0, 1, 5, 9];
        for mut order in 0..24 {
            let mut ledger = Ledger::default();
            ledger.assign(AT, None);
            assert_eq!(position(&ledger), None);
            let mut open = offsets.map(|offset| ledger.open(AT, offset).unwrap()).to_vec();
            while !open.is_empty() {
                assert_eq!(position(&ledger), Some(open[0].offset));
                let choices = open.len();
                ledger.settle(open.remove(order % choices));
                order /= choices;
            }
            assert_eq!(position(&ledger), Some(10));
        }
    }

    #[test]
    fn a_transactions_marker_is_passed_only_once_the_records_before_it_are_settled() {
        let mut ledger = Ledger::default();
        ledger.assign(AT, Some(3));
        let ticket = ledger.open(AT, 3).unwrap();
        ledger.skip_to(AT, 5);
        ledger.skip_to(AT, 4);
        assert_eq!(position(&ledger), Some(3));
        ledger.settle(ticket);
        assert_eq!(position(&ledger), Some(5));
    }

    #[test]
    fn an_ack_from_before_a_rebalance_does_not_settle_the_record_that_was_read_again() {
        let mut ledger = Ledger::default();
        ledger.assign(AT, Some(7));
        let stale = ledger.open(AT, 7).unwrap();
        ledger.revoke(AT);
        assert!(ledger.open(AT, 8).is_none());
        ledger.assign(AT, Some(7));
        let fresh = ledger.open(AT, 7).unwrap();
        ledger.settle(stale);
        assert_eq!(position(&ledger), Some(7));
        ledger.settle(fresh);
        assert_eq!(position(&ledger), Some(8));
    }
}
