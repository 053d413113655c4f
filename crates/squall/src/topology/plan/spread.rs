//! Dividing a plan's executors among workers.

use std::cmp::Reverse;

use super::Plan;
use crate::topology::graph::Shape;

impl Plan {
    /// The worker of each task, which depends on nothing but the plan, so all workers agree.
    ///
    /// Each component is dealt out evenly. What is left over goes, as far as evenness allows, to the
    /// workers that have most of its neighbours' leftovers, so that a chain is cut in few places.
    pub(super) fn spread_over(&self, workers: usize) -> Vec<usize> {
        let successors = self.successors();
        let rank = Shape::of(&successors, &self.spouts()).rank;
        let mut order: Vec<usize> = (0..self.components.len()).collect();
        order.retain(|at| !self.components[*at].is_state_spout);
        order.sort_by_key(|at| rank[*at]);

        let leftovers = |at: &usize| self.components[*at].executors.len() % workers;
        let total: usize = order.iter().map(leftovers).sum();
        let mut room: Vec<usize> = (0..workers)
            .map(|worker| total / workers + usize::from(worker < total % workers))
            .collect();
        // By worker, the component of each leftover that it has.
        let mut extras: Vec<Vec<usize>> = vec![Vec::new(); workers];
        let mut by_task = vec![0; self.task_count()];
        for at in order {
            let component = &self.components[at];
            let is_neighbour = |other: &&usize| {
                successors[at].contains(other) || successors[**other].contains(&at)
            };
            let dealt = component.executors.len() - leftovers(&at);
            for (position, range) in component.executors.iter().enumerate() {
                let mut worker = position % workers;
                if position >= dealt {
                    let merit = |worker: &usize| {
                        let own = extras[*worker].iter().filter(|other| **other == at).count();
                        let neighbours = extras[*worker].iter().filter(is_neighbour).count();
                        (room[*worker] == 0, own, Reverse(neighbours), Reverse(room[*worker]))
                    };
                    worker = (0..workers).min_by_key(merit).unwrap_or(0);
                    room[worker] -= 1;
                    extras[worker].push(at);
                }
                component.tasks[range.clone()]
                    .iter()
                    .for_each(|task| by_task[task.slot()] = worker);
            }
        }
        by_task
    }
}
