//! Which trees a new tuple joins.

use crate::component::Anchors;
use crate::random::Random;
use crate::tuple::cell::Cell;
use crate::tuple::row::{self, BatchTag, Root};

/// One of the tuples that an emit is anchored to.
pub trait Parent {
    fn for_each_root(&self, visit: &mut dyn FnMut(Root));

    fn batch(&self) -> Option<BatchTag>;

    /// Notes the edge to a child, to be reported when this tuple is acked.
    fn add_child(&self, edge: u64);
}

/// The tree cell of a new tuple that is in no tree but `root`, which is `anchors.root()`.
#[inline(always)]
pub(super) fn join_only_tree(anchors: &impl Anchors, root: Root, edges: &mut Random) -> Cell {
    if root == Root::NONE {
        return Cell::default();
    }
    let edge = edges.next();
    anchors.adopt(edge);
    row::tree_cell(root, edge)
}

/// Sets `trees` to the root and edge value of each tree that one copy of a new tuple is in.
/// `root` is `anchors.root()`.
///
/// Each parent gets an edge of its own. With one edge for all, two parents in the same tree
/// would cancel, and the tree could complete without the child.
#[inline]
pub(super) fn draw_edges(
    anchors: &dyn Anchors,
    root: Root,
    edges: &mut Random,
    trees: &mut Vec<Cell>,
) {
    trees.clear();
    if root.is_tree() {
        let edge = edges.next();
        anchors.adopt(edge);
        trees.push(row::tree_cell(root, edge));
    } else if root == Root::EXTENDED {
        anchors.for_each(&mut |parent| {
            let edge = edges.next();
            parent.add_child(edge);
            parent.for_each_root(&mut |root| trees.push(row::tree_cell(root, edge)));
        });
        trees.sort_unstable_by_key(|tree| tree.low);
        trees.dedup_by(|next, kept| {
            let same_tree = next.low == kept.low;
            kept.high ^= if same_tree { next.high } else { 0 };
            same_tree
        });
    }
}

/// The batch of the first parent that is in one.
pub(super) fn batch_of(anchors: &dyn Anchors) -> Option<BatchTag> {
    let mut batch = None;
    anchors.for_each(&mut |parent| batch = batch.or_else(|| parent.batch()));
    batch
}
