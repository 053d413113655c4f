//! What a checkpoint holds. This is a stored format: add fields only with defaults.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::tuple::cell::{CELL_BYTES, Encoded};

/// For each component, the snapshot of each of its tasks, in order.
pub(crate) type Checkpoint = BTreeMap<String, Vec<Snapshot>>;

/// The state of one task.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Snapshot {
    /// The bolt has had no tuple since its last `finish`, whose output is part of the checkpoint.
    pub(crate) finished: bool,
    pub(crate) watermark: Option<i64>,
    pub(crate) sections: BTreeMap<String, Section>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Kind {
    Keyed,
    Value,
    List,
    Union,
}

/// One named piece of state: entries one after another. Each is a key in its canonical bytes
/// (null unless the state is keyed), the value's length as a 32-bit little-endian number, and the
/// value in CBOR, which describes itself and so lets a changed type be read or refused.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Section {
    pub(super) kind: Kind,
    pub(crate) count: usize,
    #[serde(with = "serde_bytes")]
    entries: Vec<u8>,
}

impl Section {
    pub(super) fn new(kind: Kind) -> Self {
        Self { kind, count: 0, entries: Vec::new() }
    }

    pub(super) fn push(&mut self, key: &Encoded, value: &impl Serialize) -> Result<(), String> {
        key.append_to(&mut self.entries);
        self.entries.extend([0; 4]);
        let start = self.entries.len();
        ciborium::into_writer(value, &mut self.entries).map_err(|error| match error {
            ciborium::ser::Error::Value(why) => why,
            ciborium::ser::Error::Io(why) => why.to_string(),
        })?;
        let len = u32::try_from(self.entries.len() - start).map_err(|_| "a value is over 4 GiB")?;
        self.entries[start - 4..start].copy_from_slice(&len.to_le_bytes());
        self.count += 1;
        Ok(())
    }

    /// The number of entries, held to what the bytes can hold, since it may come from a file.
    pub(super) fn len(&self) -> usize {
        self.count.min(self.entries.len() / CELL_BYTES)
    }

    /// Each key, with its value still encoded.
    pub(super) fn entries(&self) -> impl Iterator<Item = Result<(Encoded<'_>, &[u8]), String>> {
        let mut rest = &self.entries[..];
        std::iter::from_fn(move || {
            let entry = Some(std::mem::take(&mut rest)).filter(|bytes| !bytes.is_empty())?;
            let parsed = Encoded::parse(entry).and_then(|(key, after_key)| {
                let (len, after_len) = after_key.split_first_chunk()?;
                let value;
                (value, rest) = after_len.split_at_checked(u32::from_le_bytes(*len) as usize)?;
                Some((key, value))
            });
            Some(parsed.ok_or_else(|| "an entry is malformed".to_owned()))
        })
    }
}

/// Reads CBOR. `scratch` must hold the longest name, or string that is read borrowed.
pub(super) fn decode<T: DeserializeOwned>(bytes: &[u8], scratch: &mut [u8]) -> Result<T, String> {
    ciborium::de::from_reader_with_buffer(bytes, scratch).map_err(|error| match error {
        ciborium::de::Error::Semantic(_, why) => why,
        ciborium::de::Error::RecursionLimitExceeded => "it nests too deeply".to_owned(),
        _ => "it is malformed".to_owned(),
    })
}

pub(super) const SCRATCH_BYTES: usize = 4096;
