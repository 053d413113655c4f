//! The two commonest routes of the default stream, each recognised with one comparison.

use crate::grouping::Router;
use crate::tuple::cell::Cell;

/// Each width is the number of fields if the route is of that kind, and otherwise matches none.
pub(super) struct Shortcut {
    width_to_one_task: usize,
    width_by_one_field: usize,
    first_outlet: usize,
    position: usize,
    tasks: usize,
}

impl Shortcut {
    pub(super) const NONE: Self = Self {
        width_to_one_task: usize::MAX,
        width_by_one_field: usize::MAX,
        first_outlet: 0,
        position: 0,
        tasks: 0,
    };

    pub(super) fn new(width: usize, router: &Router, first_outlet: usize) -> Self {
        match *router {
            Router::Only(target) => {
                Self { width_to_one_task: width, first_outlet: first_outlet + target, ..Self::NONE }
            }
            Router::OneField { position, tasks } => {
                Self { width_by_one_field: width, first_outlet, position, tasks, ..Self::NONE }
            }
            _ => Self::NONE,
        }
    }

    /// The one outlet for a row of these cells, which must all be inline.
    #[inline(always)]
    pub(super) fn choose(&self, cells: &[Cell]) -> Option<usize> {
        if cells.len() == self.width_to_one_task {
            return Some(self.first_outlet);
        }
        if cells.len() != self.width_by_one_field {
            return None;
        }
        let key = Cell::pick(cells.iter().copied(), self.position)?;
        Some(self.first_outlet + Router::owner_of_inline(key, self.tasks))
    }
}
