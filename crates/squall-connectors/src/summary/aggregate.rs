//! Counts, sums and the like.

use squall::{BoltDeclarer, Fields, TopologyBuilder, Tuple, Value, Window};

use super::function::{Function, Tally};
use super::span::with_span;
use super::{Summary, WINDOW_END, WINDOW_START};
use crate::settings::{Entries, Names, distinct};
use crate::{SetupError, Step};

with_span! {
    /// Emits one record of results for each key, in each window or over the whole input. In a
    /// topology file: `aggregate: {by: shop, window: 1m, time: at, fields: {total: sum(amount)}}`.
    ///
    /// The record has the key's fields, then `window_start` and `window_end` if there are windows,
    /// then the results. In event time it ends with the time field, set to the last millisecond of
    /// the window, by which another window can follow.
    struct Aggregate {
        #[serde(default)]
        by: Names,
        #[serde(default)]
        fields: Entries,
    }
}

impl Aggregate {
    /// Counts all records, as the field `count`.
    pub fn new() -> Self {
        Self::without_span(Names::default(), Entries::default())
    }

    /// The fields of the key.
    pub fn by(self, key: impl Into<Fields>) -> Self {
        Self { by: Names::of(key), ..self }
    }

    /// Adds a result: `count`, or `count`, `sum`, `mean`, `min`, `max`, `distinct`, `first` or `last`
    /// of an expression, as in `sum(price * quantity)`.
    pub fn field(mut self, name: impl Into<String>, function: impl Into<String>) -> Self {
        self.fields.0.push((name.into(), function.into()));
        self
    }
}

impl Default for Aggregate {
    fn default() -> Self {
        Self::new()
    }
}

impl Step for Aggregate {
    fn declare<'b>(
        self,
        builder: &'b mut TopologyBuilder,
        id: &str,
        parallelism: usize,
        input: &Fields,
    ) -> Result<BoltDeclarer<'b>, SetupError> {
        let (span, key) = (self.span(), self.by.among(input, "by")?);
        span.check(input)?;
        let mut calls = self.fields.0;
        if calls.is_empty() {
            calls.push(("count".to_owned(), "count".to_owned()));
        }
        let parse = |(name, call): &(String, String)| {
            Function::parse(call, input)
                .map_err(|why| SetupError::in_setting(format!("fields.{name}"), why))
        };
        let functions = calls.iter().map(parse).collect::<Result<_, _>>()?;

        let bounds = [WINDOW_START, WINDOW_END].into_iter().filter(|_| span.has_windows());
        let mut names: Vec<_> = key.iter().chain(bounds).map(str::to_owned).collect();
        names.extend(calls.iter().map(|(name, _)| name.clone()));
        let time = span.time.clone().filter(|time| span.has_windows() && !names.contains(time));
        names.extend(time.clone());
        let fields = distinct(names, "fields")?;

        let definition = calls.into_iter().map(|(_, call)| call + "\n").collect();
        let summary = Aggregating { functions, emits_time: time.is_some(), definition };
        let bolt = span.declare(builder, id, parallelism, key, summary);
        Ok(bolt.output_fields(fields).passes_on(Fields::new(time)))
    }
}

#[derive(Clone)]
struct Aggregating {
    functions: Vec<Function>,
    emits_time: bool,
    definition: String,
}

impl Summary for Aggregating {
    type Item = Vec<Tally>;
    type Total = Vec<Tally>;

    fn read(&self, input: &Tuple, time: i64) -> Result<Vec<Tally>, String> {
        self.functions.iter().map(|function| function.read(input, time)).collect()
    }

    fn add(&self, total: &mut Vec<Tally>, item: &Vec<Tally>) {
        total.resize_with(self.functions.len(), Tally::default);
        for ((function, tally), later) in self.functions.iter().zip(total).zip(item) {
            function.combine(tally, later);
        }
    }

    fn merge(&self, earlier: &mut Vec<Tally>, later: Vec<Tally>) {
        self.add(earlier, &later);
    }

    fn results(
        &self,
        key: &[Value],
        window: Option<&Window>,
        total: &Vec<Tally>,
    ) -> Vec<Vec<Value>> {
        let mut record = key.to_vec();
        record
            .extend(window.iter().flat_map(|window| [window.start().into(), window.end().into()]));
        record.extend(
            self.functions.iter().zip(total).map(|(function, tally)| function.result(tally)),
        );
        record.extend(window.filter(|_| self.emits_time).map(|window| window.time().into()));
        vec![record]
    }

    fn definition(&self) -> String {
        self.definition.clone()
    }
}
