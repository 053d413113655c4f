//! Reading JSON into values, exactly.
//!
//! What is well formed but cannot be carried, such as an integer of 70 bits, makes its member
//! *unfit* and leaves the others readable. Python's `NaN` and `Infinity` are read as floats.

use std::borrow::Cow;
use std::collections::BTreeMap;

use memchr::memchr2;

use super::excerpt;
use crate::tuple::{MAX_DEPTH, Value};

/// Bounds the memory of a message made of many small values. A map counts for [`MAP_WEIGHT`].
const MAX_VALUES: usize = 4 << 20;
const MAP_WEIGHT: usize = 16;
const MAX_MEMBERS: usize = 64;

/// The members of a message.
pub(crate) struct Object<'a>(Vec<(Cow<'a, str>, Member<'a>)>);

pub(crate) struct Member<'a> {
    /// The JSON as it was written.
    pub(crate) raw: &'a [u8],
    /// Only an approximation, if the member is unfit.
    pub(crate) value: Value,
    unfit: Option<String>,
}

impl Member<'_> {
    pub(crate) fn exact(self) -> Result<Value, String> {
        self.unfit.map_or(Ok(self.value), Err)
    }

    /// For people to read.
    pub(crate) fn into_text(self) -> String {
        match self.value {
            Value::String(text) => text,
            _ => String::from_utf8_lossy(self.raw).into_owned(),
        }
    }
}

impl<'a> Object<'a> {
    /// The text must be one object and nothing else.
    pub(crate) fn parse(text: &'a [u8]) -> Result<Self, String> {
        let (mut parser, mut members) = (Parser::new(text), Vec::with_capacity(6));
        let parsed = parser.members(|parser, key| {
            parser.peek();
            let (start, budget) = (parser.at, parser.budget);
            parser.unfit = None;
            let mut value = parser.value(0)?;
            if parser.budget == 0 {
                (value, parser.budget) = (Value::Null, budget);
            }
            let member = Member { raw: &text[start..parser.at], value, unfit: parser.unfit.take() };
            members.push((key, member));
            (members.len() <= MAX_MEMBERS).then_some(())
        });
        parser.conclude(parsed).map(|()| Self(members))
    }

    /// A member that is null counts as absent.
    pub(crate) fn take(&mut self, key: &str) -> Option<Member<'a>> {
        let at = self.0.iter().rposition(|(name, _)| name == key)?;
        Some(self.0.remove(at).1).filter(|member| member.raw != b"null")
    }

    /// Null if it is absent.
    pub(crate) fn value(&mut self, key: &str) -> Value {
        self.take(key).map_or(Value::Null, |member| member.value)
    }
}

/// The text must be one value that can be carried, and nothing else.
pub(crate) fn value(text: &[u8]) -> Result<Value, String> {
    let mut parser = Parser::new(text);
    let parsed = parser.value(0);
    let value = parser.conclude(parsed)?;
    parser.unfit.map_or(Ok(value), Err)
}

/// Its methods give `None` where the text is not JSON.
struct Parser<'a> {
    text: &'a [u8],
    at: usize,
    budget: usize,
    unfit: Option<String>,
}

impl<'a> Parser<'a> {
    fn new(text: &'a [u8]) -> Self {
        Self { text, at: 0, budget: MAX_VALUES, unfit: None }
    }

    fn conclude<T>(&mut self, parsed: Option<T>) -> Result<T, String> {
        match (parsed, self.peek()) {
            (Some(parsed), None) => Ok(parsed),
            (None, None) => Err("the JSON ends too soon".to_owned()),
            _ => Err(format!("it is not JSON from byte {} on", self.at)),
        }
    }

    fn refuse(&mut self, why: impl FnOnce() -> String) -> Value {
        self.unfit.get_or_insert_with(why);
        Value::Null
    }

