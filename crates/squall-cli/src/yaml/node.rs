//! The tree of a document.

use serde::de::DeserializeOwned;
use squall::Value;

use super::scalar::{self, Meaning};
use super::{Location, Problem};

#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    pub at: Location,
    pub kind: Kind,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    /// Its text is kept, since what `1.10` or `no` means depends on what is wanted there.
    Plain(String),
    /// Text whatever it looks like.
    Quoted(String),
    List(Vec<Node>),
    /// In the order written, and no key twice.
    Map(Vec<Entry>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub key: String,
    /// Where the key is.
    pub at: Location,
    pub value: Node,
}

impl Node {
    pub fn is_null(&self) -> bool {
        matches!(&self.kind, Kind::Plain(text) if scalar::meaning(text) == Meaning::Null)
    }

    pub fn as_text(&self) -> Option<&str> {
        match &self.kind {
            Kind::Plain(text) | Kind::Quoted(text) => Some(text),
            Kind::List(_) | Kind::Map(_) => None,
        }
    }

    pub fn is_map(&self) -> bool {
        matches!(self.kind, Kind::Map(_))
    }

    /// Any scalar as it was written, unless it was left out.
    pub fn text(&self) -> Result<&str, Problem> {
        match &self.kind {
            Kind::Plain(text) if !text.is_empty() => Ok(text),
            Kind::Quoted(text) => Ok(text),
            Kind::Plain(_) => Err(self.unexpected("text")),
            Kind::List(_) | Kind::Map(_) => {
                let Problem { at, message } = self.unexpected("text");
                Err(Problem { at, message: format!("{message}; if it is text, put it in quotes") })
            }
        }
    }

    /// Null is the empty list.
    pub fn list(&self) -> Result<&[Node], Problem> {
        match &self.kind {
            Kind::List(items) => Ok(items),
            _ if self.is_null() => Ok(&[]),
            _ => Err(self.unexpected("a list")),
        }
    }

    /// A list, or one item written without the brackets.
    pub fn one_or_more(&self) -> &[Node] {
        self.list().unwrap_or(std::slice::from_ref(self))
    }

    /// Null is the empty map.
    pub fn entries(&self) -> Result<&[Entry], Problem> {
        match &self.kind {
            Kind::Map(entries) => Ok(entries),
            _ if self.is_null() => Ok(&[]),
            _ => Err(self.unexpected("a map of \"key: value\"")),
        }
    }

    pub fn entry(&self, key: &str) -> Option<&Entry> {
        self.entries().ok()?.iter().find(|entry| entry.key == key)
    }

    /// The value of a key, unless it is null.
    pub fn get(&self, key: &str) -> Option<&Node> {
        self.entry(key).map(|entry| &entry.value).filter(|value| !value.is_null())
    }

    pub fn read<T: DeserializeOwned>(&self) -> Result<T, Problem> {
        T::deserialize(self).map_err(|problem| problem.within(self.at))
    }

    /// As Storm would pass it to a component, so that `yes` and `off` are booleans.
    pub fn to_value(&self) -> Value {
        match &self.kind {
            Kind::Quoted(text) => text.as_str().into(),
            Kind::Plain(text) => match scalar::meaning(text) {
                Meaning::Null => Value::Null,
                Meaning::Bool(flag) => Value::Bool(flag),
                Meaning::Int(integer) => Value::Int(integer),
                Meaning::Float(float) => Value::Float(float),
                Meaning::Text => scalar::boolean(text).map_or(text.as_str().into(), Value::Bool),
            },
            Kind::List(items) => Value::List(items.iter().map(Self::to_value).collect()),
            Kind::Map(entries) => {
                Value::Map(entries.iter().map(|e| (e.key.clone(), e.value.to_value())).collect())
            }
        }
    }

    /// Makes all of it seem written at one place.
    pub fn move_to(&mut self, at: Location) {
        self.at = at;
        match &mut self.kind {
            Kind::Plain(_) | Kind::Quoted(_) => {}
            Kind::List(items) => items.iter_mut().for_each(|item| item.move_to(at)),
            Kind::Map(entries) => {
                for entry in entries {
                    entry.at = at;
                    entry.value.move_to(at);
                }
            }
        }
    }

    pub fn unexpected(&self, wanted: &str) -> Problem {
        const MOST_SHOWN: usize = 40;
        let found = match &self.kind {
            Kind::Plain(text) if text.is_empty() => "nothing".to_owned(),
            Kind::Plain(text) | Kind::Quoted(text) => match text.char_indices().nth(MOST_SHOWN) {
                Some((end, _)) => format!("{:?}...", &text[..end]),
                None => format!("{text:?}"),
            },
            Kind::List(_) => "a list".to_owned(),
            Kind::Map(_) => "a map".to_owned(),
        };
        self.at.problem(format!("expected {wanted}, but found {found}"))
    }
}
