//! Which fields a step emits, and where the value of each comes from.

use squall::{BasicOutputCollector, Fields, ToValue, Tuple};

#[derive(Clone)]
pub(super) struct Shape {
    /// Each field, with its position among the added values unless it is the input's.
    columns: Vec<(String, Option<usize>)>,
}

impl Shape {
    /// The fields of the input and then those added, each of which replaces one of its name.
    pub(super) fn new<'a>(input: &Fields, added: impl IntoIterator<Item = &'a str>) -> Self {
        let mut columns: Vec<_> = input.iter().map(|name| (name.to_owned(), None)).collect();
        for (position, name) in added.into_iter().enumerate() {
            match columns.iter_mut().find(|(column, _)| column == name) {
                Some(column) => column.1 = Some(position),
                None => columns.push((name.to_owned(), Some(position))),
            }
        }
        Self { columns }
    }

    /// Leaves out a field of the input that the step has taken apart.
    pub(super) fn consuming(mut self, field: &str) -> Self {
        self.columns.retain(|(name, added)| name != field || added.is_some());
        self
    }

    pub(super) fn keeping(self, kept: &Fields) -> Self {
        let column = |name| self.columns.iter().find(|(column, _)| column == name).cloned();
        Self { columns: kept.iter().filter_map(column).collect() }
    }

    pub(super) fn fields(&self) -> Fields {
        Fields::new(self.columns.iter().map(|(name, _)| name))
    }

    pub(super) fn unchanged(&self) -> Fields {
        Fields::new(self.columns.iter().filter(|(_, added)| added.is_none()).map(|(name, _)| name))
    }
}

/// Emits records made from one input.
pub(super) struct Output<'a, 'out> {
    shape: &'a Shape,
    input: &'a Tuple,
    out: &'a mut BasicOutputCollector<'out>,
}

impl<'a, 'out> Output<'a, 'out> {
    pub(super) fn new(
        shape: &'a Shape,
        input: &'a Tuple,
        out: &'a mut BasicOutputCollector<'out>,
    ) -> Self {
        Self { shape, input, out }
    }

    /// Inputs may order their fields differently, so the input's values are found by name.
    pub(super) fn emit(&mut self, added: &[impl ToValue]) -> squall::Result<()> {
        let columns = self.shape.columns.iter();
        let unchanged = columns.clone().filter(|(_, added)| added.is_none());
        let unchanged: Vec<_> =
            unchanged.map(|(name, _)| self.input.value(name)).collect::<Result<_, _>>()?;
        let mut unchanged = unchanged.iter();
        let values = columns.filter_map(|(_, position)| match position {
            Some(position) => Some(&added[*position] as &dyn ToValue),
            None => Some(unchanged.next()?),
        });
        self.out.emit(values.collect::<Vec<_>>())
    }
}
