//! The operators that replace Jinja's own, where those would give a wrong answer for an error.

use std::cmp::Ordering;

use minijinja::machinery::Instruction;
use minijinja::value::ValueKind;
use minijinja::{Environment, Error, State, Value as Operand};

use super::convert::describe_operand;
use super::library::{is_null, text};
use super::refusal;

/// The filter that does the work of an operator. No expression can name these.
pub(super) fn replacement(instruction: &Instruction) -> Option<&'static str> {
    Some(match instruction {
        Instruction::Eq => "==",
        Instruction::Ne => "!=",
        Instruction::Lt => "<",
        Instruction::Lte => "<=",
        Instruction::Gt => ">",
        Instruction::Gte => ">=",
        Instruction::In => "in",
        Instruction::Mul => "*",
        Instruction::StringConcat => "~",
        _ => return None,
    })
}

pub(super) fn add_to(environment: &mut Environment) {
    environment.add_filter("==", equal);
    environment.add_filter("!=", |a: &Operand, b: &Operand| equal(a, b).map(|same| !same));
    environment.add_filter("<", |a: &Operand, b: &Operand| order(a, b).map(Ordering::is_lt));
    environment.add_filter("<=", |a: &Operand, b: &Operand| order(a, b).map(Ordering::is_le));
    environment.add_filter(">", |a: &Operand, b: &Operand| order(a, b).map(Ordering::is_gt));
    environment.add_filter(">=", |a: &Operand, b: &Operand| order(a, b).map(Ordering::is_ge));
    environment.add_filter("in", is_in);
    environment.add_filter("*", multiply);
    environment.add_filter("~", |a: &Operand, b: &Operand| Ok::<_, Error>(text(a)? + &text(b)?));
}

fn mismatch(verb: &str, a: &Operand, b: &Operand) -> Error {
    let fix = match is_null(a) || is_null(b) {
        true => "give it a value with | default(...)",
        false => "cast with | int, | float, | bool or | string",
    };
    refusal(format!("cannot {verb} {} with {}; {fix}", describe_operand(a), describe_operand(b)))
}

/// Text is never equal to a number or a boolean, so whoever compares them has forgotten a cast.
fn lacks_cast(a: &Operand, b: &Operand) -> bool {
    use ValueKind::{Bool, Number, String};
    matches!((a.kind(), b.kind()), (String, Number | Bool) | (Number | Bool, String))
}

fn equal(a: &Operand, b: &Operand) -> Result<bool, Error> {
    if lacks_cast(a, b) {
        return Err(mismatch("compare", a, b));
    }
    Ok(is_null(a) && is_null(b) || a == b)
}

fn order(a: &Operand, b: &Operand) -> Result<Ordering, Error> {
    if a.kind() != b.kind() || is_null(a) {
        return Err(mismatch("compare", a, b));
    }
    Ok(a.cmp(b))
}

fn is_in(state: &State, needle: &Operand, within: &Operand) -> Result<bool, Error> {
    if is_null(within) || is_null(needle) && within.as_str().is_some() {
        return Ok(false);
    }
    let found = minijinja::tests::is_in(state, needle, within)?;
    if !found
        && within.kind() == ValueKind::Seq
        && let Some(first) = within.try_iter()?.next()
        && within.try_iter()?.all(|element| lacks_cast(needle, &element))
    {
        return Err(mismatch("compare", needle, &first));
    }
    Ok(found)
}

fn multiply(a: &Operand, b: &Operand) -> Result<Operand, Error> {
    if !a.is_number() || !b.is_number() {
        return Err(mismatch("multiply", a, b));
    }
    if a.is_integer() && b.is_integer() {
        let product = i128::try_from(a.clone())?.checked_mul(i128::try_from(b.clone())?);
        return product
            .map(Operand::from)
            .ok_or_else(|| refusal(format!("{a} * {b} is too large")));
    }
    Ok((f64::try_from(a.clone())? * f64::try_from(b.clone())?).into())
}
