//! What version 1 of each of the cluster's formats wrote or sent, which every later Squall must read.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value as Json;
use squall::internal::{FromWorker, Outcome, Program, ToWorker};

use crate::protocol::{Heartbeat, JobOutcome, JobResult, Orders, Poll, Task};
use crate::record::{Phase, Record, Sequel};
use crate::store::EmbeddedStore;
use crate::supervisor::{Supervisor, SupervisorOptions};

pub(crate) fn sample(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/samples").join(name)
}

/// A field that was renamed would quietly take its default, so all that was read must be written back.
fn assert_kept(old: &Json, new: &Json, path: &str) {
    match (old, new) {
        (Json::Object(old), _) => {
            old.iter().for_each(|(key, old)| assert_kept(old, &new[key], &format!("{path}.{key}")));
        }
        (Json::Array(old), Json::Array(new)) if old.len() == new.len() => {
            old.iter().zip(new).for_each(|(old, new)| assert_kept(old, new, path));
        }
        _ => assert_eq!(old, new, "at {path}"),
    }
}

fn messages<T: Serialize + DeserializeOwned>(name: &str) -> Vec<T> {
    let read = |line: &str| {
        let message = serde_json::from_str(line).unwrap();
        assert_kept(&line.parse().unwrap(), &serde_json::to_value(&message).unwrap(), name);
        message
    };
    fs::read_to_string(sample(name)).unwrap().lines().map(read).collect()
}

fn record(name: &str) -> Record {
    let text = fs::read_to_string(sample("records-1").join(name)).unwrap();
    let record = Record::decode("words", text.as_bytes()).unwrap();
    let json = text.split_once('\n').unwrap().1.parse().unwrap();
    assert_kept(&json, &serde_json::to_value(&record).unwrap(), name);
    record
}

/// What the sample of each store's layout holds.
#[cfg(any(feature = "kubernetes", feature = "zookeeper"))]
pub(crate) fn assert_records(found: impl Iterator<Item = (String, Vec<u8>)>) {
    let open = |(key, bytes): (String, Vec<u8>)| {
        let record = Record::decode(Record::name_in(&key).unwrap(), &bytes).unwrap();
        (record.name, record.phase)
    };
    let expected = ["Wörter 2", "words"].map(|name| (name.to_owned(), Phase::Running));
    assert_eq!(Vec::from_iter(found.map(open)), expected);
}

#[cfg(any(feature = "kubernetes", feature = "zookeeper"))]
pub(crate) fn assert_members(found: &[crate::store::Member]) {
    let [member] = found else { panic!("{found:?}") };
    assert_eq!(
        (member.id.len(), &*member.host, &*member.url),
        (32, "10.0.0.5", "https://10.0.0.5:8081")
    );
    assert_eq!((member.thrift_port, member.started_ms), (Some(6627), 1_798_220_930_000));
}

#[test]
fn a_record_opens_in_each_phase() {
    let running = record("running");
    assert_eq!((&running.phase, running.slots().count()), (&Phase::Running, 2));
    assert!(running.certificate.is_some());
    let sequel = |name| match record(name).phase {
        Phase::Draining { then, .. } => then,
        other => panic!("{name} is {other:?}"),
    };
    assert_eq!(sequel("draining-to-remove"), Sequel::Remove);
    assert_eq!(sequel("draining-to-complete"), Sequel::Complete);
    let Sequel::Replace { next, .. } = sequel("draining-to-replace") else { panic!() };
    assert_eq!((next.workers, next.parallelism["split"]), (1, 3));
    let trying = record("trying");
    let Phase::Trying { previous, .. } = trying.phase else { panic!() };
    assert_eq!((trying.revision, *previous), (*next, running.revision));
    let Phase::Completed { reports, .. } = record("completed").phase else { panic!() };
    assert_eq!(reports.iter().flatten().map(|report| report.counts.acked).sum::<u64>(), 2);
}

