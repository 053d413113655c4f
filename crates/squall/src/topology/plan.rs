//! A topology and its configuration, worked out into tasks, executors and links.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::graph::{self, Shape};
use super::{Batching, ComponentCommon, StormTopology, validate, validate_plan};
use crate::config::{Config, Settings};
use crate::error::{Error, Result};
use crate::grouping::{Grouping, Placement};
use crate::state::KeySpread;
use crate::tuple::{DEFAULT_STREAM, Fields, GlobalStreamId, TaskId};

/// A root id has 16 bits for its task.
const MAX_TASKS: usize = u16::MAX as usize;

/// Everything about a topology that is fixed while it runs.
pub(crate) struct Plan {
    spec: StormTopology,
    /// Sorted by id, and so by task id too. Components refer to each other by position here.
    pub(crate) components: Vec<ComponentPlan>,
    /// The components of each cycle, in graph order.
    pub(crate) cycles: Vec<Vec<usize>>,
    pub(crate) settings: Settings,
    pub(crate) placement: Placement,
    pub(crate) warnings: Vec<String>,
}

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

impl Plan {
    pub(crate) fn new(name: &str, config: &Config, spec: StormTopology) -> Result<Self> {
        let mut problems = Vec::new();
        validate::name(name, &mut problems);
        let settings = Settings::parse(config, &mut problems);
        let mut warnings: Vec<String> = Settings::near_misses(config).collect();
        let (mut components, mut tasks_so_far) = (Vec::new(), 0);
        for (id, common) in spec.components() {
            let in_component = Settings::near_misses(common.config());
            warnings.extend(in_component.map(|warning| format!("in {id:?}, {warning}")));

            let Some(mut component) = ComponentPlan::new(id, &spec, common, config, tasks_so_far)
            else {
                problems.push(format!("{id:?} takes the topology past {MAX_TASKS} tasks"));
                break;
            };
            component.batching = spec.bolts().get(id).map_or(Batching::None, |bolt| bolt.batching);
            component.settings.acking &= !settings.checkpoints;
            tasks_so_far += component.tasks.len();
            components.push(component);
        }
        Error::unless_valid(problems)?;

        let placement = Placement::in_one_worker(tasks_so_far);
        let mut plan = Self { spec, components, cycles: Vec::new(), settings, placement, warnings };
        plan.link_subscribers();
        let successors = plan.successors();
        plan.find_cycles(&successors);
        plan.trace_reach(&successors);
        plan.link_for_markers();
        Error::unless_valid(validate_plan::problems(&plan))?;
        Ok(plan)
    }

    pub(crate) fn spec(&self) -> &StormTopology {
        &self.spec
    }

    pub(crate) fn task_count(&self) -> usize {
        self.components.iter().map(|component| component.tasks.len()).sum()
    }

    pub(crate) fn spout_tasks(&self) -> impl Iterator<Item = TaskId> {
        self.components.iter().filter(|c| c.is_spout).flat_map(|spout| spout.tasks.iter().copied())
    }

    /// The tasks of all spouts and bolts.
    pub(crate) fn stream_tasks(&self) -> impl Iterator<Item = TaskId> {
        self.components
            .iter()
            .filter(|c| !c.is_state_spout)
            .flat_map(|component| component.tasks.iter().copied())
    }

    pub(crate) fn component_named(&self, id: &str) -> Option<&ComponentPlan> {
        self.position_of(id).map(|position| &self.components[position])
    }

    pub(crate) fn component_of(&self, task: TaskId) -> Option<&ComponentPlan> {
        let after = self.components.partition_point(|component| component.tasks[0] <= task);
        self.components[..after].last().filter(|component| component.tasks.last() >= Some(&task))
    }

    /// A task by name, for a message.
    pub(crate) fn describe(&self, task: TaskId) -> String {
        match self.component_of(task) {
            Some(spout) if spout.is_spout => format!("spout {:?} (task {task})", spout.id),
            Some(table) if table.is_state_spout => {
                format!("state spout {:?} (task {task})", table.id)
            }
            Some(bolt) => format!("bolt {:?} (task {task})", bolt.id),
            None => "the engine".to_owned(),
        }
    }

