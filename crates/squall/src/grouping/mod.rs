//! Groupings: how a stream is divided among the tasks of a bolt.

mod placement;
mod router;

#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};

pub(crate) use placement::Placement;
pub(crate) use router::Router;

use crate::component::{Failure, TopologyContext};
use crate::tuple::{Fields, GlobalStreamId, TaskId, Tuple};

/// How a stream is divided among the tasks of a bolt.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Grouping {
    /// Each task in turn, so that one sender's tuples are spread exactly evenly.
    Shuffle,
    /// Tuples with equal values in these fields go to the same task, in every process and run.
    Fields(Fields),
    /// Each key has two tasks, and a tuple goes to the one that its sender has used less. This
    /// spreads a hot key, at the price of merging two partial results later.
    PartialKey(Fields),
    /// The task with the lowest id.
    Global,
    /// Every task.
    All,
    /// The engine's choice, which steers away from a slow task.
    None,
    /// The task that the sender names in `emit_direct`.
    Direct,
    /// Shuffle among the tasks in the sender's worker, or among all if it has none.
    LocalOrShuffle,
    /// Shuffle among the tasks in the sender's worker, else those on its node, else all.
    LocalFirst,
    /// The choice of a [`CustomGrouping`], whose type is named here.
    Custom(String),
}

/// A grouping of your own. Each sending task has an instance.
///
/// ```
/// use squall::{CustomGrouping, Failure, TaskId, Tuple};
///
/// /// Sends large orders to the first task, and the rest to the last.
/// struct BySize;
///
/// impl CustomGrouping for BySize {
///     fn choose_tasks(
///         &mut self,
///         tuple: &Tuple,
///         targets: &[TaskId],
///         chosen: &mut Vec<TaskId>,
///     ) -> Result<(), Failure> {
///         let large = tuple.get::<i64>("amount")? > 1000;
///         chosen.extend(if large { targets.first() } else { targets.last() });
///         Ok(())
///     }
/// }
/// ```
pub trait CustomGrouping: Send + 'static {
    /// Runs once, with the sending task's context and the bolt's tasks in order.
    fn prepare(
        &mut self,
        _context: &TopologyContext,
        _stream: &GlobalStreamId,
        _targets: &[TaskId],
    ) -> Result<(), Failure> {
        Ok(())
    }

    /// Adds any number of `targets` to `chosen`. An error becomes the error of the emit, and stays
    /// fatal if it was.
    ///
    /// The tuple is not yet sent, so only its values and its source are filled in.
    fn choose_tasks(
        &mut self,
        tuple: &Tuple,
        targets: &[TaskId],
        chosen: &mut Vec<TaskId>,
    ) -> Result<(), Failure>;
}
