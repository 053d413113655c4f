//! The store of several Nimbuses: a ZooKeeper ensemble.
//!
//! ```text
//! ROOT/nimbuses/ID-SESSION   ephemeral: a Member, as JSON
//! ROOT/records               the layout's version
//! ROOT/records/KEY           a record
//! ```
//!
//! The oldest node in `nimbuses` is the master's, and the transaction that made it is the term. A
//! write is one multi-operation that first checks that node, so ZooKeeper itself refuses a master
//! whose session has ended, whatever that master believes.

mod election;
mod ensemble;
mod keeper;
mod layout;
mod records;
#[cfg(test)]
mod sample;

use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::runtime::Runtime;
use tokio::task::JoinHandle;

pub use ensemble::Ensemble;
use keeper::{Session, Shared};
use records::Change;

use super::{MAX_RECORD_BYTES, Member, Membership, Store, StoreError, Stored, Term, Version};
use crate::Wake;

/// How long ZooKeeper waits for a silent Nimbus. It outlasts an election of ZooKeeper's own, and
/// little depends on its being short, since workers run on without a master. A server with default
/// settings allows 4 to 40 seconds.
const SESSION_TIMEOUT: Duration = Duration::from_secs(10);
const CALL_TIMEOUT: Duration = Duration::from_secs(10);
const LEAVE_TIMEOUT: Duration = Duration::from_secs(3);

/// Records and the election, in ZooKeeper.
pub struct ZooKeeperStore {
    shared: Arc<Shared>,
    keeper: Mutex<Option<JoinHandle<()>>>,
    runtime: Option<Runtime>,
}

impl ZooKeeperStore {
    /// Nothing is sent until it joins.
    pub fn new(ensemble: Ensemble) -> Result<Self, StoreError> {
        let mut builder = tokio::runtime::Builder::new_multi_thread();
        let runtime = builder.worker_threads(1).thread_name("zookeeper").enable_time().build();
        let runtime = runtime
            .map_err(|error| StoreError::Unavailable(format!("cannot start a thread: {error}")))?;
        let shared = Arc::new(Shared::new(ensemble));
        Ok(Self { shared, keeper: Mutex::default(), runtime: Some(runtime) })
    }

    fn runtime(&self) -> &Runtime {
        self.runtime.as_ref().expect("it is taken only when dropped")
    }

    fn within<T>(
        &self,
        limit: Duration,
        call: impl Future<Output = Result<T, StoreError>>,
    ) -> Result<T, StoreError> {
        let answer = self.runtime().block_on(async { tokio::time::timeout(limit, call).await });
        answer
            .unwrap_or_else(|_| Err(self.shared.ensemble.failed(&zookeeper_client::Error::Timeout)))
    }

    fn change(&self, term: Term, key: &str, change: Change<'_>) -> Result<Version, StoreError> {
        let session = self.shared.session_of(term).ok_or(StoreError::Deposed)?;
        self.within(CALL_TIMEOUT, records::write(&self.shared.ensemble, &session, key, change))
    }
}

impl Store for ZooKeeperStore {
    /// An ensemble that is away is waited for in the background, since machines start in any order.
    /// One that refuses this Nimbus is an error.
    fn join(&self, member: Member, wake: Wake) -> Result<(), StoreError> {
        let (first_try, outcome) = mpsc::sync_channel(1);
        self.shared.wake_with(wake);
        let keeper = self.runtime().spawn(keeper::keep(self.shared.clone(), member, first_try));
        *self.keeper.lock() = Some(keeper);
        outcome.recv_timeout(CALL_TIMEOUT).unwrap_or(Ok(())).inspect_err(|_| self.leave())
    }

    fn membership(&self) -> Membership {
        self.shared.membership(Instant::now())
    }

    fn trouble(&self) -> Option<String> {
        self.shared.trouble()
    }

    fn leave(&self) {
        let session = self.shared.close();
        self.keeper.lock().take().inspect(|keeper| keeper.abort());
        // The session's end removes the node too, but the process may exit before that is sent.
        if let Some(Session { client, node }) = session {
            let _ = self.within(LEAVE_TIMEOUT, async { Ok(client.delete(&node, None).await) });
        }
    }

    fn records(&self) -> Result<Vec<Stored>, StoreError> {
        let session = self.shared.session()?;
        self.within(CALL_TIMEOUT, records::read(&self.shared.ensemble, &session.client))
    }

    fn put(
        &self,
        term: Term,
        key: &str,
        expected: Option<&Version>,
        bytes: &[u8],
    ) -> Result<Version, StoreError> {
        // ZooKeeper's only answer to a request that is too large is to hang up.
        if bytes.len() > MAX_RECORD_BYTES {
            return Err(StoreError::TooLarge);
        }
        self.change(term, key, expected.map_or(Change::Create(bytes), |at| Change::Set(at, bytes)))
    }

    fn delete(&self, term: Term, key: &str, expected: &Version) -> Result<(), StoreError> {
        self.change(term, key, Change::Delete(expected)).map(drop)
    }
}

impl Drop for ZooKeeperStore {
    fn drop(&mut self) {
        // The last owner may be a task of another runtime, where waiting would panic.
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}
