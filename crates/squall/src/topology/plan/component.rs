//! One component's part of a plan.

use std::ops::Range;

use super::MAX_TASKS;
use crate::config::{Config, Settings};
use crate::grouping::Grouping;
use crate::state::KeySpread;
use crate::topology::{Batching, ComponentCommon, StormTopology};
use crate::tuple::{DEFAULT_STREAM, Fields, GlobalStreamId, TaskId};

pub(crate) struct ComponentPlan {
    pub(crate) id: String,
    pub(crate) is_spout: bool,
    pub(crate) is_state_spout: bool,
    /// The state spouts whose tables it reads.
    pub(crate) tables: Vec<String>,
    pub(crate) config: Config,
    pub(crate) settings: Settings,
    pub(crate) tasks: Vec<TaskId>,
    /// The positions in `tasks` that each executor runs.
    pub(crate) executors: Vec<Range<usize>>,
    /// The default stream comes first, declared or not.
    pub(crate) streams: Vec<StreamPlan>,
    pub(crate) links: Vec<Link>,
    pub(crate) cycle: Option<usize>,
    /// For a spout, the bolts that its tuples can reach.
    pub(crate) downstream: Vec<usize>,
    pub(crate) batching: Batching,
    /// It is a batch bolt, or its tuples can reach one.
    pub(crate) leads_to_batch_bolt: bool,
    /// The bolts that finish batches in order and whose tuples can reach it, itself included.
    pub(crate) ordered_upstream: Vec<usize>,
    /// It makes watermarks, or passes on those of a component upstream.
    pub(crate) sends_watermarks: bool,
    pub(crate) key_spread: KeySpread,
}

pub(crate) struct StreamPlan {
    pub(crate) id: GlobalStreamId,
    pub(crate) fields: Fields,
    pub(crate) declared: bool,
    pub(crate) direct: bool,
    /// Each subscriber, as a position in the component's `links`.
    pub(crate) subscribers: Vec<(usize, Grouping)>,
}

/// A channel from each task of one component to each task of another. All streams between the
/// two share it, which keeps their tuples in order.
pub(crate) struct Link {
    pub(crate) to: usize,
    /// The stream of rows that do not name one.
    pub(crate) usual_stream: usize,
    pub(crate) within_cycle: bool,
    pub(crate) closes_cycle: bool,
    pub(crate) markers_only: bool,
}

impl ComponentPlan {
    /// `None` if the component's tasks would be too many.
    pub(super) fn new(
        id: &str,
        spec: &StormTopology,
        common: &ComponentCommon,
        topology_config: &Config,
        tasks_before: usize,
    ) -> Option<Self> {
        let config = topology_config.overridden_by(common.config());
        // Both halves have been checked apart, where a problem can be told once.
        let settings = Settings::parse(&config, &mut Vec::new());
        let is_state_spout = spec.state_spouts().contains_key(id);
        let wanted =
            settings.tasks.filter(|_| !is_state_spout).unwrap_or(common.parallelism_hint());
        let count = wanted.min(settings.max_task_parallelism.unwrap_or(usize::MAX));
        let last = tasks_before.checked_add(count).filter(|last| *last <= MAX_TASKS)?;

        let named = common.streams().keys().filter(|stream| *stream != DEFAULT_STREAM);
        let streams = [DEFAULT_STREAM].into_iter().chain(named.map(String::as_str)).map(|stream| {
            let info = common.streams().get(stream);
            StreamPlan {
                id: GlobalStreamId::new(id, stream),
                fields: info.map(|info| info.output_fields().clone()).unwrap_or_default(),
                declared: info.is_some(),
                direct: info.is_some_and(|info| info.is_direct()),
                subscribers: Vec::new(),
            }
        });
        Some(Self {
            id: id.to_owned(),
            is_spout: spec.spouts().contains_key(id),
            is_state_spout,
            tables: common.state_inputs().to_vec(),
            tasks: (tasks_before + 1..=last).map(|id| TaskId::new(id as i32)).collect(),
            executors: divide(count, common.parallelism_hint().min(count)),
            streams: streams.collect(),
            links: Vec::new(),
            cycle: None,
            downstream: Vec::new(),
            batching: Batching::None,
            leads_to_batch_bolt: false,
            ordered_upstream: Vec::new(),
            sends_watermarks: false,
            key_spread: key_spread(common),
            config,
            settings,
        })
    }

    /// The position of the link to `to`, which is added if it is new.
    pub(super) fn link_to(&mut self, to: usize, stream: Option<usize>) -> usize {
        let (usual_stream, markers_only) = (stream.unwrap_or(0), stream.is_none());
        self.links.iter().position(|link| link.to == to).unwrap_or_else(|| {
            self.links.push(Link {
                to,
                usual_stream,
                within_cycle: false,
                closes_cycle: false,
                markers_only,
            });
            self.links.len() - 1
        })
    }
}

/// An input that goes to all tasks brings no keys of its own, and so does not count.
fn key_spread(common: &ComponentCommon) -> KeySpread {
    let mut spreads = common.inputs().filter_map(|(_, grouping)| match grouping {
        Grouping::All => None,
        Grouping::Fields(_) => Some(KeySpread::ByKeyGroup),
        Grouping::Global => Some(KeySpread::FirstTask),
        _ => Some(KeySpread::Unknown),
    });
    spreads
        .next()
        .filter(|first| spreads.all(|other| other == *first))
        .unwrap_or(KeySpread::Unknown)
}

/// `0..total` in `parts` ranges whose lengths differ by at most one, the longer ones first.
fn divide(total: usize, parts: usize) -> Vec<Range<usize>> {
    let start = |part: usize| part * (total / parts) + part.min(total % parts);
    (0..parts).map(|part| start(part)..start(part + 1)).collect()
}

#[cfg(test)]
mod tests {
    use super::divide;

    #[test]
    fn executors_get_contiguous_ranges_with_the_longer_first() {
        assert_eq!(divide(8, 3), [0..3, 3..6, 6..8]);
        assert_eq!(divide(2, 2), [0..1, 1..2]);
    }
}
