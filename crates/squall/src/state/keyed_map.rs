//! A map keyed on values as tuples encode them.

use std::fmt;

use hashbrown::HashTable;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::random::{entropy, fold_multiply};
use crate::tuple::cell::{Cell, Encoded};
use crate::tuple::{ToValue, ValueRef};

/// A map from a tuple's key to a `V`, for bolts behind a fields grouping.
///
/// A key is any [`ToValue`]; for several fields, use a Rust tuple of their values. Keys are equal
/// exactly when a fields grouping takes them as equal. Numbers and strings of up to 15 bytes are
/// stored in place and compared as two machine words, which makes this faster than a
/// `HashMap<String, V>`, above all when the key comes straight from
/// [`Tuple::value`](crate::Tuple::value). Iteration is in no particular order.
///
/// For checkpoints to keep it, name it with [`State::keyed`](super::State::keyed).
///
/// ```
/// let mut counts = squall::KeyedMap::<i64>::new();
/// *counts.get_or_default("whale") += 1;
/// *counts.get_or_default(("whale", 1851)) += 2;
/// assert_eq!(counts.get("whale"), Some(&1));
/// ```
///
/// # Panics
///
/// Inserting panics on a key that no tuple could carry, such as a `u64` above `i64::MAX`. A key
/// read from a tuple never does.
pub struct KeyedMap<V> {
    inline: HashTable<(Cell, V)>,
    long: HashTable<(Encoded<'static>, V)>,
    hasher: Hasher,
}

/// Seeded afresh for each map, so that crafted keys cannot be made to collide.
#[derive(Clone, Copy)]
struct Hasher([u64; 2]);

impl Hasher {
    #[inline(always)]
    fn inline(self, key: Cell) -> u64 {
        // One round alone leaves keys that differ in few bits badly spread under some seeds.
        let mixed = fold_multiply(key.low ^ self.0[0], key.high ^ self.0[1]);
        fold_multiply(mixed, 0x9e37_79b9_7f4a_7c15)
    }

    fn long(self, key: &Encoded) -> u64 {
        xxh3_64_with_seed(key.content(), self.0[0])
    }
}

fn same(a: &Encoded, b: &Encoded) -> bool {
    a.cell() == b.cell() && a.content() == b.content()
}

thread_local! {
    static MADE: std::cell::Cell<usize> = const { std::cell::Cell::new(0) };
}

/// How many maps this thread has made, by which a bolt that forgets to name one is noticed.
pub(crate) fn keyed_maps_made() -> usize {
    MADE.get()
}

impl<V> KeyedMap<V> {
    /// An empty map.
    pub fn new() -> Self {
        MADE.set(MADE.get() + 1);
        let hasher = Hasher([entropy(), entropy()]);
        Self { inline: HashTable::new(), long: HashTable::new(), hasher }
    }

    pub(super) fn reserve(&mut self, keys: usize) {
        // The count comes from a file, so a refusal is no reason to stop: the map grows as usual.
        let _ = self.inline.try_reserve(keys, |entry| self.hasher.inline(entry.0));
    }

    /// The number of keys.
    pub fn len(&self) -> usize {
        self.inline.len() + self.long.len()
    }

    /// Whether there are no keys.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether there is a value for `key`.
    pub fn contains_key(&self, key: impl ToValue) -> bool {
        self.get(key).is_some()
    }

    /// The value for `key`.
    #[inline]
    pub fn get(&self, key: impl ToValue) -> Option<&V> {
        let key = key.to_encoded();
        if let Some(cell) = inline_key(&key) {
            return self.inline.find(self.hasher.inline(cell), |e| e.0 == cell).map(|e| &e.1);
        }
        let key = key.canonical();
        self.long.find(self.hasher.long(&key), |e| same(&e.0, &key)).map(|e| &e.1)
    }

    /// The value for `key`, to change.
    #[inline]
    pub fn get_mut(&mut self, key: impl ToValue) -> Option<&mut V> {
        let key = key.to_encoded();
        if let Some(cell) = inline_key(&key) {
            return self
                .inline
                .find_mut(self.hasher.inline(cell), |e| e.0 == cell)
                .map(|e| &mut e.1);
        }
        let key = key.canonical();
        self.long.find_mut(self.hasher.long(&key), |e| same(&e.0, &key)).map(|e| &mut e.1)
    }

