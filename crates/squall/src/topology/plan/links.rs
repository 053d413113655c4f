//! Joining a plan's components, and what follows from the shape that they make.

use std::collections::{BTreeMap, BTreeSet};

use super::{ComponentPlan, Plan};
use crate::topology::Batching;
use crate::topology::graph::{self, Shape};

impl Plan {
    pub(super) fn link(&mut self) {
        self.link_subscribers();
        let successors = self.successors();
        self.find_cycles(&successors);
        self.trace_reach(&successors);
        self.link_for_markers();
    }

    pub(super) fn spouts(&self) -> Vec<usize> {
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

    pub(super) fn successors(&self) -> Vec<Vec<usize>> {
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
