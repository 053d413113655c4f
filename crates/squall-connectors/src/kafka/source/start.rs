//! Where a new group begins.

use std::fmt;
use std::time::{Duration, SystemTime};

use serde::Deserialize;
use serde::de::{self, Deserializer, MapAccess, Unexpected, Visitor};
use squall::Value;

/// Where a [`KafkaSource`](super::KafkaSource) begins in a topic for which its group has no offset.
///
/// In a file: `earliest`, `latest`, `{offset: 1200}` or `{time: 2025-03-01T00:00:00Z}`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum KafkaStart {
    /// At the oldest record that is kept.
    #[default]
    Earliest,
    /// After the newest record.
    Latest,
    /// At this offset in every partition, each of which must have it.
    Offset(u64),
    /// At the first record whose timestamp is this or later.
    Time(SystemTime),
}

impl<'de> Deserialize<'de> for KafkaStart {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(Reader)
    }
}

struct Reader;

impl<'de> Visitor<'de> for Reader {
    type Value = KafkaStart;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("earliest, latest, {offset: NUMBER} or {time: TIME}")
    }

    fn visit_str<E: de::Error>(self, word: &str) -> Result<KafkaStart, E> {
        match word {
            "earliest" => Ok(KafkaStart::Earliest),
            "latest" => Ok(KafkaStart::Latest),
            _ => Err(E::invalid_value(Unexpected::Str(word), &self)),
        }
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<KafkaStart, A::Error> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Given {
            offset: Option<u64>,
            time: Option<Value>,
        }

        match Given::deserialize(de::value::MapAccessDeserializer::new(map))? {
            Given { offset: Some(offset), time: None } => Ok(KafkaStart::Offset(offset)),
            Given { offset: None, time: Some(time) } => {
                time_of(&time).map(KafkaStart::Time).ok_or_else(|| {
                    de::Error::custom(format!(
                        "{time:?} is neither a time with a zone, such as 2025-03-01T00:00:00Z, nor \
                         milliseconds since 1970"
                    ))
                })
            }
            _ => Err(de::Error::custom("give either an offset or a time")),
        }
    }
}

fn time_of(value: &Value) -> Option<SystemTime> {
    let millis = match value {
        Value::Int(millis) => *millis,
        other => other.as_str()?.parse::<jiff::Timestamp>().ok()?.as_millisecond(),
    };
    SystemTime::UNIX_EPOCH.checked_add(Duration::from_millis(millis.try_into().ok()?))
}
