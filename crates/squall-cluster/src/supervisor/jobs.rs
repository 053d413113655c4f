//! Does each of Nimbus's jobs once, on a thread of its own.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::JoinHandle;
use std::time::Duration;

use squall::internal::ErrorCode;

use super::{NimbusLink, Workshop, spawn};
use crate::protocol::{Job, JobOutcome, JobResult, Task};

/// At once, of each kind. Others wait their turn.
const MOST_DESCRIPTIONS: usize = 8;
const MOST_OTHERS: usize = 32;
const RETRY_PAUSE: Duration = Duration::from_millis(250);

pub(super) struct Jobs {
    workshop: Arc<Workshop>,
    link: Arc<dyn NimbusLink>,
    /// By id, for as long as they are ordered.
    started: BTreeMap<String, Started>,
}

struct Started {
    describes: bool,
    cancel: Arc<AtomicBool>,
    thread: JoinHandle<()>,
}

impl Jobs {
    pub(super) fn new(workshop: Arc<Workshop>, link: Arc<dyn NimbusLink>) -> Self {
        Self { workshop, link, started: BTreeMap::new() }
    }

    /// Starts those that are new, and cancels any other. An answer changes the orders, so one that
    /// had to wait is offered again.
    pub(super) fn want(&mut self, jobs: &[Job]) {
        self.started.retain(|id, _| jobs.iter().any(|job| job.id == *id));
        for job in jobs {
            let describes = matches!(job.task, Task::Describe { .. });
            let alike = self
                .started
                .values()
                .filter(|s| s.describes == describes && !s.thread.is_finished());
            let most = if describes { MOST_DESCRIPTIONS } else { MOST_OTHERS };
            if self.started.contains_key(&job.id) || alike.count() >= most {
                continue;
            }
            let cancel = Arc::<AtomicBool>::default();
            let (own, flag, workshop, link) =
                (job.clone(), cancel.clone(), self.workshop.clone(), self.link.clone());
            match spawn("squall-job", move || run(own, &workshop, &*link, &|| flag.load(Relaxed))) {
                Ok(thread) => {
                    drop(self.started.insert(job.id.clone(), Started { describes, cancel, thread }))
                }
                Err(error) => tracing::warn!("{error}"),
            }
        }
    }
}

impl Drop for Started {
    fn drop(&mut self) {
        self.cancel.store(true, Relaxed);
    }
}

fn run(job: Job, workshop: &Workshop, link: &dyn NimbusLink, is_cancelled: &dyn Fn() -> bool) {
    let outcome = match &job.task {
        Task::Describe { package } => workshop
            .describe(package, is_cancelled)
            .map(|found| JobOutcome::Described(Box::new(found))),
        Task::ReadLog { worker, lines, cursor } => {
            workshop.read_log(worker, *lines, cursor.as_deref()).map(JobOutcome::Log)
        }
        Task::Unknown => Err("this supervisor is older than Nimbus, and cannot do that".to_owned()),
    };
    let mut result = JobResult { job: job.id, outcome: outcome.unwrap_or_else(JobOutcome::Failed) };
    while !is_cancelled() {
        match link.answer(&result) {
            Ok(()) => return,
            Err(error) if matches!(error.code, ErrorCode::TooLarge | ErrorCode::BadRequest) => {
                result.outcome =
                    JobOutcome::Failed(format!("Nimbus refused the supervisor's answer: {error}"));
            }
            Err(_) => {}
        }
        std::thread::sleep(RETRY_PAUSE);
    }
}
