//! The host's side: a child process as a spout or a bolt.

use super::ShellComponent;
use crate::component::{Bolt, Component, Failure, Input, Next, OutputCollector, Spout};
use crate::component::{SpoutOutputCollector, TopologyContext};
use crate::topology::{BoltDeclarer, SpoutDeclarer, TopologyBuilder};

impl TopologyBuilder {
    /// Adds a program as a spout. State what it emits with [`SpoutDeclarer::output_fields`].
    pub fn set_shell_spout(
        &mut self,
        id: impl Into<String>,
        command: ShellComponent,
        parallelism: usize,
    ) -> SpoutDeclarer<'_> {
        self.set_spout(id, Unhosted::start, parallelism).run_by(command)
    }

    /// Adds a program as a bolt. State what it emits with [`BoltDeclarer::output_fields`].
    pub fn set_shell_bolt(
        &mut self,
        id: impl Into<String>,
        command: ShellComponent,
        parallelism: usize,
    ) -> BoltDeclarer<'_> {
        self.set_bolt(id, Unhosted::start, parallelism).run_by(command)
    }
}

enum Unhosted {}

impl Unhosted {
    fn start(_: &TopologyContext) -> Result<Self, Failure> {
        Err("shell components can be described, but not yet run".into())
    }
}

impl Component for Unhosted {}

impl Spout for Unhosted {
    type MessageId = ();

    fn next_tuple(&mut self, _: &mut SpoutOutputCollector<()>) -> Result<Next, Failure> {
        match *self {}
    }
}

impl Bolt for Unhosted {
    fn execute(&mut self, _: Input<'_>, _: &mut OutputCollector) -> Result<(), Failure> {
        match *self {}
    }
}
