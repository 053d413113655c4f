//! Turns workers' reports into totals, windows and histories, in bounded memory.

mod causes;
mod charts;
mod ledger;
mod past;
mod samples;
#[cfg(test)]
pub(crate) mod tests;
mod totals;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Instant, SystemTime};

use parking_lot::Mutex;
use squall::internal::ErrorCode;

pub(crate) use ledger::{Ledger, has_detail};
pub(crate) use past::{Account, Snapshot};
pub(crate) use totals::{Rising, Totals, Trees};

use crate::Cluster;

/// One time on two clocks.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Moment {
    /// The sampler's own, which is steady.
    pub(crate) secs: f64,
    /// Since the Unix epoch.
    pub(crate) ms: u64,
}

pub(crate) struct Sampler {
    began: Instant,
    /// By the id of the submission.
    ledgers: Mutex<BTreeMap<String, Arc<Mutex<Ledger>>>>,
}

impl Sampler {
    pub(crate) fn new() -> Self {
        Self { began: Instant::now(), ledgers: Mutex::default() }
    }

    pub(crate) fn now(&self) -> Moment {
        let ms = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64;
        Moment { secs: self.began.elapsed().as_secs_f64(), ms }
    }

    /// The ledger of a submission, which is empty if that is new.
    pub(crate) fn ledger(&self, id: &str) -> Arc<Mutex<Ledger>> {
        let new = || Arc::new(Mutex::new(Ledger::new(self.now())));
        self.ledgers.lock().entry(id.to_owned()).or_insert_with(new).clone()
    }

    /// Takes the latest reports, and says which taps are open.
    pub(crate) fn sample(&self, cluster: &dyn Cluster) {
        let topologies = match cluster.workers() {
            Ok(topologies) => topologies,
            // What happens under another master would come in one lump.
            Err(error) if error.code == ErrorCode::NotMaster => return self.ledgers.lock().clear(),
            Err(_) => return,
        };
        self.ledgers.lock().retain(|id, _| topologies.contains_key(id));
        let (now, mut taps) = (self.now(), BTreeMap::new());
        for (id, workers) in topologies {
            let ledger = self.ledger(&id);
            let mut ledger = ledger.lock();
            ledger.sample(&workers, now);
            let open = ledger.taps.open(now.secs);
            taps.extend((!open.is_empty()).then_some((id, open)));
        }
        cluster.set_taps(taps);
    }
}
