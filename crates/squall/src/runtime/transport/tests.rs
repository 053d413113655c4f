use std::sync::Arc;
use std::task::Waker;
use std::time::{Duration, Instant};

use proptest::collection::vec;
use proptest::prelude::*;

use super::frame::{Decoder, Encoder, Kind};
use super::mesh::Refusal;
use super::wire::{self, Control, Resume};
use super::{Handshake, Site};
use crate::runtime::Run;
use crate::tuple::cell::{self, Cell};
use crate::tuple::row::Draft;
use crate::worker::protocol::{Assignment, Peer, Secret};
use crate::{Config, Feed, LocalCluster, ToValue, TopologyBuilder, Value};

pub(super) const DEADLINE: Duration = Duration::from_secs(25);

fn seeded(cases: u32) -> ProptestConfig {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1851);
    ProptestConfig { cases, rng_seed, failure_persistence: None, ..ProptestConfig::default() }
}

fn framed(bodies: &[Vec<u8>]) -> Vec<u8> {
    let (mut encoder, mut bytes) = (Encoder::default(), Vec::new());
    for (place, body) in bodies.iter().enumerate() {
        let kind = if place == 0 { Kind::Greeting } else { Kind::Rows };
        encoder.encode(kind, &mut bytes, |bytes| bytes.extend(body)).unwrap();
    }
    bytes
}

/// The frames that come before the end or the first error.
fn unframed(bytes: &[u8], piece: usize) -> (Vec<Vec<u8>>, Result<(), String>) {
    let (mut decoder, mut bodies) = (Decoder::default(), Vec::new());
    for mut piece in bytes.chunks(piece) {
        while decoder.read_from(&mut piece).unwrap() > 0 {
            loop {
                match decoder.next() {
                    Ok(Some((_, body))) => bodies.push(body.to_vec()),
                    Ok(None) => break,
                    Err(why) => return (bodies, Err(why)),
                }
            }
        }
    }
    (bodies, Ok(()))
}

pub(super) fn assignment(worker: usize) -> Assignment {
    let (peers, listen) = (vec![Peer::default(); 2], "127.0.0.1:0".to_owned());
    Assignment { worker, peers, listen, secret: Secret("s3cret".into()), ..Assignment::default() }
}

/// One worker of a topology whose feed is in worker 0, and whose sink reads every value in worker 1.
struct Worker {
    run: Arc<Run>,
    feed: Feed,
    _threads: LocalCluster,
}

impl Worker {
    fn start(assignment: &Assignment, sinks: usize) -> Self {
        let mut builder = TopologyBuilder::new();
        let feed = builder.set_feed("feed", ["a", "b"]);
        let sink = |input: &crate::Tuple, _: &mut crate::BasicOutputCollector| {
            let texts = input.iter().filter_map(|value| value.as_str());
            texts.into_iter().try_for_each(|text| str::from_utf8(text.as_bytes()).map(drop))?;
            drop(input.values());
            Ok(())
        };
        builder.set_fn_bolt("sink", sink, sinks).shuffle_grouping("feed");
        let (threads, topology) =
            (LocalCluster::with_threads(1).unwrap(), builder.create_topology());
        let site = Site::new(assignment);
        let run =
            Run::new(threads.pool(), ("t", ""), &Config::new(), topology.unwrap(), site).unwrap();
        run.start(true);
        eventually(|| run.mesh().is_some());
        Self { run, feed, _threads: threads }
    }

    fn handshake(&self) -> Handshake {
        Handshake::new(self.run.mesh().unwrap())
    }

    fn admit(&self, caller: &Worker) -> Result<(), Refusal> {
        let (mut handshake, greeting) = (self.handshake(), caller.handshake().greet(1)?);
        let theirs = handshake.read_greeting(&mut &greeting[..])?;
        handshake.admit(&theirs, Waker::noop().clone()).map(drop)
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.run.kill(Duration::ZERO);
        self.run.wait(DEADLINE);
    }
}

#[track_caller]
pub(super) fn eventually(mut condition: impl FnMut() -> bool) {
    let began = Instant::now();
    while !condition() {
        assert!(began.elapsed() < DEADLINE);
        std::thread::sleep(Duration::from_millis(1));
    }
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn frames_decode_however_they_are_split(bodies in vec(vec(any::<u8>(), 0..3000), 0..6), piece in 1..5000usize) {
        prop_assert_eq!(unframed(&framed(&bodies), piece), (bodies.clone(), Ok(())));
        prop_assert_eq!(unframed(&framed(&bodies), 1).0, bodies);
    }

    #[test]
    fn one_flipped_bit_is_refused_without_waiting_for_more(
        bodies in vec(vec(any::<u8>(), 0..40), 1..5),
        at in any::<proptest::sample::Index>(),
        bit in 0..8,
    ) {
        let mut bytes = framed(&bodies);
        *at.get_mut(&mut bytes) ^= 1u8 << bit;
        let (decoded, outcome) = unframed(&bytes, 7);
        prop_assert!(outcome.is_err() && decoded.len() < bodies.len() && bodies.starts_with(&decoded));
    }

    #[test]
    fn noise_is_never_a_frame(bytes in vec(any::<u8>(), 16..200)) {
        let (decoded, outcome) = unframed(&bytes, 50);
        prop_assert!(decoded.is_empty() && outcome.is_err());
    }
}

#[test]
fn a_frame_that_is_repeated_or_too_large_is_refused() {
    let (first, both) = (framed(&[vec![1]]), framed(&[vec![1], vec![2]]));
    let repeated = [&both[..], &both[first.len()..]].concat();
    assert_eq!(unframed(&repeated, 100).1, Err("the header of frame 2 is damaged".to_owned()));
    let large = Encoder::default().encode(Kind::Greeting, &mut Vec::new(), |b| b.extend([0; 5000]));
    assert_eq!(large, Err("a Greeting frame has 5000 bytes, more than 4096".to_owned()));
}

