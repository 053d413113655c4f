//! Runs a package just long enough to hear what its topology is.

use std::sync::Arc;
use std::time::{Duration, Instant};

use squall::internal::{Description, FromWorker, Outcome, Program, WorkerEvent, mask_text};

use super::process::Process;
use super::{Workshop, placeholders};
use crate::child;
use crate::package::Progress;

impl Workshop {
    /// Prepares the package with this checksum, and runs it until it has described its topology.
    pub fn describe(
        &self,
        checksum: &str,
        is_cancelled: &dyn Fn() -> bool,
    ) -> Result<Description, String> {
        let log = self.echo.clone().unwrap_or_else(|| Arc::new(|_| ()));
        let progress = Progress { log: log.clone(), doing: &|_| (), is_cancelled };
        let prepared = self.prepare(checksum, &progress)?;
        let program = &prepared.package.manifest.program;
        let mut process = Process::spawn(self.command(&prepared), log, || ())?;
        let (began, limit) = (Instant::now(), self.limits.start);
        let failure = loop {
            match (process.worker.poll(), program) {
                (
                    Some(WorkerEvent::Said(FromWorker::Described(description))),
                    Program::Yaml { .. },
                ) => {
                    return placeholders::restore(*description, &prepared.package.files());
                }
                (Some(WorkerEvent::Said(FromWorker::Described(description))), _) => {
                    return Ok(*description);
                }
                (Some(WorkerEvent::Said(FromWorker::Ended(Outcome::Failed(why)))), _) => {
                    return Err(mask_text(&why));
                }
                (Some(WorkerEvent::Exited(status)), Program::Executable { .. }) => {
                    break format!("{} before it called squall::run", child::ending(status));
                }
                (Some(WorkerEvent::Exited(_)), _) => break "cannot be loaded".to_owned(),
                _ if is_cancelled() => return Err("it is no longer wanted".to_owned()),
                (_, Program::Executable { .. }) if began.elapsed() > limit => {
                    break format!("did not call squall::run within {limit:?}");
                }
                _ if began.elapsed() > limit => break format!("was not loaded within {limit:?}"),
                _ => std::thread::sleep((began.elapsed() / 20).clamp(SOONEST, LATEST)),
            }
        };
        Err(format!("{} {failure}{}", program.path(), process.last_words()))
    }
}

const SOONEST: Duration = Duration::from_millis(2);
const LATEST: Duration = Duration::from_millis(50);
