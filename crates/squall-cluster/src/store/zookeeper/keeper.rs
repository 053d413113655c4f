//! Keeps a session and a node in the election, and makes new ones when they are lost.
//!
//! What it learns holds for a lease that is shorter than the session. So a master that is cut off or
//! frozen stops calling itself one before ZooKeeper can choose another, and one whose server merely
//! restarts stays in charge.

use std::convert::Infallible;
use std::sync::mpsc::SyncSender;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::time::{sleep, timeout};
use zookeeper_client::{Client, CreateMode, Error, OneshotWatcher};

use super::election::{self, Candidate};
use super::ensemble::is_interruption;
use super::{CALL_TIMEOUT, Ensemble, layout};
use crate::Wake;
use crate::store::{Member, Membership, StoreError, Term};

const REJOIN_PAUSE: Duration = Duration::from_secs(1);
const LAPSE_CHECK: Duration = Duration::from_millis(250);

/// A connection, and the path of its node in the election.
#[derive(Clone)]
pub(super) struct Session {
    pub(super) client: Client,
    pub(super) node: String,
}

/// What the keeper knows, for the store's callers.
pub(super) struct Shared {
    pub(super) ensemble: Ensemble,
    wake: OnceLock<Wake>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    lease: Option<Lease>,
    /// Why the last session ended, or could not begin.
    loss: Option<StoreError>,
    /// The membership that Nimbus was last woken for.
    announced: Membership,
    has_left: bool,
}

struct Lease {
    session: Session,
    membership: Membership,
    until: Instant,
}

/// Why a session ended.
enum Loss {
    ZooKeeper(Error),
    OtherFormat,
    NodeRemoved,
}

impl From<Error> for Loss {
    fn from(error: Error) -> Self {
        Self::ZooKeeper(error)
    }
}

impl State {
    fn lease(&self, now: Instant) -> Option<&Lease> {
        self.lease.as_ref().filter(|lease| now < lease.until)
    }

    fn membership(&self, now: Instant) -> Membership {
        self.lease(now).map(|lease| lease.membership.clone()).unwrap_or_default()
    }
}

impl Shared {
    pub(super) fn new(ensemble: Ensemble) -> Self {
        Self { ensemble, wake: OnceLock::new(), state: Mutex::default() }
    }

    pub(super) fn wake_with(&self, wake: Wake) {
        let _ = self.wake.set(wake);
    }

    pub(super) fn membership(&self, now: Instant) -> Membership {
        self.state.lock().membership(now)
    }

    pub(super) fn trouble(&self) -> Option<String> {
        let state = self.state.lock();
        state.lease(Instant::now()).is_none().then(|| self.absence(&state).to_string())
    }

    pub(super) fn session(&self) -> Result<Session, StoreError> {
        let state = self.state.lock();
        state.lease.as_ref().map(|lease| lease.session.clone()).ok_or_else(|| self.absence(&state))
    }

    /// The session that won `term`. Whether it still holds is for ZooKeeper to say.
    pub(super) fn session_of(&self, term: Term) -> Option<Session> {
        let state = self.state.lock();
        let lease = state.lease.as_ref().filter(|lease| lease.membership.term == Some(term))?;
        Some(lease.session.clone())
    }

    /// Takes no more news, and gives the last session.
    pub(super) fn close(&self) -> Option<Session> {
        let mut state = self.state.lock();
        state.has_left = true;
        state.loss = Some(StoreError::Unavailable("this Nimbus has left the cluster".to_owned()));
        state.lease.take().map(|lease| lease.session)
    }

    fn absence(&self, state: &State) -> StoreError {
        state.loss.clone().unwrap_or_else(|| self.ensemble.failed(&Error::Timeout))
    }

    /// Changes the state, and wakes Nimbus if that or the time has changed the membership.
    fn update(&self, change: impl FnOnce(&mut State)) {
        let mut state = self.state.lock();
        if state.has_left {
            return;
        }
        change(&mut state);
        let membership = state.membership(Instant::now());
        let is_news = membership != state.announced;
        if is_news && membership.members.is_empty() && state.lease.is_some() {
            tracing::warn!("{}; workers keep running", self.absence(&state));
        }
        state.announced = membership;
        drop(state);
        if let Some(wake) = self.wake.get().filter(|_| is_news) {
            wake();
        }
    }
}

