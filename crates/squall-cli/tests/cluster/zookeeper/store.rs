//! The ZooKeeper store, on three servers.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::Arc;

use rustix::process::Signal;
use squall::internal::Secret;
use squall_cluster::store::{Ensemble, Member, Store, StoreError, Term, ZooKeeperStore, suite};

use super::fixture::Servers;
use crate::fixture::{PATIENCE, assert_mentions, until};

const CREDENTIAL: Option<&str> = Some("squall:a-password");

fn connect(ensemble: &str, credential: Option<&str>) -> Arc<dyn Store> {
    let mut ensemble = Ensemble::parse(ensemble).unwrap();
    if let Some(credential) = credential {
        ensemble = ensemble.with_credential(Secret(credential.to_owned())).unwrap();
    }
    Arc::new(ZooKeeperStore::new(ensemble).unwrap())
}

fn join(store: &dyn Store) -> Result<(), StoreError> {
    store.join(Member { id: "0".repeat(32), ..Member::default() }, Arc::new(|| {}))
}

#[track_caller]
fn await_term(store: &dyn Store) -> Term {
    until(|| store.membership().term.ok_or_else(|| format!("{:?}", store.trouble())))
}

#[track_caller]
fn master(ensemble: &str, credential: Option<&str>) -> (Arc<dyn Store>, Term) {
    let store = connect(ensemble, credential);
    join(&*store).unwrap();
    let term = await_term(&*store);
    (store, term)
}

#[test]
#[ignore = "needs ZooKeeper"]
fn keeps_records_and_elects_as_every_store_must() {
    let servers = Servers::on_loopback();
    let all = servers.addresses();
    suite::check_records(&|| connect(&all, None));
    suite::check_election(&|| connect(&format!("{all}/two/deep"), CREDENTIAL));
}

#[test]
#[ignore = "needs ZooKeeper"]
fn zookeeper_refuses_a_master_that_does_not_know_it_was_deposed() {
    let servers = Servers::on_loopback();
    let leader = servers.leader();
    let follower = (leader + 1) % 3;
    // The write is lost, and not refused, if a slow machine lets the connection time out first.
    until(|| {
        let (old, term) = master(&servers.address(follower), None);
        // With its server frozen, the old master hears nothing, and its write waits there.
        servers.signal(follower, Signal::STOP);
        // One that joins under the same id removes the old one's node, as the session's end would.
        let (new, later) = master(&servers.address(leader), None);
        let believes = old.membership().term == Some(term);
        let refusal = std::thread::scope(|scope| {
            let write = scope.spawn(|| old.put(term, "key", None, b"stale"));
            std::thread::sleep(std::time::Duration::from_millis(300));
            let was_waiting = !write.is_finished();
            servers.signal(follower, Signal::CONT);
            (was_waiting, write.join().unwrap().unwrap_err())
        });
        old.leave();
        assert!(later > term);
        assert_eq!(until(|| new.records().map_err(|error| error.to_string())), []);
        new.leave();
        match (believes, refusal) {
            (true, (true, StoreError::Deposed)) => Ok(()),
            other => Err(format!("{other:?}")),
        }
    });
}

#[test]
#[ignore = "needs ZooKeeper"]
fn a_master_steps_down_while_the_ensemble_is_away_and_joins_again() {
    let mut servers = Servers::on_loopback();
    let (store, term) = master(&servers.addresses(), CREDENTIAL);
    let version = store.put(term, "key", None, b"kept").unwrap();
    (0..3).for_each(|at| servers.kill(at));
    // Once it has given the session up, it knows without asking that the term is over.
    until(|| match store.put(term, "key", Some(&version), b"lost") {
        Err(StoreError::Deposed) => Ok(()),
        other => Err(format!("{:?}", other.unwrap_err())),
    });
    assert_eq!(store.membership(), Default::default());
    until(|| match store.records().unwrap_err().to_string() {
        why if why.contains(&servers.addresses()) && why.contains("does not answer") => Ok(()),
        why => Err(why),
    });

    servers.start_the_dead();
    let later = await_term(&*store);
    assert!(later > term);
    assert_eq!(store.membership().members.len(), 1);
    assert_eq!(store.records().unwrap()[0].bytes, Ok(b"kept".to_vec()));
    store.put(later, "key", Some(&version), b"new").unwrap();
}

#[test]
#[ignore = "needs ZooKeeper"]
fn a_credential_closes_the_records_to_others_even_those_written_before() {
    const NO_AUTH: i32 = -102;
    let servers = Servers::on_loopback();
    let one = servers.address(servers.leader());
    let (open, term) = master(&one, None);
    open.put(term, "old", None, b"secret").unwrap();
    open.leave();
    assert_eq!(read_as_nobody(&one, "/squall/records/old"), 0);

    let (closed, term) = master(&one, CREDENTIAL);
    closed.put(term, "new", None, b"secret").unwrap();
    for path in ["records/old", "records/new", "records", "nimbuses"] {
        assert_eq!(read_as_nobody(&one, &format!("/squall/{path}")), NO_AUTH, "{path}");
    }
    for (credential, mention) in
        [(None, "give it with --zookeeper-auth-file"), (Some("squall:wrong"), "another credential")]
    {
        let refusal = until(|| join(&*connect(&one, credential)).err().ok_or("it waits".into()));
        assert_mentions(&refusal.to_string(), &[mention]);
    }

    // This makes a node `/other/records` that is not a cluster's.
    master(&format!("{one}/other/records"), None).0.leave();
    let other = format!("{one}/other");
    let refusal = until(|| join(&*connect(&other, None)).err().ok_or("it waits".into()));
    assert_mentions(&refusal.to_string(), &["/other/records", "choose another root"]);
}

/// ZooKeeper's error code for a client with no credential that asks for a node's data.
fn read_as_nobody(server: &str, path: &str) -> i32 {
    let mut stream = TcpStream::connect(server).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    let mut exchange = |parts: &[&[u8]]| {
        let (request, mut length) = (parts.concat(), [0; 4]);
        stream.write_all(&[&(request.len() as u32).to_be_bytes(), &request[..]].concat()).unwrap();
        stream.read_exact(&mut length).unwrap();
        let mut answer = vec![0; u32::from_be_bytes(length) as usize];
        stream.read_exact(&mut answer).map(|()| answer).unwrap()
    };
    let (timeout_ms, password_length, id, get_data) = (30_000_u32, 16_u32, 1_u32, 4_u32);
    exchange(&[
        &[0; 12],
        &timeout_ms.to_be_bytes(),
        &[0; 8],
        &password_length.to_be_bytes(),
        &[0; 17],
    ]);
    let header = [id, get_data, path.len() as u32].map(u32::to_be_bytes).concat();
    i32::from_be_bytes(exchange(&[&header, path.as_bytes(), &[0]])[12..16].try_into().unwrap())
}
