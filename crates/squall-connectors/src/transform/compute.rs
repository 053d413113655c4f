//! Adding fields, and choosing among them.

use serde::Deserialize;
use squall::{BoltDeclarer, Fields, State, TopologyBuilder, Tuple};

use super::{Output, Shape, Stop, Transform, in_field};
use crate::expression::Expression;
use crate::settings::{Entries, Names, distinct};
use crate::{SetupError, Step};

/// Sets fields to the values of expressions. In a topology file:
/// `compute: {fields: {total: price * quantity}, keep: [shop, total]}`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[must_use]
pub struct Compute {
    fields: Entries,
    keep: Option<Names>,
}

impl Compute {
    /// Computes nothing yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a field, or replaces the one of that name. It can use those set before it.
    pub fn field(mut self, name: impl Into<String>, expression: impl Into<String>) -> Self {
        self.fields.0.push((name.into(), expression.into()));
        self
    }

    /// Emits only these fields, in this order. The default is all.
    pub fn keep(self, fields: impl Into<Fields>) -> Self {
        Self { keep: Some(Names::of(fields)), ..self }
    }
}

impl Step for Compute {
    fn declare<'b>(
        self,
        builder: &'b mut TopologyBuilder,
        id: &str,
        parallelism: usize,
        input: &Fields,
    ) -> Result<BoltDeclarer<'b>, SetupError> {
        if self.fields.0.is_empty() && self.keep.is_none() {
            return Err(SetupError::new("there is nothing to compute; set fields or keep"));
        }
        let names =
            distinct(self.fields.0.iter().map(|(name, _)| name.clone()).collect(), "fields")?;
        let mut fields = Vec::new();
        for (name, source) in self.fields.0 {
            let so_far = Shape::new(input, names.iter().take(fields.len())).fields();
            let expression = Expression::compile(&source, &so_far)
                .map_err(|why| SetupError::in_setting(format!("fields.{name}"), why))?;
            fields.push((name, expression));
        }
        let mut shape = Shape::new(input, names.iter());
        if let Some(keep) = self.keep {
            let kept = keep.among(&shape.fields(), "keep")?;
            shape = shape.keeping(&kept);
        }
        Ok(super::declare(builder, id, parallelism, shape, Computing(fields)))
    }
}

#[derive(Clone)]
struct Computing(Vec<(String, Expression)>);

impl Transform for Computing {
    fn apply(&mut self, input: &Tuple, out: &mut Output) -> Result<(), Stop> {
        let mut values = Vec::with_capacity(self.0.len());
        for (name, expression) in &self.0 {
            let earlier = |name: &str| values.get(self.0.iter().position(|(n, _)| n == name)?);
            let value = expression.evaluate_with(input, earlier);
            values.push(value.map_err(|why| in_field(name, why))?);
        }
        Ok(out.emit(&values)?)
    }

    /// Keeps the year that a log has reached, so that one resumed in January does not go back to
    /// the year that it was said to begin in.
    fn state(&mut self, state: &mut State) {
        let mut years = Vec::new();
        for (name, expression) in &self.0 {
            let reached = expression.calendar().reached();
            years.extend(reached.iter().map(|(given, at)| (name.clone(), *given, *at)));
        }
        state.union("years-v1", &mut years);
        for (name, given, at) in years {
            if let Some((_, expression)) = self.0.iter().find(|(field, _)| *field == name) {
                let mut reached = expression.calendar().reached();
                reached.entry(given).and_modify(|own| *own = at.max(*own)).or_insert(at);
            }
        }
    }
}
