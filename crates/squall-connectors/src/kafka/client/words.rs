//! Brokers and topics as people write them: a list, or one text with commas.

use std::fmt;

use serde::de::{self, Deserialize, Deserializer, SeqAccess, Visitor};

use crate::SetupError;

#[derive(Clone, Debug)]
pub(in crate::kafka) struct Words(pub(in crate::kafka) Vec<String>);

impl Words {
    pub(in crate::kafka) fn of(texts: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let mut words = Vec::<String>::new();
        for text in texts {
            for word in text.as_ref().split(',').map(str::trim) {
                if !word.is_empty() && !words.iter().any(|seen| seen == word) {
                    words.push(word.to_owned());
                }
            }
        }
        Self(words)
    }
}

impl<'de> Deserialize<'de> for Words {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        struct Reader;

        impl<'de> Visitor<'de> for Reader {
            type Value = Words;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a name or a list of names")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Words, E> {
                Ok(Words::of([text]))
            }

            fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Words, A::Error> {
                Vec::<String>::deserialize(de::value::SeqAccessDeserializer::new(list))
                    .map(Words::of)
            }
        }

        from.deserialize_any(Reader)
    }
}

pub(in crate::kafka) fn check_topic(setting: &str, topic: &str) -> Result<(), SetupError> {
    let is_legal = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
    if (1..=249).contains(&topic.len()) && topic.chars().all(is_legal) {
        return Ok(());
    }
    let rule = "1 to 249 letters, digits, dots, dashes and underscores";
    Err(SetupError::in_setting(
        setting,
        format!("{topic:?} is not a topic's name, which is {rule}"),
    ))
}
