//! What the steps share in reading and checking their settings.

use std::fmt;
use std::marker::PhantomData;

use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess, Unexpected, Visitor};
use squall::Fields;

use crate::SetupError;

/// Settings that can be written as their main one alone, as in `filter: "n >= 5"`.
pub(crate) trait ShortForm: Sized {
    const EXPECTED: &str;

    fn from_text(text: &str) -> Self;

    fn from_list(_names: Vec<String>) -> Option<Self> {
        None
    }
}

/// Reads either form. Unlike an untagged enum, this keeps the errors of the long one.
pub(crate) fn short_or_long<'de, D, T>(from: D) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: ShortForm + Deserialize<'de>,
{
    struct Reader<T>(PhantomData<T>);

    impl<'de, T: ShortForm + Deserialize<'de>> Visitor<'de> for Reader<T> {
        type Value = T;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str(T::EXPECTED)
        }

        fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
            Ok(T::from_text(text))
        }

        fn visit_unit<E: de::Error>(self) -> Result<T, E> {
            T::deserialize(de::value::MapDeserializer::new(std::iter::empty::<((), ())>()))
        }

        fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<T, A::Error> {
            T::from_list(Vec::deserialize(SeqAccessDeserializer::new(list))?)
                .ok_or_else(|| de::Error::invalid_type(Unexpected::Seq, &self))
        }

        fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<T, A::Error> {
            T::deserialize(MapAccessDeserializer::new(map))
        }
    }

    from.deserialize_any(Reader(PhantomData))
}

/// Names of fields, of which one alone needs no brackets.
#[derive(Clone, Debug, Default)]
pub(crate) struct Names(pub(crate) Vec<String>);

impl Names {
    pub(crate) fn of(fields: impl Into<Fields>) -> Self {
        Self(fields.into().iter().map(str::to_owned).collect())
    }

    /// The names, if `input` has each and none is repeated.
    pub(crate) fn among(&self, input: &Fields, setting: &str) -> Result<Fields, SetupError> {
        self.0.iter().try_for_each(|name| require_field(input, setting, name))?;
        distinct(self.0.clone(), setting)
    }
}

impl<'de> Deserialize<'de> for Names {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        struct Reader;

        impl<'de> Visitor<'de> for Reader {
            type Value = Names;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("the name of a field, or a list of them")
            }

            fn visit_str<E: de::Error>(self, name: &str) -> Result<Names, E> {
                Ok(Names(vec![name.to_owned()]))
            }

            fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Names, A::Error> {
                Vec::deserialize(SeqAccessDeserializer::new(list)).map(Names)
            }
        }

        from.deserialize_any(Reader)
    }
}

/// A map of names to texts that keeps the order in which it was written.
#[derive(Clone, Debug, Default)]
pub(crate) struct Entries(pub(crate) Vec<(String, String)>);

impl<'de> Deserialize<'de> for Entries {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        struct Reader;

        impl<'de> Visitor<'de> for Reader {
            type Value = Entries;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a map of names to texts")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Entries, A::Error> {
                let mut entries = Vec::new();
                while let Some((name, Scalar(text))) = map.next_entry()? {
                    entries.push((name, text));
                }
                Ok(Entries(entries))
            }
        }

        from.deserialize_map(Reader)
    }
}

/// Text, which YAML may have taken for a number or a boolean.
struct Scalar(String);

impl<'de> Deserialize<'de> for Scalar {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        use squall::Value::{Bool, Float, Int, Null, String};
        match squall::Value::deserialize(from)? {
            value @ (Null | Bool(_) | Int(_) | Float(_) | String(_)) => Ok(Self(value.to_string())),
            _ => Err(de::Error::custom("expected text; put it in quotes if it begins with { or [")),
        }
    }
}

pub(crate) fn require_field(input: &Fields, setting: &str, name: &str) -> Result<(), SetupError> {
    match input.contains(name) {
        true => Ok(()),
        false => Err(SetupError::in_setting(setting, no_such_field(name, input))),
    }
}

pub(crate) fn no_such_field(name: &str, input: &Fields) -> String {
    format!("the input has no field {name:?}; {}", hint(name, input.iter()))
}

/// The field that a step reads its text from: the one named, or else the obvious one.
pub(crate) fn text_field(named: Option<&str>, input: &Fields) -> Result<String, SetupError> {
    let only = input.get(0).filter(|_| input.len() == 1);
    let usual = ["line", "value"].into_iter().find(|name| input.contains(name));
    let name = named
        .or(only)
        .or(usual)
        .ok_or_else(|| SetupError::new(format!("set field to the one to read, among {input:?}")))?;
    require_field(input, "field", name).map(|()| name.to_owned())
}

pub(crate) fn distinct(names: Vec<String>, setting: &str) -> Result<Fields, SetupError> {
    match names.iter().enumerate().find(|(at, name)| names[..*at].contains(name)) {
        Some((_, name)) => {
            Err(SetupError::in_setting(setting, format!("two fields would be named {name:?}")))
        }
        None => Ok(names.into()),
    }
}

/// The end of a sentence about an unknown `name`: the near miss, or else what there is.
pub(crate) fn hint<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    const MOST_LISTED: usize = 48;
    let known: Vec<_> = known.into_iter().collect();
    let distance = |other: &str| strsim::osa_distance(&name.to_lowercase(), &other.to_lowercase());
    match known.iter().min_by_key(|other| distance(other)) {
        None => "there are none".to_owned(),
        Some(near) if distance(near) <= (name.len() / 3).clamp(1, 3) => {
            format!("did you mean {near:?}?")
        }
        Some(_) => format!("the choices are {:?}", &known[..known.len().min(MOST_LISTED)]),
    }
}
