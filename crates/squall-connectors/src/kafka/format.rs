//! Between the bytes of a record and the values of a tuple.

use serde::Deserialize;
use squall::{Value, ValueRef};

use crate::json;

/// What the bytes of a Kafka key or value hold. One that is absent is null in every format.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum KafkaFormat {
    /// UTF-8. A sink writes strings and bytes as they are, and other values as JSON.
    #[default]
    Text,
    /// Anything. A sink writes as for [`Text`](Self::Text).
    Bytes,
    /// One JSON text.
    Json,
}

impl KafkaFormat {
    pub(super) fn decode(&self, bytes: Option<&[u8]>) -> Result<Value, String> {
        let Some(bytes) = bytes else { return Ok(Value::Null) };
        match self {
            Self::Text => str::from_utf8(bytes).map(Value::from).map_err(|error| {
                format!("not UTF-8 at byte {}; the format `bytes` takes any", error.valid_up_to())
            }),
            Self::Bytes => Ok(bytes.into()),
            Self::Json => json::parse(bytes),
        }
    }

    pub(super) fn encode(&self, value: ValueRef) -> Result<Option<Vec<u8>>, String> {
        let plain = value.as_str().map(str::as_bytes).or(value.as_bytes());
        match plain {
            _ if value.is_null() => Ok(None),
            Some(plain) if *self != Self::Json => Ok(Some(plain.to_vec())),
            _ => {
                let mut text = Vec::new();
                json::write_ref(&mut text, value).map(|()| Some(text))
            }
        }
    }
}

/// Text if it can be, or else bytes, so that nothing is lost.
pub(super) fn text_or_bytes(bytes: Option<&[u8]>) -> Value {
    KafkaFormat::Text.decode(bytes).unwrap_or_else(|_| bytes.into())
}
