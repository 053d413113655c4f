//! From a tuple to a record.

use rdkafka::IntoOpaque;
use rdkafka::message::{Header, OwnedHeaders};
use rdkafka::producer::BaseRecord;
use squall::{Fields, Tuple, Value};

use super::KafkaSink;
use crate::kafka::KafkaFormat;
use crate::{SetupError, json};

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Record {
    pub(super) key: Option<Vec<u8>>,
    pub(super) value: Option<Vec<u8>>,
    pub(super) headers: Headers,
}

impl Record {
    /// The most that it can take in a batch of its own, uncompressed.
    pub(super) fn size(&self) -> usize {
        const BATCH_AND_RECORD_FRAMING: usize = 61 + 36;
        let length = |bytes: &Option<Vec<u8>>| bytes.as_ref().map_or(0, Vec::len);
        let headers = self.headers.iter().map(|(name, value)| 10 + name.len() + length(value));
        BATCH_AND_RECORD_FRAMING + length(&self.key) + length(&self.value) + headers.sum::<usize>()
    }

    pub(super) fn to<'a, D: IntoOpaque>(
        &'a self,
        topic: &'a str,
        receipt: D,
    ) -> BaseRecord<'a, [u8], [u8], D> {
        let headers = (!self.headers.is_empty()).then(|| {
            self.headers.iter().fold(OwnedHeaders::new(), |headers, (key, value)| {
                headers.insert(Header { key, value: value.as_deref() })
            })
        });
        let (key, payload) = (self.key.as_deref(), self.value.as_deref());
        BaseRecord { key, payload, headers, ..BaseRecord::with_opaque_to(topic, receipt) }
    }
}

/// Fields go by name, since each input may have them in another order.
pub(super) struct Encoder {
    key: Option<(String, KafkaFormat)>,
    value: Content,
    headers: Option<String>,
    tombstone: Option<String>,
}

enum Content {
    Field(String, KafkaFormat),
    Object(Vec<String>),
    Whole,
}

impl Encoder {
    pub(super) fn new(sink: &KafkaSink, input: &Fields) -> Result<Self, SetupError> {
        let KafkaSink { key, value, fields, headers, tombstone, .. } = sink;
        let single =
            [("key", key), ("value", value), ("headers", headers), ("tombstone", tombstone)];
        let single = single.into_iter().filter_map(|(setting, it)| Some((setting, it.as_ref()?)));
        for (setting, name) in single.chain(fields.iter().flatten().map(|name| ("fields", name))) {
            input
                .field_index(name)
                .map_err(|why| SetupError::in_setting(setting, why.to_string()))?;
        }
        let refuse = |setting, why| Err(SetupError::in_setting(setting, why));
        let value = match (value, fields) {
            (Some(_), Some(_)) => return refuse("fields", "give either `value` or `fields`"),
            (Some(field), None) => {
                Content::Field(field.clone(), sink.format.clone().unwrap_or_default())
            }
            _ if sink.format.as_ref().is_some_and(|format| *format != KafkaFormat::Json) => {
                return refuse("format", "only `json` holds several fields; name one as `value`");
            }
            (None, Some(fields)) if fields.is_empty() => {
                return refuse("fields", "name at least one");
            }
            (None, Some(fields)) => Content::Object(fields.clone()),
            (None, None) => Content::Whole,
        };
        let key = key.clone().map(|field| (field, sink.key_format.clone()));
        Ok(Self { key, value, headers: headers.clone(), tombstone: tombstone.clone() })
    }

    pub(super) fn encode(&self, tuple: &Tuple) -> Result<Record, String> {
        let field = |name: &str| tuple.value(name).map_err(|error| error.to_string());
        let bytes = |name: &str, format: &KafkaFormat| {
            format.encode(field(name)?).map_err(|why| format!("field {name:?}: {why}"))
        };
        let is_tombstone = match &self.tombstone {
            Some(name) => tuple.get::<Option<bool>>(name).map_err(|error| error.to_string())?,
            None => None,
        };
        let mut text = Vec::new();
        let value = match &self.value {
            _ if is_tombstone == Some(true) => None,
            Content::Field(name, format) => bytes(name, format)?,
            Content::Object(names) => {
                let members = names.iter().map(|name| Ok((name.as_str(), field(name)?)));
                json::write_object(&mut text, members.collect::<Result<Vec<_>, String>>()?)?;
                Some(text)
            }
            Content::Whole => json::write_tuple(&mut text, tuple).map(|()| Some(text))?,
        };
        let key = self.key.as_ref().map_or(Ok(None), |(name, format)| bytes(name, format))?;
        let headers = match &self.headers {
            Some(name) => headers_of(field(name)?.to_value())
                .map_err(|why| format!("field {name:?}: {why}"))?,
            None => Vec::new(),
        };
        Ok(Record { key, value, headers })
    }
}

type Headers = Vec<(String, Option<Vec<u8>>)>;

fn headers_of(field: Value) -> Result<Headers, String> {
    let map = match field {
        Value::Null => return Ok(Vec::new()),
        Value::Map(map) => map,
        _ => return Err("headers must be a map".into()),
    };
    let mut headers = Vec::new();
    for (name, value) in map {
        for value in if let Value::List(values) = value { values } else { vec![value] } {
            let bytes = match value {
                Value::Null => None,
                Value::String(text) => Some(text.into_bytes()),
                Value::Bytes(bytes) => Some(bytes),
                other => {
                    let mut text = Vec::new();
                    json::write_value(&mut text, &other)?;
                    Some(text)
                }
            };
            headers.push((name.clone(), bytes));
        }
    }
    Ok(headers)
}
