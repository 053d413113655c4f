//! A sample of the completed trees of one stream, from which its complete latency is taken.

use crate::time::Time;

const SAMPLES_AT_A_TIME: u64 = 8;

pub(super) struct Completions {
    /// When the sampled trees were emitted: one in each `stride`.
    born: Vec<Time>,
    stride: u64,
    until_sample: u64,
}

impl Default for Completions {
    fn default() -> Self {
        Self { born: Vec::new(), stride: 1, until_sample: 1 }
    }
}

impl Completions {
    #[inline(always)]
    pub(super) fn add(&mut self, born: Time) {
        self.until_sample -= 1;
        if self.until_sample == 0 {
            self.born.push(born);
            self.until_sample = self.stride;
        }
    }

    /// Gives `record` when each sampled tree was emitted, and how many trees it stands for.
    pub(super) fn take(&mut self, mut record: impl FnMut(Time, u64)) {
        if self.born.is_empty() {
            return;
        }
        let trees = self.born.len() as u64 * self.stride;
        self.born.drain(..).for_each(|born| record(born, self.stride));
        // Odd, so that it does not keep step with tuples that take turns among tasks.
        self.stride = (trees / SAMPLES_AT_A_TIME).max(self.stride / 2).min(255) | 1;
        self.until_sample = self.until_sample.min(self.stride);
    }
}
