//! Who is there and who is the master, by Leases.
//!
//! A Lease has run out when this process has seen it unchanged for its duration, so no two clocks
//! need agree.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use k8s_openapi::api::coordination::v1::{Lease, LeaseSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{MicroTime, OwnerReference};
use k8s_openapi::jiff::Timestamp;
use kube::ResourceExt;
use kube::api::{DeleteParams, ListParams, Patch, PatchParams, PostParams};
use parking_lot::Mutex;

use super::{layout, records};
use crate::Wake;
use crate::kubernetes::names::ROLE;
use crate::kubernetes::{Namespace, Refusal};
use crate::store::{Member, Membership, Term};

const MASTER: &str = "squall-master";
const ELECTION: &str = "election";
const MEMBER: &str = "squall/member";

const DURATION: Duration = Duration::from_secs(15);
/// From the sending of a renewal. It is shorter, so a master stands down before another is chosen.
const TRUST: Duration = Duration::from_secs(10);
const RENEWAL: Duration = Duration::from_secs(2);

/// What the last round found.
#[derive(Default)]
pub(super) struct Standing {
    found: Membership,
    trusted_until: Option<Instant>,
    pub(super) trouble: Option<String>,
    pub(super) has_left: bool,
}

impl Standing {
    pub(super) fn membership(&self) -> Membership {
        let is_trusted = self.trusted_until.is_some_and(|until| Instant::now() < until);
        if is_trusted && !self.has_left { self.found.clone() } else { Membership::default() }
    }

    /// This Nimbus's id, if it believes that `term` is its own.
    pub(super) fn master_in(&self, term: Term) -> Option<String> {
        let membership = self.membership();
        Some(membership.master.filter(|_| membership.term == Some(term))?.id)
    }
}

/// One Nimbus's part in the election.
pub(super) struct Campaign {
    namespace: Namespace,
    member: Member,
    owner: Option<OwnerReference>,
    standing: Arc<Mutex<Standing>>,
    wake: Wake,
    /// By Lease, its version and when that was first seen.
    seen: BTreeMap<String, (Option<String>, Instant)>,
    announced: Option<Instant>,
    /// The term in which it has taken the records over, and when its last renewal was sent.
    tenure: Option<(Term, Instant)>,
    /// So that terms rise even if someone deletes the Lease.
    latest: Term,
}

pub(super) fn is_held(namespace: &Namespace, id: &str, term: Term) -> Result<bool, Refusal> {
    let lease = namespace.call(namespace.api::<Lease>().get_opt(MASTER))?;
    Ok(lease.is_some_and(|lease| holder(&lease) == Some(id) && term_of(&lease) == term))
}

pub(super) fn selector() -> String {
    format!("{ROLE}={ELECTION}")
}

/// A standby's own Lease may be of a newer layout, as in an upgrade, so only this one is checked.
pub(super) fn master_of(leases: &[Lease]) -> Result<Option<&Lease>, Refusal> {
    let master = leases.iter().find(|lease| lease.name_any() == MASTER);
    master.map(|lease| layout::check("Lease", &lease.metadata).map(|()| lease)).transpose()
}

pub(super) fn member_of(lease: &Lease) -> Option<Member> {
    serde_json::from_str(lease.annotations().get(MEMBER)?).ok()
}

pub(super) fn holder(lease: &Lease) -> Option<&str> {
    lease.spec.as_ref()?.holder_identity.as_deref().filter(|id| !id.is_empty())
}

pub(super) fn term_of(lease: &Lease) -> Term {
    let transitions = lease.spec.as_ref().and_then(|spec| spec.lease_transitions);
    Term(transitions.unwrap_or(0).unsigned_abs().into())
}

impl Campaign {
    pub(super) fn new(
        namespace: Namespace,
        member: Member,
        owner: Option<OwnerReference>,
        standing: Arc<Mutex<Standing>>,
        wake: Wake,
    ) -> Self {
        let (seen, announced, tenure, latest) = Default::default();
        Self { namespace, member, owner, standing, wake, seen, announced, tenure, latest }
    }

    pub(super) fn make_round(&mut self) -> Result<(), Refusal> {
        let found = self.look();
        let mut standing = self.standing.lock();
        let before = standing.membership();
        let trouble = found.as_ref().err().filter(|why| !why.is_stale()).map(Refusal::to_string);
        if let Some(why) = trouble.as_ref().filter(|_| trouble != standing.trouble) {
            tracing::warn!("cannot take part in the election: {why}");
        }
        standing.trouble = trouble;
        let (membership, as_of) = found?;
        (standing.found, standing.trusted_until) = (membership, Some(as_of + TRUST));
        let has_changed = standing.membership() != before;
        drop(standing);
        if has_changed {
            (self.wake)();
        }
        Ok(())
    }

