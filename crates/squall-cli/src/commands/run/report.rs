//! The summary of a run, and whether it was clean.

use std::fmt;
use std::process::ExitCode;

use squall::{Completion, Counts, DEAD_LETTER_STREAM, Ending, StormTopology};

use super::wait::Cause;

use crate::exit_codes::{INCOMPLETE, INTERRUPTED};

type Column = (&'static str, fn(&Counts) -> u64);

/// The first two are always shown, and the others where they are not all zero.
pub const COLUMNS: [Column; 10] = [
    ("executed", |counts| counts.executed),
    ("emitted", |counts| counts.emitted),
    ("acked", |counts| counts.acked),
    ("failed", |counts| counts.failed),
    ("retries", |counts| counts.retries),
    ("dead letters", |counts| counts.dead_letters),
    ("late", |counts| counts.late),
    ("lost", |counts| counts.lost),
    ("errors", |counts| counts.errors),
    ("restarts", |counts| counts.restarts),
];

pub struct Report {
    name: String,
    completion: Completion,
    cause: Cause,
    rows: Vec<(String, Counts)>,
    /// Each way in which records went missing.
    losses: Vec<String>,
}

impl Report {
    pub fn new(
        name: &str,
        spec: &StormTopology,
        counts_of: impl Fn(&str) -> Counts,
        completion: Completion,
        cause: Cause,
    ) -> Self {
        let ids = spec.spouts().keys().chain(spec.bolts().keys());
        let rows = Vec::from_iter(ids.map(|id| (id.clone(), counts_of(id))));
        let mut losses =
            Vec::from_iter(rows.iter().flat_map(|(id, counts)| losses(spec, id, counts)));
        if completion.ending() == Ending::CutShort {
            losses.push(
                "the drain was cut short, so tuples that were under way were dropped".to_owned(),
            );
        }
        Self { name: name.to_owned(), completion, cause, rows, losses }
    }

    /// Only a sink whose reader has left, as `head` does, stops a run from within.
    pub fn has_lost_its_reader(&self) -> bool {
        self.cause == Cause::EndOfInput && self.completion.ending() != Ending::Completed
    }

    pub fn is_clean(&self) -> bool {
        self.losses.is_empty()
    }

    pub fn exit_code(&self) -> ExitCode {
        match self.cause {
            _ if !self.is_clean() => INCOMPLETE.into(),
            Cause::Interrupted => INTERRUPTED.into(),
            _ => ExitCode::SUCCESS,
        }
    }
}

/// Built-in windows make dead letters of late tuples, so those need no rule of their own.
pub fn losses(
    spec: &StormTopology,
    id: &str,
    counts: &Counts,
) -> impl Iterator<Item = String> + use<> {
    let (stream, Counts { dead_letters, lost, .. }) = ((id, DEAD_LETTER_STREAM).into(), *counts);
    let mut inputs = spec.components().flat_map(|(_, common)| common.inputs());
    let unheard = (dead_letters > 0 && !inputs.any(|(taken, _)| *taken == stream)).then(|| {
        format!(
            "no bolt took the dead letters of {id:?} ({dead_letters}); to keep them, add one with \
             \"from: {{component: {id}, stream: {DEAD_LETTER_STREAM}}}\""
        )
    });
    let lost =
        (lost > 0).then(|| format!("{id:?} failed tuples that no spout was tracking ({lost})"));
    unheard.into_iter().chain(lost)
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ended = match self.cause {
            Cause::EndOfInput => "completed in",
            Cause::TimeLimit | Cause::Terminated => "stopped after",
            Cause::Interrupted => "was interrupted after",
        };
        let totals = self.completion.counts();
        write!(f, "{} {ended} {:.2?}", self.name, self.completion.elapsed())?;
        if totals.checkpoints + totals.rollbacks > 0 {
            write!(f, " (checkpoints: {}, rollbacks: {})", totals.checkpoints, totals.rollbacks)?;
        }

        let columns = COLUMNS.iter().enumerate().filter(|(at, (_, of))| *at < 2 || of(&totals) > 0);
        let columns =
            Vec::from_iter(columns.map(|(_, (title, of))| {
                (title, of, title.len().max(of(&totals).to_string().len()))
            }));
        let id_width =
            self.rows.iter().map(|(id, _)| id.chars().count()).max().unwrap_or(0).min(60);
        write!(f, "\n  {:id_width$}", "")?;
        columns.iter().try_for_each(|(title, _, width)| write!(f, "  {title:>width$}"))?;
        for (id, counts) in &self.rows {
            write!(f, "\n  {id:id_width$}")?;
            columns.iter().try_for_each(|(_, of, width)| write!(f, "  {:>width$}", of(counts)))?;
        }

        if totals.failed > 0 && totals.retries == 0 {
            write!(
                f,
                "\nwarning: a failed tuple comes again only if its spout replays it; \"retries\" makes the engine do so"
            )?;
        }
        if totals.restarts > 0 && totals.checkpoints == 0 {
            write!(f, "\nwarning: a task that was restarted lost what it had in memory")?;
        }
        self.losses.iter().try_for_each(|loss| write!(f, "\nerror: {loss}"))
    }
}
