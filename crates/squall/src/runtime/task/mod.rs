//! Spout and bolt tasks: the code between a mailbox and the user's callbacks.

mod bolt;
mod core;
mod spout;
mod supervised;

use std::sync::Arc;

pub(crate) use bolt::bolt_factory;
pub(crate) use core::{TaskCore, TaskInput};
pub(crate) use spout::spout_factory;
pub(crate) use supervised::discard;

use super::scheduler::Task;

/// Makes the tasks of one component.
#[derive(Clone)]
pub(crate) struct TaskFactory(Arc<dyn Fn(Arc<TaskCore>) -> Box<dyn Task> + Send + Sync>);

impl TaskFactory {
    pub(super) fn make(&self, core: Arc<TaskCore>) -> Box<dyn Task> {
        (self.0)(core)
    }
}
