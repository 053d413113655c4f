//! Serde over the tree. An error gets the place of the innermost value or key that it is about.

use std::fmt::Display;

use serde::de::value::{MapAccessDeserializer, StrDeserializer};
use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

use super::scalar::{self, Meaning};
use super::{Entry, Kind, Node, Problem};
use crate::suggest::hint;

impl de::Error for Problem {
    fn custom<T: Display>(message: T) -> Self {
        Self::new(message.to_string())
    }

    fn invalid_type(found: de::Unexpected<'_>, wanted: &dyn de::Expected) -> Self {
        Self::invalid_value(found, wanted)
    }

    fn invalid_value(found: de::Unexpected<'_>, wanted: &dyn de::Expected) -> Self {
        let found = match found {
            de::Unexpected::Unit => "nothing".to_owned(),
            de::Unexpected::Seq => "a list".to_owned(),
            de::Unexpected::Map => "a map".to_owned(),
            other => other.to_string(),
        };
        Self::new(format!("expected {wanted}, but found {found}"))
    }

    fn unknown_field(key: &str, known: &'static [&'static str]) -> Self {
        Self::new(format!("there is no setting {key:?}; {}", hint(key, known.iter().copied())))
    }

    fn unknown_variant(word: &str, known: &'static [&'static str]) -> Self {
        Self::new(format!("{word:?} is not a choice here; {}", hint(word, known.iter().copied())))
    }

    fn missing_field(key: &'static str) -> Self {
        Self::new(format!("the setting {key:?} is missing"))
    }
}

// Quoted numbers and booleans are taken too, since placeholders are often written in quotes.
macro_rules! integers {
    ($($method:ident $type:ty,)+) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
            let wanted = || match (i128::from(<$type>::MIN), i128::from(<$type>::MAX)) {
                (least, most) if most <= 0xffff => format!("a whole number from {least} to {most}"),
                (0, _) => "a whole number, 0 or more".to_owned(),
                _ => "a whole number".to_owned(),
            };
            let integer = self.as_text().and_then(scalar::integer);
            let fitting = integer.filter(|integer| <$type>::try_from(*integer).is_ok());
            visitor.visit_i64(fitting.ok_or_else(|| self.unexpected(&wanted()))?)
        }
    )+};
}

impl<'de> Deserializer<'de> for &Node {
    type Error = Problem;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        match &self.kind {
            Kind::Quoted(text) => visitor.visit_str(text),
            Kind::Plain(text) => match scalar::meaning(text) {
                Meaning::Null => visitor.visit_unit(),
                Meaning::Bool(flag) => visitor.visit_bool(flag),
                Meaning::Int(integer) => match u64::try_from(integer) {
                    Ok(natural) => visitor.visit_u64(natural),
                    Err(_) => visitor.visit_i64(integer),
                },
                Meaning::Float(float) => visitor.visit_f64(float),
                Meaning::Text => visitor.visit_str(text),
            },
            Kind::List(_) => self.deserialize_seq(visitor),
            Kind::Map(_) => self.deserialize_map(visitor),
        }
    }

    integers! {
        deserialize_i8 i8, deserialize_i16 i16, deserialize_i32 i32, deserialize_i64 i64,
        deserialize_u8 u8, deserialize_u16 u16, deserialize_u32 u32, deserialize_u64 u64,
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        let flag = self.as_text().and_then(scalar::boolean);
        visitor.visit_bool(flag.ok_or_else(|| self.unexpected("true or false"))?)
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        let number = self.as_text().and_then(scalar::float);
        visitor.visit_f64(number.ok_or_else(|| self.unexpected("a number"))?)
    }

    fn deserialize_f32<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        self.deserialize_f64(visitor)
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        visitor.visit_str(self.text()?)
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        self.deserialize_str(visitor)
    }

    fn deserialize_char<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        self.deserialize_str(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        if self.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Problem> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        let mut items = Items(self.one_or_more().iter());
        let value = visitor.visit_seq(&mut items)?;
        items.0.next().map_or(Ok(value), |extra| Err(extra.at.problem("this is one item too many")))
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        visitor.visit_map(Entries(self.entries()?))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _name: &'static str,
        _fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Problem> {
        self.deserialize_map(visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Problem> {
        match &self.kind {
            Kind::Plain(word) | Kind::Quoted(word) => {
                visitor.visit_enum(StrDeserializer::new(word))
            }
            Kind::Map(only) if only.len() == 1 => {
                visitor.visit_enum(MapAccessDeserializer::new(Entries(only)))
            }
            _ => Err(self.unexpected(&format!("one of {variants:?}"))),
        }
    }

    serde::forward_to_deserialize_any! {
        bytes byte_buf unit unit_struct tuple tuple_struct identifier ignored_any
    }
}

fn located<'de, S: DeserializeSeed<'de>>(seed: S, node: &Node) -> Result<S::Value, Problem> {
    seed.deserialize(node).map_err(|problem| problem.within(node.at))
}

struct Items<'a>(std::slice::Iter<'a, Node>);

impl<'de> SeqAccess<'de> for Items<'_> {
    type Error = Problem;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Problem> {
        self.0.next().map(|item| located(seed, item)).transpose()
    }
}

/// The entries whose values have not been read.
struct Entries<'a>(&'a [Entry]);

impl<'de> MapAccess<'de> for Entries<'_> {
    type Error = Problem;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Problem> {
        let key = self.0.first().map(|e| Node { at: e.at, kind: Kind::Quoted(e.key.clone()) });
        key.map(|key| located(seed, &key)).transpose()
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Problem> {
        let entry = self.0.split_off_first().ok_or_else(|| Problem::new("a value is missing"))?;
        located(seed, &entry.value)
    }
}
