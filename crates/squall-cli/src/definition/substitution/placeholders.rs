//! Filling placeholders without letting a value change the document around it.
//!
//! `[${a}, ${b}]` is not YAML, so placeholders must go before parsing; but a value that is pasted
//! in before parsing can hold quotes or line ends. So each placeholder is first replaced by a mask
//! of as many private-use characters, which keeps every column, and the masks are replaced in the
//! scalars that the parser finds. One in a comment is thus never looked up.

use std::ops::RangeInclusive;

use super::{ENVIRONMENT_PREFIX, Substitute, Substitutions};
use crate::definition::Diagnostics;
use crate::suggest::nearest;
use crate::yaml::{self, Kind, Location, Node, Problem};

/// A mask's first character gives its number.
const NUMBERS: RangeInclusive<char> = '\u{100000}'..='\u{10fffc}';
const PADDING: char = '\u{10fffd}';
const LONGEST_PLACEHOLDER: usize = 1024;
/// No one scalar grows past this, however many placeholders it has.
const MAX_SCALAR_BYTES: usize = 4 << 20;

enum Masked<'a> {
    /// Stands for itself.
    Literal(&'a str),
    /// What is between the braces.
    Placeholder(&'a str, Location),
}

/// Parses `text` with its placeholders filled from `values`, and copies those it used to `used`.
pub fn parse_filled(
    text: &str,
    file: usize,
    values: &Substitutions,
    used: &mut Substitutions,
    diagnostics: &mut Diagnostics,
) -> Result<Node, Problem> {
    let (masked_text, masks) = mask(text, file)?;
    let mut filler = Filler { masks, values, used };
    yaml::parse(&masked_text, file, &mut |scalar| {
        let (node, problems) = filler.fill(scalar);
        if !problems.is_empty() {
            problems.into_iter().for_each(|problem| diagnostics.error(problem));
            diagnostics.mute(node.at);
        }
        node
    })
}

fn mask(text: &str, file: usize) -> Result<(String, Vec<Masked<'_>>), Problem> {
    let (mut masked, mut masks, mut numbers) = (String::new(), Vec::new(), NUMBERS);
    let (mut rest, mut at) = (text, Location::start_of(file));
    while let Some(next) = rest.chars().next() {
        let inside = rest.strip_prefix("${").and_then(up_to_brace);
        let escaped = rest.strip_prefix("$${").and_then(up_to_brace);
        let length = match (inside, escaped) {
            (Some(inside), _) => inside.len() + "${}".len(),
            (_, Some(_)) => "$${".len(),
            _ => next.len_utf8(),
        };
        let (taken, after) = rest.split_at(length);
        at.width = taken.chars().count();
        let mask = match (inside, escaped) {
            (Some(inside), _) => Some(Masked::Placeholder(inside, at)),
            (_, Some(_)) => Some(Masked::Literal("${")),
            _ => (NUMBERS.contains(&next) || next == PADDING).then_some(Masked::Literal(taken)),
        };
        if let Some(mask) = mask {
            masked.push(numbers.next().ok_or_else(|| at.problem("too many placeholders"))?);
            masked.extend(std::iter::repeat_n(PADDING, at.width - 1));
            masks.push(mask);
        } else {
            masked.push(next);
        }
        at = match next {
            '\n' => Location { line: at.line + 1, column: 1, ..at },
            _ => Location { column: at.column + at.width, ..at },
        };
        rest = after;
    }
    Ok((masked, masks))
}

fn up_to_brace(text: &str) -> Option<&str> {
    let end = text.bytes().take(LONGEST_PLACEHOLDER).position(|b| matches!(b, b'}' | b'\n'))?;
    (end > 0 && text[end..].starts_with('}')).then(|| &text[..end])
}

struct Filler<'a> {
    masks: Vec<Masked<'a>>,
    values: &'a Substitutions,
    used: &'a mut Substitutions,
}

