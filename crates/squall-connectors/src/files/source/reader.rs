//! The thread that reads one task's files, once through or for ever.

use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::catalog::{Catalog, Known, Place};
use super::content::{Content, Likeness, REWRITTEN};
use super::events::{Event, Outbox, Stop};
use super::mark::{Mark, Share};
use super::spout::Files;
use crate::files::records::{Flow, ReadError, Records, Shape};

const POLL: Duration = Duration::from_millis(100);
const LONGEST_WAIT: Duration = Duration::from_secs(5);
/// A file that was rotated away, or is gzip, is taken to be complete once it is this quiet.
const QUIET: Duration = Duration::from_secs(5);
/// Further files are opened only while they have something to read.
const MOST_OPEN: usize = 128;

pub(super) struct Reader<'a> {
    files: &'a Files,
    shape: &'a Arc<Shape>,
    outbox: &'a Outbox,
    share: Share,
}

enum Interruption {
    Stop(Stop),
    Read(ReadError),
}

impl From<Stop> for Interruption {
    fn from(stop: Stop) -> Self {
        Self::Stop(stop)
    }
}

impl From<io::Error> for Interruption {
    fn from(error: io::Error) -> Self {
        Self::Read(ReadError::Io(error))
    }
}

impl<'a> Reader<'a> {
    pub(super) fn new(
        files: &'a Files,
        shape: &'a Arc<Shape>,
        outbox: &'a Outbox,
        share: Share,
    ) -> Self {
        Self { files, shape, outbox, share }
    }

    /// `marks` are those of all tasks.
    pub(super) fn run(&self, mut marks: Vec<Mark>) -> Result<(), Stop> {
        if self.files.follow {
            marks.retain(|mark| self.share.has(mark));
            self.follow(Catalog::new(marks, self.share))
        } else {
            self.read_once(Catalog::new(marks, self.share))
        }
    }

    fn read_once(&self, mut catalog: Catalog) -> Result<(), Stop> {
        let listing = self.files.list();
        if let Some(problem) = listing.problems.into_iter().chain(listing.unmatched).next() {
            return Err(Stop::Failed(problem));
        }
        catalog.reconcile(&listing.files).map_err(Stop::Failed)?;
        for mut known in catalog.files.into_iter().filter(|known| self.share.has(&known.mark)) {
            if known.place == Place::Lost {
                self.outbox.send(Event::Forgotten(known.mark.key))?;
                continue;
            }
            let mut wait = POLL;
            while let Err(interruption) = self.read(&mut known, true) {
                match interruption {
                    Interruption::Stop(stop) => return Err(stop),
                    Interruption::Read(error) if may_pass(&error) => {
                        self.outbox.send(Event::Trouble(describe(error, &known)))?;
                    }
                    Interruption::Read(error) => return Err(Stop::Failed(describe(error, &known))),
                }
                known.open = None;
                self.outbox.sleep(wait)?;
                wait = LONGEST_WAIT.min(2 * wait);
            }
        }
        Ok(())
    }

    fn follow(&self, mut catalog: Catalog) -> Result<(), Stop> {
        // A rotation leaves a path missing for a moment, which is not worth a report.
        const PATIENCE: Duration = Duration::from_secs(1);
        let (mut report_at, mut report_wait) = (Instant::now() + PATIENCE, PATIENCE);
        loop {
            let started = Instant::now();
            let listing = self.files.list();
            let mut problems = listing.problems;
            let reconciled = catalog.reconcile(&listing.files).map_err(|why| problems.push(why));
            let scan = started.elapsed();
            if reconciled.is_ok() {
                self.read_all(&mut catalog, &mut problems)?;
                // With nothing there, the disk may be away, and its files may come back.
                self.forget_old(&mut catalog, !listing.files.is_empty())?;
            }
            if problems.is_empty() {
                (report_at, report_wait) = (Instant::now() + PATIENCE, PATIENCE);
            } else if Instant::now() >= report_at {
                self.outbox.send(Event::Trouble(problems.swap_remove(0)))?;
                report_wait = Duration::from_secs(60).min(2 * report_wait);
                report_at = Instant::now() + report_wait;
            }
            let usual = if report_wait > PATIENCE { report_wait / 8 } else { POLL };
            // A wide glob is scanned less often, to keep to a tenth of a core.
            let pause = usual.max(10 * scan).min(LONGEST_WAIT);
            self.outbox.sleep(pause.saturating_sub(started.elapsed()))?;
        }
    }