/// Frames that pass their checks, with bodies that are a few bytes away from good ones.
#[test]
fn no_frame_from_a_peer_can_harm_a_worker() {
    let (peer, worker) = (Worker::start(&assignment(0), 1), Worker::start(&assignment(1), 1));
    let nested = Value::List(vec!["longer than fits in a cell: é".into(), Value::Null]);
    let values = ["é".to_encoded(), nested.to_encoded()];
    let draft = Draft {
        stream: None,
        batch: None,
        trees: &[Cell { low: 1 << 48, high: 5 }],
        values: &values,
    };
    let mut cells = vec![Cell::default(); 2 + draft.cells()];
    cells[0].low = 2;
    draft.write(&mut cells[2..]);
    let encoded = |message: Control| {
        let mut bytes = Vec::new();
        wire::encode(&message, &mut bytes);
        bytes
    };
    let (inlet, random) =
        (wire::Inlet(crate::TaskId::new(2), 0), &mut crate::random::Random::new(7));
    let resume = Resume {
        written: vec![0],
        received: vec![],
        ended: vec![],
        was_ever_active: true,
        incarnation: 0,
    };
    let resume = encoded(Control::Resume(resume));
    let good = [
        (Kind::Rows, cell::as_bytes(&cells).to_vec()),
        (Kind::Acks, cell::as_bytes(&cells).to_vec()),
        (
            Kind::Control,
            encoded(Control::Marker(inlet, crate::runtime::markers::Marker::Barrier(3))),
        ),
        (Kind::Control, encoded(Control::Credit(vec![(inlet, 9)]))),
        (Kind::Control, encoded(Control::Lost(1, crate::FailReason::stopped()))),
    ];
    let (mut taken, mut refused) = (0, 0);
    for _ in 0..20_000 {
        let (kind, mut body) = good[random.below(8).saturating_sub(3) as usize].clone();
        for _ in 0..=random.below(2) {
            let at = random.below(body.len() as u64) as usize;
            body[at] = random.below([4, 32, 256][at % 3]) as u8;
        }
        let (mut encoder, mut bytes) = (Encoder::default(), Vec::new());
        let greeting = peer.run.mesh().unwrap().greeting(1);
        encoder.encode(Kind::Greeting, &mut bytes, |b| wire::encode(&greeting, b)).unwrap();
        encoder.encode(Kind::Control, &mut bytes, |b| b.extend(&resume)).unwrap();
        encoder.encode(kind, &mut bytes, |b| b.extend(&body)).unwrap();
        let mut handshake = worker.handshake();
        let theirs = handshake.read_greeting(&mut &bytes[..]).unwrap();
        let (mut sender, mut receiver) = handshake.admit(&theirs, Waker::noop().clone()).unwrap();
        *if receiver.deliver() { &mut taken } else { &mut refused } += 1;
        sender.fill(&mut Vec::new());
    }
    assert!(taken > 2000 && refused > 2000, "{taken} taken, {refused} refused");
    eventually(|| worker.run.counts().executed > 1000);
    let sink = worker.run.counts_of(1);
    assert_eq!((sink.errors, sink.restarts), (0, 0), "{:?}", worker.run.errors());
}

#[test]
fn only_the_current_worker_of_the_same_topology_is_admitted() {
    let at_epoch =
        |epoch| Assignment { peers: vec![Peer { epoch, ..Peer::default() }; 2], ..assignment(0) };
    let worker = Worker::start(&assignment(1), 1);
    for (caller, sinks, refusal) in [
        (Assignment { secret: Secret("guess".into()), ..assignment(0) }, 1, Some("not a worker")),
        (Assignment { id: "other".into(), ..assignment(0) }, 1, Some("not a worker")),
        (Assignment { layout: 9, ..assignment(0) }, 1, Some("NotYet")),
        (assignment(0), 2, Some("its topology differs")),
        (at_epoch(1), 1, None),
        (at_epoch(2), 1, None),
        (at_epoch(1), 1, Some("it has been replaced")),
    ] {
        let outcome = format!("{:?}", worker.admit(&Worker::start(&caller, sinks)));
        assert!(outcome.contains(refusal.unwrap_or("Ok")), "{outcome}");
    }
}

#[cfg(feature = "tls")]
#[test]
fn tuples_cross_over_tls_only_between_workers_with_one_certificate() {
    let certificate = || {
        let made = rcgen::generate_simple_self_signed(["squall-worker".to_owned()]).unwrap();
        let key = Secret(made.signing_key.serialize_pem());
        Some(crate::worker::protocol::LinkCertificate { certificate: made.cert.pem(), key })
    };
    let start = |assignment: &Assignment| {
        let worker = Worker::start(assignment, 1);
        (super::Network::start(worker.run.clone(), assignment).unwrap(), worker)
    };
    let own = Assignment { certificate: certificate(), ..assignment(0) };
    let (listening, first) = start(&own);
    let mut dialling = Assignment { worker: 1, ..own.clone() };
    dialling.peers[0].address = Some(format!("127.0.0.1:{}", listening.port()));
    for certificate in [certificate(), None] {
        let (network, stranger) = start(&Assignment { certificate, ..dialling.clone() });
        eventually(|| network.obstacle().is_some());
        assert_eq!(stranger.run.absent_peer(), Some(0));
    }
    let _second = start(&dialling);
    for size in [0, 20_000, 3 << 20] {
        let receipt = first.feed.send(("a".repeat(size), 1)).unwrap();
        assert_eq!(receipt.wait_timeout(DEADLINE), Some(Ok(())));
    }
}
