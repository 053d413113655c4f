//! Steps that take each record on its own.

mod compute;
mod extract;
mod filter;
mod parse_json;
mod shape;
mod split;

use std::fmt::Display;

pub use compute::Compute;
pub use extract::{Extract, Unmatched};
pub use filter::Filter;
pub use parse_json::ParseJson;
use shape::{Output, Shape};
pub use split::Split;
use squall::{BasicBolt, BasicOutputCollector, BoltDeclarer, Component, ErrorKind, Failure};
use squall::{State, TopologyBuilder, Tuple, ValueRef};

use crate::expression::describe;

/// The work of such a step. Each task has its own clone.
trait Transform: Clone + Send + Sync + 'static {
    fn apply(&mut self, input: &Tuple, out: &mut Output) -> Result<(), Stop>;

    fn state(&mut self, _state: &mut State) {}
}

/// Why a record went no further.
enum Stop {
    DeadLetter(String),
    Engine(squall::Error),
}

impl From<String> for Stop {
    fn from(why: String) -> Self {
        Self::DeadLetter(why)
    }
}

impl From<squall::Error> for Stop {
    fn from(error: squall::Error) -> Self {
        match error.kind() {
            ErrorKind::InvalidValue => Self::DeadLetter(error.to_string()),
            _ => Self::Engine(error),
        }
    }
}

fn declare<'b>(
    builder: &'b mut TopologyBuilder,
    id: &str,
    parallelism: usize,
    shape: Shape,
    transform: impl Transform,
) -> BoltDeclarer<'b> {
    let (fields, unchanged) = (shape.fields(), shape.unchanged());
    let bolt = move || Applying { shape: shape.clone(), transform: transform.clone() };
    builder
        .set_basic_bolt(id, bolt, parallelism)
        .output_fields(fields)
        .passes_on(unchanged)
        .dead_letters()
}

struct Applying<T> {
    shape: Shape,
    transform: T,
}

impl<T> Component for Applying<T> {}

impl<T: Transform> BasicBolt for Applying<T> {
    fn execute(&mut self, input: &Tuple, out: &mut BasicOutputCollector) -> Result<(), Failure> {
        if input.is_tick() {
            return Ok(());
        }
        match self.transform.apply(input, &mut Output::new(&self.shape, input, out)) {
            Ok(()) => Ok(()),
            Err(Stop::DeadLetter(why)) => Ok(out.dead_letter(input, why)?),
            Err(Stop::Engine(error)) => Err(error.into()),
        }
    }

    fn state(&mut self, state: &mut State) {
        self.transform.state(state);
    }
}

/// The text in a field, which may have come as bytes.
fn text_in<'a>(input: &'a Tuple, field: &str) -> Result<&'a str, String> {
    let value: ValueRef = input.value(field).map_err(|error| error.to_string())?;
    let text = value.as_str().or_else(|| str::from_utf8(value.as_bytes()?).ok());
    text.ok_or_else(|| {
        in_field(field, format!("expected text, found {}", describe(&value.to_value())))
    })
}

fn in_field(field: &str, why: impl Display) -> String {
    format!("field {field:?}: {why}")
}
