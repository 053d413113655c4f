//! The shape of the graph of components: its order, its cycles, and what each node can reach.

/// What the runtime needs to know about a directed graph whose nodes are numbered from 0.
pub(super) struct Shape {
    /// Each node's place in an order in which every edge goes forward, except those that close a
    /// cycle.
    pub(super) rank: Vec<usize>,
    /// The sets of nodes that can all reach each other, each sorted by rank.
    pub(super) cycles: Vec<Vec<usize>>,
}

impl Shape {
    /// `sources` are searched first, so that a cycle is entered where its tuples enter it.
    pub(super) fn of(successors: &[Vec<usize>], sources: &[usize]) -> Self {
        let nodes = successors.len();
        let mut seen = vec![false; nodes];
        let starts = sources.iter().copied().chain(0..nodes);
        let mut order: Vec<usize> =
            starts.flat_map(|start| post_order(successors, start, &mut seen)).collect();
        order.reverse();
        let mut rank = vec![0; nodes];
        order.iter().enumerate().for_each(|(place, node)| rank[*node] = place);

        // Kosaraju: in that order, what reaches a node and is not yet taken is its cycle.
        let mut predecessors = vec![Vec::new(); nodes];
        for (from, targets) in successors.iter().enumerate() {
            targets.iter().for_each(|to| predecessors[*to].push(from));
        }
        seen.fill(false);
        let mut cycles = Vec::new();
        for node in order {
            let mut members = post_order(&predecessors, node, &mut seen);
            if members.len() > 1 || members.len() == 1 && successors[node].contains(&node) {
                members.sort_by_key(|member| rank[*member]);
                cycles.push(members);
            }
        }
        Self { rank, cycles }
    }
}

/// The nodes that `start` reaches, itself included.
pub(super) fn reachable(successors: &[Vec<usize>], start: usize) -> Vec<usize> {
    post_order(successors, start, &mut vec![false; successors.len()])
}

/// The unseen nodes that `start` reaches, each after its successors. It keeps its own stack, so
/// that a long chain of bolts cannot overflow the thread's.
fn post_order(successors: &[Vec<usize>], start: usize, seen: &mut [bool]) -> Vec<usize> {
    let (mut order, mut stack) = (Vec::new(), Vec::new());
    if !std::mem::replace(&mut seen[start], true) {
        stack.push((start, successors[start].iter()));
    }
    while let Some((node, unvisited)) = stack.last_mut() {
        match unvisited.find(|next| !seen[**next]) {
            Some(&next) => {
                seen[next] = true;
                stack.push((next, successors[next].iter()));
            }
            None => {
                order.push(*node);
                stack.pop();
            }
        }
    }
    order
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_edges_that_close_a_cycle_go_backward() {
        // 4 -> 2 -> 0 -> 2, 0 -> 1, 1 -> 1, and 3 stands alone.
        let successors = [vec![2, 1], vec![1], vec![0], vec![], vec![2]];
        let shape = Shape::of(&successors, &[4]);
        let edges = (0..5).flat_map(|from| successors[from].iter().map(move |to| (from, *to)));
        let backward: Vec<_> = edges.filter(|(a, b)| shape.rank[*b] <= shape.rank[*a]).collect();
        assert_eq!(backward, [(0, 2), (1, 1)]);
        assert_eq!(shape.cycles, [vec![2, 0], vec![1]]);
    }
}
