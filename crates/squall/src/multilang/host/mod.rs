//! The host's side: a child process as a spout or a bolt.
//!
//! A [`process`] has one thread, which only moves bytes through its [`pipes`]. The task reads and
//! writes messages in its own turns, through a [`session`], so it never waits for the child. When
//! the child dies, so does the task's instance, and the engine restarts it as after a panic.

mod bolt;
mod holdings;
mod metrics;
mod output;
mod pipes;
mod process;
mod session;
mod spout;
mod timer;
mod turns;
mod window;

use bolt::ShellBolt;
use spout::ShellSpout;

use super::ShellComponent;
use crate::component::TopologyContext;
use crate::topology::{BoltDeclarer, SpoutDeclarer, TopologyBuilder};

impl TopologyBuilder {
    /// Adds a program as a spout. State what it emits with [`SpoutDeclarer::output_fields`].
    ///
    /// The spout is done when the program exits with status 0.
    pub fn set_shell_spout(
        &mut self,
        id: impl Into<String>,
        command: ShellComponent,
        parallelism: usize,
    ) -> SpoutDeclarer<'_> {
        let described = command.clone();
        let start = move |context: &TopologyContext| ShellSpout::start(&command, context);
        self.set_spout(id, start, parallelism).run_by(described)
    }

    /// Adds a program as a bolt. State what it emits with [`BoltDeclarer::output_fields`].
    pub fn set_shell_bolt(
        &mut self,
        id: impl Into<String>,
        command: ShellComponent,
        parallelism: usize,
    ) -> BoltDeclarer<'_> {
        let described = command.clone();
        let start = move |context: &TopologyContext| ShellBolt::start(&command, context);
        self.set_bolt(id, start, parallelism).run_by(described)
    }
}
