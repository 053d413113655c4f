//! Making the calls for one key take turns.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, VecDeque};

use smallvec::SmallVec;

use crate::component::{Failure, TopologyContext};
use crate::error::Result;
use crate::tuple::cell::Encoded;
use crate::tuple::{Fields, Tuple, ValueRef, key};

/// The hash of a key. Two keys with one hash merely take turns too.
pub(super) type Key = u64;

pub(super) struct KeyOrder {
    fields: Option<Fields>,
    /// For each key that has a call in flight, the calls behind it.
    lines: HashMap<Key, VecDeque<u64>>,
    waiting: usize,
    key_bytes: Vec<u8>,
}

impl KeyOrder {
    /// It is an error if a stream that the bolt takes lacks one of the fields.
    pub(super) fn new(fields: Option<Fields>, context: &TopologyContext) -> Result<Self, Failure> {
        let topology = context.topology();
        let inputs = topology.common(context.component_id()).into_iter().flat_map(|c| c.inputs());
        for (id, stream) in inputs.filter_map(|(id, _)| Some((id, topology.stream(id)?))) {
            let has = stream.output_fields();
            if let Some(name) = fields.iter().flat_map(Fields::iter).find(|f| !has.contains(f)) {
                return Err(format!("it is ordered_by {name:?}, but {id} has only {has:?}").into());
            }
        }
        Ok(Self { fields, lines: HashMap::new(), waiting: 0, key_bytes: Vec::new() })
    }

    /// `None` if the tuple need wait for no other.
    pub(super) fn key_of(&mut self, tuple: &Tuple) -> Result<Option<Key>> {
        let Some(fields) = self.fields.as_ref().filter(|_| !tuple.is_tick()) else {
            return Ok(None);
        };
        let values: SmallVec<[ValueRef; 4]> =
            fields.iter().map(|name| tuple.value(name)).collect::<Result<_>>()?;
        let list = Encoded::list(values.iter().map(|value| value.encoded()));
        Ok(Some(key::hash(list, &mut self.key_bytes)))
    }

    /// Says whether the call may begin now. If not, [`leave`](Self::leave) gives it later.
    pub(super) fn join(&mut self, key: Key, call: u64) -> bool {
        match self.lines.entry(key) {
            Entry::Vacant(place) => {
                place.insert(VecDeque::new());
                true
            }
            Entry::Occupied(line) => {
                line.into_mut().push_back(call);
                self.waiting += 1;
                false
            }
        }
    }

    /// The key's call has ended. Gives the one whose turn it is.
    pub(super) fn leave(&mut self, key: Key) -> Option<u64> {
        let next = self.lines.get_mut(&key)?.pop_front();
        match next {
            Some(_) => self.waiting -= 1,
            None => drop(self.lines.remove(&key)),
        }
        next
    }

    /// How many calls are behind another.
    pub(super) fn waiting(&self) -> usize {
        self.waiting
    }
}