    /// Gives up the Lease and the membership, so that no other Nimbus waits for them to run out.
    pub(super) fn withdraw(&self) {
        let (namespace, leases) = (&self.namespace, self.namespace.api::<Lease>());
        if let Ok(mut lease) = namespace.call(leases.get(MASTER))
            && holder(&lease) == Some(&self.member.id)
        {
            lease.spec.get_or_insert_default().holder_identity = None;
            let _ = namespace.call(leases.replace(MASTER, &PostParams::default(), &lease));
        }
        let _ = namespace.call(leases.delete(&self.own_name(), &DeleteParams::default()));
    }

    /// The membership, and the time that it is known to have held at.
    fn look(&mut self) -> Result<(Membership, Instant), Refusal> {
        let began = Instant::now();
        if self.announced.is_none_or(|at| at.elapsed() >= RENEWAL) {
            self.announce()?;
            self.announced = Some(began);
        }
        let all = ListParams::default().labels(&selector());
        let leases = self.namespace.call(self.namespace.api::<Lease>().list(&all))?.items;
        self.note_versions(&leases);
        let (live, expired): (Vec<_>, Vec<_>) = leases.iter().partition(|l| self.is_live(l));

        let lease = master_of(&leases)?;
        self.latest = self.latest.max(lease.map(term_of).unwrap_or_default());
        let master = match lease.filter(|lease| self.is_live(lease)).and_then(holder) {
            Some(other) if other != self.member.id => {
                self.tenure = None;
                other.to_owned()
            }
            _ => {
                self.hold(lease)?;
                for lease in expired.iter().filter(|lease| lease.name_any() != MASTER) {
                    let _ = self.namespace.delete_unchanged::<Lease>(&lease.metadata);
                }
                self.member.id.clone()
            }
        };
        let members = live.into_iter().filter_map(member_of);
        // Another at this very address is the process that was in this pod before.
        let members =
            Vec::from_iter(members.filter(|m| *m == self.member || m.url != self.member.url));
        let master = members.iter().find(|member| member.id == master).cloned();
        let membership = Membership { term: self.tenure.map(|(term, _)| term), master, members };
        Ok((membership, self.tenure.map_or(began, |(_, renewed)| renewed)))
    }

    fn note_versions(&mut self, leases: &[Lease]) {
        let mut before = std::mem::take(&mut self.seen);
        for lease in leases {
            let (name, version) = (lease.name_any(), lease.resource_version());
            let unchanged = before.remove(&name).filter(|(seen, _)| *seen == version);
            self.seen.insert(name, unchanged.unwrap_or((version, Instant::now())));
        }
    }

    fn is_live(&self, lease: &Lease) -> bool {
        self.seen.get(&lease.name_any()).is_some_and(|(_, since)| since.elapsed() < DURATION)
    }

    /// Takes or renews the master's Lease, if it is still as `found`.
    fn hold(&mut self, found: Option<&Lease>) -> Result<(), Refusal> {
        let own = found.filter(|lease| holder(lease) == Some(&self.member.id)).map(term_of);
        let term = own.unwrap_or(Term(self.latest.0 + 1));
        self.tenure.take_if(|(held, _)| *held != term);
        if self.tenure.is_some_and(|(_, renewed)| renewed.elapsed() < RENEWAL) {
            return Ok(());
        }
        if self.tenure.is_none() {
            // A Nimbus that cannot take over must not keep the Lease from one that can.
            records::check_readable(&self.namespace)?;
        }
        let (sent, mut lease) = (Instant::now(), self.lease(MASTER));
        lease.metadata.resource_version = found.and_then(Lease::resource_version);
        lease.spec.get_or_insert_default().lease_transitions = i32::try_from(term.0).ok();
        let (leases, how) = (self.namespace.api(), PostParams::default());
        match found {
            Some(_) => self.namespace.call(leases.replace(MASTER, &how, &lease))?,
            None => self.namespace.call(leases.create(&how, &lease))?,
        };
        self.latest = self.latest.max(term);
        if self.tenure.is_none() {
            records::take_over(&self.namespace, term)?;
        }
        self.tenure = Some((term, sent));
        Ok(())
    }

    fn announce(&self) -> Result<(), Refusal> {
        let (name, member) = (self.own_name(), serde_json::json!(self.member).to_string());
        let mut lease = self.lease(&name);
        lease.annotations_mut().insert(MEMBER.to_owned(), member);
        lease.owner_references_mut().extend(self.owner.clone());
        let (leases, how) = (self.namespace.api::<Lease>(), PatchParams::apply("squall").force());
        self.namespace.call(leases.patch(&name, &how, &Patch::Apply(lease))).map(drop)
    }

    fn own_name(&self) -> String {
        format!("squall-nimbus-{}", self.member.id)
    }

    fn lease(&self, name: &str) -> Lease {
        let spec = LeaseSpec {
            holder_identity: Some(self.member.id.clone()),
            lease_duration_seconds: Some(DURATION.as_secs() as i32),
            renew_time: Some(MicroTime(Timestamp::now())),
            ..LeaseSpec::default()
        };
        Lease { metadata: layout::metadata(name, ELECTION), spec: Some(spec) }
    }
}
