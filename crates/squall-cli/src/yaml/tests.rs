use std::collections::BTreeMap;
use std::fmt::Write;

use serde::Deserialize;
use squall::Value;

use super::parse::MAX_DEPTH;
use super::{Kind, Node, Problem, parse};
use crate::dice::Dice;

fn tree(text: &str) -> Result<Node, Problem> {
    parse(text, 0, &mut |scalar| scalar)
}

fn value(text: &str) -> Value {
    tree(text).unwrap().to_value()
}

fn random_value(dice: &mut Dice, depth: usize) -> Value {
    match dice.roll(if depth == 0 { 5 } else { 8 }) {
        0 => Value::Null,
        1 => Value::Bool(dice.roll(2) == 0),
        2 => Value::Int(*dice.pick(&[0, -7, 1 << 53 | 1, i64::MIN, i64::MAX])),
        3 => Value::Float(*dice.pick(&[0.1, -2.5e-9, 1e300, 3.0])),
        4 => Value::String(dice.awkward_text()),
        5 => Value::List((0..dice.roll(4)).map(|_| random_value(dice, depth - 1)).collect()),
        _ => Value::Map(
            (0..dice.roll(4))
                .map(|_| (dice.awkward_text(), random_value(dice, depth - 1)))
                .collect(),
        ),
    }
}

/// Writes in a mix of styles, and notes the line and column of each text, keys included.
#[derive(Default)]
struct Writer {
    text: String,
    places: Vec<(usize, usize)>,
}

impl Writer {
    fn quoted(&mut self, text: &str) {
        let line = self.text.rsplit('\n').next().unwrap();
        self.places.push((self.text.split('\n').count(), line.chars().count() + 1));
        let escaped = text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
        write!(self.text, "\"{escaped}\"").unwrap();
    }

    /// `indent` is `None` inside brackets.
    fn value(&mut self, value: &Value, indent: Option<usize>, dice: &mut Dice) {
        let children: Vec<(Option<&String>, &Value)> = match value {
            Value::String(text) => return self.quoted(text),
            Value::Float(float) => return write!(self.text, "{float:?}").unwrap(),
            Value::List(items) => items.iter().map(|item| (None, item)).collect(),
            Value::Map(entries) => entries.iter().map(|(key, item)| (Some(key), item)).collect(),
            other => return write!(self.text, "{other}").unwrap(),
        };
        let indent = indent.filter(|_| !children.is_empty() && dice.roll(3) > 0);
        let (open, close) = if matches!(value, Value::List(_)) { ('[', ']') } else { ('{', '}') };
        self.text.extend(indent.is_none().then_some(open));
        for (index, (key, child)) in children.into_iter().enumerate() {
            match indent {
                Some(indent) => {
                    write!(self.text, "{}\n{:indent$}", dice.pick(&["", " # é"]), "").unwrap()
                }
                None if index > 0 => self.text.push_str(", "),
                None => {}
            }
            key.iter().for_each(|key| self.quoted(key));
            self.text.push_str(if key.is_some() { ": " } else { indent.map_or("", |_| "- ") });
            self.value(child, indent.map(|indent| indent + 2), dice);
        }
        self.text.extend(indent.is_none().then_some(close));
    }
}

fn places_of_texts(node: &Node, found: &mut Vec<(usize, usize)>) {
    match &node.kind {
        Kind::Plain(_) => {}
        Kind::Quoted(_) => found.push((node.at.line, node.at.column)),
        Kind::List(items) => items.iter().for_each(|item| places_of_texts(item, found)),
        Kind::Map(entries) => entries.iter().for_each(|entry| {
            found.push((entry.at.line, entry.at.column));
            places_of_texts(&entry.value, found);
        }),
    }
}

#[test]
fn any_value_in_any_style_reads_back_with_its_places() {
    for seed in 0..2000 {
        let (mut dice, mut writer, mut places) = (Dice(seed), Writer::default(), Vec::new());
        let written = random_value(&mut dice, 4);
        writer.value(&written, Some(0), &mut dice);
        let read =
            tree(&writer.text).unwrap_or_else(|e| panic!("seed {seed}: {e}\n{}", writer.text));
        places_of_texts(&read, &mut places);
        assert_eq!((read.to_value(), places), (written, writer.places), "seed {seed}");
    }
}

#[test]
fn digits_that_a_number_would_lose_stay_text() {
    let read = value(
        "[007, 99999999999999999999, 1_000, 0x1f, -0, 1e3, 1e999, inf, yes, 'yes', ~, !!str 5]",
    );
    let text = Value::from;
    let expected = vec![
        text("007"),
        text("99999999999999999999"),
        Value::Int(1000),
        Value::Int(31),
        Value::Int(0),
        Value::Float(1000.0),
        text("1e999"),
        text("inf"),
        Value::Bool(true),
        text("yes"),
        Value::Null,
        text("5"),
    ];
    assert_eq!(read, Value::List(expected));
}

#[test]
fn a_scalar_is_read_as_the_type_that_is_wanted() {
    #[derive(Debug, PartialEq, Deserialize)]
    struct Settings {
        texts: BTreeMap<String, String>,
        count: u8,
        flag: bool,
        names: Vec<String>,
    }
    let read =
        tree("{texts: {1: 1.10, b: no}, count: '12', flag: off, names: one}").unwrap().read();
    let texts = [("1", "1.10"), ("b", "no")].map(|(k, v)| (k.to_owned(), v.to_owned())).into();
    assert_eq!(read, Ok(Settings { texts, count: 12, flag: false, names: vec!["one".into()] }));
    let problem = tree("texts: {}\ncount: 256").unwrap().read::<Settings>().unwrap_err();
    assert_eq!(problem.message, "expected a whole number from 0 to 255, but found \"256\"");
    assert_eq!(problem.at.map(|at| (at.line, at.column, at.width)), Some((2, 8, 3)));
}

#[test]
fn written_keys_win_over_merged_ones_and_the_first_merged_over_the_rest() {
    let merged = tree("[&a {x: 1, y: 1}, &b {y: 2, z: 2}, {<<: [*a, *b], x: 3}]").unwrap();
    assert_eq!(merged.list().unwrap()[2].to_value(), value("{x: 3, y: 1, z: 2}"));
}

#[test]
fn nesting_is_bounded_even_through_aliases() {
    let nested =
        |depth: usize, inner: &str| format!("{}{inner}{}", "[".repeat(depth), "]".repeat(depth));
    assert!(tree(&nested(MAX_DEPTH, "x")).is_ok());
    let by_alias = format!("[&a {}, {}]", nested(20, "x"), nested(20, "*a"));
    for text in [nested(MAX_DEPTH + 1, "x"), nested(100_000, "x"), "- ".repeat(100_000), by_alias] {
        assert!(tree(&text).unwrap_err().message.contains("nested more than 32"));
    }
    assert!(tree("&a [*a]").unwrap_err().message.contains("its own anchor"));
}

#[test]
fn aliases_cannot_multiply_without_bound() {
    let level = |n: usize| format!("l{n}: &l{n} [{}]\n", format!("*l{}, ", n - 1).repeat(9));
    let bomb = format!("l0: &l0 lol\n{}", (1..20).map(level).collect::<String>());
    let wide = format!("- &a {}\n{}", "x".repeat(500_000), "- *a\n".repeat(10_000));
    for text in [bomb, wide] {
        assert!(tree(&text).unwrap_err().message.contains("expands to more than 32 MiB"));
    }
}