/// Runs until it is aborted. `first_try` hears once Nimbus has joined, or has failed to; it gets an
/// error only for what waiting cannot mend.
pub(super) async fn keep(
    shared: Arc<Shared>,
    member: Member,
    first_try: SyncSender<Result<(), StoreError>>,
) {
    let (ensemble, mut first_try) = (&shared.ensemble, Some(first_try));
    let mut tell = move |outcome| first_try.take().is_some_and(|to| to.try_send(outcome).is_ok());
    let rejoin = async {
        loop {
            let Err(loss) = stay(&shared, &member, || _ = tell(Ok(()))).await;
            let error = explain(ensemble, &loss);
            let is_refusal = matches!(
                loss,
                Loss::OtherFormat | Loss::ZooKeeper(Error::NoAuth | Error::AuthFailed)
            );
            if tell(if is_refusal { Err(error.clone()) } else { Ok(()) }) && is_refusal {
                return;
            }
            shared.update(|state| {
                if state.loss.as_ref() != Some(&error) {
                    tracing::warn!("{error}; trying again, and workers keep running");
                }
                (state.lease, state.loss) = (None, Some(error));
            });
            sleep(REJOIN_PAUSE).await;
        }
    };
    let notice_lapses = async {
        loop {
            sleep(LAPSE_CHECK).await;
            shared.update(|_| {});
        }
    };
    tokio::select! { () = rejoin => {}, () = notice_lapses => {} }
}

fn explain(ensemble: &Ensemble, loss: &Loss) -> StoreError {
    match loss {
        Loss::ZooKeeper(error) => ensemble.failed(error),
        Loss::NodeRemoved => StoreError::Unavailable(format!(
            "this Nimbus's node in {} was removed",
            ensemble.nimbuses()
        )),
        Loss::OtherFormat => StoreError::Unavailable(format!(
            "{} in ZooKeeper is a newer Squall's, or another program's; upgrade, or choose another root",
            ensemble.records()
        )),
    }
}

/// One session, from its beginning to its end.
async fn stay(
    shared: &Shared,
    member: &Member,
    mut joined: impl FnMut(),
) -> Result<Infallible, Loss> {
    let ensemble = &shared.ensemble;
    let client = ensemble.connect().await?;
    let session = timeout(CALL_TIMEOUT, stand(ensemble, client, member)).await;
    let session = session.unwrap_or(Err(Error::Timeout.into()))?;
    // The server may have granted another timeout than was asked for.
    let granted = session.client.session_timeout();
    tracing::info!("joined {} in ZooKeeper, with a session of {granted:?}", ensemble.root);
    loop {
        let asked = Instant::now();
        let (candidates, watcher) = match look(ensemble, &session.client).await {
            Ok(found) => found,
            Err(error) if is_interruption(&error) => continue,
            Err(error) => return Err(error.into()),
        };
        let membership = election::decide(candidates, &session.node).ok_or(Loss::NodeRemoved)?;
        let lease = Lease { session: session.clone(), membership, until: asked + granted * 2 / 3 };
        shared.update(|state| (state.lease, state.loss) = (Some(lease), None));
        joined();
        let _ = timeout(granted / 10, watcher.changed()).await;
    }
}

async fn stand(ensemble: &Ensemble, client: Client, member: &Member) -> Result<Session, Loss> {
    if !layout::prepare(ensemble, &client).await? {
        return Err(Loss::OtherFormat);
    }
    // An ensemble that comes back revives the sessions that it had, and all would wait for ours.
    let (nimbuses, prefix) = (ensemble.nimbuses(), format!("{}-", member.id));
    for name in client.list_children(&nimbuses).await? {
        if name.starts_with(&prefix) {
            match client.delete(&format!("{nimbuses}/{name}"), None).await {
                Ok(()) | Err(Error::NoNode) => {}
                Err(error) => return Err(error.into()),
            }
        }
    }
    let node = format!("{nimbuses}/{prefix}{:x}", client.session_id().0);
    let data = serde_json::to_vec(member).expect("a member is strings and numbers");
    client.create(&node, &data, &CreateMode::Ephemeral.with_acls(ensemble.acls())).await?;
    Ok(Session { client, node })
}

async fn look(
    ensemble: &Ensemble,
    client: &Client,
) -> Result<(Vec<Candidate>, OneshotWatcher), Error> {
    let nimbuses = ensemble.nimbuses();
    // Only the leader ends sessions, and a server that has lost it answers reads for a while.
    client.sync(&nimbuses).await?;
    let (names, watcher) = client.list_and_watch_children(&nimbuses).await?;
    let mut candidates = Vec::new();
    for name in names {
        let path = format!("{nimbuses}/{name}");
        match client.get_data(&path).await {
            Ok((data, stat)) if stat.ephemeral_owner != 0 => {
                candidates.push(Candidate { path, created: stat.czxid.unsigned_abs(), data });
            }
            // One that no session owns would stay first for ever.
            Ok(_) | Err(Error::NoNode) => {}
            Err(error) => return Err(error),
        }
    }
    Ok((candidates, watcher))
}
