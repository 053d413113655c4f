//! How a connector's settings become a component of a topology.

use squall::{BoltDeclarer, Fields, GlobalStreamId, Grouping, SpoutDeclarer, TopologyBuilder};

use crate::SetupError;

/// The settings of a ready-made spout.
pub trait Source: Sized {
    /// Checks the settings and adds the spout, with its streams. It opens nothing: that happens
    /// where the spout runs.
    fn declare<'b>(
        self,
        builder: &'b mut TopologyBuilder,
        id: &str,
        parallelism: usize,
    ) -> Result<SpoutDeclarer<'b>, SetupError>;
}

/// The settings of a ready-made bolt: a transform or a sink.
pub trait Step: Sized {
    /// Checks the settings against the fields that every input has, and adds the bolt, with its
    /// streams but no subscription. It opens nothing: that happens where the bolt runs.
    ///
    /// The caller subscribes it, and a shuffle grouping always serves. A step that needs more says
    /// so with [`BoltDeclarer::keyed_by`] and [`BoltDeclarer::needs_watermarks`], and
    /// [`TopologyBuilder::create_topology`] then arranges the grouping and the watermarks.
    fn declare<'b>(
        self,
        builder: &'b mut TopologyBuilder,
        id: &str,
        parallelism: usize,
        input: &Fields,
    ) -> Result<BoltDeclarer<'b>, SetupError>;
}

mod private {
    pub trait Sealed {}
    impl Sealed for squall::TopologyBuilder {}
}

/// Adds connectors to a [`TopologyBuilder`], which alone implements it.
pub trait Connect: private::Sealed {
    /// Adds a source as a spout.
    fn set_source(
        &mut self,
        id: &str,
        source: impl Source,
        parallelism: usize,
    ) -> Result<SpoutDeclarer<'_>, SetupError>;

    /// Adds a step as a bolt that subscribes to `from`. What a step emits depends on what it takes,
    /// so `from` must have been added already.
    fn set_step(
        &mut self,
        id: &str,
        step: impl Step,
        parallelism: usize,
        from: impl Into<GlobalStreamId>,
        grouping: Grouping,
    ) -> Result<BoltDeclarer<'_>, SetupError>;
}

impl Connect for TopologyBuilder {
    fn set_source(
        &mut self,
        id: &str,
        source: impl Source,
        parallelism: usize,
    ) -> Result<SpoutDeclarer<'_>, SetupError> {
        source.declare(self, id, parallelism).map_err(|error| error.in_component(id))
    }

    fn set_step(
        &mut self,
        id: &str,
        step: impl Step,
        parallelism: usize,
        from: impl Into<GlobalStreamId>,
        grouping: Grouping,
    ) -> Result<BoltDeclarer<'_>, SetupError> {
        let from = from.into();
        let input = self.stream_fields(&from).cloned().ok_or_else(|| {
            let (component, stream) = (from.component_id(), from.stream_id());
            SetupError::new(format!(
                "there is no stream {stream:?} of {component:?} yet; add a step after its input"
            ))
        });
        input
            .and_then(|input| step.declare(self, id, parallelism, &input))
            .map(|bolt| bolt.grouping(from, grouping))
            .map_err(|error| error.in_component(id))
    }
}
