//! Keeping the records for which a condition holds.

use serde::{Deserialize, Deserializer};
use squall::{BoltDeclarer, Fields, TopologyBuilder, Tuple, Value};

use super::{Output, Shape, Stop, Transform};
use crate::expression::{Expression, describe};
use crate::settings::{ShortForm, short_or_long};
use crate::{SetupError, Step};

/// Passes on the records for which an expression is true, and acks those for which it is false or
/// null. In a topology file: `filter: "n >= 5"`.
#[derive(Clone, Debug)]
#[must_use]
pub struct Filter(Settings);

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Settings {
    condition: String,
}

impl Filter {
    /// Keeps the records that meet `condition`.
    pub fn new(condition: impl Into<String>) -> Self {
        Self(Settings { condition: condition.into() })
    }
}

impl ShortForm for Settings {
    const EXPECTED: &str = "a condition such as \"n >= 5\"";

    fn from_text(condition: &str) -> Self {
        Filter::new(condition).0
    }
}

impl<'de> Deserialize<'de> for Filter {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        short_or_long(from).map(Self)
    }
}

impl Step for Filter {
    fn declare<'b>(
        self,
        builder: &'b mut TopologyBuilder,
        id: &str,
        parallelism: usize,
        input: &Fields,
    ) -> Result<BoltDeclarer<'b>, SetupError> {
        let condition = Expression::compile(&self.0.condition, input)
            .map_err(|why| SetupError::in_setting("condition", why))?;
        Ok(super::declare(builder, id, parallelism, Shape::new(input, []), Filtering(condition)))
    }
}

#[derive(Clone)]
struct Filtering(Expression);

impl Transform for Filtering {
    fn apply(&mut self, input: &Tuple, out: &mut Output) -> Result<(), Stop> {
        match self.0.evaluate(input)? {
            Value::Bool(true) => Ok(out.emit(&[] as &[Value])?),
            Value::Bool(false) | Value::Null => Ok(()),
            other => {
                Err(format!("the condition gave {}, not true or false", describe(&other)).into())
            }
        }
    }
}
