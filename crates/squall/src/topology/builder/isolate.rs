//! Taking one component out of its topology, to run it in that of a multilang host.

use super::{Kind, TopologyBuilder};
use crate::error::{Error, Result};
use crate::runtime::TaskFactory;
use crate::suggest::hint;
use crate::topology::{BoltDeclarer, Topology};

impl TopologyBuilder {
    /// Keeps only the component with this id, or else the only one there is, under this id and
    /// with no inputs. Says whether it is a spout.
    pub(crate) fn isolate(&mut self, id: &str) -> Result<bool, String> {
        let ids = || self.drafts.iter().map(|(_, draft)| draft.id.as_str());
        let found = ids().position(|own| own == id).or((self.drafts.len() == 1).then_some(0));
        let at = found
            .ok_or_else(|| format!("this program has no component {id:?}; {}", hint(id, ids())))?;
        let (kind, mut draft) = self.drafts.swap_remove(at);
        if matches!(kind, Kind::StateSpout) || !draft.common.state_inputs.is_empty() {
            return Err(format!("{id:?} needs a state spout, which the multilang protocol lacks"));
        }
        self.feeds.retain(|feed| feed.component() == draft.id);
        draft.id = id.to_owned();
        draft.common.inputs.clear();
        draft.groupings.clear();
        draft.common.parallelism_hint = 1;
        self.drafts = vec![(kind, draft)];
        Ok(matches!(kind, Kind::Spout))
    }

    /// Lets more be said of the isolated component, whose tasks `wrap` now makes.
    pub(crate) fn isolated(
        &mut self,
        wrap: impl FnOnce(TaskFactory) -> TaskFactory,
    ) -> BoltDeclarer<'_> {
        let draft = &mut self.drafts[0].1;
        draft.tasks = wrap(draft.tasks.clone());
        BoltDeclarer(draft)
    }

    /// The host has checked the graph by its own rules, which allow ids such as `__acker`.
    pub(crate) fn create_mirror(self) -> Result<Topology> {
        let (topology, problems) = self.assemble();
        Error::unless_valid(problems).map(|()| topology)
    }
}

impl BoltDeclarer<'_> {
    pub(crate) fn without_streams(self) -> Self {
        self.0.common.streams.clear();
        self
    }
}
