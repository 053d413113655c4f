//! The spouts that emit what a test sends.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::task::Waker;

use parking_lot::Mutex;

use super::recorder::SharedRecord;
use crate::component::{Component, FailReason, Failure, Next, Spout, SpoutOutputCollector};
use crate::component::{TopologyContext, Watermarks};
use crate::config::Config;
use crate::topology::TopologyBuilder;
use crate::tuple::{Fields, GlobalStreamId, Values};

/// The stream, and its one field, that a source makes watermarks from. Nothing subscribes to it,
/// so a watermark needs no tuple.
const WATERMARKS: &str = "squall.tester.watermarks";

pub(super) enum Step {
    Input { number: usize, stream: String, batch_id: Option<u64>, tuples: Vec<Values> },
    Watermark(i64),
    End,
}

/// What one source has still to do.
#[derive(Clone, Default)]
pub(super) struct Script(Arc<Mutex<(VecDeque<Step>, Option<Waker>)>>);

impl Script {
    pub(super) fn push(&self, step: Step) {
        let (steps, waker) = &mut *self.0.lock();
        steps.push_back(step);
        waker.iter().for_each(Waker::wake_by_ref);
    }
}

/// Adds a source for each component that `inputs` names, and gives their scripts.
pub(super) fn add_all(
    builder: &mut TopologyBuilder,
    inputs: &[(GlobalStreamId, Fields)],
    record: &SharedRecord,
) -> BTreeMap<String, Script> {
    let ids = inputs.iter().map(|(stream, _)| stream.component_id().to_owned());
    let scripts: BTreeMap<_, _> = ids.map(|id| (id, Script::default())).collect();
    for (id, script) in &scripts {
        let source = Source { script: script.clone(), record: record.clone(), ended: false };
        let mut spout = builder
            .set_spout(id, move || source.clone(), 1)
            .tasks(1)
            .config(Config::new().with_max_spout_pending(u32::MAX as usize))
            .output_stream(WATERMARKS, [WATERMARKS])
            .watermarks(Watermarks::from_field(WATERMARKS));
        for (stream, fields) in inputs.iter().filter(|(stream, _)| stream.component_id() == id) {
            spout = spout.output_stream(stream.stream_id(), fields);
        }
    }
    scripts
}

#[derive(Clone)]
struct Source {
    script: Script,
    record: SharedRecord,
    ended: bool,
}

impl Source {
    fn take(&mut self, step: Step, out: &mut SpoutOutputCollector<usize>) -> Result<(), Failure> {
        match step {
            Step::End => self.ended = true,
            Step::Watermark(time) => out.emit_to(WATERMARKS, (time,), None)?,
            Step::Input { number, stream, batch_id, tuples } => {
                let root = out.trees.with(|ledger| ledger.tracker.next_root());
                self.record.lock().inputs.insert(root, number);
                let mut tuples = tuples.iter();
                match batch_id {
                    None => tuples.try_for_each(|values| out.emit_to(&stream, values, number))?,
                    Some(id) => out.emit_batch(id, number, |batch| {
                        Ok(tuples.try_for_each(|values| batch.emit_to(&stream, values))?)
                    })?,
                }
            }
        }
        Ok(())
    }
}

impl Component for Source {}

impl Spout for Source {
    type MessageId = usize;

    fn open(&mut self, context: &TopologyContext) -> Result<(), Failure> {
        self.script.0.lock().1 = Some(context.waker());
        Ok(())
    }

    fn next_tuple(&mut self, out: &mut SpoutOutputCollector<usize>) -> Result<Next, Failure> {
        let Some(step) = self.script.0.lock().0.pop_front() else {
            return Ok(if self.ended { Next::Done } else { Next::Wait });
        };
        let is_watermark = matches!(step, Step::Watermark(_));
        self.take(step, out).map_err(Failure::fatal)?;
        // A watermark leaves at the end of a turn, and must not be overtaken by the next input.
        Ok(if is_watermark { Next::After(std::time::Duration::ZERO) } else { Next::More })
    }

    fn ack(&mut self, number: usize) -> Result<(), Failure> {
        self.record.lock().verdicts[number] = Some(Ok(()));
        Ok(())
    }

    fn fail(&mut self, number: usize, reason: &FailReason) -> Result<(), Failure> {
        self.record.lock().verdicts[number] = Some(Err(reason.clone()));
        Ok(())
    }
}
