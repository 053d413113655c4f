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

#[cfg(test)]
mod tests {
    use crate::random::Random;
    use crate::{Config, TopologyBuilder};

    /// The workers of each component's tasks, for a chain with these parallelisms.
    fn spread(chain: &[usize], workers: usize) -> Vec<Vec<usize>> {
        let mut builder = TopologyBuilder::new();
        builder.set_feed("0", ["n"]);
        for (at, parallelism) in chain.iter().enumerate() {
            let bolt = builder.set_fn_bolt((at + 1).to_string(), |_, _| Ok(()), *parallelism);
            bolt.output_fields(["n"]).shuffle_grouping(at.to_string());
        }
        let (plan, _) = builder.create_topology().unwrap().into_plan("t", &Config::new()).unwrap();
        let by_task = plan.spread_over(workers);
        plan.components
            .iter()
            .map(|c| c.tasks.iter().map(|t| by_task[t.slot()]).collect())
            .collect()
    }

    #[test]
    fn a_chain_is_cut_in_as_few_places_as_evenness_allows() {
        assert_eq!(spread(&[1; 5], 3).concat(), [0, 0, 1, 1, 2, 2]);
        assert_eq!(spread(&[2, 2, 1], 2), [vec![0], vec![0, 1], vec![0, 1], vec![1]]);
    }

    #[test]
    fn workers_differ_by_at_most_one_executor_and_each_has_its_share_of_every_component() {
        let mut random = Random::new(3);
        for _ in 0..500 {
            let chain: Vec<_> =
                (0..=random.below(7)).map(|_| 1 + random.below(9) as usize).collect();
            let workers = 1 + random.below(7) as usize;
            let components = spread(&chain, workers);
            let loads = |tasks: &[usize]| -> Vec<usize> {
                (0..workers).map(|w| tasks.iter().filter(|at| **at == w).count()).collect()
            };
            let all = loads(&components.concat());
            assert!(all.iter().max().unwrap() - all.iter().min().unwrap() <= 1, "{components:?}");
            for tasks in &components {
                assert!(loads(tasks).iter().all(|load| *load >= tasks.len() / workers));
            }
        }
    }
}
