//! Splitting a CSV row into cells, a line at a time.
//!
//! The usual parsers accept any quoting, so one stray quote would silently swallow the rows after
//! it. This one says when a row's quotes are wrong.

pub(super) struct Cells {
    delimiter: char,
    pub(super) done: Vec<String>,
    /// The quoted cell that the last line ended in.
    open: Option<String>,
}

#[derive(PartialEq)]
pub(super) enum Row {
    Whole,
    /// A quoted cell goes on in the next line.
    Open,
    TextAfterQuote,
}

impl Cells {
    pub(super) fn new(delimiter: char) -> Self {
        Self { delimiter, done: Vec::new(), open: None }
    }

    /// Takes a line with its line end.
    pub(super) fn push(&mut self, line: &str) -> Row {
        let delimiter = self.delimiter;
        let is_padding = |c| c == ' ' && c != delimiter;
        let mut rest = if self.open.is_some() { line } else { line.trim_start_matches('\u{feff}') };
        loop {
            let mut cell =
                match (self.open.take(), rest.trim_start_matches(is_padding).strip_prefix('"')) {
                    (Some(cell), _) => cell,
                    (None, Some(quoted)) => {
                        rest = quoted;
                        String::new()
                    }
                    (None, None) => {
                        let Some((cell, after)) = rest.split_once(delimiter) else {
                            self.done.push(rest.trim_end_matches(['\r', '\n']).to_owned());
                            return Row::Whole;
                        };
                        self.done.push(cell.to_owned());
                        rest = after;
                        continue;
                    }
                };
            loop {
                let Some((text, after)) = rest.split_once('"') else {
                    self.open = Some(cell + rest);
                    return Row::Open;
                };
                cell.push_str(text);
                rest = after;
                let Some(after_pair) = rest.strip_prefix('"') else { break };
                cell.push('"');
                rest = after_pair;
            }
            self.done.push(cell);
            rest = rest.trim_start_matches(is_padding);
            match rest.strip_prefix(delimiter) {
                Some(after) => rest = after,
                None if rest.trim_end_matches(['\r', '\n']).is_empty() => return Row::Whole,
                None => return Row::TextAfterQuote,
            }
        }
    }
}
