//! From a record to the values of a tuple.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::panic::{AssertUnwindSafe, catch_unwind};

use rdkafka::message::{Headers, Message};
use squall::{Fields, Value};

use crate::SetupError;
use crate::kafka::KafkaFormat;
use crate::kafka::format::text_or_bytes;

const RECORD_FIELDS: [&str; 6] = ["topic", "partition", "offset", "timestamp", "key", "headers"];

pub(super) struct Decoder {
    key: KafkaFormat,
    value: KafkaFormat,
    names: Vec<String>,
    /// If the value is taken apart: each member's name, and its place in the tuple.
    members: Option<Vec<(String, usize)>>,
}

impl Decoder {
    pub(super) fn new(
        key: KafkaFormat,
        value: Option<KafkaFormat>,
        members: Option<Vec<String>>,
    ) -> Result<Self, SetupError> {
        let mut names = RECORD_FIELDS.map(String::from).to_vec();
        let Some(wanted) = members else {
            names.push("value".into());
            return Ok(Self { key, value: value.unwrap_or_default(), names, members: None });
        };
        let refuse = |why: &str| Err(SetupError::in_setting("fields", why));
        if value.is_some_and(|format| format != KafkaFormat::Json) {
            return refuse("only the format `json` has fields");
        }
        if wanted.is_empty() {
            return refuse("name at least one, or leave it out to get the whole value");
        }
        names.push("tombstone".into());
        let mut members = Vec::new();
        for name in wanted {
            if members.iter().any(|(seen, _)| *seen == name) {
                return refuse(&format!("{name:?} is named twice"));
            }
            let place = names.iter().position(|it| *it == name).unwrap_or_else(|| {
                names.push(name.clone());
                names.len() - 1
            });
            members.push((name, place));
        }
        Ok(Self { key, value: KafkaFormat::Json, names, members: Some(members) })
    }

    pub(super) fn fields(&self) -> Fields {
        Fields::new(&self.names)
    }

    pub(super) fn decode(&self, record: &impl Message) -> Result<Vec<Value>, String> {
        let key = self.key.decode(record.key()).map_err(|why| format!("its key: {why}"))?;
        let value =
            self.value.decode(record.payload()).map_err(|why| format!("its value: {why}"))?;
        let mut values = Vec::with_capacity(self.names.len());
        values.extend(position_of(record));
        values.extend([key, headers_of(record)?]);
        let Some(members) = &self.members else {
            values.push(value);
            return Ok(values);
        };
        let is_tombstone = record.payload().is_none();
        let mut object = match value {
            Value::Map(object) => object,
            _ if is_tombstone => BTreeMap::new(),
            _ => return Err("its value is JSON, but not an object with fields".into()),
        };
        values.push(is_tombstone.into());
        values.resize(self.names.len(), Value::Null);
        for (name, place) in members {
            values[*place] = object.remove(name).unwrap_or_default();
        }
        Ok(values)
    }
}

/// The record as it came, for a dead letter.
pub(super) fn raw(record: &impl Message) -> Vec<Value> {
    let (key, value) = (text_or_bytes(record.key()), text_or_bytes(record.payload()));
    let headers = headers_of(record).unwrap_or_default();
    position_of(record).into_iter().chain([key, headers, value]).collect()
}

/// About how much memory the record takes.
pub(super) fn size(record: &impl Message) -> usize {
    let length = |bytes: Option<&[u8]>| bytes.map_or(0, <[u8]>::len);
    let headers = record.headers().map_or(0, |headers| {
        let sizes = || headers.iter().map(|it| 64 + it.key.len() + length(it.value)).sum();
        catch_unwind(AssertUnwindSafe(sizes)).unwrap_or(0)
    });
    256 + length(record.key()) + length(record.payload()) + headers
}

fn position_of(record: &impl Message) -> [Value; 4] {
    let time = record.timestamp().to_millis();
    [record.topic().into(), record.partition().into(), record.offset().into(), time.into()]
}

/// A map, in which a name that comes more than once has a list.
fn headers_of(record: &impl Message) -> Result<Value, String> {
    let mut map = BTreeMap::new();
    let Some(headers) = record.headers() else { return Ok(map.into()) };
    for index in 0..headers.count() {
        // rdkafka has no way to read such a name but to panic.
        let header = catch_unwind(AssertUnwindSafe(|| headers.get(index)))
            .map_err(|_| "the name of a header is not UTF-8")?;
        let value = text_or_bytes(header.value);
        match map.entry(header.key.to_owned()) {
            Entry::Vacant(entry) => drop(entry.insert(value)),
            Entry::Occupied(mut entry) => match entry.get_mut() {
                Value::List(values) => values.push(value),
                first => *first = Value::List(vec![std::mem::take(first), value]),
            },
        }
    }
    Ok(map.into())
}