#[test]
fn a_supervisor_and_its_nimbus_are_understood() {
    let heartbeats = messages::<Heartbeat>("supervisor-protocol-1/heartbeats.jsonl");
    let workers = || heartbeats.iter().flat_map(|heartbeat| &heartbeat.workers);
    assert!(workers().any(|worker| worker.ended == Some(Outcome::Drained)));
    assert!(workers().any(|worker| worker.report.as_ref().is_some_and(|it| it.counts.acked == 2)));
    assert_eq!(
        messages::<Poll>("supervisor-protocol-1/polls.jsonl")[0].node,
        heartbeats[0].node.id
    );

    let orders = messages::<Orders>("supervisor-protocol-1/orders.jsonl");
    let tasks = Vec::from_iter(orders.iter().flat_map(|it| &it.jobs).map(|job| &job.task));
    assert!(matches!(tasks[..], [Task::Describe { .. }, Task::ReadLog { .. }]), "{tasks:?}");
    assert!(orders.iter().flat_map(|it| &it.workers).any(|worker| worker.drain_wait_ms.is_some()));
    let results = messages::<JobResult>("supervisor-protocol-1/results.jsonl");
    let outcomes = Vec::from_iter(results.into_iter().map(|result| result.outcome));
    assert!(matches!(
        outcomes[..],
        [JobOutcome::Described(_), JobOutcome::Log(_), JobOutcome::Failed(_)]
    ));
}

#[test]
fn a_worker_and_its_launcher_are_understood() {
    use FromWorker::{Described, Ended, Listening, Report};

    let said = messages::<FromWorker>("worker-protocol-1/from-worker.jsonl");
    let [Described(description), Listening(_), Report(report), Ended(Outcome::Drained)] = &said[..]
    else {
        panic!("{said:?}")
    };
    assert_eq!((description.name.as_str(), report.counts.acked), ("words", 2));
    assert!(report.metrics.as_ref().is_some_and(|metrics| !metrics.tasks.is_empty()));
    let told = messages::<ToWorker>("worker-protocol-1/to-worker.jsonl");
    let [ToWorker::Assign(assignment), ToWorker::Drain { wait_ms: Some(_) }] = &told[..] else {
        panic!("{told:?}")
    };
    assert_eq!(assignment.shape.as_ref(), Some(&description.shape));
}

#[test]
fn a_package_of_each_kind_unpacks() {
    let folder = tempfile::tempdir().unwrap();
    let unpack = |kind: &str| {
        let (package, into) = (sample(&format!("packages-1/{kind}.zip")), folder.path().join(kind));
        crate::package::unpack(&package, &into).unwrap()
    };
    let file = |kind: &str, path: &str| folder.path().join(kind).join("files").join(path);
    let text = |kind, path| fs::read_to_string(file(kind, path)).unwrap();

    let Program::Executable { path, args } = unpack("executable").program else { panic!() };
    assert_eq!(args, ["--words", "3"]);
    assert_eq!(text("executable", &path), "#!/bin/sh\nexit 1\n");
    assert_ne!(file("executable", &path).metadata().unwrap().permissions().mode() & 0o100, 0);

    let yaml = unpack("yaml");
    let Program::Yaml { path, properties, substitutions } = &yaml.program else { panic!() };
    assert!(text("yaml", path).starts_with("name: ${name}"));
    assert_eq!(text("yaml", &properties[0]), "name=words\n");
    assert_eq!(substitutions["input"], "in.txt");
    assert_eq!(text("yaml", yaml.python.as_ref().unwrap().file.as_ref().unwrap()), "pystorm\n");

    let project = unpack("streamparse");
    let (path, environment) = ("topologies/words.py".to_owned(), Some("prod".to_owned()));
    assert_eq!(text("streamparse", &path), "# A topology.\n");
    assert_eq!(project.program, Program::Streamparse { path, environment });
    assert_eq!(project.python.unwrap().packages, ["streamparse"]);
}

#[test]
fn the_directory_of_a_newer_squall_is_refused_and_left_as_it_is() {
    let folder = tempfile::tempdir().unwrap();
    let files = [("format", "squall-store 2\n"), ("supervisor.id", "squall-supervisor 2 more\n")];
    files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let nimbus = vec![format!("http://{}", silent.local_addr().unwrap())];
    let options = SupervisorOptions { nimbus, ..SupervisorOptions::new(folder.path()) };
    for refusal in [
        EmbeddedStore::open(folder.path()).err().unwrap().to_string(),
        Supervisor::start(&options).err().unwrap().to_string(),
    ] {
        assert!(refusal.contains("upgrade Squall"), "{refusal}");
    }
    for (name, text) in files {
        assert_eq!(fs::read_to_string(folder.path().join(name)).unwrap(), text);
    }
    let refusal = Record::decode("words", b"squall-topology 2 sum more\n").unwrap_err();
    assert!(refusal.contains("newer Squall"), "{refusal}");
}
