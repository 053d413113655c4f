//! The store of Nimbuses on Kubernetes: Leases and Secrets in their namespace.
//!
//! ```text
//! Lease   squall-master             its holder is the master, and its transitions are the term
//! Lease   squall-nimbus-ID          a live Nimbus, with its Member in an annotation
//! Secret  squall-record-KEY-HASH    a record
//! ```
//!
//! No write can be made to depend on another object, so the fence has two halves. A writer knows a
//! record's version, then sees that it holds the Lease, and then writes at that version. A new
//! master takes the Lease, then gives every record a new version, and only then begins its term. So
//! a write by the old one either comes before that, and is read, or fails, however late it comes.

mod election;
mod layout;
mod records;
#[cfg(test)]
mod sample;

use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;
use std::time::Duration;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use parking_lot::Mutex;

use self::election::{Campaign, Standing};
use super::{MAX_RECORD_BYTES, Member, Membership, Store, StoreError, Stored, Term, Version};
use crate::Wake;
use crate::kubernetes::{Namespace, Refusal};

const ROUND: Duration = Duration::from_secs(1);

/// Records and the election, in one namespace.
pub struct KubernetesStore {
    namespace: Namespace,
    owner: Option<OwnerReference>,
    standing: Arc<Mutex<Standing>>,
    /// The thread withdraws when the sender is dropped.
    campaign: Mutex<Option<(mpsc::Sender<()>, JoinHandle<()>)>>,
}

impl KubernetesStore {
    /// Nothing is sent until it joins.
    pub fn new(namespace: Namespace) -> Self {
        Self { namespace, owner: None, standing: Arc::default(), campaign: Mutex::default() }
    }

    /// Has this Nimbus's own Lease deleted with `owner`, should it die without leaving.
    pub(crate) fn leaving_with(self, owner: OwnerReference) -> Self {
        Self { owner: Some(owner), ..self }
    }

    /// Asks the API whether `term` is still this Nimbus's.
    pub(crate) fn confirm(&self, term: Term) -> Result<(), StoreError> {
        let holder = self.standing.lock().master_in(term).ok_or(StoreError::Deposed)?;
        match election::is_held(&self.namespace, &holder, term)? {
            true => Ok(()),
            false => Err(StoreError::Deposed),
        }
    }

    /// What makes an object go when the record at `key` does.
    pub(crate) fn owner_at(&self, key: &str) -> Result<OwnerReference, Refusal> {
        records::as_owner(&self.namespace, key)
    }
}

impl From<Refusal> for StoreError {
    fn from(refusal: Refusal) -> Self {
        if refusal.is_stale() { Self::Conflict } else { Self::Unavailable(refusal.to_string()) }
    }
}

impl Store for KubernetesStore {
    /// An API that is away is waited for in the background. One that refuses this Nimbus is an error.
    fn join(&self, member: Member, wake: Wake) -> Result<(), StoreError> {
        let (namespace, standing) = (self.namespace.clone(), self.standing.clone());
        let mut campaign = Campaign::new(namespace, member, self.owner.clone(), standing, wake);
        if let Err(Refusal::Denied(why)) = campaign.make_round() {
            campaign.withdraw();
            return Err(StoreError::Unavailable(format!(
                "this Nimbus cannot use its namespace: {why}"
            )));
        }
        let (stop, stopped) = mpsc::channel();
        let thread = std::thread::Builder::new().name("election".into()).spawn(move || {
            while stopped.recv_timeout(ROUND) == Err(mpsc::RecvTimeoutError::Timeout) {
                let _ = campaign.make_round();
            }
            campaign.withdraw();
        });
        let thread =
            thread.map_err(|e| StoreError::Unavailable(format!("cannot start a thread: {e}")))?;
        *self.campaign.lock() = Some((stop, thread));
        Ok(())
    }

    fn membership(&self) -> Membership {
        self.standing.lock().membership()
    }

    fn trouble(&self) -> Option<String> {
        self.standing.lock().trouble.clone()
    }

    fn leave(&self) {
        self.standing.lock().has_left = true;
        if let Some((stop, thread)) = self.campaign.lock().take() {
            drop(stop);
            let _ = thread.join();
        }
    }

    fn records(&self) -> Result<Vec<Stored>, StoreError> {
        Ok(records::read(&self.namespace)?)
    }

    fn put(
        &self,
        term: Term,
        key: &str,
        expected: Option<&Version>,
        bytes: &[u8],
    ) -> Result<Version, StoreError> {
        if bytes.len() > MAX_RECORD_BYTES {
            return Err(StoreError::TooLarge);
        }
        self.confirm(term)?;
        if let Some(version) = expected {
            return Ok(records::write(&self.namespace, term, key, version, bytes)?);
        }
        // What does not exist has no version for the fence to change, so it is first made empty.
        let blank = records::reserve(&self.namespace, key)?;
        let written = self
            .confirm(term)
            .and_then(|()| Ok(records::write(&self.namespace, term, key, &blank, bytes)?));
        written.inspect_err(|_| drop(records::remove(&self.namespace, key, &blank)))
    }

    fn delete(&self, term: Term, key: &str, expected: &Version) -> Result<(), StoreError> {
        self.confirm(term)?;
        Ok(records::remove(&self.namespace, key, expected)?)
    }
}
