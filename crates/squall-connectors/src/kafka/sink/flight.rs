//! The tuples whose records are on their way, and the delivery reports that settle them.

use std::collections::BTreeMap;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use rdkafka::ClientContext;
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};
use rdkafka::producer::{DeliveryResult, ProducerContext};
use squall::{CollectorHandle, HeldTuple};

use crate::kafka::client::{ErrorInbox, lock};

pub(super) struct Passenger {
    pub(super) tuple: HeldTuple,
    pub(super) sent_at: Instant,
    /// It was sent in a batch of its own, so a rejection is its own fault.
    pub(super) alone: bool,
}

/// Both are by serial number, which is the order of the tuples.
#[derive(Default)]
pub(super) struct Manifest {
    pub(super) flying: BTreeMap<usize, Passenger>,
    pub(super) returned: BTreeMap<usize, (Passenger, Code)>,
}

pub(super) struct Flight {
    manifest: Mutex<Manifest>,
    landed: Condvar,
    acks: CollectorHandle,
    pub(super) errors: ErrorInbox,
}

impl Flight {
    pub(super) fn new(acks: CollectorHandle) -> Arc<Self> {
        let (manifest, landed, errors) = Default::default();
        Arc::new(Self { manifest, landed, acks, errors })
    }

    pub(super) fn manifest(&self) -> MutexGuard<'_, Manifest> {
        lock(&self.manifest)
    }

    /// Waits until at most `most` records are flying, and says whether it came to that.
    pub(super) fn wait_for(&self, most: usize, patience: Duration) -> bool {
        let waited = self
            .landed
            .wait_timeout_while(self.manifest(), patience, |manifest| manifest.flying.len() > most);
        !waited.unwrap_or_else(PoisonError::into_inner).1.timed_out()
    }
}

/// A producer's link to the flight, which outlives it.
pub(super) struct Reports(pub(super) Arc<Flight>);

impl ClientContext for Reports {
    fn error(&self, error: KafkaError, reason: &str) {
        self.0.errors.error(error, reason);
    }
}

impl ProducerContext for Reports {
    type DeliveryOpaque = usize;

    fn delivery(&self, report: &DeliveryResult<'_>, serial: usize) {
        let mut manifest = self.0.manifest();
        let Some(passenger) = manifest.flying.remove(&serial) else { return };
        match report {
            // Under the lock, so that whoever sees an empty flight finds no tuple still held.
            Ok(_) => self.0.acks.ack(passenger.tuple),
            Err((error, _)) => {
                let code = error.rdkafka_error_code().unwrap_or(Code::Unknown);
                manifest.returned.insert(serial, (passenger, code));
            }
        }
        self.0.landed.notify_one();
    }
}
