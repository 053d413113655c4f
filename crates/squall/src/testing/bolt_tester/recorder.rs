//! The record of what the tested bolt did, and the bolt that writes its emits there.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use parking_lot::Mutex;

use crate::component::{BasicOutputCollector, FailReason};
use crate::grouping::Grouping;
use crate::topology::{StreamInfo, TopologyBuilder};
use crate::tuple::row::Root;
use crate::tuple::{Tuple, Values};

/// A tuple that the bolt in a [`BoltTester`](super::BoltTester) emitted.
#[derive(Clone, Debug, PartialEq)]
pub struct Emitted {
    stream: String,
    pub(super) values: Values,
    anchors: Vec<usize>,
}

impl Emitted {
    /// The stream that it was emitted on.
    pub fn stream(&self) -> &str {
        &self.stream
    }

    /// Its values.
    pub fn values(&self) -> &Values {
        &self.values
    }

    /// The inputs that it is anchored to, by rising number.
    pub fn anchors(&self) -> &[usize] {
        &self.anchors
    }
}

pub(super) type SharedRecord = Arc<Mutex<Record>>;

#[derive(Default)]
pub(super) struct Record {
    pub(super) emitted: Vec<Emitted>,
    /// By the number of the input.
    pub(super) verdicts: Vec<Option<Result<(), FailReason>>>,
    /// The number of the input that began each tree.
    pub(super) inputs: BTreeMap<Root, usize>,
}

impl Record {
    pub(super) fn add_input(&mut self) -> usize {
        self.verdicts.push(None);
        self.verdicts.len() - 1
    }

    fn add_emitted(&mut self, tuple: &Tuple) {
        // What a batch emits when it finishes in order is in another tree than its input.
        let batch = tuple.row().batch().map(|tag| tag.attempt);
        let roots = tuple.row().trees().map(|(root, _)| root).chain(batch);
        let anchors: BTreeSet<_> = roots.filter_map(|root| self.inputs.get(&root)).collect();
        self.emitted.push(Emitted {
            stream: tuple.source_stream_id().to_owned(),
            values: tuple.values(),
            anchors: anchors.into_iter().copied().collect(),
        });
    }
}

/// Adds the bolt that records and acks each of the `outputs` of `tested`.
pub(super) fn add(
    builder: &mut TopologyBuilder,
    tested: &str,
    outputs: &BTreeMap<String, StreamInfo>,
    record: &SharedRecord,
) {
    let record = record.clone();
    let execute = move |tuple: &Tuple, _: &mut BasicOutputCollector| {
        if !tuple.is_tick() {
            record.lock().add_emitted(tuple);
        }
        Ok(())
    };
    let mut recorder = builder.set_fn_bolt("output", execute, 1).tasks(1);
    for (stream, info) in outputs {
        let grouping = if info.is_direct() { Grouping::Direct } else { Grouping::Global };
        recorder = recorder.grouping((tested, stream), grouping);
    }
}