    fn read_all(&self, catalog: &mut Catalog, problems: &mut Vec<String>) -> Result<(), Stop> {
        let mut open = 0;
        for known in catalog.files.iter_mut().filter(|known| known.place != Place::Lost) {
            let is_quiet = known.changed_at.elapsed() >= QUIET;
            match self.read(known, known.place == Place::Aside && is_quiet) {
                Ok(()) => open += usize::from(known.open.is_some()),
                Err(Interruption::Stop(stop)) => return Err(stop),
                Err(Interruption::Read(error)) => {
                    known.open = None;
                    match &error {
                        ReadError::Io(error) if error.kind() == REWRITTEN => known.stamp = None,
                        ReadError::Io(error)
                            if error.kind() == ErrorKind::UnexpectedEof && !is_quiet => {}
                        ReadError::Io(io) if io.raw_os_error().is_some() => {
                            problems.push(describe(error, known))
                        }
                        _ => {
                            known.read_at = known.stamp;
                            self.outbox.send(Event::Trouble(describe(error, known)))?;
                        }
                    }
                }
            }
            if open > MOST_OPEN && known.place == Place::Matched && known.open.take().is_some() {
                open -= 1;
            }
        }
        Ok(())
    }

    fn forget_old(&self, catalog: &mut Catalog, lost_too: bool) -> Result<(), Stop> {
        let is_old = |known: &mut Known| {
            let is_done = match known.place {
                Place::Matched => false,
                Place::Aside => known.open.is_none() && known.read_at == known.stamp,
                Place::Lost => lost_too,
            };
            is_done && known.changed_at.elapsed() >= 2 * QUIET
        };
        let mut old = catalog.files.extract_if(.., is_old);
        old.try_for_each(|known| self.outbox.send(Event::Forgotten(known.mark.key)))
    }

    /// Sends what a file has gained. If it `is_complete`, so is a last line without a line end.
    fn read(&self, known: &mut Known, is_complete: bool) -> Result<(), Interruption> {
        if std::mem::take(&mut known.moved) {
            self.outbox.send(Event::Moved(Arc::new(known.mark.clone())))?;
        }
        let records = match &mut known.open {
            Some(records) => records,
            None if known.stamp.is_none()
                || [known.read_at, known.mark.finished].contains(&known.stamp) =>
            {
                known.read_at = known.stamp;
                return Ok(());
            }
            None => known.open.insert(self.open(&known.mark)?),
        };
        let (content, mark) = (records.input(), &mut known.mark);
        let (_, stamp) = content.identity()?;
        content.growing = !is_complete && !content.is_gzip();
        let flow = loop {
            let (read, flow) = records.read().map_err(Interruption::Read)?;
            if let Some(last) = read.last() {
                (mark.position, mark.seen) = (last.after, records.input().seen());
                (mark.layout, mark.finished) = (records.layout(), None);
                self.outbox.send(Event::Records(read, Some(Arc::new(mark.clone()))))?;
            }
            // One busy file must not keep the others waiting.
            if flow != Flow::More || !is_complete && records.input().is_past(stamp.bytes) {
                break flow;
            }
        };
        known.read_at = Some(stamp);
        if flow == Flow::Ended {
            (known.open, mark.finished) = (None, Some(stamp));
            self.outbox.send(Event::Moved(Arc::new(mark.clone())))?;
        }
        Ok(())
    }

    fn open(&self, mark: &Mark) -> io::Result<Records<Content>> {
        let mut content = Content::open(&mark.path)?;
        let is_another = self.files.follow && content.identity()?.0 != mark.file;
        if is_another || content.compare(&mark.seen)? != Likeness::Same {
            return Err(REWRITTEN.into());
        }
        let content = content.at(mark.position.offset)?;
        Ok(Records::new(content, &mark.path, self.shape, mark.position, mark.layout.clone()))
    }
}

/// Whether the system gave the error, for a reason that need not last.
fn may_pass(error: &ReadError) -> bool {
    matches!(error, ReadError::Io(error) if error.raw_os_error().is_some() && error.kind() != ErrorKind::PermissionDenied)
}

fn describe(error: ReadError, known: &Known) -> String {
    let (path, line) = (&known.mark.path, known.mark.position.line_number());
    match error {
        ReadError::Refused(why) => why,
        ReadError::Io(error) if error.raw_os_error().is_some() => {
            format!("cannot read {path}: {error}")
        }
        ReadError::Io(error) if error.kind() == REWRITTEN => {
            format!(
                "{path} was rewritten after line {line} was read; to go on through that, set follow"
            )
        }
        ReadError::Io(error) => {
            format!("{path}: its gzip data is damaged or cut off after line {line}: {error}")
        }
    }
}
