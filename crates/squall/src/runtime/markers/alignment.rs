//! Holding back the inputs that a checkpoint's barrier has already come on.

use std::collections::VecDeque;

/// A state machine over the messages, of any type `M`, that a task takes.
///
/// What is held back has not been read, so it keeps its credit and its sender soon stops.
#[derive(Debug)]
pub(crate) struct Alignment<M> {
    barrier: Option<u64>,
    /// By input, whether the barrier has come.
    arrived: Vec<bool>,
    missing: usize,
    held_back: VecDeque<M>,
    released: VecDeque<M>,
}

impl<M> Alignment<M> {
    pub(crate) fn new(inputs: usize) -> Self {
        let (held_back, released) = Default::default();
        Self { barrier: None, arrived: vec![false; inputs], missing: inputs, held_back, released }
    }

    /// Gives the message back, unless it follows the barrier on its input.
    pub(crate) fn admit(&mut self, input: Option<usize>, message: M) -> Option<M> {
        if input.and_then(|input| self.arrived.get(input)) == Some(&true) {
            self.held_back.push_back(message);
            return None;
        }
        Some(message)
    }

    pub(crate) fn on_barrier(&mut self, input: usize, id: u64) {
        self.barrier = Some(id);
        self.arrived[input] = true;
        self.missing -= 1;
    }

    /// The barrier, once it has come on every input.
    pub(crate) fn aligned(&self) -> Option<u64> {
        self.barrier.filter(|_| self.missing == 0)
    }

    pub(crate) fn release(&mut self) {
        self.barrier = None;
        self.arrived.fill(false);
        self.missing = self.arrived.len();
        self.held_back.append(&mut self.released);
        std::mem::swap(&mut self.held_back, &mut self.released);
    }

    /// A message that was held back. These come before any that are still in the mailbox.
    pub(crate) fn take_released(&mut self) -> Option<M> {
        self.released.pop_front()
    }
}
