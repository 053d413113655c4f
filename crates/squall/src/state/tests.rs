//! Stored bytes that may be anything, and state that moves between tasks.

use std::sync::Arc;

use super::store::{MemoryStore, Store};
use super::{Journal, KeySpread, Restore, Snapshot, State, TimeDomain, TimerQueue};
use crate::tuple::cell::Encoded;
use crate::tuple::{ToValue, key};

fn journal_of(contents: &[u8]) -> Arc<MemoryStore> {
    let store = Arc::new(MemoryStore::default());
    let mut journal =
        Journal::open(&crate::state::Writer::new(None), store.clone(), false).unwrap().journal;
    contents.iter().for_each(|content| journal.append(content).unwrap());
    store
}

/// Every truncation, and every flip of one bit.
fn damaged(whole: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    let flips = (0..whole.len() * 8).map(|bit| {
        let mut bytes = whole.to_vec();
        bytes[bit / 8] ^= 1 << (bit % 8);
        bytes
    });
    (0..whole.len()).map(|len| whole[..len].to_vec()).chain(flips)
}

#[test]
fn every_truncation_and_bit_flip_is_named_and_passed_over_only_with_consent() {
    let name = "checkpoint-00000000000000000003";
    for bytes in damaged(&journal_of(&[1, 2]).read(name).unwrap()) {
        let store = journal_of(&[1]);
        store.create(name, &bytes).unwrap();
        let error = Journal::<u8>::open(&crate::state::Writer::new(None), store.clone(), false)
            .err()
            .unwrap()
            .to_string();
        assert!(error.contains(&format!("{name} is damaged")), "{error}");
        assert_eq!(
            Journal::<u8>::open(&crate::state::Writer::new(None), store, true).unwrap().latest,
            Some((2, 1))
        );
    }
}

#[test]
fn an_old_writer_is_fenced_even_after_its_next_place_is_pruned() {
    let store = journal_of(&[]);
    let mut old = Journal::<u8>::open(&crate::state::Writer::new(None), store.clone(), false)
        .unwrap()
        .journal;
    let mut new = Journal::<u8>::open(&crate::state::Writer::new(None), store.clone(), false)
        .unwrap()
        .journal;
    assert!(old.append(&9).is_err());
    new.append(&1).unwrap();
    assert!(old.append(&9).is_err());
    assert_eq!(
        Journal::<u8>::open(&crate::state::Writer::new(None), store, false).unwrap().latest,
        Some((4, 1))
    );
}

#[test]
fn a_damaged_key_is_refused_or_has_only_valid_text() {
    let mut whole = Vec::new();
    ("é", ("a string of over fifteen bytes: é", 1.5)).to_encoded().append_to(&mut whole);
    assert!(Encoded::parse(&whole).is_some_and(|(_, rest)| rest.is_empty()));
    assert!((0..whole.len()).all(|len| Encoded::parse(&whole[..len]).is_none()));
    for bytes in damaged(&whole) {
        if let Some((key, _)) = Encoded::parse(&bytes) {
            let json = serde_json::to_vec(&key.canonical().view().to_value());
            assert!(json.is_err() || str::from_utf8(&json.unwrap()).is_ok());
        }
    }
}

#[test]
fn timers_move_to_the_owners_of_their_keys_and_fire_in_order() {
    let keys_of = |index: usize, tasks: usize| {
        let group = |n: &i64| key::group_of(key::hash(n.to_encoded(), &mut Vec::new()));
        Vec::from_iter((0..100).filter(|n| key::owner_of(group(n), tasks) == index))
    };
    for (was, tasks) in (1..=6).flat_map(|was| (1..=6).map(move |tasks| (was, tasks))) {
        let old_tasks = &Vec::from_iter((0..was).map(|index| {
            let mut timers = TimerQueue::default();
            keys_of(index, was).iter().for_each(|n| timers.set(n, TimeDomain::Event, *n).unwrap());
            let sections = State::visit(None, |state| timers.state(state)).sections;
            Snapshot { sections, ..Snapshot::default() }
        }));
        for index in 0..tasks {
            let (mut timers, spread) = (TimerQueue::default(), KeySpread::ByKeyGroup);
            let restore = Restore { checkpoint: 1, old_tasks, index, tasks, spread };
            assert!(State::visit(Some(&restore), |state| timers.state(state)).problems.is_empty());
            let fired =
                std::iter::from_fn(|| timers.take_due(TimeDomain::Event, 99)?.key().as_i64());
            assert_eq!(Vec::from_iter(fired), keys_of(index, tasks));
        }
    }
}

#[test]
fn a_replaced_worker_that_restarts_cannot_take_the_journal_back() {
    let store = Arc::new(MemoryStore::default());
    let open = |id: &str, epoch| {
        let tenure = crate::state::Tenure { topology_id: id.to_owned(), epoch };
        let opened =
            Journal::<u8>::open(&crate::state::Writer::new(Some(tenure)), store.clone(), false);
        opened.map(|opened| opened.journal).map_err(|error| error.to_string())
    };
    open("job-1", 4).unwrap().append(&1).unwrap();
    let mut current = open("job-1", 5).unwrap();
    assert!(open("job-1", 4).is_err_and(|error| error.contains("has taken over")));
    current.append(&2).unwrap();
    assert!(open("job-1", 5).is_ok(), "it may be restarted in place");
    assert!(open("job-2", 1).is_ok(), "a new submission counts from the start");
}