    /// The ids of a cycle's components, for a message.
    pub(crate) fn cycle_names(&self, cycle: usize) -> Vec<&str> {
        self.cycles[cycle].iter().map(|member| self.components[*member].id.as_str()).collect()
    }

    pub(crate) fn position_of(&self, id: &str) -> Option<usize> {
        self.components.binary_search_by(|component| component.id.as_str().cmp(id)).ok()
    }

    fn spouts(&self) -> Vec<usize> {
        (0..self.components.len()).filter(|at| self.components[*at].is_spout).collect()
    }

    fn link_subscribers(&mut self) {
        let mut subscriptions = Vec::new();
        for (to, (_, common)) in self.spec.components().enumerate() {
            subscriptions.extend(common.inputs().filter_map(|(stream, grouping)| {
                Some((self.position_of(stream.component_id())?, stream, to, grouping))
            }));
        }
        for (from, stream, to, grouping) in subscriptions {
            let source = &mut self.components[from];
            if let Some(at) = source.streams.iter().position(|declared| declared.id == *stream) {
                let link = source.link_to(to, Some(at));
                source.streams[at].subscribers.push((link, grouping.clone()));
            }
        }
    }

    fn successors(&self) -> Vec<Vec<usize>> {
        let targets = |component: &ComponentPlan| component.links.iter().map(|l| l.to).collect();
        self.components.iter().map(targets).collect()
    }

    fn find_cycles(&mut self, successors: &[Vec<usize>]) {
        let shape = Shape::of(successors, &self.spouts());
        for (cycle, members) in shape.cycles.iter().enumerate() {
            for &member in members {
                self.components[member].cycle = Some(cycle);
                for link in &mut self.components[member].links {
                    link.within_cycle = members.contains(&link.to);
                    link.closes_cycle = shape.rank[link.to] <= shape.rank[member];
                }
            }
        }
        self.cycles = shape.cycles;
    }

    /// Works out what each component needs to know of those before and after it.
    fn trace_reach(&mut self, successors: &[Vec<usize>]) {
        let any_batch_bolt = self.components.iter().any(|c| c.batching != Batching::None);
        for from in 0..self.components.len() {
            let source = &self.components[from];
            let (ordered, timed) =
                (source.batching == Batching::InOrder, source.settings.watermarks.is_some());
            if !(source.is_spout || timed || any_batch_bolt) {
                continue;
            }
            let reached = graph::reachable(successors, from);
            for &to in &reached {
                self.components[from].leads_to_batch_bolt |=
                    self.components[to].batching != Batching::None;
                self.components[to].sends_watermarks |= timed;
                self.components[to].ordered_upstream.extend(ordered.then_some(from));
            }
            if self.components[from].is_spout {
                self.components[from].downstream =
                    reached.into_iter().filter(|to| *to != from).collect();
            }
        }
    }

    /// Adds links that carry only markers, so that every bolt learns when input has ended. A bolt
    /// in a cycle hears from all that feeds the cycle, and one that nothing feeds hears from every
    /// spout.
    fn link_for_markers(&mut self) {
        let cycle_of = |at: usize| self.components[at].cycle.map(|cycle| &self.cycles[cycle]);
        let group_of = |at: usize| cycle_of(at).map_or(at, |members| members[0]);
        let mut feeders: BTreeMap<usize, BTreeSet<usize>> = BTreeMap::new();
        for (from, component) in self.components.iter().enumerate() {
            for link in component.links.iter().filter(|link| !link.within_cycle) {
                feeders.entry(group_of(link.to)).or_default().insert(from);
            }
        }
        let spouts = BTreeSet::from_iter(self.spouts());
        let bolts = (0..self.components.len())
            .filter(|at| !spouts.contains(at) && !self.components[*at].is_state_spout);
        let wanted: Vec<(usize, usize)> = bolts
            .flat_map(|to| {
                feeders.get(&group_of(to)).unwrap_or(&spouts).iter().map(move |f| (*f, to))
            })
            .collect();
        for (from, to) in wanted {
            self.components[from].link_to(to, None);
        }
    }
}

impl ComponentPlan {
    /// `None` if the component's tasks would be too many.
    fn new(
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
    fn link_to(&mut self, to: usize, stream: Option<usize>) -> usize {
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
