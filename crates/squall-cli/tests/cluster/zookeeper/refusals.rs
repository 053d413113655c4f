//! What `squall nimbus --zookeeper` says when it cannot use an ensemble.

use std::net::{Ipv4Addr, TcpListener};

use rustix::process::Signal;

use crate::fixture::{Folder, Process};

const NIMBUS: [&str; 8] =
    ["nimbus", "--port", "0", "--thrift-port", "0", "--jstorm-port", "0", "--zookeeper"];

#[test]
fn a_nimbus_that_is_given_no_usable_ensemble_says_why() {
    let folder = Folder::new();
    folder.write("no-user", "only-a-password\n");
    // Should a check let one of these through, the data directory stops it before it connects.
    folder.write("state", "");
    for (arguments, mention) in [
        (&["localhost:port"][..], "write HOST[:PORT],...[/ROOT]"),
        (&["localhost,zookeeper.invalid"], "give --zookeeper-auth-file, or pass --insecure"),
        (&["localhost", "--zookeeper-auth-file", "absent"], "cannot read a credential from absent"),
        (&["localhost", "--zookeeper-auth-file", "no-user"], "expected USER:PASSWORD"),
    ] {
        let refusal = folder.run(&[&NIMBUS[..], arguments].concat()).expect(1, &[mention]);
        assert!(!refusal.stderr.contains("only-a-password"));
    }
}

#[test]
fn a_nimbus_starts_and_waits_while_its_ensemble_is_away() {
    let (folder, server) = (Folder::new(), TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap());
    let address = server.local_addr().unwrap().to_string();
    // As a server with no majority does, it hangs up.
    std::thread::spawn(move || server.incoming().for_each(drop));
    let mut nimbus = Process::start(folder.squall(&NIMBUS).arg(&address));
    nimbus.until("Nimbus is listening at ");
    nimbus.until(&format!("ZooKeeper at {address} does not answer"));
    nimbus.end_by(Signal::TERM).expect(0, &[]);
}
