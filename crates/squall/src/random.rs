//! A small seeded generator, for edge ids and for the simulator's choices.

use std::hash::{BuildHasher, RandomState};

/// The high and low halves of a full product, XORed: a cheap mix of every input bit.
#[inline(always)]
pub(crate) fn fold_multiply(a: u64, b: u64) -> u64 {
    let product = u128::from(a) * u128::from(b);
    (product >> 64) as u64 ^ product as u64
}

/// A number that differs from call to call and from process to process.
pub(crate) fn entropy() -> u64 {
    RandomState::new().hash_one(0u8)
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
}
