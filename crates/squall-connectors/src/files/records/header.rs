//! Finding a CSV file's delimiter and header in its first lines.

use std::cmp::Reverse;
use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::cells::{Cells, Row};
use super::{Shape, bare};

/// The header must be among this many lines.
pub(super) const SAMPLE_LINES: usize = 50;
const DELIMITERS: [char; 4] = [',', ';', '\t', '|'];

/// What the top of a file says about its rows.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(in crate::files) struct Layout {
    pub(super) delimiter: char,
    pub(super) names: Vec<String>,
    /// A space follows every delimiter, and is no part of the value.
    pub(super) padded: bool,
}

struct SampleRow {
    /// Without the empty ones at the end.
    cells: Vec<String>,
    /// With them.
    width: usize,
    /// The lines up to its end.
    lines: usize,
}

/// The layout and the number of lines before the first record, or `None` if that takes more lines.
/// `is_all` says that no more will be given.
pub(super) fn find(
    sample: &[&str],
    is_all: bool,
    shape: &Shape,
) -> Result<Option<(Layout, usize)>, String> {
    let stated = stated_delimiter(sample[0]);
    let delimiters = shape.delimiter.or(stated).map_or(DELIMITERS.to_vec(), |only| vec![only]);
    let skipped = usize::from(stated.is_some());
    let mut readings: Vec<_> =
        delimiters.into_iter().map(|d| (d, rows(sample, skipped, d))).collect();
    readings.sort_by_key(|(_, rows)| Reverse(usual_width(rows)));
    let (delimiter, rows) = &readings[0];
    let filled = rows.iter().filter(|row| !row.cells.is_empty()).count();
    if filled == 0 {
        return if is_all && sample.len() == SAMPLE_LINES { Err(no_header()) } else { Ok(None) };
    }

    if let Some(fields) = &shape.fields {
        if !shape.header {
            let layout = Layout { delimiter: *delimiter, names: fields.clone(), padded: false };
            return Ok(Some((layout, skipped)));
        }
        for (delimiter, rows) in &readings {
            let mut layouts = rows.iter().map(|row| (Layout::new(*delimiter, row), row.lines));
            let is_header =
                |(layout, _): &(Layout, _)| fields.iter().all(|f| !layout.named(f).is_empty());
            if let Some(found) = layouts.find(is_header) {
                return Ok(Some(found));
            }
        }
    }
    // One wide row may be a title, and narrow ones may be titles too.
    let (agreeing, width) = usual_width(rows);
    if !is_all && agreeing < 2 && filled < 3 {
        return Ok(None);
    }
    let header = rows.iter().enumerate().find(|(at, row)| match row.cells.len() {
        0 => false,
        _ if agreeing < 2 => true,
        _ if row.cells.iter().filter(|cell| !cell.trim().is_empty()).count() == 1 => {
            row.cells.len() == width
        }
        length => length >= width || !is_preamble(&rows[*at..], width),
    });
    let (_, header) = header.ok_or_else(no_header)?;
    Ok(Some((Layout::new(*delimiter, header), header.lines)))
}

fn no_header() -> String {
    format!("there is no header in its first {SAMPLE_LINES} lines")
}

/// What a first line such as `sep=;` tells a spreadsheet.
fn stated_delimiter(line: &str) -> Option<char> {
    let mut rest = bare(line).trim_matches('"').strip_prefix("sep=")?.chars();
    rest.next().filter(|delimiter| rest.all(|c| c == *delimiter))
}

/// A row whose quotes are wrong with this delimiter counts as one cell.
fn rows(sample: &[&str], skipped: usize, delimiter: char) -> Vec<SampleRow> {
    let (mut rows, mut row) = (Vec::new(), Cells::new(delimiter));
    for (index, line) in sample.iter().enumerate().skip(skipped) {
        let mut cells = match row.push(line) {
            Row::Open => continue,
            Row::Whole => row.done,
            Row::TextAfterQuote => vec![bare(line).to_owned()],
        };
        let width = cells.len();
        while cells.pop_if(|last| last.trim().is_empty()).is_some() {}
        rows.push(SampleRow { cells, width, lines: index + 1 });
        row = Cells::new(delimiter);
    }
    rows
}

/// How many rows have the most common width above 1, and how many columns those rows fill.
/// `(0, 1)` if the rows are more likely one column, in which some values have the delimiter.
fn usual_width(rows: &[SampleRow]) -> (usize, usize) {
    let filled = || rows.iter().filter(|row| !row.cells.is_empty());
    let of_width = |width| filled().filter(move |row| row.width == width);
    let wide = filled().filter(|row| row.width > 1);
    let Some((count, width)) = wide.map(|row| (of_width(row.width).count(), row.width)).max()
    else {
        return (0, 1);
    };
    let from_first = filled().skip_while(|row| row.width != width);
    if from_first.filter(|row| row.width == 1).count() >= count {
        return (0, 1);
    }
    (count, of_width(width).map(|row| row.cells.len()).max().unwrap_or(width))
}

/// Whether these rows start with narrow ones that an empty row sets apart from the table.
fn is_preamble(rows: &[SampleRow], width: usize) -> bool {
    let mut narrow = rows.iter().take_while(|row| row.cells.len() < width);
    narrow.any(|row| row.cells.is_empty())
}

impl Layout {
    fn new(delimiter: char, header: &SampleRow) -> Self {
        let name = |(at, cell): (usize, &String)| match cell.trim() {
            "" => format!("column_{}", at + 1),
            name => name.to_owned(),
        };
        let cells = &header.cells;
        let padded = cells.len() > 1 && cells[1..].iter().all(|cell| cell.starts_with(' '));
        Self { delimiter, names: cells.iter().enumerate().map(name).collect(), padded }
    }

    /// The columns with this name, or else those that differ from it only in case.
    fn named(&self, field: &str) -> Vec<usize> {
        let all = |is_it: &dyn Fn(&str) -> bool| -> Vec<usize> {
            (0..self.names.len()).filter(|at| is_it(&self.names[*at])).collect()
        };
        let exact = all(&|name| name == field);
        if exact.is_empty() {
            all(&|name| name.to_lowercase() == field.to_lowercase())
        } else {
            exact
        }
    }

    /// The column of each field, or all columns if no fields are named.
    pub(super) fn columns(&self, fields: Option<&[String]>) -> Result<Vec<usize>, String> {
        let twice = |name: &str| format!("two columns are named {name:?}; rename one");
        let Some(fields) = fields else {
            let mut seen = HashSet::new();
            return match self.names.iter().find(|name| !seen.insert(*name)) {
                Some(name) => Err(twice(name)),
                None => Ok((0..self.names.len()).collect()),
            };
        };
        let column = |field: &String| match self.named(field)[..] {
            [only] => Ok(only),
            [] => Err(format!(
                "no column is named {field:?} among its {}; if it has no header, set header to false",
                self.describe()
            )),
            _ => Err(twice(field)),
        };
        fields.iter().map(column).collect()
    }

    /// Files that were joined have their headers among the rows.
    pub(super) fn is_repeated_by(&self, cells: &[String]) -> bool {
        cells.len() > 1 && cells.iter().map(|cell| cell.trim()).eq(&self.names)
    }

    pub(super) fn describe(&self) -> String {
        let names = format!("{:?}", self.names);
        format!("{} columns, {names:.300}, separated by {:?}", self.names.len(), self.delimiter)
    }
}
