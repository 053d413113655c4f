//! Lines of CSV as records.

use std::collections::VecDeque;
use std::sync::Arc;

use squall::Value;

use super::cells::{Cells, Row};
use super::header::{self, Layout, SAMPLE_LINES};
use super::{Output, Record, bare};
use crate::text::{MAX_LINE_BYTES, Position};

/// A line with its line end, or the dead letter of one that is not text.
type Line = Result<String, Record>;

pub(super) struct Csv {
    layout: Option<Arc<Layout>>,
    /// For each field that is named, or else each name of the layout, its column.
    columns: Vec<usize>,
    /// The lines that are in no record yet, each with the position after it.
    lines: VecDeque<(Line, Position)>,
    /// The row that the first lines are part of, with their number and length.
    open: Option<(Cells, usize, usize)>,
}

impl Csv {
    pub(super) fn new(layout: Option<Arc<Layout>>) -> Self {
        Self { layout, columns: Vec::new(), lines: VecDeque::new(), open: None }
    }

    pub(super) fn layout(&self) -> Option<Arc<Layout>> {
        self.layout.clone()
    }

    pub(super) fn push(&mut self, line: Line, after: Position) {
        self.lines.push_back((line, after));
    }

    /// Makes records of all the rows that are whole. An error is about the header.
    pub(super) fn parse(&mut self, ended: bool, out: &mut Output) -> Result<(), String> {
        if self.layout.is_none() {
            self.find_header(ended, out)?;
        }
        let Some(layout) = self.layout.clone() else { return Ok(()) };
        if self.columns.is_empty() {
            let columns = layout.columns(out.shape.fields.as_deref());
            self.columns = columns.map_err(|why| format!("{}: {why}", out.source))?;
        }
        while self.next_row(&layout, ended, out) {}
        Ok(())
    }

    fn find_header(&mut self, ended: bool, out: &Output) -> Result<(), String> {
        let is_blank = |line: &Line| line.as_ref().is_ok_and(|text| bare(text).trim().is_empty());
        while self.lines.pop_front_if(|(line, _)| is_blank(line)).is_some() {}
        let lines = self.lines.iter().take(SAMPLE_LINES);
        let sample: Vec<&str> = lines.map(|(line, _)| line.as_deref().unwrap_or("")).collect();
        if sample.is_empty() {
            return Ok(());
        }
        let is_all = ended || sample.len() == SAMPLE_LINES;
        let found = header::find(&sample, is_all, &out.shape);
        // A line that is not text may have been the header.
        let passed = match &found {
            Ok(found) => found.as_ref().map_or(0, |(_, lines)| *lines),
            Err(_) => sample.len(),
        };
        let mut faults = self.lines.iter().take(passed).filter_map(|(line, _)| line.as_ref().err());
        if let Some(why) = faults.find_map(|letter| letter.fault.clone()) {
            return Err(why);
        }
        if let Some((layout, lines)) = found.map_err(|why| format!("{}: {why}", out.source))? {
            self.lines.drain(..lines);
            self.layout = Some(Arc::new(layout));
        }
        Ok(())
    }

    /// Deals with the first row, unless it needs more lines.
    fn next_row(&mut self, layout: &Layout, ended: bool, out: &mut Output) -> bool {
        let (mut cells, mut count, mut bytes) =
            self.open.take().unwrap_or((Cells::new(layout.delimiter), 0, 0));
        let why = loop {
            let line = match self.lines.get(count) {
                Some((Ok(line), _)) => line,
                None if count == 0 => return false,
                None if !ended => {
                    self.open = Some((cells, count, bytes));
                    return false;
                }
                _ => break "a quote is never closed",
            };
            (count, bytes) = (count + 1, bytes + line.len());
            match cells.push(line) {
                _ if count > 1 && bytes > MAX_LINE_BYTES => {
                    break "a quote is not closed within the limit of 1 MiB for a row";
                }
                Row::Whole => {
                    self.take_row(cells.done, count, layout, out);
                    return true;
                }
                Row::Open if cells.done.len() < layout.names.len() => {}
                Row::TextAfterQuote if count == 1 => {
                    break "text follows a closing quote; within quotes, write a quote twice";
                }
                _ => break "a quote is never closed",
            }
        };
        // Only the first line is given up, since the others may be rows of their own.
        match self.lines.pop_front() {
            Some((Ok(line), after)) => out.reject(bare(&line), after.line_number(), why, after),
            Some((Err(letter), _)) => out.records.push(letter),
            None => {}
        }
        true
    }

    fn take_row(
        &mut self,
        mut cells: Vec<String>,
        count: usize,
        layout: &Layout,
        out: &mut Output,
    ) {
        let (number, after) = (self.lines[0].1.line_number(), self.lines[count - 1].1);
        let mut lines = self.lines.drain(..count).filter_map(|(line, _)| line.ok());
        let width = layout.names.len();
        let is_blank = |cell: &String| cell.trim().is_empty();
        // A spreadsheet's empty row has delimiters. A row of empty values has quotes too.
        if cells.iter().all(is_blank) && !lines.by_ref().any(|line| line.contains('"')) {
            return;
        }
        while cells.len() > width && cells.pop_if(|last| is_blank(last)).is_some() {}
        if cells.len() != width {
            let (text, found): (String, _) = (lines.collect(), cells.len());
            let noun = if found == 1 { "cell" } else { "cells" };
            let why = format!("the row has {found} {noun}, but the file has {}", layout.describe());
            return out.reject(bare(&text), number, &why, after);
        }
        if out.shape.header && layout.is_repeated_by(&cells) {
            return;
        }
        let mut cell = |column: &usize| {
            let cell = std::mem::take(&mut cells[*column]);
            let unpadded = cell.strip_prefix(' ').filter(|_| layout.padded && *column > 0);
            unpadded.map(Value::from).unwrap_or(Value::String(cell))
        };
        let values = match out.shape.fields {
            Some(_) => self.columns.iter().map(cell).collect(),
            None => {
                let named = self.columns.iter().map(|at| (layout.names[*at].clone(), cell(at)));
                vec![Value::Map(named.collect())]
            }
        };
        out.record(values, number, after);
    }
}
