//! A small seeded generator, for edge ids and for the simulator's choices.

use std::cell::RefCell;
use std::hash::{BuildHasher, RandomState};

/// The high and low halves of a full product, XORed: a cheap mix of every input bit.
#[inline(always)]
pub(crate) fn fold_multiply(a: u64, b: u64) -> u64 {
    let product = u128::from(a) * u128::from(b);
    (product >> 64) as u64 ^ product as u64
}

thread_local! {
    /// Set while a simulation runs on this thread, which makes all of the engine's chance repeat.
    static SEEDED: RefCell<Option<Random>> = const { RefCell::new(None) };
}

/// A number that differs from call to call and from process to process, unless it is seeded.
pub(crate) fn entropy() -> u64 {
    let seeded = SEEDED.with_borrow_mut(|seeded| seeded.as_mut().map(Random::next));
    seeded.unwrap_or_else(|| RandomState::new().hash_one(0u8))
}

/// Whether a simulation is running on this thread.
pub(crate) fn is_seeded() -> bool {
    SEEDED.with_borrow(Option::is_some)
}

/// Makes `source` the calling thread's source of [`entropy`], and gives the one that it replaces.
pub(crate) fn seed_thread(source: Option<Random>) -> Option<Random> {
    SEEDED.replace(source)
}

/// The wyrand generator: one addition and one multiplication for each number.
#[derive(Clone, Debug)]
pub(crate) struct Random(u64);

impl Random {
    pub(crate) fn new(seed: u64) -> Self {
        Self(seed)
    }

    #[inline(always)]
    pub(crate) fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x2d35_8dcc_aa6c_78a5);
        fold_multiply(self.0, self.0 ^ 0x8bb8_4b93_962e_acc9)
    }

    /// A number in `0..bound`, or 0 if `bound` is 0.
    pub(crate) fn below(&mut self, bound: u64) -> u64 {
        ((u128::from(self.next()) * u128::from(bound)) >> 64) as u64
    }
}
