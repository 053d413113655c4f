//! Serde types in and out of values and tuples.
//!
//! Conversion goes through `ciborium`'s value tree, which unlike JSON's has bytes and every float.

use std::collections::BTreeMap;
use std::fmt::Display;

use ciborium::Value as Tree;
use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::cell::Encoded;
use super::{Fields, IntoValues, ToValue, Tuple, Value};
use crate::error::{Error, ErrorKind, Result};
use crate::suggest;

impl Value {
    /// Converts any serde type. A struct becomes a map.
    ///
    /// It is an error if a map has a key that is not a string, or an integer is beyond `i64`.
    pub fn from_serde<T: Serialize + ?Sized>(value: &T) -> Result<Self> {
        let converted = Tree::serialized(value).map_err(plain_message).and_then(from_tree);
        converted.map_err(|why| invalid::<T>("cannot make a value from", why))
    }

    /// Converts into any serde type.
    pub fn to_serde<T: DeserializeOwned>(&self) -> Result<T> {
        let converted = to_tree(self).deserialized().map_err(plain_message);
        converted.map_err(|why| invalid::<T>("cannot read the value as", why))
    }
}

impl Tuple {
    /// Reads the whole tuple as a serde struct, matching its members to fields by name.
    pub fn to_serde<T: DeserializeOwned>(&self) -> Result<T> {
        let named = self.fields().iter().zip(self.iter());
        let entries = named.map(|(name, value)| (name.into(), to_tree(&value.to_value())));
        Tree::Map(entries.collect()).deserialized().map_err(|why| {
            let what = format!("cannot read a tuple on {} as", self.source_global_stream_id());
            invalid::<T>(&what, plain_message(why))
        })
    }
}

/// Emits a serde struct, matching its members to the stream's fields by name:
/// `out.emit(ByName(&order))`.
///
/// Every field needs a member. Members that are not fields are left out.
#[derive(Clone, Copy, Debug)]
pub struct ByName<T>(pub T);

impl<T: Serialize> IntoValues for ByName<T> {
    fn with_encoded<X, R>(
        &self,
        context: &mut X,
        fields: impl FnOnce(&X) -> &Fields,
        then: impl FnOnce(&mut X, &[Encoded<'_>]) -> Result<R>,
    ) -> Result<R> {
        let Value::Map(members) = Value::from_serde(&self.0)? else {
            return Err(invalid::<T>("cannot emit by name", "it is not a struct or a map"));
        };
        let encoded = fields(context).iter().map(|name| match members.get(name) {
            Some(member) => Ok(member.to_encoded()),
            None => {
                let hint = suggest::hint(name, members.keys().map(String::as_str));
                Err(invalid::<T>("cannot emit", format!("it has no member {name:?}; {hint}")))
            }
        });
        let encoded = encoded.collect::<Result<Vec<_>>>()?;
        then(context, &encoded)
    }
}

fn invalid<T: ?Sized>(what: &str, why: impl Display) -> Error {
    Error::new(ErrorKind::InvalidValue, format!("{what} {}: {why}", std::any::type_name::<T>()))
}

fn plain_message(ciborium::value::Error::Custom(message): ciborium::value::Error) -> String {
    message
}

fn from_tree(tree: Tree) -> Result<Value, String> {
    Ok(match tree {
        Tree::Null => Value::Null,
        Tree::Bool(value) => Value::Bool(value),
        Tree::Integer(value) => Value::Int(value.try_into().map_err(|_| {
            format!("{} is more than a signed 64-bit integer holds", i128::from(value))
        })?),
        Tree::Float(value) => Value::Float(value),
        Tree::Text(value) => Value::String(value),
        Tree::Bytes(value) => Value::Bytes(value),
        Tree::Array(elements) => {
            Value::List(elements.into_iter().map(from_tree).collect::<Result<_, _>>()?)
        }
        Tree::Map(entries) => {
            let mut map = BTreeMap::new();
            for (key, value) in entries {
                let key = key.into_text().map_err(|_| "a map's keys must be strings")?;
                map.insert(key, from_tree(value)?);
            }
            Value::Map(map)
        }
        _ => return Err("it holds an integer wider than 64 bits, or a CBOR tag".to_owned()),
    })
}

fn to_tree(value: &Value) -> Tree {
    match value {
        Value::Null => Tree::Null,
        Value::Bool(value) => Tree::Bool(*value),
        Value::Int(value) => Tree::Integer((*value).into()),
        Value::Float(value) => Tree::Float(*value),
        Value::String(value) => Tree::Text(value.clone()),
        Value::Bytes(value) => Tree::Bytes(value.clone()),
        Value::List(elements) => Tree::Array(elements.iter().map(to_tree).collect()),
        Value::Map(entries) => Tree::Map(
            entries.iter().map(|(key, value)| (key.as_str().into(), to_tree(value))).collect(),
        ),
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null => serializer.serialize_none(),
            Self::Bool(value) => serializer.serialize_bool(*value),
            Self::Int(value) => serializer.serialize_i64(*value),
            Self::Float(value) => serializer.serialize_f64(*value),
            Self::String(value) => serializer.serialize_str(value),
            Self::Bytes(value) => serializer.serialize_bytes(value),
            Self::List(elements) => elements.serialize(serializer),
            Self::Map(entries) => entries.serialize(serializer),
        }
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        from_tree(Tree::deserialize(deserializer)?).map_err(D::Error::custom)
    }
}
