//! Text with `{{ expression }}` holes, whose values stay text wherever they are put.
//!
//! A template has no statements, so how each hole is escaped is known before any record comes, and
//! no value can change the structure around it.

use std::fmt::Write;

use squall::{Fields, Tuple, Value};

use crate::expression::{Expression, text_of};
use crate::json;

const MAX_BYTES: usize = 64 << 20;

/// The language around the holes.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Syntax {
    Json,
    /// A URL or a form.
    Percent,
    Xml,
    Plain,
}

#[derive(Clone)]
pub(super) struct Template {
    syntax: Syntax,
    /// One more than there are holes.
    pub(super) literals: Vec<String>,
    holes: Vec<Hole>,
}

#[derive(Clone)]
struct Hole {
    expression: Expression,
    in_json_string: bool,
}

impl Template {
    /// An error quotes nothing but an expression, since the rest may be secret.
    pub(super) fn parse(mut source: &str, syntax: Syntax, fields: &Fields) -> Result<Self, String> {
        let (mut literals, mut holes, mut in_json_string) = (Vec::new(), Vec::new(), false);
        while let Some((literal, rest)) = source.split_once("{{") {
            // An expression may have braces of its own, in a map or a string.
            let mut ends =
                (0..rest.len()).filter(|at| rest.as_bytes()[*at..].starts_with(b"}}")).take(16);
            let first = ends.clone().next().ok_or("a {{ has no }} to close it")?;
            let end = ends.find(|end| Expression::is_well_formed(&rest[..*end])).unwrap_or(first);
            if syntax == Syntax::Json {
                in_json_string = ends_in_string(literal, in_json_string)?;
            }
            holes.push(Hole {
                expression: Expression::compile(&rest[..end], fields)?,
                in_json_string,
            });
            literals.push(literal.to_owned());
            source = &rest[end + 2..];
        }
        literals.push(source.to_owned());
        if syntax != Syntax::Percent && literals.iter().any(|literal| literal.contains("{%")) {
            return Err(
                "a template has no {% statements %}; write {{ a if condition else b }}".into()
            );
        }
        Ok(Self { syntax, literals, holes })
    }

    pub(super) fn has_holes(&self) -> bool {
        !self.holes.is_empty()
    }

    pub(super) fn render(&self, input: &Tuple) -> Result<String, String> {
        self.fill(|hole| hole.expression.evaluate(input))
    }

    /// The text with the same value in every hole.
    pub(super) fn sample(&self, value: Value) -> Result<String, String> {
        self.fill(|_| Ok(value.clone()))
    }

    fn fill(&self, value_of: impl Fn(&Hole) -> Result<Value, String>) -> Result<String, String> {
        let mut out = self.literals[0].clone();
        for (hole, literal) in self.holes.iter().zip(&self.literals[1..]) {
            let value = value_of(hole)?;
            match self.syntax {
                Syntax::Json => write_json(&mut out, &value, hole.in_json_string)?,
                Syntax::Percent => write_percent(&mut out, &text_of(&value)?),
                Syntax::Xml => write_xml(&mut out, &text_of(&value)?)?,
                Syntax::Plain => out.push_str(&text_of(&value)?),
            }
            out.push_str(literal);
            if out.len() > MAX_BYTES {
                return Err(format!("it would be longer than {} MiB", MAX_BYTES >> 20));
            }
        }
        Ok(out)
    }
}

fn ends_in_string(literal: &str, mut in_string: bool) -> Result<bool, String> {
    let mut bytes = literal.bytes();
    while let Some(byte) = bytes.next() {
        in_string ^= byte == b'"';
        if byte == b'\\' && bytes.next().is_none() {
            return Err("a backslash before {{ would undo the escaping of its value".to_owned());
        }
    }
    Ok(in_string)
}

fn write_json(out: &mut String, value: &Value, in_string: bool) -> Result<(), String> {
    let mut text = Vec::new();
    match in_string {
        true => json::write_str(&mut text, &text_of(value)?),
        false => json::write_value(&mut text, value)?,
    }
    let quote = usize::from(in_string);
    out.push_str(&String::from_utf8_lossy(&text[quote..text.len() - quote]));
    Ok(())
}

pub(super) fn write_percent(out: &mut String, text: &str) {
    for byte in text.bytes() {
        match byte.is_ascii_alphanumeric() || b"-._~".contains(&byte) {
            true => out.push(byte.into()),
            false => _ = write!(out, "%{byte:02X}"),
        }
    }
}

fn write_xml(out: &mut String, text: &str) -> Result<(), String> {
    for character in text.chars() {
        match character {
            '<' | '>' | '&' | '"' | '\'' | '\t' | '\n' | '\r' => {
                _ = write!(out, "&#{};", character as u32)
            }
            ..' ' => return Err(format!("XML cannot carry the character {character:?}")),
            _ => out.push(character),
        }
    }
    Ok(())
}
