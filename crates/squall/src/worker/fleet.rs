//! Running a topology in several processes on this machine, with no cluster.

use std::io;
use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant, SystemTime};

use super::process::{WorkerEvent, WorkerProcess};
use super::protocol::{Assignment, Description, FromWorker, Outcome, Peer, Secret, ToWorker};
use crate::config::{Config, Settings};
use crate::error::{Error, ErrorKind, Result};
use crate::local::signals::Interrupts;
use crate::log;
use crate::runtime::{Completion, Counts, Ending, Restarts};
use crate::time::Time;

const POLL: Duration = Duration::from_millis(10);
const MOST_WORKERS: usize = 256;

/// How long a worker may go on after the topology has ended, for what its program does next.
const EXIT_TIME: Duration = Duration::from_secs(60);

/// Starts a program as each of a topology's workers, and restarts those that die.
///
/// As in any local run, a task that cannot start, keeps dying or gives a fatal failure ends it all.
pub struct Fleet {
    command: Command,
    /// What all workers are told, apart from who they are.
    assignment: Assignment,
    members: Vec<Member>,
    began: Instant,
    /// The topology's, once it has been described.
    settings: Settings,
    /// The counts of processes that have ended.
    past: Counts,
    drain: Option<ToWorker>,
    ending: Option<(Ending, Instant)>,
}

#[derive(Default)]
struct Member {
    process: Option<WorkerProcess>,
    assigned: bool,
    counts: Counts,
    outcome: Option<Outcome>,
    restarts: Restarts,
    /// When to start it, if it is to be started.
    start_at: Option<Time>,
}

impl Fleet {
    /// `config` overrides the program's own. Nothing starts before [`wait`](Self::wait).
    pub fn new(command: Command, workers: usize, config: Config) -> Result<Self> {
        if !(1..=MOST_WORKERS).contains(&workers) {
            let message = format!("the number of workers must be from 1 to {MOST_WORKERS}");
            return Err(Error::new(ErrorKind::InvalidTopology, message));
        }
        let assignment = Assignment {
            config,
            peers: vec![Peer::default(); workers],
            listen: "127.0.0.1:0".to_owned(),
            secret: Secret::random().map_err(|error| system("cannot make a secret", &error))?,
            active: true,
            ..Assignment::default()
        };
        let member = |_| Member { start_at: Some(Time::START), ..Member::default() };
        Ok(Self {
            command,
            assignment,
            members: (0..workers).map(member).collect(),
            began: Instant::now(),
            settings: Settings::parse(&Config::new(), &mut Vec::new()),
            past: Counts::default(),
            drain: None,
            ending: None,
        })
    }

    /// Runs until the topology ends. It is drained after `limit`, or at Ctrl-C or `SIGTERM`; a second
    /// signal cuts that short. `progress` is shown the totals now and then.
    pub fn wait(
        mut self,
        limit: Option<Duration>,
        mut progress: impl FnMut(Counts),
    ) -> Result<Completion> {
        let mut interrupts = Interrupts::catch()?;
        loop {
            let is_draining = self.drain.is_some();
            if interrupts.take() {
                if !is_draining {
                    log::info(&self.assignment.name, "draining; interrupt again to stop at once");
                }
                self.drain(is_draining.then_some(0));
            } else if !is_draining && limit.is_some_and(|limit| self.began.elapsed() >= limit) {
                self.drain(None);
            }
            for worker in 0..self.members.len() {
                self.tend(worker).inspect_err(|_| self.dismiss())?;
            }
            let counts = self.members.iter().map(|member| member.counts).chain([self.past]).sum();
            let is_gone = |member: &Member| member.process.is_none() && member.start_at.is_none();
            if self.members.iter().all(is_gone)
                || self.ending.is_some_and(|(_, at)| at.elapsed() > EXIT_TIME)
            {
                let ending = self.ending.map_or(Ending::CutShort, |(ending, _)| ending);
                return Ok(Completion::new(ending, counts, self.began.elapsed(), Vec::new()));
            }
            progress(counts);
            std::thread::sleep(POLL);
        }
    }

    fn drain(&mut self, wait_ms: Option<u64>) {
        let order = self.drain.insert(ToWorker::Drain { wait_ms });
        let assigned = self.members.iter_mut().filter(|member| member.assigned);
        assigned.filter_map(|member| member.process.as_mut()).for_each(|worker| worker.send(order));
    }

    /// Gives the workers a moment to clean up before they are killed.
    fn dismiss(&mut self) {
        let deadline = Instant::now() + Duration::from_secs(3);
        let mut workers: Vec<_> =
            self.members.iter_mut().filter_map(|m| m.process.take()).collect();
        workers.iter_mut().for_each(WorkerProcess::hang_up);
        while !workers.is_empty() && Instant::now() < deadline {
            workers.retain_mut(|worker| matches!(worker.child().try_wait(), Ok(None)));
            std::thread::sleep(POLL);
        }
    }

