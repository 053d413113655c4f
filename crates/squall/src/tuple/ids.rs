//! Names for tasks, streams and tuple trees.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The stream that a component emits on when it names none.
pub const DEFAULT_STREAM: &str = "default";

/// The component that tick tuples come from.
pub const SYSTEM_COMPONENT: &str = "__system";

/// The stream that tick tuples come on.
pub const TICK_STREAM: &str = "__tick";

/// One task of a topology. Ids run from 1, in blocks, over the components sorted by id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct TaskId(i32);

impl TaskId {
    /// The source of tick tuples.
    pub const SYSTEM: Self = Self(-1);

    /// The task with this number.
    pub const fn new(id: i32) -> Self {
        Self(id)
    }

    /// The task's number.
    pub const fn get(self) -> i32 {
        self.0
    }

    /// The position in a table of all tasks; out of range for an id below 1.
    #[inline]
    pub(crate) fn slot(self) -> usize {
        (self.0 as usize).wrapping_sub(1)
    }
}

impl fmt::Display for TaskId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A stream, with the component that emits it.
///
/// Wherever one is wanted, `"split"` means that component's default stream and
/// `("split", "errors")` a named one.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct GlobalStreamId {
    component_id: String,
    stream_id: String,
}

impl GlobalStreamId {
    /// The stream `stream_id` of the component `component_id`.
    pub fn new(component_id: impl Into<String>, stream_id: impl Into<String>) -> Self {
        Self { component_id: component_id.into(), stream_id: stream_id.into() }
    }

    /// The component that emits the stream.
    pub fn component_id(&self) -> &str {
        &self.component_id
    }

    /// The stream's name within its component.
    pub fn stream_id(&self) -> &str {
        &self.stream_id
    }
}

impl From<&str> for GlobalStreamId {
    fn from(component_id: &str) -> Self {
        Self::new(component_id, DEFAULT_STREAM)
    }
}

impl From<&String> for GlobalStreamId {
    fn from(component_id: &String) -> Self {
        Self::new(component_id, DEFAULT_STREAM)
    }
}

impl From<String> for GlobalStreamId {
    fn from(component_id: String) -> Self {
        Self::new(component_id, DEFAULT_STREAM)
    }
}

impl<C: Into<String>, S: Into<String>> From<(C, S)> for GlobalStreamId {
    fn from((component_id, stream_id): (C, S)) -> Self {
        Self::new(component_id, stream_id)
    }
}

impl fmt::Display for GlobalStreamId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "stream {:?} of {:?}", self.stream_id, self.component_id)
    }
}

/// The trees that a tuple belongs to, each a root id and the tuple's edge value in that tree.
///
/// This is not the id that a spout gives to `emit`, which never leaves the spout's task.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct MessageId(pub(super) Vec<(u64, u64)>);

impl MessageId {
    /// Whether the tuple is in no tree, so that nobody hears its verdict.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The root of each tree.
    pub fn anchors(&self) -> impl ExactSizeIterator<Item = u64> + '_ {
        self.0.iter().map(|(root, _)| *root)
    }

    /// Each root, with the tuple's edge value.
    pub fn anchors_to_ids(&self) -> impl ExactSizeIterator<Item = (u64, u64)> + '_ {
        self.0.iter().copied()
    }
}
