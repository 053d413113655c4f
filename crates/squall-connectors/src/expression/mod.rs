//! Expressions over the fields of a record: those of Jinja, as the `minijinja` crate has them.
//!
//! Jinja is made for pages, where a wrong guess is better than an error: to it `"10" < 5` is false
//! and `"2" * 3` is `"222"`. Records from files are full of numbers as text, so the compiled code
//! is gone through once. Operators that would guess are replaced, and every name is checked.

mod compile;
mod convert;
mod library;
mod operators;
mod time;

use std::collections::BTreeMap;
use std::error::Error as _;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use minijinja::value::Object;
use minijinja::{AutoEscape, ErrorKind, Value as Operand, machinery};
use squall::{Fields, Tuple, Value};

pub(crate) use self::convert::{describe, text_of};
pub(crate) use self::time::Calendar;

/// The name of the whole record, by which a field with any name can be reached.
const RECORD: &str = "record";

/// A checked expression. Each task has its own clone, since it remembers the year of a log.
#[derive(Clone)]
pub(crate) struct Expression {
    program: Arc<compile::Program>,
    calendar: Calendar,
}

impl Expression {
    pub(crate) fn compile(source: &str, fields: &Fields) -> Result<Self, String> {
        let program = Arc::new(compile::Program::new(source, fields)?);
        Ok(Self { program, calendar: Calendar::default() })
    }

    /// Whether `source` is an expression, whatever names it uses.
    #[cfg(feature = "http")]
    pub(crate) fn is_well_formed(source: &str) -> bool {
        compile::parse(source).is_ok()
    }

    /// Whether it is written as `x | string`.
    pub(crate) fn asks_for_text(&self) -> bool {
        self.program.ends_in_string_filter()
    }

    /// Whether it is written as `[x, y]`.
    pub(crate) fn is_list(&self) -> bool {
        self.program.is_list()
    }

    pub(crate) fn calendar(&self) -> &Calendar {
        &self.calendar
    }

    pub(crate) fn evaluate(&self, input: &Tuple) -> Result<Value, String> {
        self.evaluate_with(input, |_| None)
    }

    /// As [`evaluate`](Self::evaluate), with the fields that `newer` knows over those of `input`.
    pub(crate) fn evaluate_with<'a>(
        &self,
        input: &Tuple,
        newer: impl Fn(&str) -> Option<&'a Value>,
    ) -> Result<Value, String> {
        if let Some(name) = self.program.only_field() {
            let own = || input.value(name).map_or(Value::Null, |value| value.to_value());
            return Ok(newer(name).cloned().unwrap_or_else(own));
        }
        let field = |name: &str| match newer(name) {
            Some(value) => convert::operand(value),
            None => input.value(name).map_or(Operand::UNDEFINED, convert::operand_of_ref),
        };
        let scope = Scope {
            values: self.program.reads.iter().map(|name| field(name)).collect(),
            program: self.program.clone(),
            calendar: self.calendar.share(),
        };
        catch_unwind(AssertUnwindSafe(|| self.run(scope)))
            .unwrap_or_else(|_| Err("it cannot be evaluated".to_owned()))
            .map_err(|why| format!("{}: {why}", self.program.source().trim()))
    }

    fn run(&self, scope: Scope) -> Result<Value, String> {
        let (blocks, mut unused) = (BTreeMap::new(), String::new());
        let (result, _) = machinery::eval(
            library::environment(),
            self.program.code(),
            Operand::from_object(scope),
            &blocks,
            &mut machinery::make_string_output(&mut unused),
            AutoEscape::None,
        )
        .map_err(|error| explain(&error))?;
        convert::value(&result.unwrap_or_default())
    }
}

/// What the names in an expression stand for, in one evaluation.
struct Scope {
    program: Arc<compile::Program>,
    /// Those of the fields that the program reads.
    values: Vec<Operand>,
    calendar: Calendar,
}

impl Object for Scope {
    fn get_value(self: &Arc<Self>, name: &Operand) -> Option<Operand> {
        self.get_value_by_str(name.as_str()?)
    }

    fn get_value_by_str(self: &Arc<Self>, name: &str) -> Option<Operand> {
        let mut fields = self.program.reads.iter().zip(&self.values);
        match fields.clone().find(|(field, _)| *field == name) {
            Some((_, value)) => Some(value.clone()),
            None if name == RECORD => Some(Operand::from_pairs(
                fields.by_ref().map(|(field, value)| (field.as_str(), value.clone())),
            )),
            None if name == time::CALENDAR => Some(Operand::from_object(self.calendar.share())),
            None => None,
        }
    }
}

impl std::fmt::Debug for Scope {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_map().entries(self.program.reads.iter().zip(&self.values)).finish()
    }
}

fn explain(error: &minijinja::Error) -> String {
    let what = match (error.kind(), error.detail()) {
        (ErrorKind::OutOfFuel, _) => "it takes more work or memory than an expression may".into(),
        (ErrorKind::InvalidOperation | ErrorKind::SyntaxError, Some(detail)) => detail.to_owned(),
        (kind, Some(detail)) => format!("{kind}: {detail}"),
        (kind, None) => kind.to_string(),
    };
    let cause = error.source().map(|cause| format!(": {cause}")).unwrap_or_default();
    format!("{what:.400}{cause:.400}")
}

/// The error of an operator or a filter that cannot take its arguments.
fn refusal(why: impl Into<String>) -> minijinja::Error {
    minijinja::Error::new(ErrorKind::InvalidOperation, why.into())
}