impl Filler<'_> {
    fn fill(&mut self, scalar: Node) -> (Node, Vec<Problem>) {
        let (at, masked) = (scalar.at, scalar.as_text().unwrap_or_default());
        let (mut text, mut problems, mut last) = (String::new(), Vec::new(), None);
        let pieces = masked.chars().filter(|c| *c != PADDING);
        for piece in pieces.clone() {
            let number = (piece as usize).checked_sub(*NUMBERS.start() as usize);
            match number.and_then(|number| self.masks.get(number)) {
                None => text.push(piece),
                Some(Masked::Literal(literal)) => text.push_str(literal),
                Some(&Masked::Placeholder(inside, at)) => match self.value(inside) {
                    Ok(value) => text.push_str(&last.insert(value).text),
                    Err(message) => {
                        problems.push(at.problem(message));
                        text.push_str(&format!("${{{inside}}}"));
                    }
                },
            }
            if text.len() > MAX_SCALAR_BYTES {
                let most = MAX_SCALAR_BYTES >> 20;
                problems.push(at.problem(format!("this value expands to more than {most} MiB")));
                break;
            }
        }
        // Flux pastes a property into the YAML, where blanks at the end of a line mean nothing.
        let ends_in_property = last.as_ref().is_some_and(|last| last.is_property);
        if ends_in_property && matches!(scalar.kind, Kind::Plain(_)) {
            text.truncate(text.trim_end_matches([' ', '\t']).len());
        }
        let kind = match (&scalar.kind, last.filter(|_| pieces.count() == 1)) {
            (Kind::Plain(_), Some(only)) => structure(&only, at).unwrap_or(Kind::Plain(text)),
            (Kind::Plain(_), None) => Kind::Plain(text),
            _ => Kind::Quoted(text),
        };
        (Node { at, kind }, problems)
    }

    fn value(&mut self, placeholder: &str) -> Result<Substitute, String> {
        let (key, default) = match placeholder.split_once(":-") {
            Some((key, default)) => (key, Some(default)),
            None => (placeholder, None),
        };
        if let Some(value) = self.look_up(key) {
            return Ok(value);
        }
        let indexed = key.strip_suffix(']').and_then(|key| key.rsplit_once('['));
        let item = indexed.and_then(|(list, index)| {
            Some(item(list, &self.look_up(list)?, index.trim().parse().ok()?))
        });
        let default = default.map(|text| Substitute { text: text.to_owned(), is_property: false });
        match (item, default) {
            (Some(Ok(value)), _) | (_, Some(value)) => Ok(value),
            (Some(Err(message)), None) => Err(message),
            (None, None) => Err(self.unknown(key)),
        }
    }

    fn look_up(&mut self, key: &str) -> Option<Substitute> {
        let value = self.values.0.get(key)?;
        self.used.0.insert(key.to_owned(), value.clone());
        Some(value.clone())
    }

    fn unknown(&self, key: &str) -> String {
        let as_variable = format!("{ENVIRONMENT_PREFIX}{key}");
        let near = match self.values.0.contains_key(&as_variable) {
            true => Some(as_variable.as_str()),
            false => nearest(key, self.values.0.keys().map(String::as_str)),
        };
        let near = near.map(|near| format!(" (did you mean ${{{near}}}?)")).unwrap_or_default();
        match key.strip_prefix(ENVIRONMENT_PREFIX) {
            Some(name) => format!(
                "the environment variable {name} is not set{near}; set it, or write ${{{key}:-DEFAULT}}"
            ),
            None => format!(
                "${{{key}}} has no value{near}; pass --set {key}=VALUE or --filter FILE, write \
                 ${{{key}:-DEFAULT}}, or write $${{{key}}} to keep it as it is"
            ),
        }
    }
}

/// The list, map or quoted property that a value is, if it is exactly one.
fn structure(value: &Substitute, at: Location) -> Option<Kind> {
    let text = value.text.trim();
    match (text.chars().next()?, text.chars().next_back()?) {
        ('[', ']') | ('{', '}') => {}
        ('"', '"') | ('\'', '\'') if value.is_property => {}
        _ => return None,
    }
    let mut node = yaml::parse(text, at.file, &mut |scalar| scalar).ok()?;
    node.move_to(at);
    Some(node.kind)
}

fn item(key: &str, list: &Substitute, index: usize) -> Result<Substitute, String> {
    let Some(Kind::List(items)) = structure(list, Location::start_of(0)) else {
        return Err(format!("{key} is not a list; write its value as [\"first\", \"second\"]"));
    };
    let text = items.get(index).and_then(Node::as_text).ok_or_else(|| {
        format!("{key} has no text at [{index}]; it has {} items, counted from 0", items.len())
    })?;
    Ok(Substitute { text: text.to_owned(), is_property: false })
}
