//! What a sink writes, a source reads back, for seeded values full of awkward characters.

use squall::{Config, Value, Values};
use squall_connectors::FileSink;

use crate::fixtures::{Folder, Running};

const PIECES: [&str; 16] = [
    "\"", "\"\"", ",", ";", "\t", "|", " ", "\n", "\r", "\r\n", "\\", "=", "é", "🌊", "\u{feff}",
    "x",
];

struct Random(u64);

impl Random {
    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        self.0 ^ (self.0 >> 32)
    }

    fn text(&mut self) -> String {
        (0..self.next() % 12).map(|_| PIECES[self.next() as usize % PIECES.len()]).collect()
    }

    fn value(&mut self, depth: u64) -> Value {
        match self.next() % (7 - depth) {
            0 => Value::Null,
            1 => Value::Int(self.next() as i64),
            2 => Some(f64::from_bits(self.next())).filter(|float| float.is_finite()).into(),
            3 => Value::Bool(self.next().is_multiple_of(2)),
            4 => self.text().into(),
            5 => Value::List((0..self.next() % 3).map(|_| self.value(depth + 1)).collect()),
            _ => Value::Map(
                (0..self.next() % 3).map(|_| (self.text(), self.value(depth + 1))).collect(),
            ),
        }
    }
}

/// There are enough rows for some to straddle the blocks that a file is read in.
fn check(
    extension: &str,
    most_fields: u64,
    value: fn(&mut Random) -> Value,
    set: fn(FileSink) -> FileSink,
) {
    for seed in 0..6 {
        let (folder, mut random) = (Folder::new(), Random(seed));
        let fields = &["a", "b", "c"][..(1 + seed % most_fields) as usize];
        let rows: Vec<Vec<Value>> =
            (0..3000).map(|_| fields.iter().map(|_| value(&mut random)).collect()).collect();
        let sink = FileSink::new(folder.path(&format!("out/a.{extension}"))).gzip(seed >= 3);
        let (feed, writing) = Running::sink(set(sink), fields);
        rows.iter().for_each(|row| drop(feed.send(Values::from(row.clone())).unwrap()));
        feed.close();
        writing.completed();
        let source = folder.source(&format!("out/*.{extension}*")).fields(fields.to_vec());
        let read = Running::source(source, 1, Config::new()).completed().rows();
        read.iter().zip(&rows).for_each(|(read, written)| assert_eq!(read, written, "seed {seed}"));
        assert_eq!(read.len(), rows.len(), "seed {seed}");
    }
}

#[test]
fn any_text_comes_back_from_csv() {
    check("csv", 3, |random| random.text().into(), |sink| sink.escape_formulas(false));
}

#[test]
fn any_value_comes_back_from_json_lines() {
    check("jsonl", 3, |random| random.value(0), |sink| sink);
}

#[test]
fn any_line_comes_back() {
    check(
        "log",
        1,
        |random| random.text().replace(['\r', '\n', '\u{feff}'], "").into(),
        |sink| sink,
    );
}
