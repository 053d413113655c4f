//! The tests that every store must pass. They panic if it does not.
//!
//! Each takes a way to connect to one store, which is empty and has no members at the start.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use super::{MAX_KEY_BYTES, MAX_RECORD_BYTES, Member, Store, StoreError, Term, Version};

/// Makes a new connection, which has not joined yet.
pub type Connect<'a> = &'a dyn Fn() -> Arc<dyn Store>;

/// Conditional writes, odd keys, sizes, and what lasts from one master to the next. It has only one
/// connection at a time.
pub fn check_records(connect: Connect<'_>) {
    let first = Candidate::join(connect, 1);
    let (store, term) = (&*first.store, first.await_term());
    assert_eq!(contents(store), BTreeMap::new());

    let one = store.put(term, "key", None, b"one").unwrap();
    assert_eq!(store.put(term, "key", None, b"again"), Err(StoreError::Conflict));
    let two = store.put(term, "key", Some(&one), b"two").unwrap();
    assert_eq!(store.put(term, "key", Some(&one), b"stale"), Err(StoreError::Conflict));
    assert_eq!(store.delete(term, "key", &one), Err(StoreError::Conflict));
    assert_eq!(store.put(term, "absent", Some(&two), b""), Err(StoreError::Conflict));
    assert_eq!(store.put(Term(term.0 + 1), "key", Some(&two), b""), Err(StoreError::Deposed));
    assert_eq!(contents(store), [("key".to_owned(), (two.clone(), b"two".to_vec()))].into());

    let race = |racer: u8| store.put(term, "key", Some(&two), &[racer]).ok();
    let winners: Vec<Version> = std::thread::scope(|scope| {
        let racers: Vec<_> = (0..4).map(|racer| scope.spawn(move || race(racer))).collect();
        racers.into_iter().filter_map(|racer| racer.join().unwrap()).collect()
    });
    assert_eq!(winners.len(), 1, "of writes from one version, one is made");
    store.delete(term, "key", &winners[0]).unwrap();
    assert_eq!(store.delete(term, "key", &winners[0]), Err(StoreError::Conflict));
    let too_large = vec![0; MAX_RECORD_BYTES + 1];
    assert_eq!(store.put(term, "key", None, &too_large), Err(StoreError::TooLarge));

    let written: BTreeMap<String, Vec<u8>> = [
        ("key".to_owned(), (0..MAX_RECORD_BYTES).map(|at| at as u8).collect()),
        ("Key".to_owned(), Vec::new()),
        ("topology.größe 词 🌩 %41_-".to_owned(), vec![0, 255, b'\n']),
        ("k".repeat(MAX_KEY_BYTES), b"long".to_vec()),
        ("k".repeat(MAX_KEY_BYTES - 1) + "l", b"as long".to_vec()),
    ]
    .into();
    for (key, bytes) in &written {
        store.put(term, key, None, bytes).unwrap();
    }
    store.leave();
    assert_eq!(store.membership().term, None);
    assert!(store.put(term, "late", None, b"").is_err(), "a Nimbus that has left cannot write");
    drop(first);

    let second = Candidate::join(connect, 2);
    let (store, later) = (&*second.store, second.await_term());
    assert!(later > term, "terms rise");
    let found = contents(store);
    assert!(found.iter().map(|(key, (_, bytes))| (key, bytes)).eq(&written), "records last");
    assert_eq!(store.put(term, "late", None, b""), Err(StoreError::Deposed));
    assert_eq!(store.delete(term, "key", &found["key"].0), Err(StoreError::Deposed));
    for (key, (version, _)) in &found {
        store.delete(later, key, version).unwrap();
    }
    assert_eq!(contents(store), BTreeMap::new());
    store.leave();
}

/// One master among several, what standbys know, and the fence. For stores that several can join.
pub fn check_election(connect: Connect<'_>) {
    let mut candidates: Vec<_> = (1..=3).map(|number| Candidate::join(connect, number)).collect();
    let (mut last_term, mut last_version) = (None, None);
    while !candidates.is_empty() {
        let (master, term) = eventually("all to agree on a master", || agreed_master(&candidates));
        assert!(Some(term) > last_term, "terms rise");
        let master = candidates.swap_remove(master);
        let version = contents(&*master.store).remove("key").map(|(version, _)| version);
        assert_eq!(version.is_some(), last_version.is_some(), "a master sees earlier writes");
        if let Some(deposed) = last_term {
            let write = master.store.put(deposed, "key", version.as_ref(), b"");
            assert_eq!(write, Err(StoreError::Deposed));
        }
        let bytes = master.member.id.as_bytes();
        let version = master.store.put(term, "key", version.as_ref(), bytes).unwrap();
        for standby in &candidates {
            let write = standby.store.put(term, "key", Some(&version), b"");
            assert_eq!(write, Err(StoreError::Deposed), "a standby cannot write");
            let has_write = || Some(contents(&*standby.store).get("key")?.1 == bytes);
            eventually("a standby to read the write", || has_write().filter(|has| *has));
            standby.wakes.store(0, SeqCst);
        }
        if candidates.is_empty() {
            master.store.delete(term, "key", &version).unwrap();
        }
        master.store.leave();
        assert!(master.store.put(term, "key", Some(&version), b"").is_err());
        let are_woken = || candidates.iter().all(|standby| standby.wakes.load(SeqCst) > 0);
        eventually("the standbys to be woken", || are_woken().then_some(()));
        (last_term, last_version) = (Some(term), Some(version));
    }
}

struct Candidate {
    store: Arc<dyn Store>,
    member: Member,
    wakes: Arc<AtomicUsize>,
}

impl Candidate {
    fn join(connect: Connect<'_>, number: u16) -> Self {
        let member = Member {
            id: format!("{number:032x}"),
            host: "localhost".to_owned(),
            url: format!("http://localhost:{number}"),
            thrift_port: Some(number),
            started_ms: number.into(),
            version: "1.2.3".to_owned(),
        };
        let (store, wakes) = (connect(), Arc::new(AtomicUsize::new(0)));
        let counter = wakes.clone();
        let wake = move || _ = counter.fetch_add(1, SeqCst);
        store.join(member.clone(), Arc::new(wake)).unwrap();
        Self { store, member, wakes }
    }

    fn await_term(&self) -> Term {
        eventually("a wake", || (self.wakes.load(SeqCst) > 0).then_some(()));
        eventually("a lone Nimbus to be master", || agreed_master(std::slice::from_ref(self))).1
    }
}

/// The master's position and term, if all know of it and of each other.
fn agreed_master(candidates: &[Candidate]) -> Option<(usize, Term)> {
    let views: Vec<_> = candidates.iter().map(|candidate| candidate.store.membership()).collect();
    let claims = views.iter().enumerate().filter_map(|(at, view)| Some((at, view.term?)));
    let claims: Vec<_> = claims.collect();
    assert!(claims.len() <= 1, "there are two masters");
    let (at, term) = *claims.first()?;
    let agree = views.iter().all(|view| {
        view.master.as_ref() == Some(&candidates[at].member)
            && view.members.len() == candidates.len()
            && candidates.iter().all(|candidate| view.members.contains(&candidate.member))
    });
    agree.then_some((at, term))
}

fn contents(store: &dyn Store) -> BTreeMap<String, (Version, Vec<u8>)> {
    let records = store.records().unwrap().into_iter();
    records.map(|record| (record.key, (record.version, record.bytes.unwrap()))).collect()
}

fn eventually<T>(awaited: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(started.elapsed() < Duration::from_secs(60), "waited a minute for {awaited}");
        std::thread::sleep(Duration::from_millis(10));
    }
}
