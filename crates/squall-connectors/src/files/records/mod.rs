//! Bytes to records.
//!
//! A record that cannot be decoded is given with the reason, and reading goes on. Only what spoils
//! a whole source, such as a missing column, is an error.

mod cells;
mod csv;
mod header;
mod json_lines;
mod shape;

use std::io::{self, ErrorKind, Read};
use std::sync::Arc;

use squall::Value;

use self::csv::Csv;
pub(super) use self::header::Layout;
pub(super) use self::shape::{Shape, ShapeSettings};
use super::FileFormat;
use crate::text::{BlockReader, Fault, Position, Problem};

pub(super) struct Record {
    /// The values to emit, or for a dead letter what was read.
    pub(super) values: Vec<Value>,
    /// Why it is a dead letter, and where it is.
    pub(super) fault: Option<String>,
    /// Reading from here gives the records that follow.
    pub(super) after: Position,
}

/// How far a call of [`Records::read`] got.
#[derive(PartialEq)]
pub(super) enum Flow {
    More,
    /// The input has nothing for now.
    Paused,
    Ended,
}

pub(super) enum ReadError {
    /// Another try may go better.
    Io(io::Error),
    /// The content is at fault. The message names the source.
    Refused(String),
}

/// The records of one source.
pub(super) struct Records<R> {
    blocks: BlockReader<R>,
    /// The lines that an earlier reader has dealt with.
    skipped: u64,
    is_at_start: bool,
    csv: Csv,
    out: Output,
}

/// Gathers records, and gives each its place in the source.
struct Output {
    shape: Arc<Shape>,
    source: String,
    records: Vec<Record>,
}

impl<R: Read> Records<R> {
    /// `input` gives the bytes from `from.offset` on. `layout` is what was found before `from`.
    pub(super) fn new(
        input: R,
        source: &str,
        shape: &Arc<Shape>,
        from: Position,
        layout: Option<Arc<Layout>>,
    ) -> Self {
        Self {
            blocks: BlockReader::exact(input, from, shape.encoding),
            skipped: from.line_number(),
            is_at_start: from.line_number() == 0,
            csv: Csv::new(layout),
            out: Output { shape: shape.clone(), source: source.to_owned(), records: Vec::new() },
        }
    }

    pub(super) fn input(&mut self) -> &mut R {
        self.blocks.input()
    }

    pub(super) fn layout(&self) -> Option<Arc<Layout>> {
        self.csv.layout()
    }

    pub(super) fn rename(&mut self, source: &str) {
        source.clone_into(&mut self.out.source);
    }

    /// Reads one block, and gives the records that it completes.
    pub(super) fn read(&mut self) -> Result<(Vec<Record>, Flow), ReadError> {
        let flow = match self.blocks.next_block() {
            Ok(Some((start, mut block))) => {
                for index in self.skipped.saturating_sub(start.lines_before)..block.line_count() {
                    let after = Position { lines_after: index + 1, ..start };
                    match block.take_whole_line(index) {
                        Ok(line) => self.take_line(line, after).map_err(ReadError::Refused)?,
                        Err(fault) => self.take_fault(fault, after),
                    }
                }
                Flow::More
            }
            Ok(None) => Flow::Ended,
            Err(Problem::Io(error)) if error.kind() == ErrorKind::WouldBlock => Flow::Paused,
            Err(Problem::Io(error)) => return Err(ReadError::Io(error)),
            Err(problem) => return Err(ReadError::Refused(problem.in_source(&self.out.source))),
        };
        self.csv.parse(flow == Flow::Ended, &mut self.out).map_err(ReadError::Refused)?;
        Ok((std::mem::take(&mut self.out.records), flow))
    }

    fn take_line(&mut self, line: &str, after: Position) -> Result<(), String> {
        let (text, number) = (bare(line), after.line_number());
        match self.out.shape.format {
            FileFormat::Lines => self.out.record(vec![text.into()], number, after),
            FileFormat::Csv => self.csv.push(Ok(line.to_owned()), after),
            FileFormat::JsonLines if text.trim().is_empty() => {}
            FileFormat::JsonLines => {
                if std::mem::take(&mut self.is_at_start) {
                    json_lines::check_first_line(text, &self.out.source)?;
                }
                match json_lines::values(text, self.out.shape.fields.as_deref()) {
                    Ok(values) => self.out.record(values, number, after),
                    Err(why) => self.out.reject(text, number, &why, after),
                }
            }
        }
        Ok(())
    }

    fn take_fault(&mut self, fault: Fault, after: Position) {
        let why = fault.problem.in_source(&self.out.source);
        self.is_at_start = false;
        let letter = Record { values: vec![fault.bytes.into()], fault: Some(why), after };
        match self.out.shape.format {
            FileFormat::Csv => self.csv.push(Err(letter), after),
            _ => self.out.records.push(letter),
        }
    }
}

impl Output {
    fn record(&mut self, mut values: Vec<Value>, line: u64, after: Position) {
        values.extend(self.shape.with_path.then(|| self.source.as_str().into()));
        values.extend(self.shape.with_line_number.then_some(Value::Int(line as i64)));
        self.records.push(Record { values, fault: None, after });
    }

    fn reject(&mut self, text: &str, line: u64, why: &str, after: Position) {
        let fault = Some(format!("{}, line {line}: {why}", self.source));
        self.records.push(Record { values: vec![text.into()], fault, after });
    }
}

/// A line without its line end, or the byte order mark that starts a file, also a joined one.
fn bare(line: &str) -> &str {
    line.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n'])
}
