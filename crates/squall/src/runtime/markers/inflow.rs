//! Whether a bolt task's inputs have run dry or ended.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum State {
    Flowing,
    Dry,
    Ended,
    /// From within the task's own cycle, or its ticks: markers never come this way.
    Unmarked,
}

/// A state machine over the rows and markers that a task takes, in order.
#[derive(Debug)]
pub(crate) struct Inflow {
    inputs: Vec<State>,
    flowing: usize,
    unended: usize,
}

impl Inflow {
    /// `marked` says for each input whether it carries markers.
    pub(crate) fn new(marked: impl Iterator<Item = bool>) -> Self {
        let inputs: Vec<_> =
            marked.map(|marked| if marked { State::Flowing } else { State::Unmarked }).collect();
        let flowing = inputs.iter().filter(|state| **state == State::Flowing).count();
        Self { inputs, flowing, unended: flowing }
    }

    pub(crate) fn on_rows(&mut self, input: usize) {
        self.set(input, State::Flowing);
    }

    pub(crate) fn on_flush(&mut self, input: usize) {
        self.set(input, State::Dry);
    }

    pub(crate) fn on_end(&mut self, input: usize) {
        self.set(input, State::Ended);
    }

    pub(crate) fn is_dry(&self) -> bool {
        self.flowing == 0
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.unended == 0
    }

    fn set(&mut self, input: usize, new: State) {
        let Some(state @ (State::Flowing | State::Dry)) = self.inputs.get_mut(input) else {
            return;
        };
        self.flowing -= usize::from(*state == State::Flowing);
        self.flowing += usize::from(new == State::Flowing);
        self.unended -= usize::from(new == State::Ended);
        *state = new;
    }
}
