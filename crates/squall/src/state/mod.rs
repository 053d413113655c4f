//! State that components keep, and how it is saved and restored.
//!
//! A component names its state to a [`State`], which turns it into a task's [`Snapshot`] or back.
//! The snapshots of all tasks make a checkpoint, which a [`Journal`] keeps in a [`store`].

mod journal;
mod keyed_map;
mod restore;
mod snapshot;
pub(crate) mod store;
mod table;
#[cfg(test)]
mod tests;
mod timers;
mod visitor;

pub(crate) use journal::{Journal, JournalError, Tenure, Writer};
pub use keyed_map::KeyedMap;
pub(crate) use keyed_map::keyed_maps_made;
pub(crate) use restore::{KeySpread, Restore};
pub(crate) use snapshot::{Checkpoint, Snapshot};
pub use table::{Table, TableRow, TableWriter};
pub(crate) use timers::TimerQueue;
pub use timers::{TimeDomain, Timer};
pub use visitor::State;
