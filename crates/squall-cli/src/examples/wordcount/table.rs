//! The word count's output.

use std::cmp::Reverse;
use std::io::{self, Write};

use squall::KeyedMap;

/// Writes `count<TAB>word` rows, by falling count and then by the word's bytes.
pub fn write(out: &mut dyn Write, totals: &KeyedMap<u64>, most_rows: usize) -> io::Result<()> {
    let mut rows: Vec<(Reverse<u64>, &str)> =
        totals.iter().filter_map(|(word, count)| Some((Reverse(*count), word.as_str()?))).collect();
    if most_rows < rows.len() {
        rows.select_nth_unstable(most_rows);
        rows.truncate(most_rows);
    }
    rows.sort_unstable();
    rows.iter().try_for_each(|(Reverse(count), word)| writeln!(out, "{count}\t{word}"))
}
