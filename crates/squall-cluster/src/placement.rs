//! Which slots workers get.
//!
//! Each goes to the node that would then be least full. Among equals it goes where the topology's
//! workers were, and then where they are. A worker that has a slot is never moved to make room.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use crate::launcher::{Node, Slot};

/// Slots for workers that last had those in `former`, as far as there are free ones.
///
/// `taken` holds the slots of all topologies, and `neighbours` those that this one keeps.
pub(crate) fn place(
    former: &[Option<Slot>],
    neighbours: &[Slot],
    nodes: &[Node],
    taken: &BTreeSet<Slot>,
) -> Vec<Option<Slot>> {
    let mut rooms: Vec<_> = nodes.iter().map(|n| Room::new(n, former, neighbours, taken)).collect();
    let mut chosen = BTreeSet::new();
    for _ in former {
        let open = rooms.iter_mut().filter(|room| !room.free.is_empty());
        let Some(room) = open.min_by_key(|room| room.rank()) else { break };
        room.neighbours += 1;
        chosen.extend(room.free.pop().map(|(_, slot)| slot));
    }
    let kept: Vec<_> = former.iter().map(|slot| chosen.take(slot.as_ref()?)).collect();
    // The rest go in order of node, so that workers with neighbouring numbers share one.
    kept.into_iter().map(|slot| slot.or_else(|| chosen.pop_first())).collect()
}

struct Room<'a> {
    node: &'a str,
    size: usize,
    /// Each with whether the topology had it before. The best is last.
    free: Vec<(bool, Slot)>,
    neighbours: usize,
}

impl<'a> Room<'a> {
    fn new(
        node: &'a Node,
        former: &[Option<Slot>],
        neighbours: &[Slot],
        taken: &BTreeSet<Slot>,
    ) -> Self {
        let slots = node.slots.iter().map(|&number| Slot { node: node.id.clone(), number });
        let mut free: Vec<_> = slots
            .filter(|slot| !taken.contains(slot))
            .map(|slot| (former.iter().flatten().any(|had| *had == slot), slot))
            .collect();
        free.sort_by_key(|(was_had, slot)| (*was_had, Reverse(slot.number)));
        let neighbours = neighbours.iter().filter(|slot| slot.node == node.id).count();
        Self { node: &node.id, size: node.slots.len(), free, neighbours }
    }

    /// The lowest is best.
    fn rank(&self) -> impl Ord + use<'a> {
        // There are at most 2^16 slots, so fractions that differ still do in this fixed point.
        let fullness = (((self.size - self.free.len() + 1) as u64) << 40) / self.size as u64;
        let was_here = self.free.last().is_some_and(|(was_had, _)| *was_had);
        (fullness, !was_here, Reverse(self.neighbours), self.node)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn nodes(sizes: &[u16]) -> Vec<Node> {
        let node = |(at, size): (usize, &u16)| Node {
            id: format!("n{at}"),
            slots: (0..*size).collect(),
            ..Node::default()
        };
        sizes.iter().enumerate().map(node).collect()
    }

    fn slot(node: usize, number: u16) -> Slot {
        Slot { node: format!("n{node}"), number }
    }

    fn clusters() -> impl Strategy<Value = (Vec<Node>, BTreeSet<Slot>)> {
        prop::collection::vec(prop::collection::vec(prop::bool::weighted(0.3), 0..6), 0..6)
            .prop_map(|use_of| {
                let sizes: Vec<_> = use_of.iter().map(|slots| slots.len() as u16).collect();
                let taken = use_of.iter().enumerate().flat_map(|(node, slots)| {
                    (0..).zip(slots).filter(|(_, used)| **used).map(move |(n, _)| slot(node, n))
                });
                (nodes(&sizes), taken.collect())
            })
    }

    #[test]
    fn workers_stay_together_where_that_is_as_even() {
        let taken = [slot(0, 0), slot(1, 0)].into();
        let placed = place(&[None, None], &[], &nodes(&[4, 4, 4]), &taken);
        assert_eq!(placed, [Some(slot(2, 0)), Some(slot(2, 1))]);
        let taken = [slot(0, 0), slot(1, 0)].into();
        assert_eq!(place(&[None], &[slot(1, 0)], &nodes(&[4, 4]), &taken), [Some(slot(1, 1))]);
    }

    #[test]
    fn a_rebalance_spreads_onto_a_new_node() {
        let former = [Some(slot(0, 0)), Some(slot(0, 1))];
        let placed = place(&former, &[], &nodes(&[4, 4]), &BTreeSet::new());
        assert_eq!(placed, [Some(slot(0, 0)), Some(slot(1, 0))]);
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..ProptestConfig::default()
        })]

        #[test]
        fn as_many_as_fit_get_a_free_slot_each((nodes, taken) in clusters(), workers in 0..20usize) {
            let placed = place(&vec![None; workers], &[], &nodes, &taken);
            let distinct: BTreeSet<_> = placed.iter().flatten().cloned().collect();
            let free = nodes.iter().map(|node| node.slots.len()).sum::<usize>() - taken.len();
            prop_assert_eq!(placed.len(), workers);
            prop_assert_eq!(placed.iter().flatten().count(), distinct.len());
            prop_assert_eq!(distinct.len(), workers.min(free));
            prop_assert!(distinct.is_disjoint(&taken));
            let exists = |s: &Slot| nodes.iter().any(|n| n.id == s.node && n.slots.contains(&s.number));
            prop_assert!(distinct.iter().all(exists));
        }

        #[test]
        fn no_worker_would_leave_another_node_less_full((nodes, taken) in clusters(), workers in 0..20usize) {
            let placed: Vec<_> = place(&vec![None; workers], &[], &nodes, &taken).into_iter().flatten().collect();
            let load = |node: &Node| taken.iter().chain(&placed).filter(|s| s.node == node.id).count();
            for chosen in nodes.iter().filter(|node| placed.iter().any(|s| s.node == node.id)) {
                for other in nodes.iter().filter(|node| load(node) < node.slots.len()) {
                    prop_assert!(load(chosen) * other.slots.len() <= (load(other) + 1) * chosen.slots.len());
                }
            }
        }

        #[test]
        fn growing_moves_no_worker((nodes, taken) in clusters(), workers in 0..10usize, more in 0..4usize) {
            let mut former = place(&vec![None; workers], &[], &nodes, &taken);
            former.resize(workers + more, None);
            let placed = place(&former, &[], &nodes, &taken);
            prop_assert!(former.iter().zip(&placed).all(|(was, is)| was.is_none() || was == is));
        }

        #[test]
        fn the_order_of_nodes_does_not_matter((mut nodes, taken) in clusters(), workers in 0..10usize) {
            let placed = place(&vec![None; workers], &[], &nodes, &taken);
            nodes.reverse();
            prop_assert_eq!(place(&vec![None; workers], &[], &nodes, &taken), placed);
        }
    }
}
