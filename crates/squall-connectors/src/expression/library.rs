//! The filters, tests and functions that an expression can use.

use std::sync::LazyLock;

use minijinja::value::{Rest, ValueKind, ValueOrKwargs};
use minijinja::{Environment, Error, State, UndefinedBehavior, Value as Operand, filters};

use super::convert::{self, describe_operand};
use super::{operators, refusal, time};
use crate::json;

pub(super) const NULL: &str = "null";
pub(super) const NOW: &str = "now";

pub(super) const TESTS: &[&str] = &[
    "none",
    NULL,
    "defined",
    "undefined",
    "boolean",
    "number",
    "integer",
    "float",
    "string",
    "sequence",
    "mapping",
    "odd",
    "even",
    "divisibleby",
    "startingwith",
    "endingwith",
];

/// A unit is one step, or 64 bytes read or made.
const FUEL: u64 = 1 << 20;

/// Filters that give null for null, where Jinja's would take it for the text "None", or for 0.
static FILTERS: LazyLock<Vec<(&str, Operand)>> = LazyLock::new(|| {
    macro_rules! named {
        ($($module:ident::$name:ident),+) => {
            vec![$((stringify!($name), Operand::from_function($module::$name))),+]
        };
    }
    named![
        self::string,
        self::from_json,
        self::to_json,
        time::timestamp,
        time::format_time,
        filters::lower,
        filters::upper,
        filters::title,
        filters::capitalize,
        filters::trim,
        filters::replace,
        filters::split,
        filters::lines,
        filters::format,
        filters::length,
        filters::abs,
        filters::round,
        filters::first,
        filters::last,
        filters::min,
        filters::max,
        filters::sum,
        filters::sort,
        filters::reverse,
        filters::unique,
        filters::join,
        filters::list,
        filters::map,
        filters::select,
        filters::reject,
        filters::selectattr,
        filters::rejectattr,
        filters::items
    ]
});

pub(super) fn filter_names() -> Vec<&'static str> {
    let others = FILTERS.iter().map(|(name, _)| *name);
    ["default", "int", "float", "bool"].into_iter().chain(others).collect()
}

pub(super) fn environment() -> &'static Environment<'static> {
    static ENVIRONMENT: LazyLock<Environment> = LazyLock::new(|| {
        let mut environment = Environment::new();
        environment.set_undefined_behavior(UndefinedBehavior::Chainable);
        environment.set_fuel(Some(FUEL));
        environment.set_debug(false);
        environment.add_global(NULL, ());
        environment.add_function(NOW, time::now);
        environment.add_test("none", is_null);
        environment.add_test(NULL, is_null);
        environment.add_filter("default", default);
        environment.add_filter("int", cast("an integer", to_int));
        environment.add_filter("float", cast("a number", to_float));
        environment.add_filter("bool", cast("a boolean", to_bool));
        for (name, filter) in FILTERS.iter() {
            environment.add_filter(*name, |state: &mut State, arguments: Rest<ValueOrKwargs>| {
                let arguments: Vec<Operand> = arguments.0.into_iter().map(Into::into).collect();
                match arguments.first().is_some_and(is_null) {
                    true => Ok(().into()),
                    false => filter.call(state, &arguments),
                }
            });
        }
        operators::add_to(&mut environment);
        environment
    });
    &ENVIRONMENT
}

/// A key that a map lacks counts as null.
pub(super) fn is_null(operand: &Operand) -> bool {
    operand.is_none() || operand.is_undefined()
}

pub(super) fn text(operand: &Operand) -> Result<String, Error> {
    let value = convert::value(operand).map_err(refusal)?;
    Ok(convert::text_of(&value).map_err(refusal)?.into_owned())
}

fn string(operand: &Operand) -> Result<String, Error> {
    text(operand)
}

/// An empty cell is how a CSV file says null.
fn is_blank(operand: &Operand) -> bool {
    is_null(operand) || operand.as_str().is_some_and(|text| text.trim().is_empty())
}

fn default(operand: Operand, fallback: Operand) -> Operand {
    if is_blank(&operand) { fallback } else { operand }
}

fn cast(
    kind: &'static str,
    convert: fn(&Operand) -> Option<Operand>,
) -> impl Fn(&Operand, Rest<Operand>) -> Result<Operand, Error> {
    move |operand, fallback| match convert(operand).or_else(|| fallback.first().cloned()) {
        Some(cast) => Ok(cast),
        None if is_blank(operand) => Ok(().into()),
        None => Err(refusal(format!("{} is not {kind}", describe_operand(operand)))),
    }
}

fn number(operand: &Operand) -> Option<f64> {
    let number = match operand.kind() {
        ValueKind::String => operand.as_str()?.trim().parse().ok(),
        ValueKind::Bool => Some(f64::from(operand.is_true())),
        _ => f64::try_from(operand.clone()).ok(),
    };
    number.filter(|number: &f64| number.is_finite())
}

fn to_float(operand: &Operand) -> Option<Operand> {
    number(operand).map(Operand::from)
}

fn to_int(operand: &Operand) -> Option<Operand> {
    if operand.is_integer() {
        return Some(operand.clone());
    }
    let exact = operand.as_str().and_then(|text| text.trim().parse::<i64>().ok());
    let cut = || number(operand).filter(|number| number.abs() < i64::MAX as f64).map(|n| n as i64);
    exact.or_else(cut).map(Operand::from)
}

fn to_bool(operand: &Operand) -> Option<Operand> {
    let flag = match operand.as_str().map(|text| text.trim().to_lowercase()).as_deref() {
        Some("true" | "yes" | "on") => true,
        Some("false" | "no" | "off") => false,
        _ => number(operand)? != 0.0,
    };
    Some(flag.into())
}

fn from_json(operand: &Operand) -> Result<Operand, Error> {
    Ok(convert::operand(&json::parse(text(operand)?).map_err(refusal)?))
}

fn to_json(operand: &Operand) -> Result<String, Error> {
    let mut text = Vec::new();
    json::write_value(&mut text, &convert::value(operand).map_err(refusal)?).map_err(refusal)?;
    Ok(String::from_utf8_lossy(&text).into_owned())
}