    fn rest(&self) -> &'a [u8] {
        &self.text[self.at..]
    }

    /// Skips white space.
    fn peek(&mut self) -> Option<u8> {
        self.at = self.text.len() - self.rest().trim_ascii_start().len();
        self.rest().first().copied()
    }

    fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.at += usize::from(found);
        found
    }

    fn eat_word(&mut self, word: &str) -> bool {
        let found = self.rest().starts_with(word.as_bytes());
        self.at += if found { word.len() } else { 0 };
        found
    }

    /// A tuple is the list at depth 0.
    fn value(&mut self, depth: usize) -> Option<Value> {
        let first = self.peek()?;
        self.budget = self.budget.saturating_sub(if first == b'{' { MAP_WEIGHT } else { 1 });
        if self.budget == 0 {
            self.refuse(|| format!("it has more than {MAX_VALUES} values"));
        }
        Some(match first {
            b'[' | b'{' if depth > MAX_DEPTH => {
                self.skip_nested()?;
                self.refuse(|| format!("lists and maps nest more than {MAX_DEPTH} deep"))
            }
            b'[' => {
                let mut elements = Vec::new();
                self.sequence(b'[', b']', |this| {
                    let element = this.value(depth + 1)?;
                    elements.extend((this.budget > 0).then_some(element));
                    Some(())
                })?;
                Value::List(elements)
            }
            b'{' => {
                let mut entries = BTreeMap::new();
                self.members(|this, key| {
                    let value = this.value(depth + 1)?;
                    if this.budget > 0 && entries.insert(key.to_string(), value).is_some() {
                        this.refuse(|| {
                            format!("a map has the key {:?} twice", excerpt(key.as_bytes()))
                        });
                    }
                    Some(())
                })?;
                Value::Map(entries)
            }
            b'"' => Value::String(self.string()?.into_owned()),
            _ if self.eat_word("null") => Value::Null,
            _ if self.eat_word("true") => Value::Bool(true),
            _ if self.eat_word("false") => Value::Bool(false),
            _ if self.eat_word("NaN") => Value::Float(f64::NAN),
            _ if self.eat_word("Infinity") => Value::Float(f64::INFINITY),
            _ if self.eat_word("-Infinity") => Value::Float(f64::NEG_INFINITY),
            _ => self.number()?,
        })
    }

    fn sequence(
        &mut self,
        open: u8,
        close: u8,
        mut each: impl FnMut(&mut Self) -> Option<()>,
    ) -> Option<()> {
        self.eat(open).then_some(())?;
        if self.eat(close) {
            return Some(());
        }
        loop {
            each(self)?;
            if !self.eat(b',') {
                return self.eat(close).then_some(());
            }
        }
    }

    fn members(
        &mut self,
        mut each: impl FnMut(&mut Self, Cow<'a, str>) -> Option<()>,
    ) -> Option<()> {
        self.sequence(b'{', b'}', |this| {
            let key = this.string()?;
            this.eat(b':').then_some(())?;
            each(this, key)
        })
    }

    /// Passes a list or a map without recursion.
    fn skip_nested(&mut self) -> Option<()> {
        let mut open = 0_usize;
        loop {
            match self.peek()? {
                b'"' => {
                    self.string()?;
                    continue;
                }
                b'[' | b'{' => open += 1,
                b']' | b'}' => open -= 1,
                _ => {}
            }
            self.at += 1;
            if open == 0 {
                return Some(());
            }
        }
    }

    fn number(&mut self) -> Option<Value> {
        let is_part = |byte: &&u8| matches!(byte, b'0'..=b'9' | b'-' | b'+' | b'.' | b'e' | b'E');
        let bytes = &self.rest()[..self.rest().iter().take_while(is_part).count()];
        let digits = bytes.strip_prefix(b"-").unwrap_or(bytes);
        digits.first().filter(|first| first.is_ascii_digit())?;
        let text = str::from_utf8(bytes).ok()?;
        let value = if digits.iter().all(u8::is_ascii_digit) {
            text.parse().ok().map(Value::Int)
        } else {
            Some(text.parse::<f64>().ok()?).filter(|float| float.is_finite()).map(Value::Float)
        };
        self.at += bytes.len();
        let why =
            || format!("the number {} does not fit 64 bits; send it as a string", excerpt(bytes));
        Some(value.unwrap_or_else(|| self.refuse(why)))
    }

    fn string(&mut self) -> Option<Cow<'a, str>> {
        self.eat(b'"').then_some(())?;
        let mut unescaped = String::new();
        loop {
            let rest = self.rest();
            let length = memchr2(b'"', b'\\', rest)?;
            let plain = str::from_utf8(&rest[..length]).map_or_else(
                |_| {
                    self.refuse(|| "a string is not valid UTF-8".to_owned());
                    String::from_utf8_lossy(&rest[..length])
                },
                Cow::Borrowed,
            );
            // Most likely text that another thread printed into the middle of the message.
            if plain.contains('\n') {
                return None;
            }
            self.at += length + 1;
            match rest[length] {
                b'"' if unescaped.is_empty() => return Some(plain),
                b'"' => return Some(Cow::Owned(unescaped + &plain)),
                _ => unescaped.push_str(&plain),
            }
            unescaped.push(self.escape()?);
        }
    }

    fn escape(&mut self) -> Option<char> {
        let letter = *self.rest().first()?;
        self.at += 1;
        Some(match letter {
            b'"' | b'\\' | b'/' => letter.into(),
            b'b' => '\u{8}',
            b'f' => '\u{c}',
            b'n' => '\n',
            b'r' => '\r',
            b't' => '\t',
            b'u' => {
                let first = self.code_unit()?;
                let is_pair = (0xD800..0xDC00).contains(&first) && self.eat_word("\\u");
                let second = if is_pair { Some(self.code_unit()?) } else { None };
                char::decode_utf16([first].into_iter().chain(second)).next()?.unwrap_or_else(|_| {
                    self.refuse(|| format!("a string has the lone surrogate \\u{first:04x}"));
                    char::REPLACEMENT_CHARACTER
                })
            }
            _ => return None,
        })
    }

    fn code_unit(&mut self) -> Option<u16> {
        let mut digits = self.rest().get(..4)?.iter().map(|byte| char::from(*byte).to_digit(16));
        let unit = digits.try_fold(0, |unit, digit| Some(unit << 4 | digit? as u16))?;
        self.at += 4;
        Some(unit)
    }
}