    fn tend(&mut self, worker: usize) -> Result<()> {
        let (member, now) = (&mut self.members[worker], Time::START + self.began.elapsed());
        if member.start_at.take_if(|at| *at <= now).is_some() && self.ending.is_none() {
            let spawned = WorkerProcess::spawn(&mut self.command);
            let cannot = || format!("cannot start {}", self.command.get_program().display());
            member.process = Some(spawned.map_err(|error| system(&cannot(), &error))?);
        }
        while let Some(event) = self.members[worker].process.as_mut().and_then(WorkerProcess::poll)
        {
            match event {
                WorkerEvent::Said(FromWorker::Described(description)) => {
                    self.adopt(&description);
                    self.members[worker].assigned = true;
                    self.assign(worker);
                }
                WorkerEvent::Said(FromWorker::Listening(port)) => {
                    self.assignment.peers[worker].address = Some(format!("127.0.0.1:{port}"));
                    (0..self.members.len()).for_each(|other| self.assign(other));
                }
                WorkerEvent::Said(FromWorker::Report(report)) => {
                    self.members[worker].counts = report.counts;
                }
                WorkerEvent::Said(FromWorker::Ended(outcome)) => {
                    self.on_outcome(worker, outcome)?
                }
                WorkerEvent::Exited(status) => self.on_exit(worker, status, now)?,
            }
        }
        Ok(())
    }

    /// The first description is the one that all must match.
    fn adopt(&mut self, description: &Description) {
        if self.assignment.shape.is_none() {
            let since_1970 = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
            self.assignment.name.clone_from(&description.name);
            self.assignment.id = format!("{}-1-{}", description.name, since_1970.as_secs());
            self.assignment.shape = Some(description.shape.clone());
            let config = description.config.overridden_by(&self.assignment.config);
            self.settings = Settings::parse(&config, &mut Vec::new());
        }
    }

    fn assign(&mut self, worker: usize) {
        let member = &mut self.members[worker];
        if let Some(process) = member.process.as_mut().filter(|_| member.assigned) {
            process.send(&ToWorker::Assign(Box::new(Assignment {
                worker,
                ..self.assignment.clone()
            })));
            self.drain.iter().for_each(|order| process.send(order));
        }
    }

    fn on_outcome(&mut self, worker: usize, outcome: Outcome) -> Result<()> {
        let ending = match self.members[worker].outcome.insert(outcome) {
            Outcome::Failed(why) => return Err(Error::new(ErrorKind::TaskFailed, why.clone())),
            Outcome::Left => return Ok(()),
            Outcome::Completed => Ending::Completed,
            Outcome::Drained => Ending::Drained,
            Outcome::CutShort => Ending::CutShort,
        };
        // A worker ends well only when all have, so it speaks for any that are still catching up.
        if self.ending.is_none_or(|(known, _)| known == Ending::CutShort) {
            self.ending = Some((ending, Instant::now()));
        }
        if self.drain.is_none() {
            self.drain(None);
        }
        Ok(())
    }

    fn on_exit(&mut self, worker: usize, status: ExitStatus, now: Time) -> Result<()> {
        let member = &mut self.members[worker];
        let (outcome, assigned) = (member.outcome.take(), std::mem::take(&mut member.assigned));
        self.past = [self.past, std::mem::take(&mut member.counts)].into_iter().sum();
        (member.process, self.assignment.peers[worker].address) = (None, None);
        let program = self.command.get_program().display();
        let fail = |why: String| Err(Error::new(ErrorKind::TaskFailed, why));
        match outcome {
            Some(Outcome::Left) | None if self.drain.is_some() => return Ok(()),
            None if !assigned && (status.code().is_some() || self.assignment.shape.is_none()) => {
                return fail(format!("{program} ended ({status}) without calling squall::run"));
            }
            Some(Outcome::Left) | None => {}
            Some(_) if status.success() => return Ok(()),
            Some(_) => {
                return fail(format!("{program} failed ({status}) after its topology ended"));
            }
        }
        let restarts = self.settings.max_restarts;
        member.start_at = member.restarts.after_death(now, restarts, outcome.is_some());
        if member.start_at.is_none() {
            return fail(format!("worker {worker} died ({status}) after {restarts} restarts"));
        }
        log::warn(
            &self.assignment.name,
            format_args!("worker {worker} ended ({status}); restarting it"),
        );
        // Under checkpoints it shows as a rollback, and loses nothing.
        self.past.restarts += u64::from(!self.settings.checkpoints);
        Ok(())
    }
}

fn system(what: &str, error: &io::Error) -> Error {
    Error::new(ErrorKind::System, format!("{what}: {error}"))
}
