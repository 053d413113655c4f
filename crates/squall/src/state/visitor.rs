//! How a component names the state that checkpoints keep for it.

use std::collections::BTreeMap;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::snapshot::{self, Kind, SCRATCH_BYTES, Section};
use super::{KeyedMap, Restore};
use crate::tuple::{ToValue, ValueRef};

/// What a component names its state to, in its `state` method.
///
/// The same method saves and restores: at a checkpoint each call copies the state out, and before
/// `prepare` or `open` each call fills it in. State that a checkpoint does not have is left as the
/// factory made it. A name must be unique in its component and stay the same from run to run.
///
/// ```
/// # use squall::*;
/// #[derive(Default)]
/// struct Count {
///     counts: KeyedMap<u64>,
/// }
/// # impl Component for Count {}
///
/// impl BasicBolt for Count {
///     fn state(&mut self, state: &mut State) {
///         state.keyed("counts", &mut self.counts);
///     }
///
///     fn execute(&mut self, input: &Tuple, _: &mut BasicOutputCollector) -> Result<(), Failure> {
///         *self.counts.get_or_default(input.value("word")?) += 1;
///         Ok(())
///     }
/// }
/// ```
pub struct State<'a> {
    restore: Option<&'a Restore<'a>>,
    /// Every name given so far; with its content, when saving.
    sections: BTreeMap<String, Section>,
    /// Each name that could not be saved or restored, and why.
    problems: Vec<(String, String)>,
    keyed_maps: usize,
}

/// What came of a visit.
pub(crate) struct Visited {
    pub(crate) sections: BTreeMap<String, Section>,
    pub(crate) problems: Vec<(String, String)>,
    pub(crate) keyed_maps: usize,
}

impl<'a> State<'a> {
    /// Saves what `visit` names, or restores it if `restore` is given.
    pub(crate) fn visit(
        restore: Option<&'a Restore<'a>>,
        visit: impl FnOnce(&mut Self),
    ) -> Visited {
        let mut state =
            Self { restore, sections: BTreeMap::new(), problems: Vec::new(), keyed_maps: 0 };
        visit(&mut state);
        Visited { sections: state.sections, problems: state.problems, keyed_maps: state.keyed_maps }
    }

    /// Keeps a map whose keys are those of the bolt's fields grouping. When the number of tasks
    /// changes, each key moves to the task that now gets its tuples.
    pub fn keyed<V: Serialize + DeserializeOwned>(&mut self, name: &str, map: &mut KeyedMap<V>) {
        self.keyed_maps += 1;
        let mut restored = KeyedMap::new();
        restored.reserve(self.restore.map_or(0, |restore| restore.share_of(name)));
        if self
            .entries(name, Kind::Keyed, map.iter(), |key, value| drop(restored.insert(key, value)))
        {
            *map = restored;
        }
    }

    /// Keeps one value for this task, such as a spout's position. It cannot be divided, so a
    /// change in the number of tasks is refused.
    pub fn value<T: Serialize + DeserializeOwned>(&mut self, name: &str, value: &mut T) {
        let restored = self.elements(name, Kind::Value, std::slice::from_ref(value));
        if let Some(restored) = restored.and_then(|mut only| only.pop()) {
            *value = restored;
        }
    }

    /// Keeps elements that any one task may take over, such as a sink's uncommitted files. When
    /// the number of tasks changes, they are dealt out in turn.
    pub fn list<T: Serialize + DeserializeOwned>(&mut self, name: &str, list: &mut Vec<T>) {
        if let Some(restored) = self.elements(name, Kind::List, list) {
            *list = restored;
        }
    }

    /// Keeps elements of which every task gets back those of all tasks, such as the positions in
    /// a source's partitions. Each task must then drop those that are not its own.
    pub fn union<T: Serialize + DeserializeOwned>(&mut self, name: &str, list: &mut Vec<T>) {
        if let Some(restored) = self.elements(name, Kind::Union, list) {
            *list = restored;
        }
    }

    fn elements<T: Serialize + DeserializeOwned>(
        &mut self,
        name: &str,
        kind: Kind,
        list: &[T],
    ) -> Option<Vec<T>> {
        let (no_key, mut restored) = (None::<bool>.to_encoded(), Vec::new());
        let entries = list.iter().map(|element| (no_key.view(), element));
        self.entries(name, kind, entries, |_, element| restored.push(element)).then_some(restored)
    }

    /// Saves `current`, or gives the stored entries to `restored`. Says whether what `restored`
    /// got is whole, and should replace the current state.
    pub(super) fn entries<'k, T: DeserializeOwned>(
        &mut self,
        name: &str,
        kind: Kind,
        mut current: impl Iterator<Item = (ValueRef<'k>, impl Serialize)>,
        mut restored: impl FnMut(ValueRef, T),
    ) -> bool {
        let mut section = Section::new(kind);
        let outcome = match self.restore {
            _ if self.sections.contains_key(name) => Err("the name is given twice".to_owned()),
            None => current.try_for_each(|(key, value)| section.push(&key.encoded(), &value)),
            Some(restore) => {
                let mut scratch = vec![0; SCRATCH_BYTES];
                restore.for_each_entry(name, kind, |key, value| {
                    // A type that reads a borrowed string needs room for all of it.
                    scratch.resize(scratch.len().max(value.len()), 0);
                    restored(key.view(), snapshot::decode(value, &mut scratch)?);
                    Ok(())
                })
            }
        };
        self.sections.insert(name.to_owned(), section);
        let whole = outcome.map_err(|why| self.problems.push((name.to_owned(), why))).is_ok();
        whole && self.restore.is_some_and(|restore| restore.has(name))
    }
}
