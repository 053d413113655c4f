//! Aligned columns.

use std::fmt;

use super::one_line;

#[derive(Clone, Copy)]
pub enum Align {
    Left,
    Right,
}

/// Built a column at a time. Its cells are escaped, and a column with nothing in it is left out.
pub struct Table<'a, R> {
    rows: &'a [R],
    /// Each with its title first.
    columns: Vec<(Align, Vec<String>)>,
}

impl<'a, R> Table<'a, R> {
    pub fn of(rows: &'a [R]) -> Self {
        Self { rows, columns: Vec::new() }
    }

    #[must_use]
    pub fn column(mut self, title: &str, align: Align, cell: impl Fn(&R) -> String) -> Self {
        let mut cells = Vec::from_iter(self.rows.iter().map(|row| one_line(&cell(row))));
        if cells.iter().any(|cell| !cell.is_empty()) {
            cells.insert(0, title.to_uppercase());
            self.columns.push((align, cells));
        }
        self
    }
}

impl<R> fmt::Display for Table<'_, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut lines = vec![String::new(); self.rows.len() + 1];
        for (align, cells) in &self.columns {
            let width = cells.iter().map(|cell| cell.chars().count()).max().unwrap_or(0);
            for (line, cell) in lines.iter_mut().zip(cells) {
                let padding = " ".repeat(width - cell.chars().count());
                line.extend(match align {
                    Align::Left => [cell, &padding, "  "],
                    Align::Right => [&padding, cell, "  "],
                });
            }
        }
        lines.iter().try_for_each(|line| writeln!(f, "{}", line.trim_end()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_line_up_and_an_empty_one_is_left_out() {
        let table = Table::of(&[("naïve\n\x07", 5), ("b", 1200)])
            .column("name", Align::Left, |row| row.0.into())
            .column("note", Align::Left, |_| String::new())
            .column("n", Align::Right, |row| row.1.to_string());
        assert_eq!(table.to_string(), "NAME            N\nnaïve \\u{7}     5\nb            1200\n");
    }
}
