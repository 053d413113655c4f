//! The tuples that an emit is anchored to.

use std::collections::VecDeque;
use std::sync::atomic::Ordering;

use super::{HeldTuple, Input};
use crate::runtime::Parent;
use crate::tuple::row::{BatchTag, Root};

/// What an emit can be anchored to, so that the new tuple joins the trees of its parents.
///
/// - One tuple: `&input` or `&held`.
/// - Several: a reference to an array, slice, `Vec` or `VecDeque` of tuples, or a pair such as
///   `(&input, &held)`.
/// - None: [`Unanchored`].
///
/// Only Squall implements this trait.
#[diagnostic::on_unimplemented(
    message = "an emit cannot be anchored to `{Self}`",
    note = "pass `&input`, a reference to held tuples, or `Unanchored`, and then the values"
)]
pub trait Anchors {
    /// The only tree of the only parent; otherwise [`Root::EXTENDED`].
    #[doc(hidden)]
    #[inline(always)]
    fn root(&self) -> Root {
        Root::EXTENDED
    }

    /// Tells the only parent of a child's edge.
    #[doc(hidden)]
    #[inline(always)]
    fn adopt(&self, _edge: u64) {}

    /// The only parent, if that is the tuple being executed.
    #[doc(hidden)]
    #[inline(always)]
    fn as_input(&self) -> Option<&Input<'_>> {
        None
    }

    #[doc(hidden)]
    fn for_each(&self, visit: &mut dyn FnMut(&dyn Parent));
}

/// Emits a tuple that is in no tree. If it is lost or fails, no spout hears of it.
#[derive(Clone, Copy, Debug)]
pub struct Unanchored;

impl Anchors for Unanchored {
    #[inline(always)]
    fn root(&self) -> Root {
        Root::NONE
    }

    fn for_each(&self, _: &mut dyn FnMut(&dyn Parent)) {}
}

macro_rules! one_anchor {
    ($($tuple:ty => |$this:ident, $edge:ident| $adopt:expr, $input:expr;)+) => {$(
        impl Anchors for $tuple {
            #[inline(always)]
            fn root(&self) -> Root {
                self.row().root()
            }

            #[inline(always)]
            fn adopt(&self, $edge: u64) {
                let $this = self;
                $adopt;
            }

            #[inline(always)]
            fn as_input(&self) -> Option<&Input<'_>> {
                $input(self)
            }

            fn for_each(&self, visit: &mut dyn FnMut(&dyn Parent)) {
                visit(self);
            }
        }

        impl Parent for $tuple {
            fn for_each_root(&self, visit: &mut dyn FnMut(Root)) {
                self.row().trees().for_each(|(root, _)| visit(root));
            }

            fn batch(&self) -> Option<BatchTag> {
                self.row().batch()
            }

            fn add_child(&self, edge: u64) {
                self.adopt(edge);
            }
        }
    )+};
}

one_anchor! {
    Input<'_> => |input, edge| input.duty.edges.set(input.duty.edges.get() ^ edge), Some;
    HeldTuple => |held, edge| held.edges.fetch_xor(edge, Ordering::Relaxed), |_| None;
}

impl<A: Anchors + ?Sized> Anchors for &A {
    #[inline(always)]
    fn root(&self) -> Root {
        (**self).root()
    }

    #[inline(always)]
    fn adopt(&self, edge: u64) {
        (**self).adopt(edge);
    }

    #[inline(always)]
    fn as_input(&self) -> Option<&Input<'_>> {
        (**self).as_input()
    }

    fn for_each(&self, visit: &mut dyn FnMut(&dyn Parent)) {
        (**self).for_each(visit);
    }
}

impl<A: Anchors> Anchors for Option<A> {
    #[inline(always)]
    fn root(&self) -> Root {
        self.as_ref().map_or(Root::NONE, A::root)
    }

    #[inline(always)]
    fn adopt(&self, edge: u64) {
        if let Some(anchor) = self {
            anchor.adopt(edge);
        }
    }

    #[inline(always)]
    fn as_input(&self) -> Option<&Input<'_>> {
        self.as_ref()?.as_input()
    }

    fn for_each(&self, visit: &mut dyn FnMut(&dyn Parent)) {
        self.iter().for_each(|anchor| anchor.for_each(visit));
    }
}

macro_rules! many_anchors {
    ($([$($generics:tt)*] $list:ty;)+) => {$(
        impl<A: Anchors, $($generics)*> Anchors for $list {
            fn for_each(&self, visit: &mut dyn FnMut(&dyn Parent)) {
                self.iter().for_each(|anchor| anchor.for_each(visit));
            }
        }
    )+};
}

many_anchors! {
    [] [A];
    [] Vec<A>;
    [] VecDeque<A>;
    [const N: usize] [A; N];
}

impl<A: Anchors, B: Anchors> Anchors for (A, B) {
    fn for_each(&self, visit: &mut dyn FnMut(&dyn Parent)) {
        self.0.for_each(visit);
        self.1.for_each(visit);
    }
}