    /// The value for `key`, which is first set to the default if there is none.
    #[inline(always)]
    pub fn get_or_default(&mut self, key: impl ToValue) -> &mut V
    where
        V: Default,
    {
        self.get_or_insert_with(key, V::default)
    }

    /// The value for `key`, which is first set to `make()` if there is none.
    #[inline(always)]
    pub fn get_or_insert_with(&mut self, key: impl ToValue, make: impl FnOnce() -> V) -> &mut V {
        let (key, hasher) = (key.to_encoded(), self.hasher);
        let Some(cell) = inline_key(&key) else { return self.long_or_insert_with(key, make) };
        let hash = hasher.inline(cell);
        let entry = match self.inline.find_entry(hash, |entry| entry.0 == cell) {
            Ok(found) => found,
            Err(absent) => {
                std::hint::cold_path();
                absent.into_table().insert_unique(hash, (cell, make()), |e| hasher.inline(e.0))
            }
        };
        &mut entry.into_mut().1
    }

    #[inline(never)]
    fn long_or_insert_with(&mut self, key: Encoded, make: impl FnOnce() -> V) -> &mut V {
        if let Some(why) = key.why_unfit() {
            panic!("this cannot be the key of a KeyedMap: {why}");
        }
        let (key, hasher) = (key.canonical(), self.hasher);
        let entry = self.long.entry(hasher.long(&key), |e| same(&e.0, &key), |e| hasher.long(&e.0));
        &mut entry.or_insert_with(|| (key.into_owned(), make())).into_mut().1
    }

    /// Sets the value for `key`, and gives the one that it replaces.
    pub fn insert(&mut self, key: impl ToValue, value: V) -> Option<V> {
        let mut new = Some(value);
        let slot = self.get_or_insert_with(key, || new.take().expect("made at most once"));
        new.map(|new| std::mem::replace(slot, new))
    }

    /// Removes `key`, and gives its value.
    pub fn remove(&mut self, key: impl ToValue) -> Option<V> {
        let key = key.to_encoded();
        if let Some(cell) = inline_key(&key) {
            let entry = self.inline.find_entry(self.hasher.inline(cell), |e| e.0 == cell);
            return entry.ok().map(|entry| entry.remove().0.1);
        }
        let key = key.canonical();
        let entry = self.long.find_entry(self.hasher.long(&key), |e| same(&e.0, &key));
        entry.ok().map(|entry| entry.remove().0.1)
    }

    /// Every key with its value.
    pub fn iter(&self) -> impl Iterator<Item = (ValueRef<'_>, &V)> {
        let inline = self.inline.iter().map(|(key, value)| (ValueRef::inline(key), value));
        inline.chain(self.long.iter().map(|(key, value)| (key.view(), value)))
    }

    /// Every key with its value, to change.
    pub fn iter_mut(&mut self) -> impl Iterator<Item = (ValueRef<'_>, &mut V)> {
        let inline = self.inline.iter_mut().map(|(key, value)| (ValueRef::inline(key), value));
        inline.chain(self.long.iter_mut().map(|(key, value)| (key.view(), value)))
    }

    /// Removes the keys for which `keep` says no.
    pub fn retain(&mut self, mut keep: impl FnMut(ValueRef<'_>, &mut V) -> bool) {
        self.inline.retain(|(key, value)| keep(ValueRef::inline(key), value));
        self.long.retain(|(key, value)| keep(key.view(), value));
    }

    /// Removes every key.
    pub fn clear(&mut self) {
        self.inline.clear();
        self.long.clear();
    }
}

#[inline(always)]
fn inline_key(key: &Encoded) -> Option<Cell> {
    key.cell().is_inline().then(|| key.cell().canonical())
}

impl<V: Clone> Clone for KeyedMap<V> {
    fn clone(&self) -> Self {
        // A closure bolt gets its map this way, and has no means to name it.
        MADE.set(MADE.get() + 1);
        Self { inline: self.inline.clone(), long: self.long.clone(), hasher: self.hasher }
    }
}

impl<V> Default for KeyedMap<V> {
    fn default() -> Self {
        Self::new()
    }
}

impl<V: fmt::Debug> fmt::Debug for KeyedMap<V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}
