//! State that bolts keep by key.

mod keyed_map;

pub use keyed_map::KeyedMap;
