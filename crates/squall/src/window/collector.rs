//! The collector of a [`WindowedBolt`](super::WindowedBolt).

use smallvec::SmallVec;

use crate::component::{Anchors, Failure, OutputCollector};
use crate::error::{Error, ErrorKind, Result};
use crate::runtime::Emitter;
use crate::tuple::cell::Encoded;
use crate::tuple::{IntoValues, ValueRef};

/// Takes the results of a window, each of which is anchored to all the window's tuples.
///
/// They are sent when [`emit`](super::WindowedBolt::emit) returns `Ok`, so that a call which fails
/// halfway and is made again sends nothing twice.
pub struct WindowOutputCollector<'a> {
    out: &'a mut OutputCollector,
    results: &'a mut Results,
}

/// Emits that wait to be sent. Its room is used again for each window.
#[derive(Default)]
pub(super) struct Results {
    /// The stream of each, and how many of `values` it has.
    rows: Vec<(usize, usize)>,
    values: Vec<Encoded<'static>>,
}

impl<'a> WindowOutputCollector<'a> {
    pub(super) fn new(out: &'a mut OutputCollector, results: &'a mut Results) -> Self {
        results.rows.clear();
        results.values.clear();
        Self { out, results }
    }

    /// Emits on the default stream: `out.emit((window.key(), count))`.
    pub fn emit(&mut self, values: impl IntoValues) -> Result<()> {
        self.keep(Emitter::DEFAULT, &values)
    }

    /// Emits on a named stream.
    pub fn emit_to(&mut self, stream: &str, values: impl IntoValues) -> Result<()> {
        self.keep(self.out.emitter.stream(stream)?, &values)
    }

    /// Records an error of this component, without failing anything.
    pub fn report_error(&mut self, error: impl Into<Failure>) {
        self.out.report_error(error);
    }

    fn keep(&mut self, stream: usize, values: &impl IntoValues) -> Result<()> {
        let mut fields = &self.out.emitter.task().component().streams[stream].fields;
        let results = &mut *self.results;
        values.with_encoded(
            &mut fields,
            |fields| *fields,
            |_, values| {
                if let Some(why) = values.iter().find_map(Encoded::why_unfit) {
                    let message = format!("cannot emit a value: {why}");
                    return Err(Error::new(ErrorKind::InvalidValue, message));
                }
                results.rows.push((stream, values.len()));
                results.values.extend(values.iter().map(|v| v.view().encoded().into_owned()));
                Ok(())
            },
        )
    }

    pub(super) fn send(self, anchors: &impl Anchors) -> Result<()> {
        let mut values = self.results.values.iter().map(Encoded::view);
        self.results.rows.iter().try_for_each(|(stream, width)| {
            let row: SmallVec<[ValueRef; 8]> = values.by_ref().take(*width).collect();
            self.out.emitter.emit(*stream, anchors, row.as_slice())
        })
    }
}
