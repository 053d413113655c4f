//! The word count's user code. The timely contender includes this file, so it does not use Squall.

use std::collections::HashMap;

/// Depends on every output and not on their order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Checksum {
    pub(super) outputs: u64,
    pub(super) sum: u64,
}

impl Checksum {
    #[inline]
    pub(super) fn add(&mut self, word: &str, count: i64) {
        let ends = word.bytes().next().zip(word.bytes().next_back()).unwrap_or_default();
        let mark = (word.len() as u64) << 16 | u64::from(ends.0) << 8 | u64::from(ends.1);
        self.outputs += 1;
        self.sum = self.sum.wrapping_add(mark.wrapping_mul(count as u64));
    }
}

/// The user code that the loop, the `HashMap` topology and timely share.
#[derive(Default)]
pub(super) struct HashMapCount(HashMap<String, i64, foldhash::fast::RandomState>);

impl HashMapCount {
    #[inline(always)]
    pub(super) fn count(&mut self, word: &str) -> i64 {
        if let Some(count) = self.0.get_mut(word) {
            *count += 1;
            return *count;
        }
        self.0.insert(word.to_owned(), 1);
        1
    }
}
